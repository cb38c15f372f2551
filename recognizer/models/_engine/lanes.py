"""The vector operations that kernels are written in, as numpy runs them.

Compiled, a vector is ``WIDTH`` float64 lanes in registers (see ``simd``). Uncompiled, it is a
slice of any width, so the same source takes a whole frame in one step. Arrays are flat, but
uncompiled they may have a row for each of several sequences, which then all step at once.
"""

from typing import Any

import numpy as np

WIDTH = 8
ROUNDER = 1.5 * 2**52  # Adding it leaves the nearest integer in the low bits.
ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
FRACTION_BITS = 52

Vector = Any


def load(array: np.ndarray, at: int, width: int) -> Vector:
    return array[..., at : at + width]


def store(array: np.ndarray, at: int, width: int, vector: Vector) -> None:
    array[..., at : at + width] = vector


def gather(array: np.ndarray, base: int, indices: np.ndarray, at: int, width: int) -> Vector:
    return array[..., base:].take(indices[at : at + width], axis=-1)


def splat(value: Any) -> Vector:
    """Put one number in every lane."""
    return np.float64(value)


def maximum(a: Vector, b: Vector) -> Vector:
    return np.maximum(a, b)


def minimum(a: Vector, b: Vector) -> Vector:
    return np.minimum(a, b)


def where_greater(a: Vector, b: Vector, yes: Vector, no: Vector) -> Vector:
    return np.where(a > b, yes, no)


def at_least(vector: Vector, low: float) -> Vector:
    return vector.clip(low, np.inf)  # Several times as fast as np.maximum with a number.


def bounded(vector: Vector, low: float, high: float) -> Vector:
    return vector.clip(low, high)


def nearest(vector: Vector) -> Vector:
    return np.rint(vector)


def times_two_to(vector: Vector, n: Vector) -> Vector:
    """Multiply by 2^n, for whole n. The result must be a normal number."""
    bits = (n + ROUNDER).view(np.int64)
    bits <<= FRACTION_BITS
    bits += vector.view(np.int64)
    return bits.view(np.float64)


def exponent(vector: Vector) -> Vector:
    """Return the n of 2^n m, where m is between 0.71 and 1.41."""
    return (vector.view(np.int64) - ROOT_HALF_BITS) >> FRACTION_BITS


def mantissa(vector: Vector) -> Vector:
    """Return that m."""
    bits = vector.view(np.int64)
    return (bits - ((bits - ROOT_HALF_BITS) & -(1 << FRACTION_BITS))).view(np.float64)


# Compiled, the rest round differently. They are for kernels that never run uncompiled.


def multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    return a * b + c


def lane_sum(vector: Vector) -> float:
    return vector.sum()


def lane_max(vector: Vector) -> float:
    return vector.max()
