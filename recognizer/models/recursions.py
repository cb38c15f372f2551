"""Forward, backward and Viterbi over a frames x columns matrix of log-likelihoods.

Sequences lie end to end: sequence ``i`` is rows ``bounds[i]`` to ``bounds[i + 1]``. An impossible
or empty sequence scores minus infinity. Emissions may be minus infinity, but not NaN.

Forward and Viterbi run as plain numpy until loading numba is worth its cost. Both forms give the
same bits, so no result depends on what ran earlier in the process.
"""

from typing import NamedTuple

import numpy as np

from recognizer.errors import ParameterError
from recognizer.models._engine import abreast, jit, kernels
from recognizer.models._engine.graph import Graph, Tiles
from recognizer.models._engine.jit import without_compiling as without_compiling
from recognizer.models._engine.lanes import WIDTH
lazy from recognizer.models._engine import passing, scaled

# Smaller posteriors become zero: their products would be denormal, which is slow.
LEAST_POSTERIOR = {np.dtype(np.float32): 1e-12, np.dtype(np.float64): 1e-100}
# What an uncompiled arc costs at each frame, summed or maximised, and a diagonal beside that.
SECONDS_A_LANE, VITERBI_SECONDS_A_LANE, LANES_A_TILE = 1.2e-8, 3e-9, 1200


class Posteriors(NamedTuple):
    log_likelihoods: np.ndarray  # (sequences,) float64
    occupancy: np.ndarray  # (frames, states), zero for an impossible sequence
    arc_counts: np.ndarray  # (sequences, arcs) float64, in the graph's order


class Paths(NamedTuple):
    log_probabilities: np.ndarray  # (sequences,) float64
    states: np.ndarray  # (frames,), zero for an impossible sequence


def _checked(
    graph: Graph, emissions: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, int, np.ndarray]:
    """Return flat emissions, their stride, and (sequence, first, stop) of non-empty sequences."""
    if emissions.ndim != 2 or emissions.shape[1] < graph.column_count:
        raise ParameterError(
            f"emissions: expected frames x {graph.column_count}, got shape {emissions.shape}"
        )
    spans = np.empty((len(bounds) - 1, 3), np.int64)
    spans[:, 0], spans[:, 1], spans[:, 2] = np.arange(len(spans)), bounds[:-1], bounds[1:]
    shortest = (bounds[1:] - bounds[:-1]).min(initial=1)
    if bounds[0] < 0 or bounds[-1] > len(emissions) or shortest < 0:
        raise ParameterError(f"bounds: must rise, from 0 to at most {len(emissions)} frames")
    dtype = np.float32 if emissions.dtype == np.float32 else np.float64
    flat = np.ascontiguousarray(emissions, dtype).reshape(-1)
    return flat, emissions.shape[1], spans if shortest else spans[spans[:, 2] > spans[:, 1]]


def _longest(spans: np.ndarray) -> int:
    return int((spans[:, 2] - spans[:, 1]).max(initial=0))


def prefer_compiled(arc_frames: float = np.inf) -> None:
    """Say how much work is coming. If that repays numba, none of it runs uncompiled first."""
    if arc_frames * SECONDS_A_LANE > jit.LOAD_SECONDS:
        jit.worth_compiling(jit.LOAD_SECONDS)


def _uncompiled_tiles(
    graph: Graph, frames: int, steps: int, seconds_a_lane: float = SECONDS_A_LANE
) -> Tiles | None:
    """Return tiles for the uncompiled kernels, or None once compiling is worth its cost."""
    if jit.worth_compiling(frames * len(graph.weights) * seconds_a_lane):
        return None
    tiles = graph.whole
    empty = len(tiles.log_weights) - len(graph.weights)
    seconds = steps * (len(tiles.origins) + 1) * seconds_a_lane * LANES_A_TILE
    return None if jit.worth_compiling(seconds + frames * empty * seconds_a_lane) else tiles


