"""One left-to-right HMM per word, between the optional silences that all words share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recognizer.features.cepstra import cepstra
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import Layer, apply
from recognizer.models.diagonal import DiagonalMixtures, expand
from recognizer.models.graph import Graph
from recognizer.models.recursions import forward_ends, viterbi
from recognizer.ragged import Ragged

# The columns of an emission matrix: silence, speech that is none of the words, then word states.
SILENCE, OTHER, FIRST_STATE = 0, 1, 2
LEAVING_SILENCE = (0.9, 0.09, 0.01)  # Stay, enter the word, enter it one state in.
CUT_STATE = 0.005  # The chance of each state that a recording's edge cut off the word.
BATCH_SCORES = 1 << 20


class Stream(NamedTuple):
    """One view of the cepstra. A state's emission is the weighted sum of its streams' logs."""

    name: str
    layers: tuple[Layer, ...]
    weight: float
    silence: DiagonalMixtures
    other: DiagonalMixtures  # One broad state for any speech: the background for rejection.
    variance: np.ndarray  # Pooled within the word states: the prior for every Gaussian.


@dataclass(frozen=True, eq=False)
class Word:
    name: str
    transitions: np.ndarray  # (states, 3): stay, step, skip
    mixtures: tuple[DiagonalMixtures, ...]  # One for each stream.
    takes: int
    seconds: float  # The median length of its takes.
    pause_seconds: float  # The longest pause that it usually holds.

    @property
    def states(self) -> int:
        return len(self.transitions)

    @cached_property
    def graph(self) -> Graph:
        """Silence, the word's states, silence; the columns are silence and then those states."""
        count = self.states
        weights = np.vstack([LEAVING_SILENCE, self.transitions, (LEAVING_SILENCE[0], 0, 0)])
        sources, steps = np.nonzero(weights)
        edge = 0.5 * CUT_STATE ** np.arange(count)
        return Graph(
            start=np.concatenate([[0.5], edge, [0]]),
            final=np.concatenate([[0], edge[::-1], [0.5]]),
            sources=sources,
            targets=sources + steps,
            weights=weights[sources, steps],
            columns=np.arange(count + 2) % (count + 1),
        )


@dataclass(frozen=True, eq=False)
class Acoustics:
    """Everything that turns band power into word likelihoods."""

    front_end: FrontEnd
    streams: tuple[Stream, ...]
    words: tuple[Word, ...]

    def with_words(self, words: Iterable[Word]) -> Acoustics:
        return replace(self, words=tuple(words))

    @cached_property
    def columns(self) -> np.ndarray:
        """Word ``w``'s states are the columns from ``columns[w]`` to ``columns[w + 1]``."""
        return np.cumsum([FIRST_STATE, *(word.states for word in self.words)])

    @cached_property
    def tables(self) -> tuple[DiagonalMixtures, ...]:
        """Each stream's mixtures for all word states."""
        by_stream = zip(*(word.mixtures for word in self.words), strict=True)
        return tuple(DiagonalMixtures.stack(parts) for parts in by_stream)

    @cached_property
    def _graph(self) -> Graph:
        return Graph.union(
            [
                replace(word.graph, columns=np.r_[SILENCE, first : first + word.states, SILENCE])
                for word, first in zip(self.words, self.columns.tolist(), strict=False)
            ]
        )

    def features(self, power: np.ndarray, ragged: Ragged) -> list[np.ndarray]:
        """Return each stream's (frames, dimensions) features."""
        values = cepstra(power, ragged, self.front_end)
        return [apply(stream.layers, values, ragged) for stream in self.streams]

    def emissions(self, features: list[np.ndarray]) -> np.ndarray:
        """Return (frames, columns) log-likelihoods."""
        out = np.zeros((len(features[0]), self.columns[-1]), np.float32)
        for stream, table, values in zip(self.streams, self.tables, features, strict=True):
            expanded, weight = expand(values), np.float32(stream.weight)
            out[:, SILENCE] += weight * stream.silence.log_likelihoods(expanded)[:, 0]
            out[:, OTHER] += weight * stream.other.log_likelihoods(expanded)[:, 0]
            out[:, FIRST_STATE:] += weight * table.log_likelihoods(expanded)
        return out

    def emission_batches(
        self, features: list[np.ndarray], ragged: Ragged
    ) -> Iterator[tuple[np.ndarray, Ragged]]:
        """Yield the emissions of a few clips at a time, however large the vocabulary."""
        for rows, part in ragged.batches(BATCH_SCORES // self.columns[-1]):
            yield self.emissions([values[rows] for values in features]), part

    def log_likelihoods(self, emissions: np.ndarray, ragged: Ragged) -> np.ndarray:
        """Return (clips, words) forward scores: each sums over all the word's paths."""
        ends = forward_ends(self._graph, emissions, ragged.bounds)
        words = Ragged.of(np.diff(self.columns) + 2)
        peak = np.maximum.reduceat(ends, words.starts, axis=1)
        shares = np.exp(np.maximum(ends - peak.repeat(words.lengths, axis=1), -50))
        return peak + np.log(np.add.reduceat(shares, words.starts, axis=1))

    def own_emissions(self, emissions: np.ndarray, word: int, rows: np.ndarray) -> np.ndarray:
        """Return some rows of the columns that one word's graph reads."""
        own = emissions[rows, self.columns[word] - 1 : self.columns[word + 1]]
        own[:, 0] = emissions[rows, SILENCE]
        return own

    def align(self, emissions: np.ndarray, ragged: Ragged, words: np.ndarray) -> np.ndarray:
        """Return each frame's column on the best path through its clip's word."""
        columns = np.empty(len(emissions), np.int64)
        for word in set(words.tolist()):
            rows, part = ragged.select(np.flatnonzero(words == word))
            graph = self.words[word].graph
            path = viterbi(graph, self.own_emissions(emissions, word, rows), part.bounds)
            own = graph.columns[path.states]
            columns[rows] = np.where(own == 0, SILENCE, own + (self.columns[word] - 1))
        return columns
