"""A Kaldi data folder: wav.scp, text, and optionally utt2spk and segments."""

import os
import re

from recognizer.corpora.corpus import Listing
from recognizer.corpora.files import Folder, check_span, locate, read_lines, seconds
from recognizer.errors import CorpusError
from recognizer.labels import label
from recognizer.utterance import Utterance
from recognizer.wording import counted

Table = dict[str, tuple[str, str]]  # key -> the rest of its line, and the line's place


def kaldi(folder: Folder) -> Listing | None:
    if "wav.scp" not in folder.others:
        return None
    if "text" not in folder.others:
        raise CorpusError(f"{folder.path}: has wav.scp, but no file named text with the words")
    recordings = {
        key: _recording(folder.path, *entry) for key, entry in _table(folder, "wav.scp").items()
    }
    words, speakers, segments = (_table(folder, name) for name in ("text", "utt2spk", "segments"))
    # By Kaldi's convention, unknown speakers are given their utterances' ids.
    if all(key == speaker for key, (speaker, _) in speakers.items()):
        speakers = {}

    utterances = []
    for key, (word, where) in words.items():
        recording, start, end = key, None, None
        if segments:
            if key not in segments:
                raise CorpusError(f"{where}: {key!r} is not in segments")
            recording, start, end = _segment(*segments[key])
        if recording not in recordings:
            raise CorpusError(f"{where}: the recording {recording!r} is not in wav.scp")
        speaker = label(speakers[key][0]) if key in speakers else None
        utterances.append(Utterance(recordings[recording], label(word), speaker, start, end))
    unlabelled = len((segments or recordings).keys() - words.keys())
    notes = [f"{folder.path}: left out {counted(unlabelled, 'utterance')} with no line in text"]
    return Listing("Kaldi", utterances, notes if unlabelled else [])


def _table(folder: Folder, name: str) -> Table:
    table: Table = {}
    path = folder.join(name)
    for number, line in enumerate(read_lines(path) if name in folder.others else [], 1):
        if not (fields := line.strip().split(maxsplit=1)):
            continue
        where = f"{path}, line {number}"
        if len(fields) == 1:
            raise CorpusError(f"{where}: nothing follows {fields[0]!r}")
        if fields[0] in table:
            raise CorpusError(f"{where}: {fields[0]!r} is listed twice")
        table[fields[0]] = fields[1], where
    return table


def _recording(folder: str, entry: str, where: str) -> str:
    if entry.endswith("|"):
        raise CorpusError(
            f"{where}: this is a shell command, and those are never run; list an audio file"
        )
    if re.search(r"\.ark:\d+$", entry):
        raise CorpusError(f"{where}: this points into a Kaldi archive; list an audio file")
    # Kaldi's paths start at the recipe's folder, which is usually two above data/train.
    path = locate(folder, entry)
    if os.path.isabs(entry) or os.path.exists(path):
        return path
    above = (os.path.normpath(os.path.join(folder, *[os.pardir] * up)) for up in (1, 2, 3))
    return next(filter(os.path.exists, (locate(b, entry) for b in (*above, os.curdir))), path)


def _segment(entry: str, where: str) -> tuple[str, float, float | None]:
    fields = entry.split()
    if len(fields) != 3:
        raise CorpusError(f"{where}: expected an utterance, a recording, a start and an end")
    start, stop = seconds(fields[1], where), seconds(fields[2], where)
    end = None if stop == -1 else stop
    check_span(start, end, where)
    return fields[0], start, end