def forward_ends(graph: Graph, emissions: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return log P(sequence, it ends in the state) as (sequences, states), float64."""
    flat, stride, spans = _checked(graph, emissions, bounds)
    # The scaled loops round differently, so only the graph may decide whether they run.
    whole = None if graph.is_dense else _uncompiled_tiles(graph, len(emissions), _longest(spans))
    tiles = whole or (graph.dense if graph.is_dense else graph.diagonals)
    ends = np.full((len(bounds) - 1, len(tiles.columns)), -np.inf)
    if graph.is_dense:
        done = np.empty(len(spans), bool)
        scaled.forward(graph.dense, flat, stride, spans, ends.ravel(), done)
        spans = spans[~done]
    if whole:
        abreast.forward(whole, flat.reshape(-1, stride), spans, ends)
    elif len(spans):
        kernels.forward(graph.diagonals, flat, stride, spans, ends.ravel(), np.empty(0))
    return ends[:, : tiles.states]


def predictions(graph: Graph, emissions: np.ndarray) -> np.ndarray:
    """Return log P(the frames before t, state at t) of one sequence, as (frames, states).

    Adding frame t's emission gives log alpha. Run backwards, it is log beta.
    """
    flat, stride, spans = _checked(graph, emissions, np.array([0, len(emissions)]))
    whole = _uncompiled_tiles(graph, len(emissions), len(emissions))
    tiles = whole or graph.diagonals
    out = np.empty((len(emissions), len(tiles.columns)))
    run = kernels.forward.uncompiled if whole else kernels.forward
    run(tiles, flat, stride, spans, np.empty(out.shape[1]), out.ravel())
    return out[:, : tiles.states]


def forward_backward(graph: Graph, emissions: np.ndarray, bounds: np.ndarray) -> Posteriors:
    """Return each sequence's likelihood, state posteriors and expected arc counts."""
    flat, stride, spans = _checked(graph, emissions, bounds)
    out = Posteriors(
        np.full(len(bounds) - 1, -np.inf),
        np.zeros((len(emissions), len(graph.start)), flat.dtype),
        np.zeros((len(bounds) - 1, len(graph.weights))),
    )
    rest = LEAST_POSTERIOR[flat.dtype], out.log_likelihoods, out.occupancy.ravel(), out.arc_counts
    if graph.is_dense:
        scratch = np.empty((2, WIDTH + _longest(spans) * len(graph.dense.columns)))
        done = np.empty(len(spans), bool)
        scaled.forward_backward(graph.dense, flat, stride, spans, *rest, scratch, done)
        spans = spans[~done]
    if len(spans):
        kernels.forward_backward(graph.diagonals, flat, stride, spans, *rest)
    return out


def viterbi(graph: Graph, emissions: np.ndarray, bounds: np.ndarray) -> Paths:
    """Return each sequence's most probable path."""
    flat, stride, spans = _checked(graph, emissions, bounds)
    out = Paths(np.full(len(bounds) - 1, -np.inf), np.zeros(len(emissions), np.int64))
    if whole := _uncompiled_tiles(graph, len(emissions), _longest(spans), VITERBI_SECONDS_A_LANE):
        abreast.viterbi(whole, flat.reshape(-1, stride), spans, *out)
        return out
    tiles = graph.rows if graph.is_dense else graph.diagonals
    pointers = np.empty(_longest(spans) * tiles.states + tiles.width, np.int32)
    kernels.viterbi(tiles, flat, stride, spans, pointers, *out)
    return out


class Steps(NamedTuple):
    """What a ``Loop`` knows after each frame. Frames count from the start of the stream."""

    scores: np.ndarray  # Of the best path that is outside the graph after the frame.
    left: np.ndarray  # The state that this path has just left, or -1 if it was outside already,
    entered: np.ndarray  # and the frame at which it had entered.
    leader: np.ndarray  # The state of the best path of all, or -1 if that is outside,
    open_from: np.ndarray  # and the frame at which it entered; else the next frame.
    best: np.ndarray  # Its score.


class Loop:
    """Viterbi over a stream, in which a path may enter a graph and leave it any number of times.

    Frames outside the graph score 0, so emissions are log ratios to whatever lies between passes.
    """

    def __init__(self, graph: Graph, favour: np.ndarray | float = 0.0) -> None:
        """``favour`` is added to the states' scores only to choose the leader."""
        self._graph, self.frames, self._rest = graph, 0, 0.0
        self._favour = np.zeros(len(graph.start) + WIDTH)
        self._favour[: len(graph.start)] = favour
        self._tokens = np.array([[-np.inf], [0.0]]).repeat(len(graph.start), axis=1)

    def advance(self, emissions: np.ndarray) -> Steps:
        """Take the next (frames, columns) emissions."""
        graph, out = self._graph, np.empty((len(emissions), len(Steps._fields)))
        flat, stride, _ = _checked(graph, emissions, np.array([0, len(emissions)]))
        whole = _uncompiled_tiles(graph, len(emissions), len(emissions))
        tiles = whole or graph.diagonals
        lattices = np.zeros((2, 2 * len(tiles.columns) + 2 * tiles.width))

        def last_tokens() -> np.ndarray:
            return lattices[:, tiles.width + (~self.frames & 1) * len(tiles.columns) :]

        last_tokens()[:, : tiles.states] = self._tokens
        run = passing.advance.uncompiled if whole else passing.advance
        run(
            tiles,
            flat,
            stride,
            self.frames,
            self._rest,
            self._favour[: len(tiles.columns)],
            *lattices,
            out,
        )
        self.frames += len(out)
        self._tokens = last_tokens()[:, : tiles.states]
        self._rest = out[-1, 0] if len(out) else self._rest
        left, entered, leader, open_from = out[:, 1:-1].T.astype(np.int64)
        return Steps(out[:, 0], left, entered, leader, open_from, out[:, -1])
