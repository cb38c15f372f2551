"""Gaussian and Gaussian-mixture emissions. The covariances' shape tells diagonal from full."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Set
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks, densities
from recognizer.models.diagonal import DiagonalMixtures, Moments
from recognizer.models.discrete import draw, normalise
from recognizer.models.emissions import Emissions
from recognizer.models.graph import log_of
from recognizer.models.updates import maximum_likelihood

FLOOR = 1e-6  # The default least variance
UNSEEN = 1e-6  # Frames. A Gaussian that saw fewer keeps its parameters.
CONDITION = 1e12  # Past this ratio of eigenvalues, rounding can make a covariance indefinite.


class Gaussians(Emissions):
    """What both kinds share. Its arrays are (states, mixtures, ...) even for one Gaussian."""

    def __init__(self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        self.arrays = weights, means, covariances
        self.states, self.mixtures, self.dimensions = means.shape
        self.full = covariances.ndim == 4
        self.roots = _roots(covariances)  # Standard deviations, or lower Cholesky factors

    @abstractmethod
    def rebuilt(self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Self:
        """Return emissions of this kind from new ``arrays``."""

    @cached_property
    def _whitened(self) -> densities.Whitened:
        weights, means, _ = self.arrays
        if self.full:
            scales = np.diagonal(self.roots, axis1=2, axis2=3)
            factors = np.linalg.inv(self.roots)[..., *np.tril_indices(self.dimensions)]
        else:
            scales, factors = self.roots, 1 / self.roots
        offsets = log_of(weights) - np.log(np.sqrt(2 * np.pi) * scales).sum(axis=2)
        return densities.Whitened(
            self.states,
            self.mixtures,
            self.dimensions,
            self.full,
            offsets.ravel(),
            means.reshape(weights.size, -1).copy(),
            np.ascontiguousarray(factors.reshape(weights.size, -1) * np.sqrt(0.5)),
        )

    def check(self, name: str, x: ArrayLike) -> np.ndarray:
        return _frames(name, x, self.dimensions)

    def score(self, x: np.ndarray) -> np.ndarray:
        out = np.empty((len(x), self.states), x.dtype)
        densities.log_densities(self._whitened, x.ravel(), out)
        return out

    def gather(self, x: np.ndarray, occupancy: np.ndarray) -> np.ndarray:
        size = self.dimensions
        table = np.zeros((self.arrays[0].size, 2 * size + 1 + self.full * size * (size - 1) // 2))
        densities.add_moments(self._whitened, x.ravel(), occupancy.ravel(), table)
        return table.reshape(self.states, self.mixtures, -1)

    def moments(self, statistics: np.ndarray) -> tuple[Moments, np.ndarray]:
        """Unpack sums of x - mean: the moments, and the products in the covariances' shape."""
        size = self.dimensions
        moments = Moments(statistics[..., : 2 * size + 1].copy())
        if not self.full:
            return moments, moments.squares
        products = moments.squares[..., None] * np.eye(size)
        i, j = np.tril_indices(size, -1)
        products[..., i, j] = products[..., j, i] = statistics[..., 2 * size + 1 :]
        return moments, products

    def updated(self, statistics: np.ndarray, fixed: Set[str], floor: ArrayLike) -> Self:
        floor = _checked_floor(floor, self.dimensions)
        weights, means, covariances = self.arrays
        moments, products = self.moments(statistics)
        if "means" in fixed:
            moments.sums[:] = 0
        # The moments are about the present means, so the update's means are steps away from them.
        variances = np.diagonal(covariances, axis1=2, axis2=3) if self.full else covariances
        old = DiagonalMixtures(weights, np.zeros_like(means), variances)
        new = maximum_likelihood(old, moments, floor=floor)
        if "weights" not in fixed:
            weights = normalise(new.weights, weights)
        if "covariances" not in fixed and self.full:
            seen = moments.counts[..., 0] > UNSEEN
            steps, covariances = new.means[seen], covariances.copy()
            spread = products[seen] / moments.counts[seen][..., None]
            covariances[seen] = _floored(spread - steps[:, None] * steps[..., None], floor)
        elif "covariances" not in fixed:
            covariances = new.variances
        return self.rebuilt(weights, means + new.means, covariances)

    def mixed(self, weights: np.ndarray) -> GaussianMixture:
        own, means, covariances = (a.reshape(1, -1, *a.shape[2:]) for a in self.arrays)
        weights = normalise(own * weights.repeat(self.mixtures), 0.0)
        return GaussianMixture(weights, means, covariances)

    def expected(self) -> np.ndarray:
        return np.einsum("sm,smd->sd", *self.arrays[:2])

    def sample(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chosen = states * self.mixtures + draw(self.arrays[0][states], rng)
        out = rng.standard_normal((len(states), self.dimensions))
        for gaussian in np.unique(chosen):
            rows, index = chosen == gaussian, divmod(gaussian, self.mixtures)
            noise = out[rows] @ self.roots[index].T if self.full else out[rows] * self.roots[index]
            out[rows] = self.arrays[1][index] + noise
        return out

    def coloured(self, white: np.ndarray) -> np.ndarray:
        """Turn a vector for each Gaussian from standard deviations into the data's units."""
        return (self.roots @ white[..., None])[..., 0] if self.full else self.roots * white


class Gaussian(Gaussians):
    """One Gaussian a state. ``means`` is (states, dimensions)."""

    PARAMETERS = ("means", "covariances")

    def __init__(self, means: ArrayLike, covariances: ArrayLike) -> None:
        self.means = checks.parameter("means", means, ("states", "dimensions"))
        self.covariances = _covariances(covariances, self.means.shape)
        weights = np.ones((len(self.means), 1))
        super().__init__(weights, self.means[:, None], self.covariances[:, None])

    @classmethod
    def pooled(cls, states: int, frames: ArrayLike, *, full: bool = False) -> Gaussian:
        """Give every state the mean and covariance of all the frames: a flat start."""
        states, x = checks.whole("states", states), _frames("frames", frames, "dimensions")
        mean = x.mean(axis=0, dtype=float)
        y = x - mean
        if full:
            covariance = _floored((y.T @ y / len(y))[None], np.full(len(mean), FLOOR))
        else:
            covariance = np.maximum((y * y).mean(axis=0), FLOOR)[None]
        return cls(mean[None].repeat(states, axis=0), covariance.repeat(states, axis=0))

    def split(self, mixtures: int, seed: checks.Seed = 0) -> GaussianMixture:
        """Return copies of each Gaussian, moved a little apart, for Baum-Welch to separate."""
        shape = self.states, checks.whole("mixtures", mixtures), self.dimensions
        means = self.arrays[1] + self.coloured(checks.generator(seed).normal(0, 0.2, shape))
        weights = np.full(shape[:2], 1 / mixtures)
        return GaussianMixture(weights, means, self.arrays[2].repeat(mixtures, axis=1))

    def rebuilt(self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Self:
        return type(self)(means[:, 0], covariances[:, 0])


class GaussianMixture(Gaussians):
    """``weights`` is (states, mixtures) and ``means`` (states, mixtures, dimensions)."""

    PARAMETERS = ("weights", "means", "covariances")

    def __init__(self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        self.weights = checks.distributions("weights", weights, ("states", "mixtures"))
        self.means = checks.parameter("means", means, (*self.weights.shape, "dimensions"))
        self.covariances = _covariances(covariances, self.means.shape)
        super().__init__(self.weights, self.means, self.covariances)

    def rebuilt(self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Self:
        return type(self)(weights, means, covariances)


def _frames(name: str, value: ArrayLike, dimensions: int | str) -> np.ndarray:
    x = checks.as_array(name, value)
    if x.shape == (0,) and isinstance(dimensions, int):
        x = x.reshape(0, dimensions)
    elif x.ndim == 1 and dimensions in (1, "dimensions"):
        x = x[:, None]
    if x.shape != (0, dimensions):
        checks.check_shape(name, x, ("frames", dimensions))
    checks.check_finite(name, x)
    return np.ascontiguousarray(x, np.float32 if x.dtype == np.float32 else np.float64)


def _covariances(value: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    return checks.parameter("covariances", value, shape, (*shape, shape[-1]))


def _checked_floor(value: ArrayLike, dimensions: int) -> np.ndarray:
    floor = checks.parameter("floor", value, (), (dimensions,))
    if floor.min() <= 0:
        raise ParameterError(f"floor: must be positive, got {floor.min():g}")
    return np.broadcast_to(floor, dimensions)


def _roots(covariances: np.ndarray) -> np.ndarray:
    def refuse(bad: np.ndarray, cause: str) -> None:
        if bad.any():
            raise ParameterError(f"covariances: state {np.argwhere(bad)[0, 0]} {cause}")

    full = covariances.ndim == 4
    variances = np.diagonal(covariances, axis1=2, axis2=3) if full else covariances
    refuse(variances <= 0, "has a variance that is not positive")
    deviations = np.sqrt(variances)
    if not full:
        return deviations
    scales = deviations[..., None] * deviations[..., None, :]
    refuse(np.abs(covariances - covariances.swapaxes(2, 3)) > 1e-5 * scales, "is not symmetric")
    try:
        return np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError as error:
        state = np.linalg.eigvalsh(covariances / scales).min(axis=(1, 2)).argmin()
        raise ParameterError(f"covariances: state {state} is not positive definite") from error


def _floored(covariances: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return the likeliest covariances that exceed diag(floor) in every direction."""
    least = np.maximum(floor, np.diagonal(covariances, axis1=1, axis2=2) / CONDITION)
    scales = np.sqrt(least[:, None] * least[..., None])
    scaled = covariances / scales
    try:
        np.linalg.cholesky(scaled - np.eye(len(floor)))  # Far cheaper than the eigenvalues.
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(scaled)
        lift = (vectors * np.maximum(1 - values, 0)[:, None]) @ vectors.swapaxes(1, 2)
        return covariances + lift * scales
    return covariances
