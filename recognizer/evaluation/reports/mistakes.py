"""Which mistakes a page lists, and which of those it can play."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import NamedTuple

from recognizer import audio
from recognizer.errors import AudioError
from recognizer.evaluation.outcomes import Outcome
from recognizer.evaluation.reports.matrix import Matrix
from recognizer.features.settings import HIGHEST_CHOSEN_RATE
from recognizer.recognition.clips import read_clip

AUDIO_BYTES = 4_000_000  # As base64: about 90 s at 16 kHz, and a page that can still be mailed.
AUDIO_CLIPS = 200  # Firefox takes about 10 ms to make each player.
CLIP_SECONDS = 4
LEAD_SECONDS = 0.5
KINDS = WRONG, DOUBTED, OTHER = "Wrong words", "Right but rejected", "Others accepted"


class Entry(NamedTuple):
    outcome: Outcome
    recording: str | None  # Base64 WAV.


@dataclass
class Group:
    """The mistakes of one cell of the matrix, or of one pair that has no cell."""

    anchor: str  # A number and not the words, which may hold anything.
    label: str
    best: str | None
    total: int
    entries: list[Entry] = field(default_factory=list)


class Kind(NamedTuple):
    title: str
    total: int
    rejected: int
    groups: list[Group]

    @property
    def listed(self) -> int:
        return sum(len(group.entries) for group in self.groups)


class Mistakes(NamedTuple):
    kinds: list[Kind]
    groups: dict[tuple[str, str | None], Group]  # By `Matrix.cell`.
    total: int
    listed: int
    playable: int
    gone: int  # Clips that can no longer be read.
    lacking: int  # Rejected words that the model lacks: errors of the corpus, and not listed.


def _kind(outcome: Outcome) -> str | None:
    if outcome.error or outcome.word == outcome.label:
        return None
    if outcome.known:
        return DOUBTED if outcome.best == outcome.label else WRONG
    return None if outcome.rejected else OTHER


def _recording(outcome: Outcome) -> str | None:
    """Return a clip, or the seconds from just before its word, as base64 WAV."""
    try:
        samples, rate = read_clip(outcome.clip)
    except AudioError:  # It was moved since the test.
        return None
    size = CLIP_SECONDS * rate
    first = max(min(round(((outcome.start or 0) - LEAD_SECONDS) * rate), len(samples) - size), 0)
    part = audio.Audio(samples[first : first + size], rate)
    wav = audio.wav_bytes(audio.resample(part, min(rate, HIGHEST_CHOSEN_RATE)))
    return base64.b64encode(wav).decode()


def _recordings(outcomes: Iterable[Outcome]) -> list[str | None]:
    """Return the recordings of the first clips, until one does not fit."""
    recordings, room = [], AUDIO_BYTES
    for recording in map(_recording, outcomes):
        if (room := room - len(recording or "")) < 0:
            break
        recordings.append(recording)
    return recordings


def _chosen(ranked: Sequence[Outcome], matrix: Matrix, most: int) -> list[Outcome]:
    """Return the first clips, but one of each cell before all, so that every cell leads to one."""
    leaders: dict[tuple[str, str | None], int] = {}
    for place, outcome in enumerate(ranked):
        if matrix.has_row(outcome.label):
            leaders.setdefault(matrix.cell(outcome.label, outcome.best), place)
    places = list(dict.fromkeys(chain(leaders.values(), range(len(ranked)))))
    return [ranked[place] for place in sorted(places[:most])]


def gather(outcomes: Sequence[Outcome], matrix: Matrix, most: int) -> Mistakes:
    """Count every mistake, and list up to ``most``, the most confident first."""
    by_kind: dict[str, list[Outcome]] = {kind: [] for kind in KINDS}
    for outcome in sorted(outcomes, key=lambda own: (own.rejected, -own.confidence)):
        if kind := _kind(outcome):
            by_kind[kind].append(outcome)
    # The kinds take turns, so that a flood of one leaves room and audio for the others.
    ranked = [outcome for turn in zip_longest(*by_kind.values()) for outcome in turn if outcome]
    totals = Counter(matrix.cell(outcome.label, outcome.best) for outcome in ranked)
    chosen = _chosen(ranked, matrix, most)
    recordings = _recordings(chosen[:AUDIO_CLIPS])

    kinds = {
        kind: Kind(kind, len(own), sum(outcome.rejected for outcome in own), [])
        for kind, own in by_kind.items()
        if own
    }
    groups: dict[tuple[str, str | None], Group] = {}
    for outcome, recording in zip_longest(chosen, recordings):
        if (cell := matrix.cell(outcome.label, outcome.best)) not in groups:
            groups[cell] = Group(f"m{len(groups)}", *cell, totals[cell])
            kinds[str(_kind(outcome))].groups.append(groups[cell])
        groups[cell].entries.append(Entry(outcome, recording))
    gone = recordings.count(None)
    lacking = sum(own.rejected and own.clip.is_word and not own.known for own in outcomes)
    counts = len(ranked), len(chosen), len(recordings) - gone, gone, lacking
    return Mistakes(list(kinds.values()), groups, *counts)
