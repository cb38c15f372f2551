"""The arcs that an HMM really has, in the form that the recursions run on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recognizer.errors import ParameterError
from recognizer.models._engine.lanes import WIDTH

UNROLL = 4  # The scaled recursion takes this many source states in a step.


@np.errstate(divide="ignore")
def log_of(probabilities: np.ndarray) -> np.ndarray:
    """Return float64 logarithms, with minus infinity for zero and no warning."""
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
    powers: np.ndarray  # Likewise. Each weight is 2^power * factor.
    factors: np.ndarray
    log_start: np.ndarray  # (blocks * width,)
    log_final: np.ndarray  # (blocks * width,)
    columns: np.ndarray  # (blocks * width,)
    slots: np.ndarray  # (arcs,) each arc's place in log_weights


class Dense(NamedTuple):
    """A graph's probabilities as matrices (blocks, rows, WIDTH), flattened."""

    states: int
    rows: int  # The states, padded to a multiple of UNROLL
    start: np.ndarray  # (blocks * WIDTH,)
    matrix: np.ndarray
    transposed: np.ndarray
    log_final: np.ndarray  # (blocks * WIDTH,)
    columns: np.ndarray  # (blocks * WIDTH,)
    padding: np.ndarray  # (blocks * WIDTH,) one for a lane that is no state, else zero
    slots: np.ndarray  # (arcs,) each arc's place in the matrix
    transposed_slots: np.ndarray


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

    def reweighted(self, start: np.ndarray, weights: np.ndarray) -> Graph:
        """Return the same arcs with new probabilities, without cutting them into tiles again."""
        new = Graph(start, self.final, self.sources, self.targets, weights, self.columns)
        vars(new).update(
            _layouts=self._layouts, is_dense=self.is_dense, column_count=self.column_count
        )
        return new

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
        return self._weighted(len(self.start), by_row=False)

    @cached_property
    def diagonals(self) -> Tiles:
        return self._weighted(WIDTH, by_row=False)

    @cached_property
    def rows(self) -> Tiles:
        return self._weighted(WIDTH, by_row=True)

    @cached_property
    def dense(self) -> Dense:
        blank = self._layouts.get("dense") or self._layouts.setdefault("dense", self._blank_dense())
        start, matrix, transposed = blank.start.copy(), blank.matrix.copy(), blank.matrix.copy()
        start[: blank.states] = self.start
        matrix[blank.slots] = transposed[blank.transposed_slots] = self.weights
        return blank._replace(start=start, matrix=matrix, transposed=transposed)

    @cached_property
    def _layouts(self) -> dict:
        """Tiles and matrices without start and arc probabilities, which reweighted graphs share."""
        return {}

    def _weighted(self, width: int, by_row: bool) -> Tiles:
        key = width, by_row
        blank = self._layouts.get(key) or self._layouts.setdefault(key, self._tile(*key))
        weights = np.zeros(len(blank.log_weights))
        weights[blank.slots] = self.weights
        factors, powers = np.frexp(weights)
        return blank._replace(
            log_start=log_of(_pad(self.start, len(blank.columns), 0.0)),
            log_weights=log_of(weights),
            powers=np.where(weights, powers, -np.inf),
            factors=np.maximum(factors, 0.5),
        )

    def _blank_dense(self) -> Dense:
        states, tiles = len(self.start), self.rows
        rows, padded = -(-states // UNROLL) * UNROLL, len(tiles.columns)
        slots = (
            (to // WIDTH * rows + source) * WIDTH + to % WIDTH
            for source, to in ((self.sources, self.targets), (self.targets, self.sources))
        )
        start, matrix = np.zeros(padded), np.zeros(padded * rows)
        rest = tiles.log_final, tiles.columns, _pad(np.zeros(states), padded, 1.0), *slots
        return Dense(states, rows, start, matrix, matrix, *rest)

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
        return Tiles(
            states,
            width,
            by_row,
            np.searchsorted(keys, np.arange(blocks + 1) * span),
            keys % span - width,
            log_weights,
            log_weights,
            log_weights,
            np.full(blocks * width, -np.inf),
            _pad(log_of(self.final), blocks * width, -np.inf),
            _pad(self.columns, blocks * width, int(self.columns[0])),
            slots,
        )


def _pad(array: np.ndarray, length: int, fill: float) -> np.ndarray:
    out = np.full(length, fill)
    out[: len(array)] = array
    return out
