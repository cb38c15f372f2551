"""Viterbi by token passing, which can stop after any frame and go on later.

Lattices are laid out as in ``kernels``. This file's kernel checks nothing either.
"""

import numpy as np

from recognizer.models._engine.graph import Tiles
from recognizer.models._engine.jit import Stamp, kernel
from recognizer.models._engine.lanes import gather, load, maximum, splat, store, where_greater

Array = np.ndarray


@kernel
def advance(
    _: Stamp,
    g: Tiles,
    emissions: Array,
    stride: int,
    first: int,
    rest: float,
    favour: Array,
    scores: Array,
    entries: Array,
    out: Array,
) -> None:
    """Take the frames from ``first`` on, and fill a row of ``out`` for each (see ``Steps``).

    Frame t's tokens are row ``t & 1`` of ``scores`` and ``entries``. ``rest`` is the score of the
    best path that is outside the graph. ``favour`` counts only in the choice of the leader.
    """
    width, padded = g.width, len(g.columns)
    for n in range(len(out)):
        t = first + n
        before, row = width + (~t & 1) * padded, width + (t & 1) * padded
        for block in range(len(g.firsts) - 1):
            at = block * width
            peak, entry = load(g.log_start, at, width) + splat(rest), splat(t)
            for tile in range(g.firsts[block], g.firsts[block + 1]):
                source = before + g.origins[tile]
                value = load(scores, source, width) + load(g.log_weights, tile * width, width)
                entry = where_greater(value, peak, load(entries, source, width), entry)
                peak = maximum(value, peak)
            store(entries, row + at, width, entry)
            store(
                scores, row + at, width, peak + gather(emissions, n * stride, g.columns, at, width)
            )
        own = scores[row : row + padded]
        leader, leaver = (own + favour).argmax(), (own + g.log_final).argmax()
        gain = max(own[leaver] + g.log_final[leaver] - rest, 0.0)
        rest += gain
        out[n, 0], out[n, 1], out[n, 2] = rest, leaver if gain else -1, entries[row + leaver]
        inside = own[leader] + favour[leader] > rest
        out[n, 3], out[n, 4] = leader if inside else -1, entries[row + leader] if inside else t + 1
        out[n, 5] = max(own[leader], rest)
