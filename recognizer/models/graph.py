"""The arcs that an HMM really has, in the form that the recursions run on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recognizer.errors import ParameterError
from recognizer.models.lanes import WIDTH

UNROLL = 4  # The scaled recursion takes this many source states in a step.


def log_of(probabilities: np.ndarray) -> np.ndarray:
    """Return float64 logarithms, with minus infinity for zero and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities, dtype=float)


class Tiles(NamedTuple):
    """A graph cut to fit vectors. States are padded to whole blocks of ``width``.

    A tile holds one arc into each state of a block. They come from consecutive states (a piece of
    a diagonal of the transition matrix), or with ``by_row`` all from one state.
    """

    states: int
    width: int
    by_row: bool
    firsts: np.ndarray  # (blocks + 1,) each block's range of tiles
    origins: np.ndarray  # (tiles,) the source state of the first lane
    log_weights: np.ndarray  # (tiles * width,) minus infinity where there is no arc
    log_start: np.ndarray  # (blocks * width,)
    log_final: np.ndarray  # (blocks * width,)
    columns: np.ndarray  # (blocks * width,)
    slots: np.ndarray  # (arcs,) each arc's place in log_weights


class Dense(NamedTuple):
    """A graph's probabilities as matrices (blocks, rows, WIDTH), flattened."""

    rows: int  # The states, padded to a multiple of UNROLL
    start: np.ndarray  # (blocks * WIDTH,)
    matrix: np.ndarray
    transposed: np.ndarray
    padding: np.ndarray  # (blocks * WIDTH,) one for a lane that is no state, else zero
    slots: np.ndarray  # (arcs,) each arc's place in the matrix


@dataclass(frozen=True, eq=False)
class Graph:
    """Start, final and arc probabilities. States may share a column of the emission matrix.

    At most one arc leads from one state to another. Derived arrays are cached, so do not change
    the arrays in place.
    """

    start: np.ndarray  # (states,)
    final: np.ndarray  # (states,) the weight of ending in each state
    sources: np.ndarray  # (arcs,)
    targets: np.ndarray  # (arcs,)
    weights: np.ndarray  # (arcs,)
    columns: np.ndarray  # (states,)

    @classmethod
    def from_matrix(
        cls,
        start: np.ndarray,
        transitions: np.ndarray,
        final: np.ndarray | None = None,
        columns: np.ndarray | None = None,
    ) -> Graph:
        """Keep the non-zero entries of a transition matrix, in row-major order."""
        sources, targets = np.nonzero(transitions)
        final = np.ones(len(start)) if final is None else final
        columns = np.arange(len(start)) if columns is None else columns
        return cls(start, final, sources, targets, transitions[sources, targets], columns)

    @classmethod
    def union(cls, graphs: Sequence[Graph]) -> Graph:
        """Lay graphs side by side, so that one pass scores them all."""
        firsts = np.cumsum([0, *(len(graph.start) for graph in graphs[:-1])])
        return cls(
            np.concatenate([graph.start for graph in graphs]),
            np.concatenate([graph.final for graph in graphs]),
            np.concatenate([g.sources + first for g, first in zip(graphs, firsts, strict=True)]),
            np.concatenate([g.targets + first for g, first in zip(graphs, firsts, strict=True)]),
            np.concatenate([graph.weights for graph in graphs]),
            np.concatenate([graph.columns for graph in graphs]),
        )

    def reversed(self) -> Graph:
        """Turn every arc round, and swap the start and final weights."""
        return Graph(self.final, self.start, self.targets, self.sources, self.weights, self.columns)

    @cached_property
    def is_dense(self) -> bool:
        """Whether the scaled loops suit it. In a left-to-right graph, early states underflow."""
        returns = bool((self.targets < self.sources).any())
        return returns and len(self.weights) > 0.6 * len(self.start) ** 2

    @cached_property
    def column_count(self) -> int:
        """How many columns an emission matrix needs."""
        return int(self.columns.max()) + 1

    @cached_property
    def whole(self) -> Tiles:
        """Whole diagonals, for the uncompiled kernels."""
        return self._tile(len(self.start), by_row=False)

    @cached_property
    def diagonals(self) -> Tiles:
        return self._tile(WIDTH, by_row=False)

    @cached_property
    def rows(self) -> Tiles:
        return self._tile(WIDTH, by_row=True)

    @cached_property
    def dense(self) -> Dense:
        states, padded = len(self.start), len(self.rows.columns)
        rows = -(-states // UNROLL) * UNROLL
        matrices = np.zeros((2, padded // WIDTH, rows, WIDTH))
        matrices[0, self.targets // WIDTH, self.sources, self.targets % WIDTH] = self.weights
        matrices[1, self.sources // WIDTH, self.targets, self.sources % WIDTH] = self.weights
        start, padding = _pad(self.start, padded, 0.0), _pad(np.zeros(states), padded, 1.0)
        slots = (self.targets // WIDTH * rows + self.sources) * WIDTH + self.targets % WIDTH
        return Dense(rows, start, matrices[0].ravel(), matrices[1].ravel(), padding, slots)

    def _tile(self, width: int, by_row: bool) -> Tiles:
        states = len(self.start)
        ends = np.concatenate([self.sources, self.targets]).astype(np.int64)
        # Kernels check no index, so everything that they will trust is checked here.
        if not 0 < states == len(self.final) == len(self.columns) or self.columns.min() < 0:
            raise ParameterError("graph: every state needs a start, a final weight and a column")
        if len(ends) and not 0 <= ends.min() <= ends.max() < states:
            raise ParameterError(f"graph: arcs must join states from 0 to {states - 1}")
        sources, targets = ends.reshape(2, -1)
        block, lane = np.divmod(targets, width)
        blocks, span = -(-states // width), states + width
        keys = block * span + width + (sources if by_row else sources - lane)
        keys, tile = np.unique(keys, return_inverse=True)
        slots, log_weights = tile * width + lane, np.full(len(keys) * width, -np.inf)
        if np.bincount(slots, minlength=1).max() > 1:
            raise ParameterError("graph: two arcs join the same states")
        log_weights[slots] = log_of(self.weights)
        return Tiles(
            states,
            width,
            by_row,
            np.searchsorted(keys, np.arange(blocks + 1) * span),
            keys % span - width,
            log_weights,
            _pad(log_of(self.start), blocks * width, -np.inf),
            _pad(log_of(self.final), blocks * width, -np.inf),
            _pad(self.columns, blocks * width, int(self.columns[0])),
            slots,
        )


def _pad(array: np.ndarray, length: int, fill: float) -> np.ndarray:
    out = np.full(length, fill)
    out[: len(array)] = array
    return out
