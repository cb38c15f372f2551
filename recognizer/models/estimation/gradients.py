"""Gradient ascent on the ML and MMI objectives, by scipy's L-BFGS with analytic gradients."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import Bounds, OptimizeResult, minimize

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models.estimation.coordinates import Coordinates
from recognizer.models.estimation.learning import Fit, fixed_names, with_floor
from recognizer.models.estimation.mmi import mutual_information
from recognizer.models.estimation.search import separated
from recognizer.models.estimation.steps import expect, refuse_impossible
from recognizer.models.hmm import HMM, score
from recognizer.models.sequences import Batch

NEGLIGIBLE = 1e-10  # A sequence that weighs less than this in a model's gradient is skipped.


class JointFit(NamedTuple):
    hmms: list[HMM]
    history: list[float]  # The objective at the start, and after each iteration
    converged: bool


class Objective(ABC):
    """Maps a vector of ``size`` numbers to (value, gradient). Zero is the starting models."""

    def __init__(self, hmms: list[HMM], batches: list[Batch], fixed: list[frozenset[str]]) -> None:
        """Each model comes with its own sequences, and the names of its parameters to hold."""
        self.hmms, self._batches, self._fixed = hmms, batches, fixed
        self._coordinates = list(
            map(Coordinates, hmms, map(expect, hmms, batches, strict=True), fixed, strict=True)
        )
        self.limits = np.concatenate([own.limits for own in self._coordinates])
        self.size = len(self.limits)

    def separated(self, hmms: list[HMM], seed: checks.Seed, nearly: bool) -> Objective | None:
        """Return this objective from ``hmms`` with their equal states parted, if they have any."""
        parted = [
            separated(hmm, batch, held, with_floor(hmm, batch, held, None)[1], seed, nearly)
            for hmm, batch, held in zip(hmms, self._batches, self._fixed, strict=True)
        ]
        if parted == hmms:
            return None
        other = copy.copy(self)
        Objective.__init__(other, parted, self._batches, self._fixed)
        return other

    def models(self, vector: ArrayLike) -> list[HMM]:
        cuts = np.cumsum([len(own.limits) for own in self._coordinates[:-1]], dtype=int)
        parts = np.split(checks.parameter("vector", vector, (self.size,)), cuts)
        return [own.model(part) for own, part in zip(self._coordinates, parts, strict=True)]

    @abstractmethod
    def __call__(self, vector: ArrayLike) -> tuple[float, np.ndarray]: ...


class MLObjective(Objective):
    """The sum over sequences of log P(x)."""

    def __init__(
        self, hmm: HMM, sequences: Iterable[ArrayLike], *, fixed: Iterable[str] = ()
    ) -> None:
        held = fixed_names(hmm, fixed)
        super().__init__([hmm], [Batch.to_learn(hmm.emissions, sequences)], [held])

    def __call__(self, vector: ArrayLike) -> tuple[float, np.ndarray]:
        (hmm,) = self.models(vector)
        counts = expect(hmm, self._batches[0])
        return counts.log_likelihood, self._coordinates[0].gradient(hmm, counts)


class MMIObjective(Objective):
    """The sum over sequences of clamped minus free: log P(x | its model) - log sum_m P(x | m).

    ``labels`` gives each sequence's model, as an index. Log-likelihoods are multiplied by
    ``scale``: under 1, more competitors count, which generalises better.
    """

    def __init__(
        self,
        hmms: Iterable[HMM],
        sequences: Iterable[ArrayLike],
        labels: ArrayLike,
        *,
        scale: float = 1.0,
        fixed: Iterable[str] = (),
    ) -> None:
        models, fixed = checks.listed("hmms", hmms), [fixed] if isinstance(fixed, str) else [*fixed]
        held = [fixed_names(hmm, fixed) for hmm in models]
        self._batch = batch = Batch.to_learn(models[0].emissions, sequences)
        for i, hmm in enumerate(models):
            frames = hmm.emissions.check(f"sequences, for hmms[{i}]", batch.frames)
            if frames.ndim != batch.frames.ndim:
                raise ParameterError("hmms: cannot mix categorical and Gaussian emissions")
        own = checks.indices("labels", labels, len(models), "model")
        checks.check_shape("labels", own, batch.ragged.lengths.shape)
        self._clamped = own[:, None] == np.arange(len(models))
        self._scale = checks.amount("scale", scale)
        if not self._scale:
            raise ParameterError("scale: must be positive")
        refuse_impossible(self._scores(models)[self._clamped])
        for idle in np.flatnonzero(~self._clamped.any(axis=0)):
            raise ParameterError(f"labels: no sequence belongs to model {idle}")
        super().__init__(models, [batch.select(chosen) for chosen in self._clamped.T], held)

    def _scores(self, hmms: list[HMM]) -> np.ndarray:
        return self._scale * np.stack([score(hmm, self._batch) for hmm in hmms], axis=1)

    def __call__(self, vector: ArrayLike) -> tuple[float, np.ndarray]:
        hmms, slopes = self.models(vector), []
        scores = self._scores(hmms)
        refuse_impossible(scores[self._clamped])
        value, errors = mutual_information(scores, self._clamped)
        for hmm, own, weights in zip(hmms, self._coordinates, errors.T, strict=True):
            chosen = np.abs(weights) > NEGLIGIBLE
            if chosen.any():
                counts = expect(hmm, self._batch.select(chosen), weights[chosen])
                slopes.append(self._scale * own.gradient(hmm, counts))
            else:
                slopes.append(np.zeros(len(own.limits)))
        return value, np.concatenate(slopes)


def ascend(objective: Objective, *, iterations: int = 100, tolerance: float = 1e-9) -> JointFit:
    """Climb until an iteration gains under ``tolerance``, as a share of the objective."""

    options = {
        "maxiter": checks.whole("iterations", iterations),
        "ftol": checks.amount("tolerance", tolerance),
    }
    best = np.zeros(objective.size)
    first = objective(best)
    history = [first[0]]

    def descend(vector: np.ndarray) -> tuple[float, np.ndarray]:
        try:
            value, gradient = objective(vector) if vector.any() else first
        except ParameterError:  # A trial step made a covariance singular: the search backs off.
            return 1 + abs(first[0]) - first[0], np.zeros_like(vector)
        return -value, -gradient

    def record(intermediate_result: OptimizeResult) -> None:  # scipy looks for this name.
        history.append(-float(intermediate_result.fun))
        best[:] = intermediate_result.x

    converged = True
    if objective.size:
        bounds = Bounds(-objective.limits, objective.limits)
        converged = minimize(
            descend,
            best.copy(),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            callback=record,
            options=options,
        ).success
    return JointFit(objective.models(best), history, bool(converged))


def _ascend_parted(
    objective: Objective, iterations: int, tolerance: float, seed: checks.Seed
) -> JointFit:
    """As in Baum-Welch, part equal states first, and nearly equal ones after a stall."""
    parted = objective.separated(objective.hmms, seed, nearly=False)
    fit = ascend(parted or objective, iterations=iterations, tolerance=tolerance)
    if parted and (given := objective(np.zeros(objective.size))[0]) <= fit.history[0]:
        fit = fit._replace(history=[given, *(fit.history[1:] or fit.history)])
    left = iterations + 1 - len(fit.history)
    if left and isinstance(objective, MLObjective):  # Parting raises the likelihood, not MMI.
        parted = objective.separated(fit.hmms, seed, nearly=True)
        if parted:
            rest = ascend(parted, iterations=left, tolerance=tolerance)
            return rest._replace(history=fit.history + (rest.history[1:] or rest.history))
    return fit


def gradient_ml(
    hmm: HMM,
    sequences: Iterable[ArrayLike],
    *,
    iterations: int = 100,
    tolerance: float = 1e-9,
    fixed: Iterable[str] = (),
    seed: checks.Seed = 0,
) -> Fit:
    """Climb ``MLObjective``: the aim of Baum-Welch, by another road."""
    objective = MLObjective(hmm, sequences, fixed=fixed)
    (hmm,), history, converged = _ascend_parted(objective, iterations, tolerance, seed)
    return Fit(hmm, history, converged)


def gradient_mmi(
    hmms: Iterable[HMM],
    sequences: Iterable[ArrayLike],
    labels: ArrayLike,
    *,
    scale: float = 1.0,
    iterations: int = 100,
    tolerance: float = 1e-9,
    fixed: Iterable[str] = (),
    seed: checks.Seed = 0,
) -> JointFit:
    """Climb ``MMIObjective``: train the models of all classes together, to tell them apart."""
    objective = MMIObjective(hmms, sequences, labels, scale=scale, fixed=fixed)
    return _ascend_parted(objective, iterations, tolerance, seed)
