"""Long recordings, each with a label track that Audacity exported beside it."""

import os
import re

from recognizer.corpora.corpus import Listing, Utterance, counted, label
from recognizer.corpora.files import Folder, check_span, read_lines, scan, seconds, stem
from recognizer.errors import CorpusError

LABEL_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+([.,]\d+)? *\t *\d+([.,]\d+)?\s")


def audacity(folder: Folder) -> Listing | None:
    tracks = [name for name in folder.others if folder.audio and is_track(folder.join(name))]
    if not tracks:
        return None
    listing = Listing("Audacity", [])
    labelled = {name: _recording(folder, name, alone=len(tracks) == 1) for name in tracks}
    for name, recording in labelled.items():
        _add_labels(listing, folder.join(name), folder.join(recording))
    if bare := sorted(set(folder.audio) - set(labelled.values())):
        count = counted(len(bare), "recording")
        listing.notes.append(f"{folder.path}: left out {count} with no labels, such as {bare[0]}")
    return listing


def one_track(path: str) -> Listing:
    """List the labels of one track, given its file or its recording's."""
    folder = scan(os.path.dirname(path) or os.curdir)
    name = os.path.basename(path)
    if name in folder.audio:
        tracks = (other for other in folder.others if stem(other) in (name, stem(name)))
        track = next((other for other in tracks if is_track(folder.join(other))), None)
        if track is None:
            raise CorpusError(f"{path}: a recording, not a corpus; give a folder or a manifest")
        recording = name
    else:
        track, recording = name, _recording(folder, name, alone=True)
    listing = Listing("Audacity", [])
    _add_labels(listing, folder.join(track), folder.join(recording))
    return listing


def is_track(path: str) -> bool:
    if not path.lower().endswith(".txt") or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return bool(LABEL_LINE.match(file.read(200)))


def _recording(folder: Folder, track: str, alone: bool) -> str:
    matches = [name for name in folder.audio if stem(track) in (name, stem(name))]
    # Audacity names the export after the track, "Labels 1.txt", not after the recording.
    if not matches and alone and len(folder.audio) == 1:
        matches = folder.audio
    if len(matches) != 1:
        raise CorpusError(
            f"{folder.join(track)}: these labels need exactly one recording of the same name "
            f"beside them, and there are {len(matches)}"
        )
    return matches[0]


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
