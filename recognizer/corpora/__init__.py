"""Corpus layouts on disk to utterances, and splits of them."""

from recognizer.corpora.corpus import Corpus
from recognizer.corpora.loading import CorpusSource, load, recordings
from recognizer.corpora.splits import Folds, folds
from recognizer.corpora.takes import add_take, word_folder
from recognizer.utterance import NOT_WORDS, Utterance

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
