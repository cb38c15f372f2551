"""Forward and backward for dense graphs, in scaled probabilities: one scale a frame, not a state.

Scaling can underflow. The sweep proves that it did not matter, or else leaves the sequence to the
loops of ``kernels``, which cannot, and whose conventions these share.
"""

import numpy as np

from recognizer.models._engine.elementary import LOWEST, exp, log
from recognizer.models._engine.graph import UNROLL, Dense
from recognizer.models._engine.jit import Stamp, helper, kernel
from recognizer.models._engine.kernels import Array, export, last_posteriors
from recognizer.models._engine.lanes import (
    WIDTH,
    Vector,
    gather,
    lane_max,
    lane_sum,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
)

# The sweep loses terms under 1e-304 and rescales by at most 1 / LEAST_TOTAL. So a
# predicted probability above LEAST_PREDICTED has lost nothing that float64 could show.
RESCALE_BELOW, LEAST_TOTAL, LEAST_PREDICTED = 1e-30, 1e-80, 1e-200


@helper
def _product(vector: Array, row: int, matrix: Array, at: int, rows: int) -> Vector:
    """Return the block of ``vector @ matrix`` that begins at state ``at``."""
    total = splat(0.0)
    for i in range(0, rows, UNROLL):
        v, m = row + i, at * rows + i * WIDTH
        low, high = _pair(vector, v, matrix, m), _pair(vector, v + 2, matrix, m + 2 * WIDTH)
        total = total + (low + high)
    return total


@helper
def _pair(vector: Array, v: int, matrix: Array, m: int) -> Vector:
    second = splat(vector[np.uint64(v + 1)]) * load(matrix, m + WIDTH, WIDTH)
    return multiply_add(splat(vector[np.uint64(v)]), load(matrix, m, WIDTH), second)


@helper
def _sweep(
    d: Dense,
    emissions: Array,
    stride: int,
    first: int,
    stop: int,
    alphas: Array,
    predicted: Array,
    wrap: int,
    ends: Array,
    base: int,
) -> bool:
    """Run forward in scaled probabilities. Return False if underflow may have cost accuracy."""
    padded, row, log_scale, least = len(d.columns), 0, 0.0, splat(1.0)
    for t in range(first, stop):
        before, row = row, WIDTH + ((t - first) & wrap) * padded
        peaks, totals = splat(LOWEST), splat(0.0)
        for at in range(0, padded, WIDTH):
            scores = gather(emissions, t * stride, d.columns, at, WIDTH)
            store(ends, base + at, WIDTH, scores)
            peaks = maximum(peaks, scores)
        peak = lane_max(peaks)
        for at in range(0, padded, WIDTH):
            if t == first:
                value = load(d.start, at, WIDTH)
            else:
                value = _product(alphas, before, d.matrix, at, d.rows)
                least = minimum(least, value + load(d.padding, at, WIDTH))
            store(predicted, row + at, WIDTH, value)
            value = value * exp(load(ends, base + at, WIDTH) - splat(peak))
            store(alphas, row + at, WIDTH, value)
            totals = totals + value
        if t == stop - 1:
            break
        log_scale += peak
        total = lane_sum(totals)
        if not RESCALE_BELOW < total < 2.0:
            if not total > LEAST_TOTAL:
                return False
            log_scale += np.log(total)
            for at in range(row, row + padded, WIDTH):
                store(alphas, at, WIDTH, load(alphas, at, WIDTH) / splat(total))
    for at in range(0, padded, WIDTH):
        value = log(load(predicted, row + at, WIDTH)) + load(ends, base + at, WIDTH)
        store(ends, base + at, WIDTH, value + splat(log_scale) + load(d.log_final, at, WIDTH))
    return lane_max(splat(0.0) - least) < -LEAST_PREDICTED


@kernel
def forward(
    _: Stamp,
    d: Dense,
    emissions: Array,
    stride: int,
    spans: Array,
    ends: Array,
    done: Array,
) -> None:
    """Fill a row of ``ends`` for each span, and mark in ``done`` those that can be trusted."""
    padded = len(d.columns)
    alphas, predicted = np.empty(2 * padded + WIDTH), np.empty(2 * padded + WIDTH)
    for n in range(len(spans)):
        base, first, stop = spans[n, 0] * padded, spans[n, 1], spans[n, 2]
        done[n] = _sweep(d, emissions, stride, first, stop, alphas, predicted, 1, ends, base)


@kernel
def forward_backward(
    _: Stamp,
    d: Dense,
    emissions: Array,
    stride: int,
    spans: Array,
    least: float,
    totals: Array,
    occupancy: Array,
    counts: Array,
    scratch: Array,
    done: Array,
) -> None:
    """xi(i, j) = alpha(i) a(i, j) ratio(j), where ratio = gamma / predicted at the next frame."""
    padded, alphas, predicted = len(d.columns), scratch[0], scratch[1]
    ends, flows = np.empty(padded), np.empty(len(d.matrix))
    for n in range(len(spans)):
        sequence, first, stop = spans[n, 0], spans[n, 1], spans[n, 2]
        done[n] = _sweep(d, emissions, stride, first, stop, alphas, predicted, -1, ends, 0)
        if not done[n]:
            continue
        # From the end, gamma replaces alpha, and the ratios replace the predictions.
        last, flows[:] = WIDTH + (stop - first - 1) * padded, 0.0
        totals[sequence] = last_posteriors(ends, 0, padded, alphas, last)
        for row in range(last, WIDTH, -padded):
            for at in range(0, padded, WIDTH):
                below = load(predicted, row + at, WIDTH) + load(d.padding, at, WIDTH)
                ratio = load(alphas, row + at, WIDTH) * (splat(1.0) / below)
                store(predicted, row + at, WIDTH, ratio)
                for i in range(d.states):
                    slot = at * d.rows + i * WIDTH
                    alpha = splat(alphas[np.uint64(row - padded + i)])
                    store(flows, slot, WIDTH, multiply_add(alpha, ratio, load(flows, slot, WIDTH)))
            for at in range(0, padded, WIDTH):
                back = _product(predicted, row, d.transposed, at, d.rows)
                here = row - padded + at
                store(alphas, here, WIDTH, load(alphas, here, WIDTH) * back)
        export(alphas, d.states, padded, first, stop, least, occupancy)
        for arc in range(len(d.slots)):
            counts[sequence, arc] = flows[d.slots[arc]] * d.matrix[d.slots[arc]]
