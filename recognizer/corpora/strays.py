"""Takes that lie outside a corpus's own layout, as in retakes/ or a word's folder made by hand."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from recognizer.corpora.likeness import Sounds, is_sitting
from recognizer.corpora.patterns import SEPARATORS, Name, names
from recognizer.corpora.readings import FILLERS, FLAT
from recognizer.corpora.takes import is_added_take

HEAP = re.compile(r"(retakes?|backup|misc|unsorted|tmp)\W*\d*", re.I)
SPARE_FOLDER = re.compile(rf"{HEAP.pattern}|new|old|more|extra|redo", re.I)  # These may be words.
NAMED_SHARE = 2 / 3  # Of a folder's files, for their names to outweigh the folder's.
MOST_SITTINGS, HEARD_TAKES = 10, 30
MIXED_DISTANCE = 1.0  # One word's takes lie nearer than this, even a crowd's.


def _word_in(path: str, words: set[str], folder: str) -> str | None:
    """Return the longest known word that a file's name begins with, unless its folder's has it."""
    name = path.rpartition("/")[2]
    ends = [match.start() for match in re.finditer(rf"{SEPARATORS}|(?<=\D)\d|$", name)]
    # A number alone, or before another, is a take's own.
    starts = (name[:end] for end in reversed(ends) if not re.fullmatch(r"[\d\W_]*", name))
    return next((start for start in starts if start in words and start not in folder), None)


def with_strays(found: dict[str, Name], paths: Iterable[str]) -> dict[str, Name]:
    """Label the files of folders that are no word by the corpus's words that their names hold."""
    found, vocabularies = dict(found), Counter(name.speaker for name in set(found.values()))
    for path, (word, speaker) in found.items():
        # Beside ann/yes_1, the word of nine/take_1 is not "take".
        is_alone = vocabularies[speaker] == 1
        if speaker and is_alone and FILLERS.fullmatch(word) and _is_in(path, speaker):
            found[path] = Name(speaker)
    words, folders = {name.word for name in found.values()}, defaultdict(list)
    for path in paths:
        folder = path.rpartition("/")[0]
        if folder and (path not in found or _is_in(path, found[path].word)):
            folders[folder].append(path)
    named = {
        folder: {path: held for path in own if (held := _word_in(path, words, folder))}
        for folder, own in folders.items()
    }
    # If a/ holds b.wav, then a and b are what takes are called here, as well as words.
    common = {found[path].word for said in named.values() for path in said if path in found}
    for folder, own in folders.items():
        said = {path: word for path, word in named[folder].items() if word not in common}
        is_spare = own[0] not in found or SPARE_FOLDER.fullmatch(found[own[0]].word)
        if len(said) >= NAMED_SHARE * len(own) and (is_spare or len(set(said.values())) > 1):
            for path in own:
                found.pop(path, None)
            flat = names(["**/" + FLAT], said, numbered=True)
            for path, word in said.items():
                found[path] = flat[path] if path in flat and flat[path].word == word else Name(word)
    return found


def without_stores(found: dict[str, Name], locate: Callable[[str], str]) -> dict[str, Name]:
    """Drop the "words" of raw/, with a few long recordings, and of unsorted/, with many words."""
    paths = defaultdict(list)
    for path, name in found.items():
        paths[name.word].append(path)

    def is_store(word: str, own: list[str]) -> bool:
        if any(map(is_added_take, own)):
            return False
        if len(own) <= MOST_SITTINGS and all(is_sitting(locate(path)) for path in own):
            return True
        if not HEAP.fullmatch(word) or len(own) < 3:
            return False
        files = list(map(locate, own[:: 1 + len(own) // HEARD_TAKES]))
        alike = Sounds(files).compare(np.ones((len(files), len(files)), bool))
        return alike is not None and alike.distance > MIXED_DISTANCE

    stores = {word for word, own in paths.items() if is_store(word, own)}
    if 2 * len(stores) > len(paths):  # Then the words themselves are long.
        return found
    return {path: name for path, name in found.items() if name.word not in stores}


def _is_in(path: str, folder: str) -> bool:
    return path.rpartition("/")[0].rpartition("/")[2] == folder
