"""The takes of a corpus folder, as `train` reads them."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from recognizer import corpora
from recognizer.corpora import Corpus, Utterance
from recognizer.corpora.discovery import listed_folders
from recognizer.corpora.files import Folder, stem, walk
from recognizer.corpora.folders import empty_words, word_folders
from recognizer.corpora.takes import folder_word, is_added_take
from recognizer.errors import CorpusError

SAMPLED_BYTES = 4096


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:20]


@lru_cache(1 << 18)
def _content(path: str, size: int, changed: int) -> str:
    """Tell recordings apart by their size and their middle, which a copy of the folder keeps."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(size // 2)
                return digest(size, file.read(SAMPLED_BYTES))
    return ""


class Take(NamedTuple):
    id: str  # A new take that gets a deleted one's name has a new one.
    utterance: Utterance
    content: str
    order: tuple  # The newest take has the highest.

    @classmethod
    def of(cls, utterance: Utterance, root: Path) -> Take:
        path, size, changed = utterance.path, 0, 0
        with suppress(OSError):  # The check names a file that cannot be read.
            size, changed = (status := os.stat(path)).st_size, status.st_mtime_ns
        content = _content(path, size, changed) + str(utterance.start or "")
        name = path.removeprefix(str(root)).replace(os.sep, "/")
        is_added = is_added_take(stem(name))
        numbers = [int(number) for number in re.findall("[0-9]+", os.path.basename(name))]
        order = is_added, 0 if is_added else changed, numbers, utterance.start or 0
        return cls(digest(name, content), utterance, content, order)

    @property
    def word(self) -> str:
        return self.utterance.word

    @property
    def path(self) -> Path:
        return Path(self.utterance.path)


def signature(takes: Iterable[Take]) -> str:
    """Return what changes with anything that training learns from these takes."""
    return digest(sorted((take.word, take.content) for take in takes))


class Catalogue:
    """Looks at the folder afresh each time, so other tools may add to it.

    Working out a layout takes a second, so that is done again only when a foreign file appears.
    """

    def __init__(self, root: Path, pattern: str | None, fallback: list[str] | None) -> None:
        """Where no layout is plain, ``fallback`` has the last one, or is empty for word folders."""
        self.root, self.patterns, self.fallback = root, [pattern] if pattern else [], fallback
        self.files: list[str] = []  # All the audio, with that which is no take.
        self.empty_words: list[str] = []
        self._pattern, self._corpus = pattern, Corpus((), "", "")
        self._read: dict[str, list[Utterance]] = {}
        self._seen: set[object] = set()
        self._listed: list[str] = []

    def takes(self) -> dict[str, Take]:
        folders = list(walk(str(self.root))) if self.root.exists() else []
        self.files = [folder.join(name) for folder in folders for name in folder.audio]
        if not (foreign := self._foreign(folders)) <= self._seen:
            self._load()
            self._seen = foreign
        self.empty_words = empty_words(str(self.root), folders)
        if any(isinstance(each, str) for each in foreign):  # A folder may then be anything.
            self.empty_words = [w for w in self.empty_words if w in self._corpus.empty_words]
        files = self._read if self.is_listed else self.files  # A table's may lie anywhere.
        own = (self._read.get(file) or self._own(file) for file in files)
        found = Corpus(tuple(take for each in own for take in each), "", "").spelled()
        return {(take := Take.of(each, self.root)).id: take for each in found.utterances}

    def note(self, utterance: Utterance) -> None:
        """Take our own word for a file that we have moved."""
        self._read[utterance.path] = [utterance]
        self._seen.add(utterance.path)

    def check_changeable(self, takes: Iterable[Take] = ()) -> None:
        """Refuse a change that would leave a table or a label track wrong."""
        if self.is_listed:
            raise CorpusError("a table lists this corpus, so its takes cannot be changed here")
        for take in takes:
            if take.utterance.start is not None or any(map(take.path.is_relative_to, self._listed)):
                raise CorpusError(f"{take.path.name}: a table or label track lists it; edit that")

    @property
    def is_listed(self) -> bool:
        return str(self.root) in self._listed

    def _own(self, file: str) -> list[Utterance]:
        """Read a file that is named as we name takes."""
        above, word = os.path.split(os.path.dirname(file))
        is_ours = above == str(self.root) and is_added_take(stem(file).replace(os.sep, "/"))
        return [Utterance(file, folder_word(word))] if is_ours and not self.is_listed else []

    def _foreign(self, folders: list[Folder]) -> set[object]:
        others = (folder.join(name) for folder in folders for name in folder.others)
        tables = {(path, os.lstat(path).st_mtime_ns) for path in others}
        return {file for file in self.files if not self._own(file)} | tables

    def _load(self) -> None:
        root = str(self.root)
        self._listed = [] if self._pattern else listed_folders(root)
        try:
            self._corpus = corpora.load(root, purpose="all", pattern=self._pattern)
        except CorpusError:
            if self.files and (self._pattern or self._listed or self.fallback is None):
                raise
            self._corpus = self._as_before()
        self.patterns = list(self._corpus.patterns) or self.patterns
        self.fallback, self._read = self.patterns, {}
        for take in self._corpus.utterances:
            take = replace(take, path=os.path.normpath(take.path))
            self._read.setdefault(take.path, []).append(take)

    def _as_before(self) -> Corpus:
        """Our own changes, such as deleting most takes, may have left the names too few to tell."""
        for pattern in self.fallback or []:
            with suppress(CorpusError):
                return corpora.load(self.root, purpose="all", pattern=pattern)
        listing = word_folders(str(self.root))
        return Corpus(tuple(listing.utterances), "", "", empty_words=tuple(listing.empty_words))
