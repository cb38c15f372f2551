"""The vector operations that kernels are written in, as numpy runs them.

Compiled, a vector is ``WIDTH`` float64 lanes in registers (see ``simd``). Uncompiled, it is a
slice of any width, so the same source takes a whole frame in one step. Arrays are flat.
"""

from typing import Any

import numpy as np

WIDTH = 8
EXP_FLOOR = -700.0  # exp gives zero below this, so that it never makes a denormal.

Vector = Any


def load(array: np.ndarray, at: int, width: int) -> Vector:
    return array[at : at + width]


def store(array: np.ndarray, at: int, width: int, vector: Vector) -> None:
    array[at : at + width] = vector


def gather(array: np.ndarray, base: int, indices: np.ndarray, at: int, width: int) -> Vector:
    return array[base:].take(indices[at : at + width])


def splat(value: Any) -> Vector:
    """Put one number in every lane."""
    return np.float64(value)


def maximum(a: Vector, b: Vector) -> Vector:
    return np.maximum(a, b)


def minimum(a: Vector, b: Vector) -> Vector:
    return np.minimum(a, b)


def where_greater(a: Vector, b: Vector, yes: Vector, no: Vector) -> Vector:
    return np.where(a > b, yes, no)


def exp(vector: Vector) -> Vector:
    """For arguments up to 700."""
    return np.exp(np.maximum(vector, EXP_FLOOR)) * (vector > EXP_FLOOR)


def log(vector: Vector) -> Vector:
    """For zero and positive normal numbers."""
    with np.errstate(divide="ignore"):
        return np.log(vector)


def lane_sum(vector: Vector) -> float:
    return vector.sum()


def lane_max(vector: Vector) -> float:
    return vector.max()
