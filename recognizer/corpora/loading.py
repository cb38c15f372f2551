"""Recognise a corpus's layout, choose its part, and put its utterances in order."""

import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from recognizer.corpora.audacity import audacity, is_track, one_track
from recognizer.corpora.corpus import Corpus, Listing, Parts, Utterance, counted, label
from recognizer.corpora.files import AUDIO_SUFFIXES, Folder, scan, stem, walk
from recognizer.corpora.folders import speech_commands, spoken_digits, word_folders
from recognizer.corpora.kaldi import kaldi
from recognizer.corpora.manifests import audiofolder, common_voice, manifest
from recognizer.errors import CorpusError, ParameterError

CorpusSource = str | os.PathLike[str] | Corpus | Iterable[Utterance | Sequence[Any]]

SPLITS = ("train", "dev", "test", "all")
# The parts that serve each purpose, best first.
PURPOSES = {"train": ("train",), "test": ("test", "dev"), "all": ("all",)}
PART_FOLDERS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "eval"), "test"),
}
TABLE_SUFFIXES = (".csv", ".tsv")


def load(source: CorpusSource, split: str | None = None, *, purpose: str = "train") -> Corpus:
    """List a folder, a manifest, or ``Utterance``s or ``(path, word[, speaker])`` tuples.

    Where the corpus has an official split, ``purpose`` (train, test or all) picks the part and
    ``split`` (train, dev, test or all) overrides that. A ``Corpus`` is returned as it is.
    """
    if split is not None and split not in SPLITS:
        raise ParameterError(f"split must be one of {', '.join(SPLITS)}, not {split!r}")
    if purpose not in PURPOSES:
        raise ParameterError(f"purpose must be one of {', '.join(PURPOSES)}, not {purpose!r}")
    if isinstance(source, Corpus):
        return source
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the given takes"
    try:
        found = _find(name) if isinstance(source, str | os.PathLike) else _given(source)
        listing, part = _choose(found, name, split, purpose)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise CorpusError(f"{error.filename or name}: {cause}") from None
    if not listing.utterances:
        where = f"its {part} part lists" if part not in (None, "all") else "lists"
        raise CorpusError(f"{name}: {where} no recordings")
    utterances = tuple(sorted(listing.utterances, key=_order))
    empty = sorted(set(listing.empty_words) - {u.word for u in utterances})
    notes = tuple(dict.fromkeys(listing.notes))
    return Corpus(utterances, name, listing.layout, part, notes, tuple(empty))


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


def _choose(
    found: Listing | Parts, name: str, split: str | None, purpose: str
) -> tuple[Listing, str | None]:
    if isinstance(found, Listing):
        if split not in (None, "all"):
            raise CorpusError(f"{name}: has no official split, so no {split} part")
        return found, None
    wanted = (split,) if split else PURPOSES[purpose]
    part = next((part for part in wanted if part in found.parts), wanted[0])
    if part != "all" and part not in found.parts:
        choices = ", ".join(dict.fromkeys([*found.parts, "all"]))
        raise CorpusError(f"{name}: has no {part} part; choose one of {choices} with --split")
    listing = Listing(found.layout, [])
    for list_part in [found.parts[part]] if part in found.parts else found.parts.values():
        piece = list_part()
        listing.utterances += piece.utterances
        listing.notes += piece.notes
        listing.empty_words += piece.empty_words
    used = "all parts" if part == "all" else f"the {part} part"
    count = counted(len(listing.utterances), "clip")
    advice = "" if split else "; --split chooses another"
    listing.notes.insert(0, f"{name}: using {used} of its {found.layout} split ({count}){advice}")
    return listing, part


def _find(path: str) -> Listing | Parts:
    if "\0" in path:
        raise CorpusError(f"{path!r}: not a possible file name")
    if os.path.isdir(path):
        folder = scan(path)
        return _part_folders(folder) or _in_folder(folder)
    os.stat(path)
    if os.path.basename(path) == "wav.scp":
        return _in_folder(scan(os.path.dirname(path) or os.curdir))
    if path.lower().endswith(AUDIO_SUFFIXES) or is_track(path):
        return one_track(path)
    if path.lower().endswith((".xlsx", ".xls", ".ods", ".numbers")):
        raise CorpusError(f'{path}: a spreadsheet; save it as "CSV UTF-8"')
    if path.lower().endswith((".zip", ".tar", ".gz", ".tgz")):
        raise CorpusError(f"{path}: an archive; unpack it and give the folder")
    return manifest(path)


def _in_folder(folder: Folder) -> Listing | Parts:
    for layout in (kaldi, speech_commands, common_voice, audiofolder, audacity):
        if found := layout(folder):
            return found
    found = spoken_digits(folder) or word_folders(folder)
    if isinstance(found, Parts):
        return found
    tables = [name for name in folder.others if name.lower().endswith(TABLE_SUFFIXES)]
    if not found.utterances:
        table = f", such as {folder.join(tables[0])}" if tables else ""
        raise CorpusError(
            f"{folder.path}: no labelled recordings; expected a folder for each word, files named "
            f"WORD_SPEAKER_TAKE.wav, or a manifest{table}"
        )
    if tables:
        found.notes.append(
            f"{folder.path}: using all its audio, not {', '.join(tables[:3])}; "
            "to use a manifest, give its path"
        )
    return found


def _part_folders(folder: Folder) -> Parts | None:
    """Recognise train/ and test/ folders that each hold a corpus, and so are not two words."""
    if folder.folders == ["data"] and not folder.audio and "metadata.csv" not in folder.others:
        folder = scan(folder.join("data"))
    names = {PART_FOLDERS[n.lower()]: n for n in folder.folders if n.lower() in PART_FOLDERS}
    if not names or {"metadata.csv", "wav.scp"} & set(folder.others):
        return None
    inner = {part: scan(folder.join(names[part])) for part in SPLITS if part in names}
    if all("wav.scp" in part.others for part in inner.values()):
        layout = "Kaldi"
    elif all("metadata.csv" in part.others for part in inner.values()) or (
        len(names) == len(folder.folders)
        and all(part.folders and not part.audio for part in inner.values())
    ):
        layout = "audiofolder"
    elif len(names) == len(folder.folders) and all(map(_several_flat_words, inner.values())):
        layout = "flat"
    else:
        return None
    return Parts(layout, {part: partial(_whole, held) for part, held in inner.items()})


def _several_flat_words(folder: Folder) -> bool:
    listing = word_folders(folder)
    return listing.layout == "flat" and len({u.word for u in listing.utterances}) > 1


def _whole(folder: Folder) -> Listing:
    found = _in_folder(folder)
    return found if isinstance(found, Listing) else _choose(found, folder.path, "all", "all")[0]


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
    found = walk(name, frozenset())
    takes = tuple(Utterance(inner.join(file), word) for inner in found for file in inner.audio)
    if not takes:
        raise CorpusError(f"{name}: holds no audio files")
    return Corpus(takes, name, "recordings")
