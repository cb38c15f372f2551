"""What takes sound like beside each other, for where their names leave the words open.

Takes of one word align with each other, and takes of one speaker do not. Two takes are stretched to
one length and compared by dynamic time warping, on the features that the shipped models learned:
on plain cepstra, one word in two voices is nearly as far apart as two words in one.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recognizer import audio, shipped
from recognizer.errors import AudioError
from recognizer.features.endpoints import speech_in
from recognizer.features.spectra import spectra
from recognizer.features.transforms import LEARNED, Bands
from recognizer.parallel import one_blas_thread
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.model import load

MODELS = "commands", "digits"
LONGEST_SECONDS = 8  # Past this, a recording is a sitting and not a take.
WORD_SECONDS = 3  # Unless all its sound lies within this.
FRAMES = 20
BEND_COST, FREE_ENDS = 0.1, 3
REACH, STRETCH = 5, 5  # In frames: how far a match may lie, and the length of the worst part.
MOST_PAIRS = 200


class Likeness(NamedTuple):
    """Averages over some pairs of takes. Unrelated frames, of unit length, are 1.4 apart."""

    takes: int
    distance: float  # About 0.6 for a word in one voice, 0.85 in two voices, and 1.2 for two words.
    worst: float  # Of the least alike quarter: 1.0 for two voices, 1.2 for phrases that half agree.
    room: float  # The mean difference of their quietest levels, band by band, in decibels.


def opening(path: str) -> audio.Audio | None:
    """Return a file's first seconds, or None if it cannot be read."""
    try:
        return audio.read(path, end=LONGEST_SECONDS)
    except AudioError:
        return None


def is_sitting(path: str) -> bool:
    """Whether a recording is long, and is not just one word with much quiet around it."""
    heard = opening(path)
    if heard is None or len(heard.samples) < LONGEST_SECONDS * heard.rate:
        return False
    filterbank = _acoustics(MODELS[-1]).filterbank
    speech = speech_in([heard], filterbank)
    seconds = (speech.stop - speech.first) * filterbank.front_end.frame_seconds
    return bool(speech.faults[0] or seconds[0] > WORD_SECONDS)


@cache
def _acoustics(name: str) -> Acoustics:
    return load(shipped.folder("models") / f"{name}.model").acoustics


def _frames(recordings: list[audio.Audio], acoustics: Acoustics) -> tuple[np.ndarray, np.ndarray]:
    """Return (takes, FRAMES, dimensions) unit vectors, and which takes hold speech."""
    speech = speech_in(recordings, acoustics.filterbank)
    along = np.linspace(0, 1, FRAMES) * (speech.stop - speech.first - 1)[:, None]
    rows = (speech.ragged.starts + speech.first)[:, None] + along.round().astype(int)
    frames = acoustics.streams[LEARNED].transform(Bands(*speech[:2], acoustics.front_end))[rows]
    return frames / (np.linalg.norm(frames, axis=2, keepdims=True) + 1e-9), speech.faults == 0


def _warped(distances: np.ndarray) -> float:
    """Return the mean cost a frame of the cheapest alignments."""
    best = np.full((2 + FRAMES, len(distances)), np.inf, np.float32)
    best[2 : 2 + FREE_ENDS] = 0
    for row in distances.transpose(1, 2, 0):
        best[2:] = row + np.minimum(np.minimum(best[2:], best[:-2]) + BEND_COST, best[1:-1])
    return float(best[-FREE_ENDS:].min(axis=0).mean()) / FRAMES


def _worst(distances: np.ndarray) -> np.ndarray:
    near = np.abs(np.arange(FRAMES)[:, None] - np.arange(FRAMES)) <= REACH
    matched = distances.min(axis=2, where=near, initial=np.inf)
    return sliding_window_view(matched, STRETCH, axis=1).mean(axis=2).max(axis=1)


class Sounds:
    """Some takes, ready to be compared."""

    def __init__(self, paths: Sequence[str]) -> None:
        silence = audio.Audio(np.zeros(1, np.float32), audio.MIN_RATE)
        recordings = [opening(path) or silence for path in paths]
        with one_blas_thread():
            frames, usable = zip(*(_frames(recordings, _acoustics(m)) for m in MODELS), strict=True)
        self._frames, self._usable = np.concatenate(frames, axis=2), np.all(usable, axis=0)
        filterbank = _acoustics(MODELS[-1]).filterbank
        floors = [np.quantile(own.power, 0.1, axis=0) for own in spectra(recordings, filterbank)]
        self._rooms = 10 * np.log10(np.array(floors) + 1e-12)

    def compare(self, chosen: np.ndarray) -> Likeness | None:
        """Compare the pairs that a (takes, takes) mask marks. None if no usable pair is."""
        pairs = np.argwhere(np.triu(chosen & self._usable & self._usable[:, None], 1))
        if not len(pairs):
            return None
        a, b = pairs[np.random.default_rng(0).permutation(len(pairs))[:MOST_PAIRS]].T
        cosines = self._frames[a] @ self._frames[b].swapaxes(1, 2) / len(MODELS)
        forth = np.sqrt(np.maximum(2 - 2 * cosines, 0))
        back = forth.swapaxes(1, 2)
        worst = float(np.maximum(_worst(forth), _worst(back)).mean())
        room = float(np.median(np.abs(self._rooms[a] - self._rooms[b]).mean(axis=1)))
        return Likeness(len(np.union1d(a, b)), _warped(np.concatenate([forth, back])), worst, room)
