"""Run the kernels' steps uncompiled on many sequences at once, so that each numpy call is long.

Up to a thousand or so clips then take less time than loading numba does.
"""

from collections.abc import Iterator

import numpy as np

from recognizer.models._engine import kernels
from recognizer.models._engine.graph import Tiles
from recognizer.models._engine.kernels import Array

GROUP_LANES = 1 << 14  # So many keep a step's temporary arrays in the cache.
NOTHING = np.empty(0)


def _groups(g: Tiles, spans: Array) -> Iterator[Array]:
    """Yield spans of like length, the longest first."""
    spans = spans[np.argsort(spans[:, 1] - spans[:, 2], kind="stable")]
    size = GROUP_LANES // g.states + 1
    return (spans[first : first + size] for first in range(0, len(spans), size))


def _frames(
    g: Tiles, emissions: Array, spans: Array
) -> Iterator[tuple[int | slice, Array, int, int]]:
    """Yield the sequences that are left, their emissions, and the lattice's last and next rows."""
    firsts, lengths, row = spans[:, 1], spans[:, 2] - spans[:, 1], 0
    for t, left in enumerate(np.searchsorted(-lengths, -np.arange(lengths[0])).tolist()):
        before, row = row, g.width + (t & 1) * g.states
        own = slice(left) if left > 1 else 0  # numpy is quicker with one dimension.
        yield own, emissions[firsts[own] + t], before, row


def _last_rows(g: Tiles, lattice: Array, spans: Array) -> Array:
    is_odd = (spans[:, 2] - spans[:, 1] - 1) & 1
    return lattice.reshape(len(spans), 4, g.states)[np.arange(len(spans)), 1 + is_odd]


def forward(g: Tiles, emissions: Array, spans: Array, ends: Array) -> None:
    """As ``kernels.forward``, for whole diagonals and arrays that are not flat."""
    for group in _groups(g, spans):
        lattice, factors = np.ones((2, len(group), 4 * g.states))
        for own, frame, before, row in _frames(g, emissions, group):
            kernels.forward_frame(g, frame, 0, lattice[own], factors[own], before, row, NOTHING, 0)
        last = _last_rows(g, lattice, group)
        kernels.finish(g, last, _last_rows(g, factors, group), 0, last, 0)
        ends[group[:, 0]] = last


def viterbi(g: Tiles, emissions: Array, spans: Array, best: Array, path: Array) -> None:
    """As ``kernels.viterbi``."""
    for group in _groups(g, spans):
        lattice = np.zeros((len(group), 4 * g.states))
        pointers = np.empty((group[0, 2] - group[0, 1], len(group), g.states), np.int32)
        for to, (own, frame, before, row) in zip(
            pointers, _frames(g, emissions, group), strict=True
        ):
            kernels.viterbi_frame(g, frame, 0, lattice[own], before, row, to[own], 0)
        last = _last_rows(g, lattice, group) + g.log_final
        best[group[:, 0]], states = last.max(axis=1), last.argmax(axis=1).tolist()
        for n, (sequence, first, stop) in enumerate(group.tolist()):
            if best[sequence] > -np.inf:
                trail = [state := states[n]]
                for t in range(stop - first - 1, 0, -1):
                    trail.append(state := state + pointers.item(t, n, state))
                path[first:stop] = trail[::-1]
