"""The studio's store: an ordinary corpus folder, with its own files in a hidden folder."""

import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from recognizer import corpora
from recognizer.corpora import NOT_WORDS
from recognizer.corpora.takes import folder_word
from recognizer.errors import CorpusError, RecognizerError
from recognizer.files import write_atomically
from recognizer.labels import appearance, label
from recognizer.studio.bins import Bin, move_all, with_emptied_folders
from recognizer.studio.catalogue import Catalogue, Take
from recognizer.studio.naming import free_path

HIDDEN = ".studio"
WORDS, LAYOUT = "words.json", "layout.json"


class GoneError(CorpusError):
    """What the page asked for is no longer there."""


def _alike(word: str, other: str) -> bool:
    """On Windows and macOS, "Yes" and "yes" would share one folder."""
    return appearance(word).lower() == appearance(other).lower()


class Library:
    """Words, takes and deleted takes. Each change is made wholly or not at all."""

    def __init__(self, folder: str | os.PathLike[str], pattern: str | None = None) -> None:
        self.root, self.lock = Path(os.path.realpath(folder)), threading.RLock()
        if self.root.exists() and not self.root.is_dir():
            raise CorpusError(f"{folder}: not a folder; the studio keeps a folder for each word")
        before = self.recall(LAYOUT, list) if (self.root / HIDDEN).exists() else None
        self.catalogue = Catalogue(self.root, pattern, before)
        self._takes = self.catalogue.takes()
        try:
            self.own("deleted").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CorpusError(f"{folder}: cannot write: {error.strerror}") from None
        if self.catalogue.patterns:
            self.remember(LAYOUT, self.catalogue.patterns)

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

    def takes(self) -> dict[str, Take]:
        """Return the takes by id."""
        with self.lock:
            self._takes = self.catalogue.takes()
            return self._takes

    def _take(self, key: str) -> Take:
        if take := self.takes().get(key):
            return take
        raise GoneError("that take is no longer in the corpus")

    def playable(self, key: str) -> Take:
        """Return a take that was last seen in the corpus or in a bin."""
        with self.lock:
            deleted = (take for own in self.bins() for take in own.takes() if take.id == key)
            return self._takes.get(key) or next(deleted, None) or self._take(key)

    def words(self) -> list[str]:
        """Return the words in the order typed, then any others that ``takes`` last found.

        A word gets its folder with its first take, because an empty one would stop `train`.
        """
        found = sorted({*self.catalogue.empty_words, *(take.word for take in self._takes.values())})
        words = {appearance(word): word for word in [*map(str, self.recall(WORDS, list)), *found]}
        return [word for word in words.values() if word not in NOT_WORDS]

    def add_word(self, word: str) -> str:
        """Return the word as the corpus spells it."""
        corpora.word_folder(word)  # Refuses what no folder can be named after.
        with self.lock:
            word, _, words = label(word), self.takes(), self.words()
            self.catalogue.check_changeable()
            same = [known for known in words if _alike(known, word)]
            self.remember(WORDS, words if same else [*words, word])
            return same[0] if same and word not in same else word

    def rename_word(self, old: str, new: str) -> str:
        """Return the new word as the corpus spells it."""
        corpora.word_folder(new)
        with self.lock:
            new, takes, words = label(new), self._takes_of(old), self.words()
            if new in NOT_WORDS or any(_alike(known, new) for known in words if known != old):
                raise CorpusError(f"'{new}' is taken; a word's takes can be moved to another")
            self._relabel(takes, new, renamed=old)
            self.remember(WORDS, [new if known == old else known for known in words])
            return new

    def delete_word(self, word: str) -> None:
        with self.lock:
            takes, words = self._takes_of(word), self.words()
            self._discard(takes, word)
            self.remember(WORDS, [known for known in words if known != word])

    def _takes_of(self, word: str) -> list[Take]:
        takes = [take for take in self.takes().values() if take.word == word]
        if word not in self.words():
            raise GoneError(f"the word '{word}' is no longer in the corpus")
        return takes

    def add_take(self, word: str, wav: bytes, replaces: str | None = None) -> None:
        """Save a take, and delete the one that it ``replaces``, if that is still there."""
        with self.lock:
            word = self.add_word(word)
            old = self._takes.get(replaces or "")
            path = corpora.add_take(self.root, word, wav)
            try:
                if old:
                    self.delete_take(old.id)
            except RecognizerError, OSError:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
                raise

    def delete_take(self, key: str) -> None:
        with self.lock:
            take = self._take(key)
            self.add_word(take.word)  # The word outlives its last take.
            self._discard([take])

    def move_take(self, key: str, word: str) -> None:
        with self.lock:
            word, take = self.add_word(word), self._take(key)
            if word != take.word:
                self._relabel([take], word)

    def _relabel(self, takes: Sequence[Take], word: str, renamed: str | None = None) -> None:
        """Go by way of a bin: a kill then loses nothing, and a change of case alone works."""
        holder = self._discard(takes, renamed)
        try:
            self._empty(holder, word, renamed)
        except RecognizerError, OSError:
            self._empty(holder)
            raise

    def _discard(self, takes: Sequence[Take], word: str | None = None) -> Bin:
        """Move takes into a new bin, and with them a ``word``'s folder that has none."""
        self.catalogue.check_changeable(takes)
        paths = [take.path for take in takes]
        for folder in {path.parent for path in paths}:
            self._inside(folder)
        paths = with_emptied_folders(self.root, paths, self.catalogue.files)
        if word in self.catalogue.empty_words:
            paths += [own for own in self.root.glob("*/") if folder_word(own.name) == word]
        return Bin.filled(self.own("deleted"), self.root, takes, paths)

    def _empty(self, holder: Bin, word: str | None = None, renamed: str | None = None) -> None:
        """Put a bin's takes into the corpus, under their own words or another."""
        moves: dict[Path, Path] = {}
        taken: set[Path] = set()
        placed = []
        for take in holder.takes():
            former, new = take.path.relative_to(holder.folder), word or take.word
            target = free_path(self.root, former, take.word, new, self.catalogue.patterns, taken)
            moves[take.path] = self._inside(target.parent) / target.name
            taken.add(target)
            placed.append(replace(take.utterance, path=str(target), word=new))
        # Other files return with their folder, unless it was left behind by its last take.
        for path in holder.files() if moves and (renamed or not word) else ():
            *folders, name = path.relative_to(holder.folder).parts
            if word:
                new = corpora.word_folder(word)
                folders = [new if folder_word(own) == renamed else own for own in folders]
            if not os.path.lexists(target := self._inside(self.root.joinpath(*folders)) / name):
                moves.setdefault(path, target)
        move_all(moves)
        holder.tidy()
        for utterance in placed:
            self.catalogue.note(utterance)

    def bins(self) -> list[Bin]:
        return Bin.all_in(self.own("deleted"), self.root)

    def restore(self, key: str) -> None:
        """Undo a deletion. A take whose name has been used again gets the next free one."""
        with self.lock:
            holder = next((own for own in self.bins() if own.folder.name == key), None)
            if not holder or not (takes := holder.takes()):
                raise GoneError("those takes have already been restored")
            word = self.add_word(takes[0].word)
            self._empty(holder, None if word == takes[0].word else word)
