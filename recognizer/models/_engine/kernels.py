"""The loops behind ``recursions``. They check nothing, and work in float64 whatever the input.

``emissions`` is flat, with ``stride`` columns to a frame. A lattice is flat too: rows of padded
states, after a margin of one vector, which the lanes of a tile that hold no arc may reach into.

Forward keeps alpha as 2^lattice * factors, with whole powers and each factor near 1. It has the
range of logarithms, yet only emissions need an exp: arcs are summed by shifting exponents.
"""

import numpy as np

from recognizer.models._engine.elementary import LN2, LOWEST, exp, exp_in_parts, log
from recognizer.models._engine.graph import Tiles
from recognizer.models._engine.jit import Stamp, helper, kernel
from recognizer.models._engine.lanes import (
    WIDTH,
    Vector,
    at_least,
    exponent,
    gather,
    lane_max,
    lane_sum,
    load,
    mantissa,
    maximum,
    splat,
    store,
    times_two_to,
    where_greater,
)

Array = np.ndarray

LEAST_SHIFT = -500.0  # Of a term, beside the largest. Its products are never denormal.


@helper
def _power(g: Tiles, lattice: Array, row: int, tile: int) -> Vector:
    """Return the power of two in alpha(i) a(i, j), for the arcs of one tile."""
    return load(lattice, row + g.origins[tile], g.width) + load(g.powers, tile * g.width, g.width)


@helper
def _term(g: Tiles, factors: Array, row: int, tile: int, power: Vector) -> Vector:
    """Return the factor of that product, times 2^power."""
    own = load(factors, row + g.origins[tile], g.width) * load(g.factors, tile * g.width, g.width)
    return times_two_to(own, at_least(power, LEAST_SHIFT))


@helper
def _step(g: Tiles, lattice: Array, factors: Array, row: int, block: int) -> tuple[Vector, Vector]:
    """Return the sum over i of alpha(i) a(i, j) for a block of j, as 2^peak * total."""
    first, stop = g.firsts[block], g.firsts[block + 1]
    if first == stop:
        return splat(-np.inf), splat(1.0)
    peak = _power(g, lattice, row, first)
    for tile in range(first + 1, stop):
        peak = maximum(peak, _power(g, lattice, row, tile))
    top = at_least(peak, LOWEST)
    total = _term(g, factors, row, first, _power(g, lattice, row, first) - top)
    for tile in range(first + 1, stop):
        total = total + _term(g, factors, row, tile, _power(g, lattice, row, tile) - top)
    return peak, total


@kernel
def forward(
    _: Stamp, g: Tiles, emissions: Array, stride: int, spans: Array, ends: Array, predicted: Array
) -> None:
    """Fill a row of ``ends`` for each span (sequence, first frame, stop).

    Unless it is empty, ``predicted`` gets each frame's log alpha before the emission.
    """
    size = 2 * len(g.columns) + 2 * g.width
    lattice, factors = np.zeros(size), np.ones(size)
    for n in range(len(spans)):
        sequence, first, stop = spans[n, 0], spans[n, 1], spans[n, 2]
        row = _sweep(g, emissions, stride, first, stop, lattice, factors, 1, predicted)
        finish(g, lattice, factors, row, ends, sequence)


@helper
def _sweep(
    g: Tiles,
    emissions: Array,
    stride: int,
    first: int,
    stop: int,
    lattice: Array,
    factors: Array,
    wrap: int,
    predicted: Array,
) -> int:
    """Write frame t's alpha to row ``t & wrap``, and return where the last row begins."""
    padded, row = len(g.columns), 0
    for t in range(first, stop):
        before, row = row, g.width + ((t - first) & wrap) * padded
        forward_frame(
            g, emissions, t * stride, lattice, factors, before, row, predicted, t * padded
        )
    return row


@helper
def forward_frame(
    g: Tiles,
    emissions: Array,
    base: int,
    lattice: Array,
    factors: Array,
    before: int,
    row: int,
    predicted: Array,
    to: int,
) -> None:
    """Make the lattice's ``row`` from the one ``before``, which is 0 at the first frame."""
    width = g.width
    for block in range(len(g.firsts) - 1):
        at = block * width
        emission = gather(emissions, base, g.columns, at, width)
        if before == 0:
            peak, total = exp_in_parts(load(g.log_start, at, width))
        else:
            peak, total = _step(g, lattice, factors, before, block)
        if len(predicted):
            store(predicted, to + at, width, peak * splat(LN2) + log(total))
        power, factor = exp_in_parts(emission)
        factor = factor * total
        store(factors, row + at, width, mantissa(factor))
        store(lattice, row + at, width, peak + power + exponent(factor))


@helper
def finish(g: Tiles, lattice: Array, factors: Array, row: int, ends: Array, sequence: int) -> None:
    for at in range(0, len(g.columns), g.width):
        value = load(lattice, row + at, g.width) * splat(LN2) + load(g.log_final, at, g.width)
        value = value + log(load(factors, row + at, g.width))
        store(ends, sequence * len(g.columns) + at, g.width, value)


@helper
def last_posteriors(ends: Array, base: int, padded: int, gamma: Array, row: int) -> float:
    """Normalise a row of ``ends`` into a row of ``gamma``, and return the log-likelihood."""
    peaks, totals = splat(LOWEST), splat(0.0)
    for at in range(0, padded, WIDTH):
        peaks = maximum(peaks, load(ends, base + at, WIDTH))
    peak = lane_max(peaks)
    for at in range(0, padded, WIDTH):
        totals = totals + exp(load(ends, base + at, WIDTH) - splat(peak))
    total = lane_sum(totals)
    for at in range(0, padded, WIDTH):
        share = exp(load(ends, base + at, WIDTH) - splat(peak)) / splat(max(total, 1.0))
        store(gamma, row + at, WIDTH, share)
    return peak + np.log(total)


