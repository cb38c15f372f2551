"""Takes whose labels are in the names of their folders and files."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from recognizer.corpora.corpus import Listing
from recognizer.corpora.files import Folder, stem, walk
from recognizer.corpora.guessing import Guesser
from recognizer.corpora.patterns import Name, guessed_names, names, with_variants
from recognizer.corpora.readings import FLAT, WORD_FOLDERS, Reading
from recognizer.corpora.speakers import with_speakers
from recognizer.corpora.strays import with_strays, without_stores
from recognizer.corpora.takes import folder_word, is_added_take
from recognizer.errors import CorpusError
from recognizer.utterance import NOT_WORDS, Utterance

FOLDER_LAYOUT, FLAT_LAYOUT, PATTERN_LAYOUT = "folder per word", "flat", "pattern"


def not_word(path: str) -> str | None:
    """Return what a path's folders say that it holds, if that is no word."""
    for folder in path.split("/")[:-1]:
        if folder in NOT_WORDS:
            return folder
        if folder.lower().replace("-", "_").replace(" ", "_").strip("_") == "background_noise":
            return "_background_noise_"
    return None


class NamedFiles:
    """Audio files by their paths below a root, as patterns see them: in NFC, with no suffix."""

    def __init__(self, root: str, files: Iterable[str]) -> None:
        self.root, self.files = root, defaultdict(list)
        prefix = len(os.path.join(root, ""))
        for file in files:
            path = unicodedata.normalize("NFC", stem(file[prefix:]).replace(os.sep, "/"))
            self.files[path].append(file)
        folders = {folder: not_word(folder + "/") for folder in set(map(_parent, self.files))}
        self._not_words = {p: Name(word) for p in self.files if (word := folders[_parent(p)])}
        self._paths = [path for path in self.files if path not in self._not_words]

    def stated(self, pattern: str) -> Listing:
        """List what a user's pattern fits, with the takes that we added to the corpus."""
        added = names(WORD_FOLDERS[1:], filter(is_added_take, self._paths))
        found = with_variants(pattern, self._paths, names([pattern], self._paths))
        if not found:
            example = f", such as '{self._paths[0]}'" if self._paths else ""
            raise CorpusError(
                f"{self.root}: the pattern '{pattern}' fits none of its takes{example}; a pattern "
                "describes the whole path below the corpus folder, without the suffix"
            )
        return self._listing(PATTERN_LAYOUT, [pattern], found | added)

    def documented(self) -> Listing:
        """List word folders and flat names, with no guess."""
        found = with_speakers(names(WORD_FOLDERS, self._paths))
        flat = names([FLAT], self._paths, numbered=True)
        # Beside word folders, one such name is chance.
        return self._listing(FOLDER_LAYOUT, [], found | flat if len(flat) > bool(found) else found)

    def guessed(self, folders: Sequence[Folder]) -> Listing:
        """List what the plain reading fits. Raises ``Ambiguous`` if no reading is plain."""
        readings = Guesser(self.root, self._locate).readings(self._paths)
        found: dict[str, Name] = {}
        for reading in readings:
            own = [p for p in self._paths if p not in found]
            if reading.level is None:
                found |= guessed_names(reading.pattern, [p for p in own if not is_added_take(p)])
            else:
                found |= with_speakers(names(reading.patterns, own))
        added = [path for path in self._paths if path not in found and is_added_take(path)]
        found |= names(["**/" + WORD_FOLDERS[1]], added)
        found = without_stores(with_strays(found, self._paths), self._locate)
        words = {name.word for name in found.values()}
        readings = [reading for reading in readings if not words.isdisjoint(reading.words)]
        main = max(readings, key=lambda reading: len(reading.names), default=None)
        listing = self._listing(_layout(main), [r.pattern for r in readings], found)
        if main and main.level is not None:
            holders = {"/".join(path.split("/")[: main.level]) for path in main.names}
            listing.empty_words = empty_words(self.root, folders, holders)
        return listing

    def _locate(self, path: str) -> str:
        return self.files[path][0]

    def _listing(self, layout: str, patterns: list[str], found: dict[str, Name]) -> Listing:
        found = with_speakers(self._not_words) | found
        takes = [Utterance(file, *name) for p, name in found.items() for file in self.files[p]]
        listing = Listing(layout, takes, patterns=patterns)
        unfit = [file for path, files in self.files.items() if path not in found for file in files]
        listing.leave_out(self.root, unfit, "to which the layout gives no word")
        return listing


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _layout(reading: Reading | None) -> str:
    if reading is None or (reading.level is not None and "{speaker}/{word}" not in reading.pattern):
        return FOLDER_LAYOUT
    return FLAT_LAYOUT if reading.is_flat else PATTERN_LAYOUT


def empty_words(root: str, folders: Iterable[Folder], holders: Iterable[str] = ("",)) -> list[str]:
    """Return the words whose folders, in one of the ``holders``, have no audio in or below them."""
    filled: set[str] = set()
    candidates: set[str] = set()
    places = {os.path.normpath(os.path.join(root, holder)) for holder in holders}
    for folder in folders:
        if os.path.normpath(folder.path) in places:
            candidates.update(map(folder_word, folder.folders))
        if folder.audio:
            filled.update(map(folder_word, os.path.relpath(folder.path, root).split(os.sep)))
    return sorted(candidates - filled - NOT_WORDS)


def word_folders(root: str) -> Listing:
    """List a folder that is known to have a documented layout."""
    folders = list(walk(root))
    files = (folder.join(name) for folder in folders for name in folder.audio)
    listing = NamedFiles(root, files).documented()
    listing.empty_words = empty_words(root, folders)
    return listing
