"""The least variance that a Gaussian may have, by default in proportion to the data's scale."""

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks

SHARE = 1e-3  # The default least deviation, as a share of the data's spread
RESOLUTION = 16 * np.finfo(float).eps  # Under this share of the values, deviations are rounding.
PROBES = 256  # Frames. They give the spread closely enough, at a cost that never shows.
EXTREME = 1e140  # Sums of squares overflow beyond this, and underflow below its inverse.
CONDITION = 1e12  # Past this ratio of eigenvalues, rounding can make a covariance indefinite.


def default_floor(frames: np.ndarray) -> np.ndarray:
    """Return the least variance in each dimension.

    The spread is the median gap between distinct values, times their number. That is close to the
    width of a cluster, whereas the variance grows with outliers and the distance between clusters.
    A constant dimension has only its value for a scale, and a zero one the widest of the others.
    """
    values = np.sort(frames[:: -(-len(frames) // PROBES)].T.astype(float))
    gaps = np.sort(values[:, 1:] - values[:, :-1])
    spread, size = np.zeros(len(values)), np.abs(values[:, len(values[0]) // 2])
    if gaps.size:
        distinct = (gaps > 0).sum(axis=1)
        spread = gaps[np.arange(len(gaps)), -1 - distinct // 2] * distinct / 2.5  # 1 for N(0, 1)
    if not spread.all():
        flat = spread == 0
        spread[flat] = np.ptp(frames[:, flat], axis=0)  # The probes may miss a rare value.
        spread = np.where(spread > 0, spread, size)
        spread[spread == 0] = spread.max() or 1.0
    if not 1 / EXTREME < spread.min() <= spread.max() < EXTREME:
        raise ParameterError(f"frames: their scale must be from {1 / EXTREME:g} to {EXTREME:g}")
    return np.maximum(SHARE * spread, RESOLUTION * size) ** 2


def checked_floor(value: ArrayLike, dimensions: int) -> np.ndarray:
    floor = checks.parameter("floor", value, (), (dimensions,))
    if floor.min() <= 0:
        raise ParameterError(f"floor: must be positive, got {floor.min():g}")
    return np.broadcast_to(floor, dimensions)


def floored(covariances: np.ndarray, floor: ArrayLike, full: bool) -> np.ndarray:
    """Return the likeliest covariances that exceed diag(floor) in every direction."""
    if not full:
        return np.maximum(covariances, floor)
    least = np.sqrt(np.maximum(floor, covariances.diagonal(0, -2, -1) / CONDITION))
    scales = least[..., None, :] * least[..., None]
    scaled = covariances / scales
    try:
        np.linalg.cholesky(scaled - np.eye(scaled.shape[-1]))  # Far cheaper than the eigenvalues.
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(scaled)
        lift = (vectors * np.maximum(1 - values, 0)[..., None, :]) @ vectors.swapaxes(-1, -2)
        return covariances + lift * scales
    return covariances


def lowered(floor: np.ndarray, covariances: np.ndarray, full: bool) -> np.ndarray:
    """Lower a floor until (states, mixtures, ...) covariances lie above it."""
    if not full:
        return np.minimum(floor, covariances.min(axis=(0, 1)))
    if floored(covariances, floor, full) is covariances:
        return floor
    roots = np.sqrt(floor)
    least = np.linalg.eigvalsh(covariances / (roots * roots[:, None])).min()
    return floor * np.clip(least, 1 / CONDITION**2, 1)
