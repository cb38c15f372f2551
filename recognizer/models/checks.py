"""Turn a caller's values into arrays that kernels can trust, or refuse them by name."""

from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError

SUM_TOLERANCE = 1e-5  # Loose enough for rows that were normalised in float32.

BARE_ARRAY = (
    "sequences: expected a list of sequences, got one 2-D array X; pass [X] for one sequence of"
    " frames, np.split(X, np.cumsum(lengths)[:-1]) for several, or list(X) if each row is one"
)

Shape = tuple[int | str, ...]  # A name stands for any length from 1 up.
type Seed = int | np.random.Generator | None


def frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def as_array(name: str, value: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ParameterError(f"{name}: rows must all have one length") from error
    if array.dtype.kind not in "iuf":
        raise ParameterError(f"{name}: expected real numbers, got {array.dtype.name}")
    return array


def check_shape(name: str, array: np.ndarray, *shapes: Shape) -> None:
    for shape in shapes:
        if len(shape) == array.ndim and all(
            got > 0 if isinstance(want, str) else got == want
            for got, want in zip(array.shape, shape, strict=True)
        ):
            return
    wanted = " or ".join(f"({', '.join(map(str, shape))})" for shape in shapes)
    raise ParameterError(f"{name}: expected shape {wanted}, got {array.shape}")


def check_finite(name: str, array: np.ndarray) -> None:
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(array))[0]
        raise ParameterError(f"{name}: {array[tuple(where)]} at {where.tolist()} is not finite")


def parameter(name: str, value: ArrayLike, *shapes: Shape) -> np.ndarray:
    """Return a finite, read-only float64 copy, so that what is derived from it stays true."""
    array = as_array(name, value).astype(float, order="C")
    check_shape(name, array, *shapes)
    check_finite(name, array)
    return frozen(array)


def distributions(name: str, value: ArrayLike, shape: Shape) -> np.ndarray:
    """As ``parameter``, for probabilities that sum to 1 along the last axis."""
    array = parameter(name, value, shape)
    if array.min() < 0:
        raise ParameterError(f"{name}: probabilities cannot be negative, got {array.min():g}")
    sums = array.sum(axis=-1)
    errors = np.abs(sums - 1)
    if errors.max() > SUM_TOLERANCE:
        worst = np.unravel_index(errors.argmax(), errors.shape)
        row = f"row {', '.join(map(str, worst))} " if worst else ""
        raise ParameterError(f"{name}: {row}sums to {sums[worst]:.6g}, not 1")
    return array


def indices(name: str, value: ArrayLike, count: int, kind: str = "symbol") -> np.ndarray:
    """Return a 1-D int64 array of symbols or states, each from 0 to ``count - 1``."""
    array = as_array(name, value)
    if array.ndim != 1:
        raise ParameterError(f"{name}: expected a 1-D array of {kind}s, got shape {array.shape}")
    if len(array) and array.dtype.kind == "f":
        raise ParameterError(f"{name}: {kind}s must be integers, got {array.dtype.name}")
    out = np.ascontiguousarray(array, np.int64)
    if out.view(np.uint64).max(initial=0) >= count:  # Unsigned, a negative number is huge.
        bad = array[(out < 0) | (out >= count)][0]
        raise ParameterError(f"{name}: {kind} {bad} is out of the range 0 to {count - 1}")
    return out


def whole(name: str, value: int, least: int = 1) -> int:
    if not isinstance(value, Integral) or value < least:
        raise ParameterError(f"{name}: expected an integer of at least {least}, got {value!r}")
    return int(value)


def amount(name: str, value: float) -> float:
    if not isinstance(value, Real) or not 0 <= value < np.inf:
        raise ParameterError(f"{name}: expected a finite number of at least 0, got {value!r}")
    return float(value)


def listed(name: str, values: Iterable) -> list:
    out = list(values) if np.iterable(values) else []
    if not out:
        raise ParameterError(f"{name}: expected a list with at least one item")
    return out


def sequences(values: Iterable[ArrayLike], learning: bool = False) -> list:
    """As ``listed``, but refuse one sequence whose frames would each pass for a sequence."""
    if getattr(values, "shape", ())[1:] == (1,):
        raise ParameterError(BARE_ARRAY)
    items = listed("sequences", values)
    if learning and len(items) > 1 and all(as_array("sequences", x).shape == (1,) for x in items):
        raise ParameterError("sequences: each has only one value; for one sequence x, pass [x]")
    return items


def tolerance(value: float | None) -> float:
    """Return the least gain that counts as progress. For None, any does."""
    return -np.inf if value is None else amount("tolerance", value)


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"seed: expected an integer from 0 up, got {seed!r}") from error
