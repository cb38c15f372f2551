"""Official splits: which takes a corpus's makers meant for training, and which for testing."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from recognizer.corpora.corpus import Listing
from recognizer.corpora.files import Folder, read_lines, stem
from recognizer.corpora.takes import folder_word
from recognizer.errors import CorpusError
from recognizer.labels import label
from recognizer.utterance import Utterance
from recognizer.wording import counted

SPLITS = ("train", "dev", "test", "all")
# The parts that serve each purpose, best first.
PURPOSES = {"train": ("train",), "test": ("test", "dev"), "all": ("all",)}
PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "eval"), "test"),
}
SPEECH_COMMANDS_LISTS = {"dev": "validation_list.txt", "test": "testing_list.txt"}
DIGITS_TAKES, DIGITS_TEST_TAKES = 50, 5


@dataclass
class Parts:
    """A corpus with an official split. Only the part that is asked for gets listed."""

    layout: str
    parts: dict[str, Callable[[], Listing]]  # by train, dev, test, and perhaps all


def part_named(name: str) -> str | None:
    """Return the part that a folder or a cell names, as "Train" and "test_set" do."""
    return PART_NAMES.get(re.sub(r"[ _-]?(data|set|split)$", "", name.lower()))


def divide(listing: Listing, parts: Sequence[str | None], layout: str = "") -> Parts | Listing:
    """Put each take in its part, if any has one. A take that was added later is for training."""
    if not any(parts):
        return listing
    whole, names = replace(listing, layout=layout or listing.layout), [p or "train" for p in parts]

    def select(name: str) -> Listing:
        pairs = zip(whole.utterances, names, strict=True)
        takes = [take for take, part in pairs if part == name]
        notes = [f"left out {counted(len(names) - len(takes), 'clip')} of the other parts"]
        return replace(whole, utterances=takes, notes=whole.notes + notes * (len(set(names)) > 1))

    listers = {name: partial(select, name) for name in SPLITS if name in names}
    return Parts(whole.layout, {**listers, "all": lambda: whole})


def choose_part(
    found: Listing | Parts, name: str, split: str | None, purpose: str
) -> tuple[Listing, str | None]:
    """List the part that ``split`` names, or else the one that serves the purpose."""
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
        listing += list_part()
    used = "all parts" if part == "all" else f"the {part} part"
    count = counted(len(listing.utterances), "clip")
    advice = "" if split else "; --split chooses another"
    listing.notes.insert(0, f"{name}: using {used} of its official split ({count}){advice}")
    return listing, part


def folder_part(root: str, folder: str, word: str | None = None) -> str | None:
    """Return the part that a folder below the root is in. The word's own folder ends the search."""
    for name in os.path.relpath(folder, root).split(os.sep):
        if name == os.pardir or folder_word(name) == word:
            break
        if part := part_named(name):
            return part
    return None


def folder_parts(root: str, takes: Iterable[Utterance]) -> list[str | None]:
    places = [(os.path.dirname(take.path) or os.curdir, take.word) for take in takes]
    parts = {place: folder_part(root, *place) for place in set(places)}
    return [parts[place] for place in places]


def speech_commands_parts(folder: Folder, takes: Iterable[Utterance]) -> list[str | None]:
    # Without suffixes, so that the lists still hold after the clips are converted.
    parts = {
        stem(label(line).replace("\\", "/").removeprefix("./")): part
        for part, name in SPEECH_COMMANDS_LISTS.items()
        if name in folder.others
        for line in read_lines(folder.join(name))
    }
    paths = (label(take.path.removeprefix(folder.join(""))) for take in takes)
    return [parts.get(stem(path.replace(os.sep, "/")), "train") for path in paths]


def spoken_digits_parts(takes: Sequence[Utterance]) -> list[str | None]:
    """Split the Free Spoken Digits, but not a user's own, who must not lose five takes to it."""
    digits = {
        take: int(number)
        for take in takes
        if take.speaker
        and len(take.word) == 1
        and take.word.isdecimal()
        and os.path.basename(take.path).startswith(f"{take.word}_{take.speaker}_")
        and (number := stem(take.path).rpartition("_")[2]).isdecimal()
    }
    numbers, folders = set(digits.values()), {os.path.dirname(take.path) for take in digits}
    if len(folders) != 1 or not min(numbers) < DIGITS_TEST_TAKES <= max(numbers):
        return []
    parent, name = os.path.split(os.path.abspath(folders.pop()))
    cloned = name == "recordings" and os.path.isfile(os.path.join(parent, "metadata.py"))
    full = 10 * DIGITS_TAKES * len({take.speaker for take in digits})
    if not (cloned or (numbers >= set(range(DIGITS_TAKES)) and 0.9 <= len(digits) / full <= 1.01)):
        return []
    tested = {take for take, number in digits.items() if number < DIGITS_TEST_TAKES}
    return ["test" if take in tested else "train" for take in takes]
