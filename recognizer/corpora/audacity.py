"""Long recordings, each with a label track that Audacity exported beside it."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from recognizer.corpora.corpus import Listing
from recognizer.corpora.files import Folder, check_span, read_lines, scan, seconds, stem
from recognizer.corpora.takes import folder_word
from recognizer.errors import CorpusError
from recognizer.labels import label
from recognizer.utterance import NOT_WORDS, Utterance
from recognizer.wording import counted

LAYOUT = "Audacity"
LABEL_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+([.,]\d+)? *\t *\d+([.,]\d+)?\s")


class NoTrack(CorpusError):
    """A recording was given as a corpus, and has no labels beside it."""


def audacity(folders: Sequence[Folder], files: Sequence[str]) -> tuple[Listing, list[str]]:
    """List the files that have a track, and return those that are left for their names to label."""
    listing, free, by_name = Listing(LAYOUT, []), set(files), defaultdict(list)
    tracks = [(f, [name for name in f.others if is_track(f.join(name))]) for f in folders]
    for file in files if any(names for _, names in tracks) else ():
        by_name[stem(os.path.basename(file))].append(file)
    bare = []
    for folder, names in tracks:
        before = len(listing.utterances)
        for name in names:
            # Tracks may also be kept apart, in a labels/ beside audio/.
            apart = by_name[stem(name)] if not folder.audio else []
            matches = apart or _recordings(folder, name, alone=len(names) == 1)
            if not matches:
                listing.notes.append(f"{folder.join(name)}: left out; no recording has its name")
            elif (recording := _only(matches, folder.join(name))) in free:
                _add_labels(listing, folder.join(name), recording)
        free -= {take.path for take in listing.utterances[before:]}
        words = {take.word for take in listing.utterances[before:]}
        bare += _awaiting_labels(folder, free, words) if words else []
    if folders:
        listing.leave_out(folders[0].path, bare, "with no labels")
    return listing, sorted(free.difference(bare))


def _awaiting_labels(folder: Folder, free: set[str], words: set[str]) -> list[str]:
    """Return the recordings that are about as large as those with tracks, in no word's folder."""
    names = map(folder_word, os.path.abspath(folder.path).split(os.sep))
    if not (words | NOT_WORDS).isdisjoint(names):
        return []
    sizes = {file: os.path.getsize(file) for file in map(folder.join, folder.audio)}
    tracked = [size for file, size in sizes.items() if file not in free]
    rest = [
        file for file, size in sizes.items() if file in free and 2 * size >= min(tracked, default=0)
    ]
    return rest if len(rest) <= 2 * len(tracked) else []


def one_track(path: str) -> Listing:
    """List the labels of one track, given its file or its recording's."""
    folder = scan(os.path.dirname(path) or os.curdir)
    name = os.path.basename(path)
    if name in folder.audio:
        tracks = (other for other in folder.others if stem(other) in (name, stem(name)))
        track = next((other for other in tracks if is_track(folder.join(other))), None)
        if track is None:
            raise NoTrack(f"{path}: a recording, not a corpus; give a folder or a manifest")
        recording = folder.join(name)
    else:
        track, recording = name, _only(_recordings(folder, name, alone=True), path)
    listing = Listing(LAYOUT, [])
    _add_labels(listing, folder.join(track), recording)
    return listing


def is_track(path: str) -> bool:
    if not path.lower().endswith(".txt") or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return bool(LABEL_LINE.match(file.read(200)))


def _recordings(folder: Folder, track: str, alone: bool) -> list[str]:
    matches = [name for name in folder.audio if stem(track) in (name, stem(name))]
    # Audacity names the export after the track, "Labels 1.txt", not after the recording.
    if not matches and alone and len(folder.audio) == 1:
        matches = folder.audio
    return list(map(folder.join, matches))


def _only(recordings: list[str], track: str) -> str:
    if len(recordings) != 1:
        raise CorpusError(
            f"{track}: these labels need exactly one recording of the same name "
            f"beside them, and there are {len(recordings)}"
        )
    return recordings[0]


def _add_labels(listing: Listing, track: str, recording: str) -> None:
    skipped = 0
    for number, line in enumerate(read_lines(track), 1):
        # A backslash starts the frequency range of the label above.
        if not line.strip() or line.startswith("\\"):
            continue
        where = f"{track}, line {number}"
        cells = line.split("\t", 2)
        if len(cells) < 2:
            raise CorpusError(f"{where}: expected a start, an end and a word, separated by tabs")
        start, end = seconds(cells[0], where), seconds(cells[1], where)
        word = label("".join(cells[2:]))
        if start == end or not word:
            skipped += 1
            continue
        check_span(start, end, where)
        listing.utterances.append(Utterance(recording, word, None, start, end))
    if skipped:
        count = counted(skipped, "label")
        listing.notes.append(f"{track}: left out {count} with no text or no length")
