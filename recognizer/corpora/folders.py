"""Layouts whose labels are in the names of folders and files."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from recognizer.corpora.corpus import NOT_WORDS, Listing, Parts, Utterance, counted, label
from recognizer.corpora.files import Folder, read_lines, scan, stem, walk
from recognizer.corpora.takes import folder_word

FLAT_NAME = re.compile(r"(?P<word>.*\S.*)_(?P<speaker>[^_]+)_(?P<take>[0-9]+)\.\w+")
SPEECH_COMMANDS_LISTS = {"dev": "validation_list.txt", "test": "testing_list.txt"}
DIGITS_TAKES = 50
DIGITS_TEST_TAKES = 5


def word_folders(folder: Folder) -> Listing:
    """List each subfolder as a word, and the files beside them if they are a flat corpus."""
    listing = Listing("folder per word", [])
    above = frozenset({os.path.realpath(folder.path)})
    for name in folder.folders:
        word, top = folder_word(name), folder.join(name)
        before = len(listing.utterances)
        for inner in walk(top, above):
            speaker = label(inner.path[len(top) + 1 :].partition(os.sep)[0]) or None
            listing.utterances += (
                Utterance(inner.join(file), word, _nohash_speaker(file) or speaker)
                for file in inner.audio
            )
        if len(listing.utterances) == before and word not in NOT_WORDS:
            listing.empty_words.append(word)
    listing.utterances = _with_speakers_from_names(listing.utterances)

    flat = _flat_files(folder)
    # Beside word folders, one such name is chance; a flat corpus that takes were added to is not.
    if listing.utterances and (len(flat) < 2 or len(flat) < len(folder.audio)):
        flat = []
    if flat and not listing.utterances:
        listing = Listing("flat", [])
    listing.utterances += flat
    if strays := sorted({folder.join(name) for name in folder.audio} - {u.path for u in flat}):
        listing.notes.append(
            f"{folder.path}: left out {counted(len(strays), 'audio file')} that no word folder or "
            f"WORD_SPEAKER_TAKE name labels, such as {os.path.basename(strays[0])}"
        )
    return listing


def speech_commands(folder: Folder) -> Parts | None:
    lists = {part: name for part, name in SPEECH_COMMANDS_LISTS.items() if name in folder.others}
    if not lists:
        return None
    # Without suffixes, so that the lists still hold after the clips are converted.
    part_of = {
        stem(label(line).replace("\\", "/").removeprefix("./")): part
        for part, name in lists.items()
        for line in read_lines(folder.join(name))
    }
    prefix = len(folder.join(""))

    def part(utterance: Utterance) -> str:
        return part_of.get(stem(label(utterance.path[prefix:]).replace(os.sep, "/")), "train")

    return _divide("Speech Commands", word_folders(folder), ["train", *lists], part)


def spoken_digits(folder: Folder) -> Parts | Listing | None:
    """List the Free Spoken Digit Dataset, or any flat corpus that is kept in recordings/."""
    clips = folder
    if "recordings" in folder.folders and not folder.audio:
        others = (folder.join(name) for name in folder.folders if name != "recordings")
        if "metadata.py" not in folder.others and any(
            inner.audio for path in others for inner in walk(path, frozenset())
        ):
            return None  # "recordings" is one word among others
        clips = scan(folder.join("recordings"))
    elif folder.folders:
        return None
    listing = word_folders(clips)
    if listing.layout != "flat":
        return None
    if not _has_digits_split(clips, listing.utterances):
        return listing

    def part(utterance: Utterance) -> str:
        return "test" if _take(utterance) < DIGITS_TEST_TAKES else "train"

    return _divide("Free Spoken Digits", listing, ["train", "test"], part)


def _has_digits_split(clips: Folder, utterances: list[Utterance]) -> bool:
    """Tell the dataset from a user's own digits, who must not lose five takes to its rule."""
    if not {u.word for u in utterances} <= set("0123456789"):
        return False
    takes = {_take(u) for u in utterances}
    if not min(takes) < DIGITS_TEST_TAKES <= max(takes):
        return False
    parent, name = os.path.split(os.path.abspath(clips.path))
    if name == "recordings" and os.path.isfile(os.path.join(parent, "metadata.py")):
        return True
    full = 10 * DIGITS_TAKES * len({u.speaker for u in utterances})
    return takes == set(range(DIGITS_TAKES)) and len(utterances) >= 0.9 * full


def _take(utterance: Utterance) -> int:
    return int(stem(utterance.path).rpartition("_")[2])


def _divide(
    layout: str, listing: Listing, names: list[str], part: Callable[[Utterance], str]
) -> Parts:
    def select(name: str) -> Listing:
        return replace(listing, utterances=[u for u in listing.utterances if part(u) == name])

    return Parts(layout, {name: partial(select, name) for name in names})


def _flat_files(folder: Folder) -> list[Utterance]:
    return [
        Utterance(folder.join(name), folder_word(match["word"]), label(match["speaker"]) or None)
        for name in folder.audio
        if (match := FLAT_NAME.fullmatch(name)) and match["speaker"] != "nohash"
    ]


def _nohash_speaker(name: str) -> str | None:
    # The test archive puts the real word in front: _unknown_/bed_0c40e715_nohash_0.wav.
    before, marker, _ = name.partition("_nohash_")
    return label(before.rpartition("_")[2]) or None if marker else None


def _with_speakers_from_names(utterances: list[Utterance]) -> list[Utterance]:
    """Take speakers from WORD_SPEAKER_TAKE names, if every word's files are clearly named so."""
    words = [u for u in utterances if u.is_word]
    speakers, prefixes = {}, set()
    for utterance in words:
        match = FLAT_NAME.fullmatch(os.path.basename(utterance.path))
        if utterance.speaker or not match:
            return utterances
        speakers[utterance.path] = label(match["speaker"]) or None
        prefixes.add((label(match["word"]), utterance.word))
    one_to_one = len(prefixes) == len(dict(prefixes)) == len({u.word for u in words})
    # One "speaker" is as likely yes_take_1.wav; one in a single word is as likely turn_on_1.wav;
    # and a long number is a date.
    names = set(speakers.values())
    shared = len({(speakers[u.path], u.word) for u in words}) > len(names)
    dated = any(re.fullmatch(r"(19|20)\d\d-?\d\d-?\d\d", name or "") for name in names)
    if not one_to_one or len(names) < 2 or not shared or dated:
        return utterances
    return [Utterance(u.path, u.word, speakers.get(u.path, u.speaker)) for u in utterances]
