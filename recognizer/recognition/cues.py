"""Signs that a clip's best word was really said, read off its best path.

An encoder's frames and means have one length, so its log-likelihoods are cosines in other units.
"""

import numpy as np

from recognizer.decoding.states import OTHER, SILENCE
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import Acoustics

PART_SECONDS = 0.2  # About a syllable's worth: every such part must be there.
CLEAR = 0.4  # A frame is wholly speech once it is this much liker other speech than silence.
SLIP_LEAD = -0.2
MISSING_LEAD = -0.6  # Of a state that a recording's edge cut off.
HEARD = (
    "lead",  # How far the word's states, on average, beat anything else.
    "weakest part",  # The same for the frames of its worst stretch.
    "wrong part",  # How far that stretch falls below what a mere slip would give.
    "rival",  # How far its frames trail the best state of any word.
    "stray",  # The share of the speech that lies outside it.
    "pace",  # How far its length is from the usual.
)


def cosines(log_likelihoods: np.ndarray, dimensions: int) -> np.ndarray:
    return log_likelihoods / dimensions + np.float32(1 + np.log(2 * np.pi) / 2)


def speech_shares(cosines: np.ndarray) -> np.ndarray:
    """Return how much each frame is speech, from 0 to 1."""
    return ((cosines[:, OTHER] - cosines[:, SILENCE]) / CLEAR).clip(0, 1)


def _weakest(values: np.ndarray, ragged: Ragged, size: int) -> np.ndarray:
    """Return each clip's lowest mean over so many values in a row."""
    rows = ragged.window(tuple(range(-(size // 2), size - size // 2)))
    return -ragged.max(-values[rows.T].mean(axis=0))


class Alignment:
    """Some clips' best paths, each through its own word."""

    def __init__(
        self, acoustics: Acoustics, emissions: np.ndarray, ragged: Ragged, words: np.ndarray
    ) -> None:
        self.acoustics, self.ragged, self.words = acoustics, ragged, words
        self.path = acoustics.align(emissions, ragged, words)
        self.spoken, self.rows = self.path != SILENCE, np.arange(len(self.path))
        self.first, self.stop = ragged.span(self.spoken)
        self.states = Ragged.of(acoustics.states.sizes[words])

    def along(self, table: np.ndarray) -> np.ndarray:
        return table[self.rows, self.path]

    def fit(self, emissions: np.ndarray) -> np.ndarray:
        """A frame counts for beating the background, and against for trailing the best state.

        The mean is over states as well as frames: a near miss hurries past its faults.
        """
        path, ragged = self.path, self.ragged
        background = np.maximum(emissions[:, SILENCE], emissions[:, OTHER])
        merit = 2 * self.along(emissions) - background - emissions.max(axis=1)
        visits = np.cumsum((np.diff(path, prepend=-1) != 0) | (ragged.positions == 0))
        by_frame = ragged.spread(1 / (self.stop - self.first))
        by_state = ragged.spread(1 / self.states.lengths) / np.bincount(visits)[visits]
        return ragged.sum(merit * np.where(self.spoken, (by_frame + by_state) / 2, by_frame))

    def _best_by_state(self, leads: np.ndarray) -> np.ndarray:
        """Return each state's best value in the frames of its own and of its two neighbours."""
        ragged, states = self.ragged, self.states
        firsts = ragged.spread(self.acoustics.states.along(self.words, np.zeros(1)))
        own = self.path - firsts + np.array([[-1], [0], [1]])
        inside = self.spoken & (own >= 0) & (own < ragged.spread(states.lengths))
        values = leads[np.nonzero(inside)[1], (own + firsts)[inside]]
        best = np.full(states.bounds[-1], MISSING_LEAD, np.float32)
        np.maximum.at(best, (own + ragged.spread(states.starts))[inside], values)
        return best

    def heard(self, likeness: np.ndarray) -> dict[str, np.ndarray]:
        """Return the cues ``HEARD`` of one encoder, from its (frames, states) cosines.

        Frames without speech count for nothing, so a break or a click costs a word little.
        """
        ragged, seconds = self.ragged, self.acoustics.front_end.frame_seconds
        leads = likeness - likeness[:, [SILENCE, OTHER]].max(axis=1, keepdims=True)
        speech = speech_shares(likeness)
        own, amount = self.along(leads), ragged.sum(speech) + 1
        usual = np.array([self.acoustics.words[word].seconds for word in self.words.tolist()])
        weakest = _weakest(own * speech, ragged, round(PART_SECONDS / seconds))
        cues = (
            self.states.sum(self._best_by_state(leads)) / self.states.lengths,
            weakest,
            np.minimum(weakest - SLIP_LEAD, 0),
            ragged.sum((own - leads.max(axis=1)) * speech) / amount,
            ragged.sum(speech * ~self.spoken) / amount,
            np.abs(np.log(amount * seconds / np.maximum(usual, seconds))),
        )
        return dict(zip(HEARD, cues, strict=True))
