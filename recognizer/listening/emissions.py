"""From a stream's band power to the decoder's emissions: log ratios to the filler.

The encoder knows what anything else sounds like, in any voice. The MFCCs know the voice of the
takes, which is what finds it under other talk.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from recognizer.decoding.states import BACKGROUND, OTHER, SILENCE
from recognizer.features.cepstra import compressed
from recognizer.features.encoders import small
from recognizer.features.encoders.streams import SmallEncoder
from recognizer.features.endpoints import LEAST_POWER
from recognizer.features.live import Neighbours, row_by_row
from recognizer.features.transforms import DELTA_STEPS, ENCODER, MFCC, Layers
from recognizer.fitted import Search
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.cues import speech_shares

# These frames stand in for the clip that sets a frame's level. They end where the encoder looks.
LEVEL_FRAMES = tuple(range(-25, small.AHEAD_FRAMES - DELTA_STEPS[-1] + 1))
CLOSURE_FRAMES = 15  # No state stands for a longer silence: training shortens them.
USUAL_TOP = 10  # A word's strongest band, over the mean of the bands.


def _scorer(acoustics: Acoustics, name: str) -> Callable[[np.ndarray], np.ndarray]:
    """Return what scores frames by each state's mean, and the background by its nearest mean.

    With the pooled variance for all of them, a score is linear but for a term that they share.
    """
    silences, others = acoustics.backgrounds(name)
    means = np.concatenate([silences, others, acoustics.word_emissions.parts[name].expected()])
    slopes = np.ascontiguousarray((means / acoustics.streams[name].variance).T, np.float32)
    offsets = -0.5 * np.einsum("sd,ds->s", means, slopes).astype(np.float32)
    words, firsts = len(silences) + len(others), np.array([0, len(silences)])

    def score(frames: np.ndarray) -> np.ndarray:
        scores = row_by_row(frames, slopes)
        scores += offsets
        nearest = np.maximum.reduceat(scores[:, :words], firsts, axis=1)
        scores[:, words - BACKGROUND : words] = nearest
        return scores[:, words - BACKGROUND :]

    return score


class LiveEmissions:
    def __init__(self, acoustics: Acoustics, search: Search, longest_break: float) -> None:
        """``longest_break`` is in frames."""
        self._longest_break, self._silent = longest_break, 0
        states = Ragged.of(acoustics.states.sizes)
        self._later = BACKGROUND + np.flatnonzero(
            3 * states.positions > states.spread(states.lengths)
        )
        self._search, self._front_end = search, acoustics.front_end
        self._encode = cast(SmallEncoder, acoustics.streams[ENCODER].transform).running()
        self._deltas = cast(Layers, acoustics.streams[MFCC].transform).layers[0]
        self._score = {name: _scorer(acoustics, name) for name in (ENCODER, MFCC)}
        self._to_cosines = np.float32(1 / len(acoustics.streams[ENCODER].variance))
        self._handicaps = np.array([search.silence_handicap, search.talk_handicap], np.float32)
        self._levels, self._around = Neighbours(LEVEL_FRAMES), Neighbours(DELTA_STEPS)
        self._pairs = Neighbours((-1, 0))
        self._power = np.zeros((0, self._front_end.bands), np.float32)  # Waiting for its level.
        self._mfccs = np.zeros((0, len(self._deltas.bias)), np.float32)  # For the encoder.
        self._started = False

    def feed(self, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the emissions of the frames that are complete, and how much each is speech."""
        search, leads = self._search, self._cosines(power)
        speech = speech_shares(leads)
        leads[:, :BACKGROUND] -= self._handicaps
        leads -= np.maximum(leads[:, SILENCE], leads[:, OTHER])[:, None]
        leads.clip(-search.worst_frame, 1, out=leads)
        voice = self._score[MFCC](self._next_mfccs(power, len(leads)))
        voice -= np.maximum(voice[:, SILENCE], voice[:, OTHER])[:, None] - search.mfcc_handicap
        voice.clip(-search.worst_mfcc, search.best_mfcc, out=voice)
        leads[:, BACKGROUND:] += search.mfcc_weight * voice[:, BACKGROUND:]
        self._end_pauses(leads, speech)
        leads *= search.scale
        return leads, speech

    def _end_pauses(self, leads: np.ndarray, speech: np.ndarray) -> None:
        """Keep paths from sitting out a long silence within a word, in states that resemble it."""
        rows = np.arange(len(speech))
        silent = rows - np.maximum.accumulate(np.where(speech > 0, rows, -1 - self._silent))
        self._silent = silent[-1] if len(silent) else self._silent
        leads[
            np.flatnonzero(silent > CLOSURE_FRAMES)[:, None], self._later
        ] = -self._search.worst_frame
        leads[silent > self._longest_break, SILENCE] = -self._search.worst_frame

    def _cosines(self, power: np.ndarray) -> np.ndarray:
        """Return a row for each of the encoder's steps, and one for the frame before it."""
        pairs = self._pairs(self._score[ENCODER](self._encode(power)) * self._to_cosines)
        pairs[:, 0] += pairs[:, 1]
        pairs[:, 0] *= 0.5
        skip, self._started = not self._started, self._started or bool(len(pairs))
        return pairs.reshape(-1, pairs.shape[2])[skip:]

    def _next_mfccs(self, power: np.ndarray, count: int) -> np.ndarray:
        peak = self._levels(power.sum(axis=1)).max(axis=1) / power.shape[1] + LEAST_POWER
        power = np.concatenate([self._power, power])
        power, self._power = power[: len(peak)], power[len(peak) :]
        energy = power.sum(axis=1) / power.shape[1]
        levels, basis = compressed(power, energy, peak, USUAL_TOP * peak, self._front_end)
        spliced = self._around(row_by_row(levels, basis)).reshape(-1, len(self._deltas.weight))
        frames = row_by_row(spliced, self._deltas.weight) + self._deltas.bias
        frames = np.concatenate([self._mfccs, frames])
        self._mfccs = frames[count:]
        return frames[:count]
