"""From whatever names a corpus to its takes, in one spelling and one order."""

import os
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from recognizer.corpora.audacity import is_track, one_track
from recognizer.corpora.corpus import Corpus, Listing
from recognizer.corpora.discovery import in_folder
from recognizer.corpora.files import AUDIO_SUFFIXES, stem, walk
from recognizer.corpora.manifests import manifest
from recognizer.corpora.parts import PURPOSES, SPLITS, Parts, choose_part
from recognizer.corpora.patterns import checked
from recognizer.errors import CorpusError, ParameterError
from recognizer.labels import differing_in_case, label
from recognizer.utterance import Utterance
from recognizer.wording import counted

CorpusSource = str | os.PathLike[str] | Corpus | Iterable[Utterance | Sequence[Any]]

SLIP_SHARE = 0.5  # A spelling with fewer takes than this share of another's is a slip.


def load(
    source: CorpusSource,
    split: str | None = None,
    *,
    purpose: str = "train",
    pattern: str | None = None,
) -> Corpus:
    """List a folder, a manifest, or ``Utterance``s or ``(path, word[, speaker])`` tuples.

    Where the corpus has an official split, ``purpose`` (train, test or all) picks the part and
    ``split`` (train, dev, test or all) overrides that. ``pattern`` says where the paths below a
    folder hold their words, as in ``"{speaker}/{word}_{take}"``. A ``Corpus`` is returned as it is.
    """
    if split is not None and split not in SPLITS:
        raise ParameterError(f"split must be one of {', '.join(SPLITS)}, not {split!r}")
    if purpose not in PURPOSES:
        raise ParameterError(f"purpose must be one of {', '.join(PURPOSES)}, not {purpose!r}")
    on_disk = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the given takes"
    if pattern is not None:
        pattern = checked(pattern)
        if not on_disk or os.path.isfile(name):
            raise ParameterError(f"{name}: a pattern needs a folder, and this is none")
    if isinstance(source, Corpus):
        return source
    try:
        found = _find(name, pattern) if isinstance(source, str | os.PathLike) else _given(source)
        listing, part = choose_part(found, name, split, purpose)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise CorpusError(f"{error.filename or name}: {cause}") from None
    if not listing.utterances:
        where = f"its {part} part lists" if part not in (None, "all") else "lists"
        raise CorpusError(f"{name}: {where} no recordings")
    notes, patterns = (tuple(dict.fromkeys(own)) for own in (listing.notes, listing.patterns))
    takes, empty = tuple(listing.utterances), tuple(listing.empty_words)
    corpus = Corpus(takes, name, listing.layout, part, notes, empty, patterns).spelled()
    notes += tuple(_check_case(corpus, refuse=on_disk))
    return replace(corpus, utterances=tuple(sorted(corpus.utterances, key=_order)), notes=notes)


def _check_case(corpus: Corpus, refuse: bool) -> Iterable[str]:
    """Case can part two words, as in a transliteration. A rare spelling, though, is a slip."""
    counts = Counter(take.word for take in corpus.utterances)
    for group in differing_in_case(counts):
        rare, *_, usual = sorted(group, key=counts.__getitem__)
        both = " and ".join(f"'{word}' ({counted(counts[word], 'take')})" for word in group)
        line = f"{corpus.name}: the labels {both} differ only in case"
        if refuse and counts[rare] < SLIP_SHARE * counts[usual]:
            path = next(take.path for take in corpus.utterances if take.word == rare)
            raise CorpusError(f"{line}; spell them alike, or more differently ('{rare}' is {path})")
        yield f"{line}, and count as different words"


def _order(utterance: Utterance) -> tuple:
    """Sort by what stays when a corpus is moved, converted, or loses its speaker column."""
    samples = utterance.samples
    return (
        utterance.word,
        label(stem(os.path.basename(utterance.path))),
        utterance.path,
        utterance.start or 0.0,
        utterance.end or 0.0,
        0 if samples is None else zlib.crc32(np.asarray(samples).tobytes()),
        utterance.speaker or "",
    )


def _find(path: str, pattern: str | None) -> Listing | Parts:
    if "\0" in path:
        raise CorpusError(f"{path!r}: not a possible file name")
    if os.path.isdir(path):
        return in_folder(path, pattern)
    os.stat(path)
    if os.path.basename(path) == "wav.scp":
        return in_folder(os.path.dirname(path) or os.curdir)
    if path.lower().endswith(AUDIO_SUFFIXES) or is_track(path):
        return one_track(path)
    if path.lower().endswith((".xlsx", ".xls", ".ods", ".numbers")):
        raise CorpusError(f'{path}: a spreadsheet; save it as "CSV UTF-8"')
    if path.lower().endswith((".zip", ".tar", ".gz", ".tgz")):
        raise CorpusError(f"{path}: an archive; unpack it and give the folder")
    return manifest(path)


def _given(items: Iterable[Utterance | Sequence[Any]]) -> Listing:
    if not isinstance(items, Iterable):
        raise ParameterError(f"a corpus is a path or a list of takes, not {type(items).__name__}")
    utterances = []
    for number, item in enumerate(items, 1):
        if isinstance(item, tuple | list) and len(item) in (2, 3):
            item = Utterance(*item)
        if not isinstance(item, Utterance) or not isinstance(item.path, str | os.PathLike):
            raise CorpusError(f"take {number}: expected an Utterance or (path, word[, speaker])")
        if item.word is None or not (word := label(str(item.word))):
            raise CorpusError(f"take {number}: the word is missing")
        if item.samples is not None and item.rate is None:
            raise CorpusError(f"take {number}: its samples need a rate")
        speaker = None if item.speaker is None else label(str(item.speaker)) or None
        utterances.append(replace(item, path=os.fspath(item.path), word=word, speaker=speaker))
    return Listing("list", utterances)


def recordings(folder: str | os.PathLike[str], word: str) -> Corpus:
    """List every recording in and below a folder as a take of one word, whatever the layout."""
    name = os.fspath(folder)
    found = walk(name)
    takes = tuple(Utterance(inner.join(file), word) for inner in found for file in inner.audio)
    if not takes:
        raise CorpusError(f"{name}: holds no audio files")
    return Corpus(takes, name, "recordings")
