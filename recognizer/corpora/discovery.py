"""Find every take below a folder. Tables and label tracks speak first, and names for the rest."""

import os
from collections.abc import Callable
from dataclasses import replace

from recognizer.corpora.audacity import audacity
from recognizer.corpora.corpus import Listing
from recognizer.corpora.files import UNREADABLE_SUFFIXES, Folder, walk
from recognizer.corpora.folders import FOLDER_LAYOUT, NamedFiles, not_word
from recognizer.corpora.guessing import Ambiguous
from recognizer.corpora.kaldi import kaldi
from recognizer.corpora.likeness import is_sitting
from recognizer.corpora.manifests import TABLE_SUFFIXES, audiofolder, tables_over_clips
from recognizer.corpora.parts import (
    SPEECH_COMMANDS_LISTS,
    Parts,
    divide,
    folder_part,
    folder_parts,
    speech_commands_parts,
    spoken_digits_parts,
)
from recognizer.errors import CorpusError
from recognizer.utterance import Utterance
from recognizer.wording import some

Found = Listing | Parts


def _has_split_lists(folder: Folder) -> bool:
    return not set(SPEECH_COMMANDS_LISTS.values()).isdisjoint(folder.others)


def _speech_commands(folder: Folder) -> Found | None:
    return in_folder(folder.path) if _has_split_lists(folder) else None


# What can stand for a folder: whole corpora, which are never joined, and lists of takes.
WHOLE: tuple[Callable[[Folder], Found | None], ...] = _speech_commands, tables_over_clips
LISTS: tuple[Callable[[Folder], Found | None], ...] = kaldi, audiofolder


class _Survey:
    """One walk through the folders, which stops at each that holds a whole corpus."""

    def __init__(self, root: str, with_tables: bool) -> None:
        self.root = root
        self.folders: list[Folder] = []
        self.corpora: dict[str, Found] = {}
        self.lists: dict[str, Found] = {}
        for folder in walk(root):
            whole = WHOLE[1:] if folder.path == root else WHOLE  # The root's lists apply later.
            if with_tables and (found := _first(whole, folder)):
                self.corpora[folder.path] = found
                folder.folders.clear()
                continue
            self.folders.append(folder)
            if with_tables and root not in self.lists and (found := _first(LISTS, folder)):
                self.lists[folder.path] = found
        self.audio = [folder.join(name) for folder in self.folders for name in folder.audio]

    def others(self, suffixes: tuple[str, ...]) -> list[str]:
        names = ((folder, name) for folder in self.folders for name in folder.others)
        return [folder.join(name) for folder, name in names if name.lower().endswith(suffixes)]

    def several(self, places: list[str]) -> CorpusError:
        names = some(os.path.relpath(place, self.root) for place in places)
        return CorpusError(f"{self.root}: holds several corpora ({names}); give one of them")


def _first(layouts: tuple[Callable, ...], folder: Folder) -> Found | None:
    return next(filter(None, (layout(folder) for layout in layouts)), None)


def _listed(survey: _Survey) -> tuple[Listing, list[str | None]]:
    """Join the tables that lie below the root, and give each take's part."""
    lists, root = survey.lists, survey.root
    recipes = [place for place, found in lists.items() if found.layout == "Kaldi"]
    # Beside train/ and test/, a Kaldi recipe keeps many changed copies of them.
    official = [place for place in recipes if folder_part(root, place)]
    if len(recipes) > 1 and not official:
        raise survey.several(recipes)
    joined, parts = Listing("", []), []
    for place, found in lists.items():
        if place in recipes and official and place not in official:
            continue
        pieces = found.parts if isinstance(found, Parts) else {folder_part(root, place): found}
        for part, piece in pieces.items():
            if part != "all":
                joined += (listing := piece() if callable(piece) else piece)
                parts += [part] * len(listing.utterances)
    return joined, parts


def _unlisted(survey: _Survey, listing: Listing) -> list[str]:
    """Count the audio that the tables pass over. Return what lies outside their folders."""
    listed = {os.path.abspath(take.path) for take in listing.utterances}
    places = tuple(os.path.join(os.path.abspath(place), "") for place in survey.lists)
    folders = set(map(os.path.dirname, listed))
    passed: list[str] = []
    outside: list[str] = []
    for file in survey.audio:
        if (whole := os.path.abspath(file)) not in listed:
            inside = whole.startswith(places) or os.path.dirname(whole) in folders
            (passed if inside else outside).append(file)
    listing.leave_out(survey.root, passed, "that no table lists")
    return outside


