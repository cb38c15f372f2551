"""Forward, backward and Viterbi over a frames x columns matrix of log-likelihoods.

Sequences lie end to end: sequence ``i`` is rows ``bounds[i]`` to ``bounds[i + 1]``.
"""

from typing import NamedTuple

import numba
import numpy as np

from recognizer.models.graph import Graph


class Posteriors(NamedTuple):
    log_likelihoods: np.ndarray  # (sequences,) float64
    occupancy: np.ndarray  # (frames, states), zero for an impossible sequence
    arc_counts: np.ndarray  # (sequences, arcs) float64, in the graph's order


class Paths(NamedTuple):
    log_probabilities: np.ndarray  # (sequences,) float64
    states: np.ndarray  # (frames,)


@numba.njit(nogil=True, cache=True)
def _pass(first, sources, targets, weights, emissions, best):  # type: ignore[no-untyped-def]
    out = np.full(emissions.shape, -np.inf)
    out[0] = first
    for t in range(1, len(out)):
        for a in range(len(weights)):
            new = out[t - 1, sources[a]] + emissions[t - 1, sources[a]] + weights[a]
            old = out[t, targets[a]]
            gap = abs(new - old)
            out[t, targets[a]] = max(new, old)
            if gap < 20 and not best:
                out[t, targets[a]] += np.log(1 + np.exp(-gap))
    return out


@numba.njit(nogil=True, cache=True)
def _run(start, final, sources, targets, weights, emissions, bounds, mode):  # type: ignore[no-untyped-def]
    ends = np.empty((len(bounds) - 1, len(start)))
    gamma, path = np.zeros_like(emissions), np.zeros(len(emissions), np.int64)
    counts = np.zeros((len(ends), len(weights)))
    for i in range(len(ends)):
        e = emissions[bounds[i] : bounds[i + 1]]
        alpha = _pass(start, sources, targets, weights, e, mode == 2) + e
        ends[i] = alpha[-1] + final
        top = ends[i].max()
        if mode == 1 and top > -np.inf:
            total = top + np.log(np.exp(ends[i] - top).sum())
            beta = _pass(final, targets, sources, weights, e[::-1], False)[::-1]
            for t in range(len(e)):
                for j in range(len(start)):
                    if alpha[t, j] + beta[t, j] - total > -20:
                        gamma[bounds[i] + t, j] = np.exp(alpha[t, j] + beta[t, j] - total)
                for a in range(len(weights) if t else 0):
                    j = targets[a]
                    v = alpha[t - 1, sources[a]] + weights[a] + e[t, j] + beta[t, j] - total
                    if v > -20:
                        counts[i, a] += np.exp(v)
        if mode == 2:
            state = ends[i].argmax()
            for t in range(len(e) - 1, -1, -1):
                path[bounds[i] + t], top, j = state, -np.inf, state
                for a in range(len(weights)):
                    if targets[a] == j and alpha[t - 1, sources[a]] + weights[a] > top:
                        top, state = alpha[t - 1, sources[a]] + weights[a], sources[a]
    return ends, gamma, counts, path


def _call(graph: Graph, emissions: np.ndarray, bounds: np.ndarray, mode: int) -> tuple:
    with np.errstate(divide="ignore"):
        start, final, weights = np.log(graph.start), np.log(graph.final), np.log(graph.weights)
    own = emissions.take(graph.columns, axis=1)
    return _run(start, final, graph.sources, graph.targets, weights, own, bounds, mode)


def forward_ends(graph: Graph, emissions: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return log P(sequence, it ends in the state) as (sequences, states), float64."""
    return _call(graph, emissions, bounds, 0)[0]


def forward_backward(graph: Graph, emissions: np.ndarray, bounds: np.ndarray) -> Posteriors:
    """Return each sequence's likelihood, state posteriors and expected arc counts."""
    ends, occupancy, counts, _ = _call(graph, emissions, bounds, 1)
    return Posteriors(np.logaddexp.reduce(ends, axis=1), occupancy, counts)


def viterbi(graph: Graph, emissions: np.ndarray, bounds: np.ndarray) -> Paths:
    """Return each sequence's most probable path."""
    ends, _, _, states = _call(graph, emissions, bounds, 2)
    return Paths(ends.max(axis=1), states)
