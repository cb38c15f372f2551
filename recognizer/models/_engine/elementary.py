"""exp and log of vectors, from operations that numpy and every CPU round alike.

So a recursion gives the same bits compiled and uncompiled, which a maths library's exp and log
would not. That rules out fused multiply-adds, so the formulas are those with the fewest steps.
"""

import math

from recognizer.models._engine.jit import helper
from recognizer.models._engine.lanes import (
    Vector,
    at_least,
    bounded,
    exponent,
    mantissa,
    maximum,
    nearest,
    splat,
    times_two_to,
    where_greater,
)

LOWEST = -1e308  # Stands in for minus infinity, where a difference would be NaN.
EXP_FLOOR = -700.0  # exp gives zero below this, so that it never makes a denormal.
LN2 = math.log(2)
LN2_HIGH, LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
# 2 artanh(s) / s in powers of s^2: Taylor's series, with Chebyshev economisation for |s| < 0.172.
ARTANH = (
    2.0,
    0.6666666666655237,
    0.40000000061962143,
    0.28571415989109156,
    0.22223436645672198,
    0.18121871032106657,
    0.16838378271839483,
)


@helper
def _line(constant: float, slope: float, x: Vector) -> Vector:
    return splat(constant) + splat(slope) * x


@helper
def _rest(x: Vector, n: Vector) -> Vector:
    return x - n * splat(LN2_HIGH) - n * splat(LN2_LOW)


@helper
def _small_exp(r: Vector) -> Vector:
    r2 = r * r
    even = splat(1.0) + _line(1 / 9, 1 / 1008, r2) * r2
    odd = (splat(1 / 2) + _line(1 / 72, 1 / 30240, r2) * r2) * r
    return (even + odd) / (even - odd)  # The [5/5] approximant is within 1e-15 for |r| < 0.35.


@helper
def exp_in_parts(x: Vector) -> tuple[Vector, Vector]:
    """Return n and m of exp(x) = 2^n m, for any x. Only n is infinite where x is."""
    n = nearest(x * splat(1 / LN2))
    rest = _rest(x, at_least(n, LOWEST))
    return n, _small_exp(bounded(rest, -1.0, 1.0))  # Past these, x is too large to have a fraction.


@helper
def exp(given: Vector) -> Vector:
    """For arguments up to 700."""
    x = maximum(given, splat(EXP_FLOOR))
    n = nearest(x * splat(1 / LN2))
    out = times_two_to(_small_exp(_rest(x, n)), n)
    return where_greater(given, splat(EXP_FLOOR), out, splat(0.0))


@helper
def log(x: Vector) -> Vector:
    """log(2^n m) = n ln 2 + 2 artanh((m - 1) / (m + 1)). For zero and positive normal numbers."""
    m = mantissa(x)
    s = (m - splat(1.0)) / (m + splat(1.0))
    s2 = s * s
    s4 = s2 * s2
    # Summed as a tree (Estrin's scheme), because a frame waits for the one before it.
    low = _line(ARTANH[0], ARTANH[1], s2) + _line(ARTANH[2], ARTANH[3], s2) * s4
    high = _line(ARTANH[4], ARTANH[5], s2) + splat(ARTANH[6]) * s4
    out = s * (low + high * (s4 * s4)) + exponent(x) * splat(LN2)
    return where_greater(x, splat(0.0), out, splat(-math.inf))
