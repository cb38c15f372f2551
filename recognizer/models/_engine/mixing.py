"""Sum each state's Gaussians, from their float32 log densities.

Scores are (Gaussians, frames): first every state's first Gaussian, then the second of each that
has one, and so on. The states with the most come first, so ``counts[m]`` states have an m-th.

It runs as numpy or under numba, to the same bits, so exp and log are written out. Each takes an
array or, compiled, a number, in loops that LLVM vectorises. Both are within 3e-6.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy import float32, int32

from recognizer.models._engine import jit
from recognizer.models._engine.jit import Stamp, helper, kernel

SECONDS_A_SCORE = 2e-9  # Uncompiled.
NEGLIGIBLE = float32(-40)  # Shares under exp(this) would make denormal products, which are slow.
FRACTION_BITS, BIAS = 23, 127
ROUNDER = float32(1.5 * 2**FRACTION_BITS + BIAS)  # Adding it leaves an exponent in the low bits.
LN2 = float32(np.log(2))
# Minimax polynomials, highest power first: (2^x - 1) / x within 0.5 of 0, and ln(1 + x) / x to 1.
EXP2 = tuple(np.array([0.0095828531, 0.055906425, 0.24024099, 0.69312419], "f"))
LOG = tuple(
    np.array([-0.018338905, 0.085570045, -0.19376107, 0.31764911, -0.49787509, 0.99990165], "f")
)


@helper
def _polynomial(coefficients: tuple, x: Any) -> Any:
    out = x * coefficients[0]
    for coefficient in coefficients[1:]:
        out += coefficient
        out *= x
    return out


@helper
def _exp(x: Any) -> Any:
    """For x from NEGLIGIBLE to 0, which is overwritten."""
    x *= float32(1) / LN2
    rounded = x + ROUNDER
    x -= rounded - ROUNDER
    out = _polynomial(EXP2, x)
    out += float32(1)
    out *= int32(float32(rounded).view(int32) << FRACTION_BITS).view(float32)
    return out


@helper
def _log(x: Any) -> Any:
    """For x from 1 up."""
    bits = float32(x).view(int32)
    mantissa = int32(bits & (1 << FRACTION_BITS) - 1 | BIAS << FRACTION_BITS).view(float32)
    out = _polynomial(LOG, mantissa - float32(1))
    out += float32(int32((bits >> FRACTION_BITS) - BIAS)) * LN2
    return out


@kernel
def _compiled(
    _: Stamp, scores: np.ndarray, sizes: np.ndarray, peak: np.ndarray, shares: bool
) -> None:
    total, at = np.zeros(sizes[1], float32), sizes[0]
    for size in sizes[1:]:
        own, at = scores[at : at + size], at + size
        for i in range(size):
            peak[i] = np.fmax(own[i], peak[i])  # `max` would make a masked store, which is slow.
    scores[len(total) : len(peak)], at = 1, 0
    for size in sizes:
        own, at = scores[at : at + size], at + size
        for i in range(min(size, len(total))):
            x = own[i] - peak[i]
            own[i] = _exp(x if x > NEGLIGIBLE else NEGLIGIBLE)
            total[i] += own[i]
    for i in range(len(total)):
        peak[i] += _log(total[i])
        total[i] = float32(1) / total[i]
    at = 0
    for size in sizes if shares else sizes[:0]:
        own, at = scores[at : at + size], at + size
        for i in range(min(size, len(total))):
            own[i] *= total[i]


def _runs(scores: np.ndarray, sizes: list[int]) -> Iterator[tuple[np.ndarray, slice]]:
    """Yield the scores of Gaussians that the same states have, a row each, and those states."""
    for size, equal in groupby(sizes):
        own, scores = scores[: (stop := size * len(list(equal)))], scores[stop:]
        yield own.reshape(-1, size), slice(size)


def _uncompiled(scores: np.ndarray, sizes: list[int], peak: np.ndarray) -> None:
    total, runs = np.zeros_like(peak), list(_runs(scores, sizes))
    for own, states in runs:
        np.maximum(peak[states], np.maximum.reduce(own), out=peak[states])
    for own, states in runs:
        own -= peak[states]
    for own, states in _runs(_exp(scores.clip(NEGLIGIBLE, 0, out=scores)), sizes):
        own[0] += total[states]
        # In order, as the loop adds. numpy would add a lone column in pairs.
        total[states] = np.add.reduce(own) if own.shape[1] > 1 else own.cumsum()[-1]
    peak[: sizes[1]] += _log(total[: sizes[1]])


def mixed(scores: np.ndarray, counts: np.ndarray, shares: bool = False) -> np.ndarray:
    """Return (states, frames) log-likelihoods, and overwrite the scores.

    With ``shares``, which is always compiled, each becomes its Gaussian's share of its state.
    """
    out, sizes = scores[: counts[0]].copy(), counts * scores.shape[1]
    if shares or jit.worth_compiling(scores.size * SECONDS_A_SCORE):
        _compiled(scores.ravel(), sizes, out.ravel(), shares)
    else:
        _uncompiled(scores.ravel(), sizes.tolist(), out.ravel())
    return out
