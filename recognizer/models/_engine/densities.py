"""Kernels for Gaussian mixtures of any scale and position, diagonal or full.

``diagonal`` expands (x - mean)^2 into one matrix product, which suits normalised features in
float32. These subtract each mean first, in float64, so nothing cancels wherever the data lies.
Frames lie across the lanes, a block at a time, so that no lane is idle however few the states.
"""

from typing import NamedTuple

import numpy as np

from recognizer.models._engine.elementary import LOWEST, exp, log
from recognizer.models._engine.jit import Stamp, helper, kernel
from recognizer.models._engine.kernels import Array
from recognizer.models._engine.lanes import (
    WIDTH,
    Vector,
    gather,
    lane_sum,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    where_greater,
)

BLOCK = 128  # Frames
STRIDE = 4 * WIDTH  # Frames in flight: four sums hide the latency of a multiply-add.


class Whitened(NamedTuple):
    """log(weight * density) = offset - |W (x - mean)|^2, with W diagonal or lower triangular."""

    states: int
    mixtures: int
    dimensions: int
    full: bool
    offsets: Array  # (Gaussians,)
    means: Array  # (Gaussians, dimensions)
    factors: Array  # (Gaussians, entries) W's diagonal, or its triangle row by row


@helper
def _transpose(source: Array, columns: int, first: int, count: int, rows: Array, to: Array) -> None:
    """Copy frames to (columns, BLOCK), repeating the last to fill the block."""
    for t in range(BLOCK):
        rows[t] = (first + min(t, count - 1)) * columns
    for at in range(0, BLOCK, WIDTH):
        for column in range(columns):
            store(to, column * BLOCK + at, WIDTH, gather(source, column, rows, at, WIDTH))


@helper
def _centred(block: Array, at: int, mean: Vector) -> Vector:
    return load(block, at, WIDTH) - mean


@helper
def _components(p: Whitened, state: int, block: Array, count: int, scores: Array) -> None:
    """Fill ``scores`` (mixtures, BLOCK) with log(weight * density)."""
    for mixture in range(p.mixtures):
        g = state * p.mixtures + mixture
        for at in range(0, count, STRIDE):
            a = b = c = d = splat(-p.offsets[g])
            entry = 0
            for i in range(p.dimensions):
                za = zb = zc = zd = splat(0.0)
                for j in range(0 if p.full else i, i + 1):
                    mean, x = splat(p.means[np.uint64(g), np.uint64(j)]), j * BLOCK + at
                    factor = splat(p.factors[np.uint64(g), np.uint64(entry)])
                    za = multiply_add(factor, _centred(block, x, mean), za)
                    zb = multiply_add(factor, _centred(block, x + WIDTH, mean), zb)
                    zc = multiply_add(factor, _centred(block, x + 2 * WIDTH, mean), zc)
                    zd = multiply_add(factor, _centred(block, x + 3 * WIDTH, mean), zd)
                    entry += 1
                a, b = multiply_add(za, za, a), multiply_add(zb, zb, b)
                c, d = multiply_add(zc, zc, c), multiply_add(zd, zd, d)
            to, least = mixture * BLOCK + at, splat(-np.inf)  # It replaces an overflow's NaN.
            store(scores, to, WIDTH, maximum(splat(0.0) - a, least))
            store(scores, to + WIDTH, WIDTH, maximum(splat(0.0) - b, least))
            store(scores, to + 2 * WIDTH, WIDTH, maximum(splat(0.0) - c, least))
            store(scores, to + 3 * WIDTH, WIDTH, maximum(splat(0.0) - d, least))


@helper
def _mix(scores: Array, at: int) -> Vector:
    """Turn a mixture's scores into densities, scaled so that the highest is 1. Return their sum."""
    peak, total = splat(LOWEST), splat(0.0)
    for row in range(at, len(scores), BLOCK):
        peak = maximum(peak, load(scores, row, WIDTH))
    for row in range(at, len(scores), BLOCK):
        term = exp(load(scores, row, WIDTH) - peak)
        store(scores, row, WIDTH, term)
        total = total + term
    return total


