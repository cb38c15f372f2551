"""An HMM as a function of an unconstrained vector, and the chain rule for that function.

Zero is the starting model. Probabilities move by their logits, so rows sum to 1 and zeros stay.
A mean moves by L0 u, and a covariance is L L' with L = L0 T, where L0 is the starting Cholesky
factor and T is lower triangular with an exponential diagonal. So no coordinate has a unit.
"""

import numpy as np

from recognizer.errors import ParameterError
from recognizer.models._engine.graph import log_of
from recognizer.models.discrete import softmax
from recognizer.models.emissions.base import Categorical, Emissions
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.models.estimation.steps import Statistics
from recognizer.models.hmm import HMM

Arrays = dict[str, np.ndarray]

# The furthest step. Within it nothing overflows, and no variance shrinks over a millionfold.
LIMITS = {"means": np.inf, "covariances": np.log(1e3)}
LOGIT_LIMIT = 50.0


class Coordinates:
    """The free parameters of ``base``, scaled by the counts that it gathered."""

    def __init__(self, base: HMM, counts: Statistics, fixed: frozenset[str]) -> None:
        if not isinstance(base.emissions, Categorical | Gaussians):
            kind = type(base.emissions).__name__
            raise ParameterError(f"hmm: {kind} emissions have no gradient; use baum_welch")
        self.base = base
        free = {name: array > 0 for name, array in base.distributions().items()}
        seen = {name: a.sum(axis=-1, keepdims=True) for name, a in _counts(base, counts).items()}
        if isinstance(own := base.emissions, Gaussians):
            frames = own.moments(counts.emissions)[0].counts
            free["means"], seen["means"] = np.ones(own.arrays[1].shape, bool), frames
            entries = np.ones(own.roots.shape, bool)
            free["covariances"] = np.tril(entries) if own.full else entries
            seen["covariances"] = frames[..., None] if own.full else frames
        names = ("start", "transitions", *own.PARAMETERS)
        self._free = {name: m & (name in names and name not in fixed) for name, m in free.items()}
        # A parameter's curvature grows with its count: dividing it out makes the problem round.
        self._scales = self._pack({name: (1 + a) ** -0.5 for name, a in seen.items()})
        limits = {name: np.array(LIMITS.get(name, LOGIT_LIMIT)) for name in free}
        self.limits = self._pack(limits) / self._scales

    def model(self, vector: np.ndarray) -> HMM:
        steps = self._unpack(vector)
        new = {
            name: softmax(log_of(array) + steps[name]) if self._free[name].any() else array
            for name, array in self.base.distributions().items()
        }
        emissions: Emissions
        if isinstance(own := self.base.emissions, Gaussians):
            _, means, covariances = own.arrays
            if self._free["covariances"].any():
                covariances = _stretched(own, steps["covariances"])
            means = means + own.coloured(steps["means"])
            emissions = own.rebuilt(new["weights"], means, covariances)
        else:
            emissions = Categorical(new["probabilities"])
        return HMM(new["start"], new["transitions"], emissions, self.base.final)

    def gradient(self, hmm: HMM, counts: Statistics) -> np.ndarray:
        """Return the gradient of ``counts.log_likelihood``, gathered under ``hmm = model(v)``."""
        probabilities = hmm.distributions()
        slopes = {
            name: n - probabilities[name] * n.sum(axis=-1, keepdims=True)
            for name, n in _counts(hmm, counts).items()
        }
        base, own = self.base.emissions, hmm.emissions
        if isinstance(base, Gaussians) and isinstance(own, Gaussians):
            slopes["means"], slopes["covariances"] = _gaussian_slopes(base, own, counts.emissions)
        return self._pack(slopes) * self._scales

    def _pack(self, arrays: Arrays) -> np.ndarray:
        parts = [np.broadcast_to(arrays[name], m.shape)[m] for name, m in self._free.items()]
        return np.concatenate(parts)

    def _unpack(self, vector: np.ndarray) -> Arrays:
        arrays, rest = {}, vector * self._scales
        for name, mask in self._free.items():
            arrays[name], size = np.zeros(mask.shape), np.count_nonzero(mask)
            arrays[name][mask], rest = rest[:size], rest[size:]
        return arrays


def _counts(hmm: HMM, counts: Statistics) -> Arrays:
    arrays = {"start": counts.start, "transitions": counts.transitions}
    if isinstance(hmm.emissions, Gaussians):
        return arrays | {"weights": hmm.emissions.moments(counts.emissions)[0].counts[..., 0]}
    return arrays | {"probabilities": counts.emissions}


def _stretched(base: Gaussians, steps: np.ndarray) -> np.ndarray:
    if not base.full:
        return (base.roots * np.exp(steps)) ** 2
    roots = base.roots @ np.where(np.eye(base.dimensions), np.exp(steps), steps)
    return roots @ roots.swapaxes(2, 3)


def _gaussian_slopes(
    base: Gaussians, own: Gaussians, statistics: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With z = L^-1 (x - mean), the slopes are T^-T sum(z) for u, T^-T sum(z z' - I) for T."""
    moments, products = own.moments(statistics)
    if not own.full:
        variances = own.arrays[2]
        return base.roots * moments.sums / variances, products / variances - moments.counts
    whiten, identity = np.linalg.inv(own.roots), np.eye(own.dimensions)
    back = (whiten @ base.roots).swapaxes(2, 3)
    excess = whiten @ products @ whiten.swapaxes(2, 3) - moments.counts[..., None] * identity
    means = back @ whiten @ moments.sums[..., None]
    return means[..., 0], back @ excess / np.where(identity, back, 1)
