"""A word: a left-to-right HMM, and the chance of leaving it from each state."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

import numpy as np

from recognizer.models.emissions.composite import Streams
from recognizer.models.hmm import HMM
from recognizer.models.topology import Topology, left_to_right

MOVES = 3  # Stay, step, skip


@cache
def topology(states: int) -> Topology:
    """The last state steps out of the word, and the one before it may skip out."""
    plain = left_to_right(states, skip=1)
    return Topology(plain.start, plain.transitions, range(states)[-2:])


@cache
def _cells(states: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (state, move) pairs that stay within a word."""
    sources, moves = np.nonzero(np.arange(states)[:, None] + np.arange(MOVES) < states)
    return sources, moves


def split_exits(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn (states, MOVES) counts into transitions within the word, and chances of leaving it."""
    counts, inside = counts.astype(float), np.zeros(counts.shape)
    inside[_cells(len(counts))] = counts[_cells(len(counts))]
    counts[-1, -1] = 0  # Nothing lies two states past the end.
    staying = inside.sum(axis=1)
    exits = 1 - staying / counts.sum(axis=1)
    return (inside / staying[:, None]).astype(np.float32), exits.astype(np.float32)


def word_hmm(band: np.ndarray, emissions: Streams) -> HMM:
    """Return the HMM whose transitions are a (states, MOVES) band."""
    shape, (sources, moves) = topology(len(band)), _cells(len(band))
    transitions = np.zeros((len(band), len(band)))
    transitions[sources, sources + moves] = band[sources, moves]
    return HMM.unchecked(shape.rebuilt(shape.start, transitions), emissions)


@dataclass(frozen=True, eq=False)
class Word:
    name: str
    hmm: HMM  # Its transitions hold for as long as the word goes on.
    exits: np.ndarray  # (states,)
    takes: int
    seconds: float  # The median length of its takes.
    pause_seconds: float  # The longest pause that it usually holds.

    @classmethod
    def of_moves(cls, name: str, counts: np.ndarray, emissions: Streams, *sizes: Any) -> Word:
        band, exits = split_exits(counts)
        return cls(name, word_hmm(band, emissions), exits, *sizes)

    @property
    def states(self) -> int:
        return self.hmm.states

    @property
    def emissions(self) -> Streams:
        return cast(Streams, self.hmm.emissions)

    @property
    def band(self) -> np.ndarray:
        """The transitions as (states, MOVES)."""
        band, (sources, moves) = np.zeros((self.states, MOVES), np.float32), _cells(self.states)
        band[sources, moves] = self.hmm.transitions[sources, sources + moves]
        return band

    def emitting(self, emissions: Streams) -> Word:
        return replace(self, hmm=HMM.unchecked(self.hmm.topology, emissions))

    def moving(self, counts: np.ndarray) -> Word:
        """Return the word with the transitions and exits of (states, MOVES) counts."""
        band, exits = split_exits(counts)
        return replace(self, hmm=word_hmm(band, self.emissions), exits=exits)