@helper
def _flush(vector: Vector, least: float) -> Vector:
    return where_greater(vector, splat(least), vector, splat(0.0))


@helper
def export(
    gamma: Array, states: int, padded: int, first: int, stop: int, least: float, occupancy: Array
) -> None:
    """Copy a lattice of posteriors out, without its padding and its negligible values."""
    spill = np.empty(WIDTH)
    for t in range(stop - first):
        for at in range(0, padded, WIDTH):
            value = _flush(load(gamma, WIDTH + t * padded + at, WIDTH), least)
            to = (first + t) * states + at
            if to + WIDTH <= stop * states:  # The next frame overwrites the padding.
                store(occupancy, to, WIDTH, value)
            else:
                store(spill, 0, WIDTH, value)
                for lane in range(stop * states - to):
                    occupancy[to + lane] = spill[lane]


@kernel
def forward_backward(
    _: Stamp,
    g: Tiles,
    emissions: Array,
    stride: int,
    spans: Array,
    least: float,
    totals: Array,
    occupancy: Array,
    counts: Array,
) -> None:
    """The backward pass hands each gamma(j) back along j's arcs, as they shared in alpha(j).

    That gives xi and gamma with no beta, in plain probabilities that cannot overflow.
    """
    padded, longest = len(g.columns), 0
    for n in range(len(spans)):
        longest = max(longest, spans[n, 2] - spans[n, 1])
    size = longest * padded + 2 * WIDTH
    lattice, factors, gamma = np.zeros(size), np.ones(size), np.zeros(size)
    ends, flows = np.empty(padded), np.empty(len(g.log_weights))
    for n in range(len(spans)):
        sequence, first, stop = spans[n, 0], spans[n, 1], spans[n, 2]
        last = _sweep(g, emissions, stride, first, stop, lattice, factors, -1, ends[:0])
        finish(g, lattice, factors, last, ends, 0)
        gamma[:last], flows[:] = 0.0, 0.0
        totals[sequence] = last_posteriors(ends, 0, padded, gamma, last)
        for before in range(last - padded, WIDTH - 1, -padded):
            for block in range(len(g.firsts) - 1):
                here = load(gamma, before + padded + block * WIDTH, WIDTH)
                if lane_max(here) <= least:
                    continue
                peak, total = _step(g, lattice, factors, before, block)
                here, top = _flush(here, least) / total, at_least(peak, LOWEST)
                for tile in range(g.firsts[block], g.firsts[block + 1]):
                    source, power = before + g.origins[tile], _power(g, lattice, before, tile) - top
                    xi = here * _term(g, factors, before, tile, power)
                    xi = where_greater(power, splat(LEAST_SHIFT), xi, splat(0.0))
                    store(gamma, source, WIDTH, load(gamma, source, WIDTH) + xi)
                    store(flows, tile * WIDTH, WIDTH, load(flows, tile * WIDTH, WIDTH) + xi)
        export(gamma, g.states, padded, first, stop, least, occupancy)
        for arc in range(len(g.slots)):
            counts[sequence, arc] = flows[g.slots[arc]]


@kernel
def viterbi(
    _: Stamp,
    g: Tiles,
    emissions: Array,
    stride: int,
    spans: Array,
    pointers: Array,
    best: Array,
    path: Array,
) -> None:
    """Ties go to the lowest state. ``best`` arrives as minus infinity.

    ``pointers`` is scratch for the longest span.
    """
    width, padded = g.width, len(g.columns)
    lattice = np.zeros(2 * padded + 2 * width)
    for n in range(len(spans)):
        sequence, first, stop, row = spans[n, 0], spans[n, 1], spans[n, 2], 0
        for t in range(stop - first):
            before, row = row, width + (t & 1) * padded
            base, to = (first + t) * stride, t * g.states
            viterbi_frame(g, emissions, base, lattice, before, row, pointers, to)
        state = 0
        for other in range(g.states):
            if lattice[row + other] + g.log_final[other] > best[sequence]:
                state, best[sequence] = other, lattice[row + other] + g.log_final[other]
        if best[sequence] > -np.inf:
            for t in range(stop - first - 1, 0, -1):
                path[np.uint64(first + t)] = state
                lane = 0 if g.by_row else state % width
                state = int(pointers[np.uint64(t * g.states + state)]) + lane
            path[first] = state


@helper
def viterbi_frame(
    g: Tiles,
    emissions: Array,
    base: int,
    lattice: Array,
    before: int,
    row: int,
    pointers: Array,
    to: int,
) -> None:
    """As ``forward_frame``. Each state's pointer is the origin of its best tile."""
    width = g.width
    for block in range(len(g.firsts) - 1):
        at = block * width
        if before == 0:
            peak = load(g.log_start, at, width)
        else:
            peak, origin = splat(-np.inf), splat(0.0)
            for tile in range(g.firsts[block], g.firsts[block + 1]):
                source = g.origins[np.uint64(tile)]  # Unsigned: no test for a negative.
                if g.by_row:
                    value = splat(lattice[np.uint64(before + source)])
                else:
                    value = load(lattice, before + source, width)
                value = value + load(g.log_weights, tile * width, width)
                origin = where_greater(value, peak, splat(source), origin)
                peak = maximum(value, peak)
            store(pointers, to + at, width, origin)
        store(lattice, row + at, width, peak + gather(emissions, base, g.columns, at, width))
