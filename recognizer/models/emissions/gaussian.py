"""Gaussian and Gaussian-mixture emissions. The covariances' shape tells diagonal from full."""

from collections import Counter
from collections.abc import Sequence, Set
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models._engine import products
from recognizer.models._engine.graph import log_of
from recognizer.models.discrete import draw, normalise
from recognizer.models.emissions.base import Emissions, Scored
from recognizer.models.emissions.floors import checked_floor, default_floor, floored, lowered
from recognizer.models.emissions.moments import Moments
lazy from recognizer.models._engine import densities

UNSEEN = 1e-6  # Frames. A Gaussian that saw fewer keeps its parameters.


class Prior(NamedTuple):
    """A diagonal variance to shrink toward, and how many frames it is worth."""

    variance: np.ndarray
    frames: float


class Gaussians(Emissions):
    """What both kinds share. Its arrays are (states, mixtures, ...) even for one Gaussian.

    The constructors make them float64, and scores are then exact. Diagonal ones in float32, as a
    recognizer holds them, are scored as one matrix product.
    """

    def __init__(self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        self.arrays = weights, means, covariances
        self.states, self.mixtures, self.dimensions = means.shape
        self.full = covariances.ndim == 4
        self.variances = covariances.diagonal(0, 2, 3) if self.full else covariances
        if not 0 < self.variances.min() <= self.variances.max() < np.inf:
            valid = (self.variances > 0) & (self.variances < np.inf)
            _refuse(~valid, "has a variance that is not positive and finite")
        if self.full:
            self.roots = self._cholesky()

    @classmethod
    def unchecked(cls, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Self:
        """Return emissions from ``arrays``, in their own type. Only definiteness is checked."""
        new = object.__new__(cls)
        Gaussians.__init__(new, *map(checks.frozen, (weights, means, covariances)))
        return new

    def rebuilt(self, *arrays: np.ndarray) -> Self:
        """Return emissions of this kind and precision from new ``arrays``."""
        return self.unchecked(*(array.astype(self.variances.dtype, copy=False) for array in arrays))

    @cached_property
    def roots(self) -> np.ndarray:
        """Standard deviations, or lower Cholesky factors."""
        return np.sqrt(self.variances)

    def _cholesky(self) -> np.ndarray:
        try:
            return np.linalg.cholesky(self.arrays[2])
        except np.linalg.LinAlgError as error:
            least = np.linalg.eigvalsh(self.arrays[2] / _scales(self.variances))[..., 0]
            state = least.min(axis=1).argmin()
            raise ParameterError(f"covariances: state {state} is not positive definite") from error

    @cached_property
    def components(self) -> Gaussians:
        """Every Gaussian as a state of its own."""
        weights, means, covariances = (a.reshape(-1, 1, *a.shape[2:]) for a in self.arrays)
        return Gaussians(np.ones_like(weights), means, covariances)

    def distributions(self) -> dict[str, np.ndarray]:
        return {"weights": self.arrays[0]}

    @cached_property
    def _whitened(self) -> densities.Whitened:
        weights, means, _ = self.arrays
        if self.full:
            scales = np.diagonal(self.roots, axis1=2, axis2=3)
            factors = np.linalg.inv(self.roots)[..., *_triangle(self.dimensions, 0)]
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
        return as_frames(name, x, self.dimensions)

    @cached_property
    def _products(self) -> products.Products | None:
        is_quick = self.variances.dtype == np.float32 and not self.full
        return products.Products(*self.arrays) if is_quick else None

    def score(self, x: np.ndarray) -> np.ndarray:
        if self._products:
            return self._products.log_likelihoods(self._products.expanded(x))
        out = np.empty((len(x), self.states), x.dtype)
        densities.log_densities(self._whitened, x.ravel(), out)
        return out

    def scored(self, x: np.ndarray) -> Scored:
        if not (quick := self._products):
            return super().scored(x)
        scores, shares = quick.with_shares(expanded := quick.expanded(x))

        def gather(occupancy: np.ndarray) -> np.ndarray:
            whole = expanded if quick.scales is None else products.expand(x)
            return Moments(quick.sums(whole, occupancy, shares)).moved(self.arrays[1]).table

        return Scored(scores, gather)

    def gather(self, x: np.ndarray, occupancy: np.ndarray) -> np.ndarray:
        if self._products:
            return self.scored(x).gather(occupancy)
        size = self.dimensions
        table = np.zeros((self.arrays[0].size, 2 * size + 1 + self.full * size * (size - 1) // 2))
        densities.add_moments(self._whitened, x.ravel(), occupancy.ravel(), table)
        return table.reshape(self.states, self.mixtures, -1)

    def moments(self, statistics: np.ndarray) -> tuple[Moments, np.ndarray]:
        """Unpack sums of x - mean: the moments, and the products in the covariances' shape."""
        size = self.dimensions
        moments = Moments(statistics[..., : 2 * size + 1])
        if not self.full:
            return moments, moments.squares
        seconds = moments.squares[..., None] * np.eye(size)
        i, j = _triangle(size, -1)
        seconds[..., i, j] = seconds[..., j, i] = statistics[..., 2 * size + 1 :]
        return moments, seconds

    def updated(
        self, statistics: np.ndarray, fixed: Set[str], floor: ArrayLike, prior: Prior | None = None
    ) -> Self:
        weights, means, covariances = self.arrays
        moments, seconds = self.moments(statistics)
        seen = moments.counts > UNSEEN
        counts = np.where(seen, moments.counts, np.inf)
        # The moments are about the present means, so they give steps away from those.
        steps = np.zeros(means.shape) if "means" in fixed else moments.sums / counts
        if "weights" not in fixed and self.mixtures > 1:
            weights = normalise((moments.counts * seen)[..., 0], weights)
        if "covariances" not in fixed:
            squares = steps[..., None] * steps[..., None, :] if self.full else steps * steps
            if self.full:
                seen, counts = seen[..., None], counts[..., None]
            spread = seconds / counts - squares
            if prior:
                spread += (prior.variance - spread) * (prior.frames / (counts + prior.frames))
            covariances = floored(np.where(seen, spread, covariances), floor, self.full)
        return self.rebuilt(weights, means + steps, covariances)

    def with_floor(
        self, x: np.ndarray, fixed: Set[str], given: ArrayLike | None
    ) -> tuple[Self, np.ndarray]:
        weights, means, covariances = self.arrays
        if given is None:
            return self, lowered(default_floor(x), covariances, self.full)
        floor = checked_floor(given, self.dimensions)
        if "covariances" in fixed:
            return self, floor
        return self.rebuilt(weights, means, floored(covariances, floor, self.full)), floor

    def free_parameters(self) -> Counter[str]:
        means = int(np.count_nonzero(self.arrays[0])) * self.dimensions
        covariances = means * (self.dimensions + 1) // 2 if self.full else means
        return super().free_parameters() + Counter(means=means, covariances=covariances)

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
        means = checks.parameter("means", means, ("states", "dimensions"))
        covariances = _covariances(covariances, means.shape)
        super().__init__(np.ones((len(means), 1)), means[:, None], covariances[:, None])

    @property
    def means(self) -> np.ndarray:
        return self.arrays[1][:, 0]

    @property
    def covariances(self) -> np.ndarray:
        return self.arrays[2][:, 0]

    @classmethod
    def pooled(cls, states: int, frames: ArrayLike, *, full: bool = False) -> Gaussian:
        """Give every state the mean and covariance of all the frames: a flat start."""
        states, x = checks.whole("states", states), as_frames("frames", frames, "dimensions")
        floor, y = default_floor(x), x - x[0].astype(float)  # So a constant's mean is exact.
        step = y.mean(axis=0)
        mean, y = x[0] + step, y - step
        scatter = y.T @ y if full else np.einsum("td,td->d", y, y)
        covariance = floored(scatter[None] / len(y), floor, full)
        return cls(mean[None].repeat(states, axis=0), covariance.repeat(states, axis=0))

    def split(self, mixtures: int, seed: checks.Seed = 0) -> GaussianMixture:
        """Return copies of each Gaussian, moved a little apart, for Baum-Welch to separate."""
        shape = self.states, checks.whole("mixtures", mixtures), self.dimensions
        means = self.arrays[1] + self.coloured(checks.generator(seed).normal(0, 0.2, shape))
        weights = np.full(shape[:2], 1 / mixtures)
        return GaussianMixture(weights, means, self.arrays[2].repeat(mixtures, axis=1))


class GaussianMixture(Gaussians):
    """``weights`` is (states, mixtures) and ``means`` (states, mixtures, dimensions)."""

    PARAMETERS = ("weights", "means", "covariances")

    def __init__(self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        weights = checks.distributions("weights", weights, ("states", "mixtures"))
        means = checks.parameter("means", means, (*weights.shape, "dimensions"))
        super().__init__(weights, means, _covariances(covariances, means.shape))

    @classmethod
    def about(cls, means: np.ndarray) -> Self:
        """Return one Gaussian of unit variance for each row of means, unchecked."""
        ones = np.ones_like(means)[:, None]
        return cls.unchecked(ones[..., 0], means[:, None], ones)

    @classmethod
    def joined(cls, parts: Sequence[Gaussians]) -> Self:
        """Return the states of several, end to end. Gaussians of no weight pad the smaller."""
        width, like = max(part.mixtures for part in parts), parts[0].arrays
        states, row = sum(part.states for part in parts), 0
        arrays = [
            np.full((states, width, *a.shape[2:]), fill, a.dtype)
            for a, fill in zip(like, (0, 0, 1), strict=True)
        ]
        for part in parts:
            for whole, own in zip(arrays, part.arrays, strict=True):
                whole[row : row + part.states, : part.mixtures] = own
            row += part.states
        return cls.unchecked(*arrays)

    @property
    def weights(self) -> np.ndarray:
        return self.arrays[0]

    @property
    def means(self) -> np.ndarray:
        return self.arrays[1]

    @property
    def covariances(self) -> np.ndarray:
        return self.arrays[2]


def as_frames(name: str, value: ArrayLike, dimensions: int | str) -> np.ndarray:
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
    covariances = checks.parameter("covariances", value, shape, (*shape, shape[-1]))
    if covariances.shape != shape:
        scales = _scales(np.abs(covariances.diagonal(0, -2, -1)))
        _refuse(np.abs(covariances - covariances.mT) > 1e-5 * scales, "is not symmetric")
    return covariances


def _scales(variances: np.ndarray) -> np.ndarray:
    deviations = np.sqrt(variances)
    return deviations[..., None] * deviations[..., None, :]


def _refuse(bad: np.ndarray, cause: str) -> None:
    if bad.any():
        raise ParameterError(f"covariances: state {np.argwhere(bad)[0, 0]} {cause}")


_triangle = cache(np.tril_indices)  # It costs more than the rest of a small update.
