"""The studio's store: an ordinary corpus folder, with its own files in a hidden folder."""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from recognizer import corpora
from recognizer.corpora import Utterance
from recognizer.corpora.folders import word_folders
from recognizer.corpora.guessing import Ambiguous
from recognizer.errors import CorpusError
from recognizer.files import write_atomically
from recognizer.labels import appearance, label

HIDDEN = ".studio"


class GoneError(CorpusError):
    """What the page asked for is no longer there."""


def _listed(folder: Path) -> list[Utterance]:
    return word_folders(str(folder)).utterances


def _check_layout(root: Path, name: str) -> None:
    """Refuse a folder in which the page would show other words than ``train`` finds."""
    try:
        corpus = corpora.load(root, purpose="all")
    except Ambiguous:
        raise CorpusError(f"{name}: its names do not give a folder for each word") from None
    except CorpusError:  # There are no takes yet.
        return
    found, shown = (
        {(take.path, take.start, appearance(take.word)) for take in takes}
        for takes in (corpus.utterances, _listed(root))
    )
    if found != shown or not corpus.patterns:
        raise CorpusError(
            f"{name}: has the {corpus.layout} layout, and its words are not its folders"
        )


class Library:
    """Words, takes and deleted takes. It is read afresh each time, so other tools may add to it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.root, self._lock = Path(os.path.realpath(folder)), threading.RLock()
        if self.root.exists() and not self.root.is_dir():
            raise CorpusError(f"{folder}: not a folder; the studio keeps a folder for each word")
        if not (self.root / HIDDEN).exists():
            _check_layout(self.root, os.fspath(folder))
        try:
            self.own("deleted").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CorpusError(f"{folder}: cannot write: {error.strerror}") from None

    def _inside(self, path: Path) -> Path:
        if not path.resolve().is_relative_to(self.root):
            raise CorpusError(f"{path}: a link that leads out of the corpus; nothing was changed")
        return path

    def own(self, name: str) -> Path:
        """Return the path of one of the studio's own files."""
        return self._inside(self.root / HIDDEN / name)

    def recall(self, name: str, kind: type) -> Any:
        """Return a saved list or dict. These are conveniences, so a damaged one is just empty."""
        with suppress(FileNotFoundError, ValueError):
            if isinstance(value := json.loads(self.own(name).read_bytes()), kind):
                return value
        return kind()

    def remember(self, name: str, value: Any) -> None:
        write_atomically(self.own(name), json.dumps(value).encode())

    def takes(self) -> dict[str, Utterance]:
        """Return the takes by id. A new take that gets a deleted one's name has a new id."""
        found = {}
        with self._lock:
            for take in _listed(self.root):
                status = os.lstat(take.path)
                name = take.path.removeprefix(str(self.root))
                stamp = ascii((name, status.st_size, status.st_mtime_ns))
                found[hashlib.sha256(stamp.encode()).hexdigest()[:20]] = take
        return found

    def take(self, key: str) -> Utterance:
        if take := self.takes().get(key):
            return take
        raise GoneError("that take is no longer in the corpus")

    def words(self) -> list[str]:
        """Return the words in the order typed, then any others that the folder holds.

        A word gets its folder with its first take, because an empty one would stop `train`.
        """
        with self._lock:
            listing = word_folders(str(self.root))
            found = sorted({*listing.empty_words, *(take.word for take in listing.utterances)})
            return list(dict.fromkeys([*map(str, self.recall("words.json", list)), *found]))

    def add_word(self, word: str) -> str:
        """Return the word as the corpus spells it."""
        corpora.word_folder(word)  # Refuses what no folder can be named after.
        with self._lock:
            word, words = label(word), self.words()
            # On Windows and macOS, "Yes" and "yes" would share one folder.
            same = [known for known in words if known.lower() == word.lower()]
            self.remember("words.json", words if same else [*words, word])
            return same[0] if same and word not in same else word

    def add_take(self, word: str, wav: bytes) -> None:
        with self._lock:
            corpora.add_take(self.root, self.add_word(word), wav)

    def delete_take(self, key: str) -> None:
        with self._lock:
            take = self.take(key)
            self.add_word(take.word)  # The word outlives its last take.
            self._discard([take])

    def delete_word(self, word: str) -> None:
        with self._lock:
            self._discard([take for take in _listed(self.root) if take.word == word])
            self._prune(self.root / corpora.word_folder(word), self.root)
            self.remember("words.json", [known for known in self.words() if known != word])

    def _discard(self, takes: list[Utterance]) -> None:
        """Move takes into one new bin, which is itself a small corpus."""
        paths = [Path(take.path) for take in takes]
        for path in paths:
            self._inside(path.parent)
        last = max(map(int, self._bins()), default=0)
        holder = self.own(f"deleted/{max(time.time_ns(), last + 1)}")
        for path in paths:
            target = holder / path.relative_to(self.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
            self._prune(path.parent, self.root)

    def _prune(self, folder: Path, top: Path) -> None:
        """Remove a folder, and those above it short of ``top``, as far as they are empty."""
        with suppress(OSError):
            while folder != top:
                folder.rmdir()
                folder = folder.parent

    def _bins(self) -> list[str]:
        names = (path.name for path in self.own("deleted").glob("*/"))
        return sorted(filter(str.isdecimal, names), key=int, reverse=True)

    def deleted(self) -> dict[str, list[Utterance]]:
        """Return the takes of each deletion, the latest first."""
        with self._lock:
            bins = {name: _listed(self.own(f"deleted/{name}")) for name in self._bins()}
        return {name: takes for name, takes in bins.items() if takes}

    def restore(self, key: str) -> None:
        """Undo a deletion. A take whose name has been used again gets the next free one."""
        with self._lock:
            if key not in self._bins():
                raise GoneError("those takes have already been restored")
            holder = self.own(f"deleted/{key}")
            for take in _listed(holder):
                path = Path(take.path)
                target = self.root / path.relative_to(holder)
                if os.path.lexists(target):
                    self.add_take(take.word, path.read_bytes())
                    path.unlink()
                else:
                    self._inside(target.parent).mkdir(parents=True, exist_ok=True)
                    path.rename(target)
                self._prune(path.parent, holder.parent)