def _named(survey: _Survey, files: list[str], labelled: int) -> Listing:
    """Read names. Beside many labelled takes, a few that cannot be read are only counted."""
    try:
        return NamedFiles(survey.root, files).guessed(survey.folders)
    except Ambiguous as doubt:
        if len(files) > labelled:
            tables = survey.others(TABLE_SUFFIXES)
            raise Ambiguous(f"{doubt}; or give {tables[0]}") if tables else doubt from None
        listing = Listing(FOLDER_LAYOUT, [])
        listing.leave_out(survey.root, files, "whose name does not settle its word")
        return listing


def _with_named_speakers(root: str, takes: list[Utterance]) -> list[Utterance]:
    """A take that gets a label track keeps the speaker that its path names."""
    named = NamedFiles(root, {take.path for take in takes}).documented().utterances
    speakers = {(take.path, take.word): take.speaker for take in named}
    return [replace(take, speaker=speakers.get((take.path, take.word))) for take in takes]


def _without_pattern(survey: _Survey) -> tuple[Listing, list[str | None]]:
    listing, parts = _listed(survey)
    files = _unlisted(survey, listing) if survey.lists else survey.audio
    rest, files = audacity(survey.folders, files)
    if rest.utterances:
        rest.utterances = _with_named_speakers(survey.root, rest.utterances)
        spoken = (
            f for f in files if not not_word(os.path.relpath(f, survey.root).replace(os.sep, "/"))
        )
        sittings = set(filter(is_sitting, spoken))
        rest.leave_out(survey.root, sorted(sittings), "with no labels")
        files = [file for file in files if file not in sittings]
    if files:
        rest = _named(survey, files, len(listing.utterances) + len(rest.utterances)) + rest
    if rest.utterances and not survey.lists and (tables := survey.others(TABLE_SUFFIXES)):
        names = some((os.path.relpath(table, survey.root) for table in tables), 3)
        rest.notes.append(
            f"{survey.root}: using all its audio, not {names}; to use a manifest, give its path"
        )
    return listing + rest, parts + folder_parts(survey.root, rest.utterances)


def _whole_corpus(survey: _Survey) -> Found:
    if len(survey.corpora) > 1:
        raise survey.several(list(survey.corpora))
    ((place, found),) = survey.corpora.items()
    if survey.audio:
        raise CorpusError(
            f"{survey.root}: holds the corpus {place} and other audio, such as "
            f"{survey.audio[0]}; give that corpus, a pattern or a manifest"
        )
    return found


def listed_folders(root: str) -> list[str]:
    """Return the folders in which a table says what the takes are, so that a new file is none."""
    survey = _Survey(root, with_tables=True)
    return [root] if survey.corpora else list(survey.lists)


def in_folder(root: str, pattern: str | None = None) -> Found:
    """List a folder. With a pattern, only names count, and no table or label track does."""
    survey = _Survey(root, with_tables=pattern is None)
    if survey.corpora:
        return _whole_corpus(survey)
    if pattern is None:
        listing, parts = _without_pattern(survey)
    else:
        listing = NamedFiles(root, survey.audio).stated(pattern)
        parts = folder_parts(root, listing.utterances)
    listing.leave_out(root, survey.others(UNREADABLE_SUFFIXES), "in a format that cannot be read")
    if not listing.utterances and not survey.lists:
        tables = survey.others(TABLE_SUFFIXES)
        table = f", such as {tables[0]}" if tables else ""
        cause = f" ({listing.notes[0].removeprefix(f'{root}: ')})" if listing.notes else ""
        raise CorpusError(
            f"{root}: no labelled recordings{cause}; expected a folder for each word, files named "
            f"WORD_SPEAKER_TAKE.wav, a --pattern, or a manifest{table}"
        )
    if _has_split_lists(top := survey.folders[0]):
        return divide(listing, speech_commands_parts(top, listing.utterances), "Speech Commands")
    if "dev" in parts and None in parts and {"train", "test"}.isdisjoint(parts):
        return listing  # With no train/ or test/ beside it, Dev is a speaker.
    if not any(parts) and not survey.lists:
        return divide(listing, spoken_digits_parts(listing.utterances), "Free Spoken Digits")
    return divide(listing, parts, "audiofolder" if listing.layout == FOLDER_LAYOUT else "")