@helper
def _add_term(peak: Vector, total: Vector, value: Vector) -> tuple[Vector, Vector]:
    """Add exp(value) to exp(peak) * total. The higher of the two needs no exp."""
    higher = maximum(value, peak)
    ratio = exp(minimum(value, peak) - higher)
    return higher, where_greater(value, peak, total * ratio + splat(1.0), total + ratio)


@kernel
def log_densities(_: Stamp, p: Whitened, frames: Array, out: Array) -> None:
    """Fill ``out`` (frames, states) from flat frames."""
    block, scores = np.empty(p.dimensions * BLOCK), np.empty(p.mixtures * BLOCK)
    rows = np.empty(BLOCK, np.int64)
    for first in range(0, len(out), BLOCK):
        count = min(BLOCK, len(out) - first)
        _transpose(frames, p.dimensions, first, count, rows, block)
        for state in range(p.states):
            _components(p, state, block, count, scores)
            for at in range(0, count if p.mixtures > 1 else 0, WIDTH):
                first_term = load(scores, at, WIDTH)
                peak = maximum(first_term, splat(LOWEST))
                total = where_greater(first_term, splat(LOWEST), splat(1.0), splat(0.0))
                for row in range(at + BLOCK, len(scores), BLOCK):
                    peak, total = _add_term(peak, total, load(scores, row, WIDTH))
                store(scores, at, WIDTH, peak + log(total))
            for t in range(count):
                out[np.uint64(first + t), state] = scores[t]


@kernel
def add_moments(_: Stamp, p: Whitened, frames: Array, occupancy: Array, table: Array) -> None:
    """Add posterior-weighted sums of y = x - mean to each Gaussian's row of ``table``.

    A row is [y, y * y, 1] as in ``Moments``, then for full covariance y_i y_j for each j < i.
    """
    size, length = p.dimensions, len(occupancy) // p.states
    block, gammas = np.empty(size * BLOCK), np.empty(p.states * BLOCK)
    weights, weighted = np.empty(p.mixtures * BLOCK), np.empty(BLOCK)
    rows = np.empty(BLOCK, np.int64)
    for first in range(0, length, BLOCK):
        count = min(BLOCK, length - first)
        _transpose(frames, size, first, count, rows, block)
        _transpose(occupancy, p.states, first, count, rows, gammas)
        for state in range(p.states):
            for t in range(count, BLOCK):
                gammas[state * BLOCK + t] = 0.0
            if p.mixtures > 1:
                _components(p, state, block, BLOCK, weights)
            for at in range(0, BLOCK, WIDTH):
                gamma = load(gammas, state * BLOCK + at, WIDTH)
                if p.mixtures == 1:
                    store(weights, at, WIDTH, gamma)
                    continue
                gamma = gamma / maximum(_mix(weights, at), splat(1.0))
                for row in range(at, len(weights), BLOCK):
                    store(weights, row, WIDTH, load(weights, row, WIDTH) * gamma)
            for mixture in range(p.mixtures):
                g = state * p.mixtures + mixture
                _add_block(p, g, block, weights, mixture * BLOCK, weighted, table)


@helper
def _add_block(
    p: Whitened, g: int, block: Array, weights: Array, base: int, weighted: Array, table: Array
) -> None:
    size, total = p.dimensions, splat(0.0)
    for at in range(0, BLOCK, WIDTH):
        total = total + load(weights, base + at, WIDTH)
    table[g, 2 * size] += lane_sum(total)
    entry = 2 * size + 1
    for i in range(size):
        mean, sums, squares = splat(p.means[g, i]), splat(0.0), splat(0.0)
        for at in range(0, BLOCK, WIDTH):
            y = _centred(block, i * BLOCK + at, mean)
            product = y * load(weights, base + at, WIDTH)
            store(weighted, at, WIDTH, product)
            sums, squares = sums + product, multiply_add(product, y, squares)
        table[g, i] += lane_sum(sums)
        table[g, size + i] += lane_sum(squares)
        for j in range(i if p.full else 0):
            mean, total = splat(p.means[g, j]), splat(0.0)
            for at in range(0, BLOCK, WIDTH):
                y = _centred(block, j * BLOCK + at, mean)
                total = multiply_add(load(weighted, at, WIDTH), y, total)
            table[g, entry] += lane_sum(total)
            entry += 1
