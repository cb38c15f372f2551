"""Corpus layouts on disk to utterances, and splits of them. Nothing here reads audio."""

from recognizer.corpora.corpus import NOT_WORDS, Corpus, Utterance
from recognizer.corpora.loading import CorpusSource, load, recordings
from recognizer.corpora.splits import Folds, folds
from recognizer.corpora.takes import add_take, word_folder

__all__ = [
    "NOT_WORDS",
    "Corpus",
    "CorpusSource",
    "Folds",
    "Utterance",
    "add_take",
    "folds",
    "load",
    "recordings",
    "word_folder",
]
