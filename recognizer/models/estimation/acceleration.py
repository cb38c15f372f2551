"""Baum-Welch with jumps along its own path: SQUAREM, by Varadhan and Roland.

Where Baum-Welch creeps, each step is a near-constant share of the one before, so two steps tell
where they all lead. Jumps are made in square roots of probabilities and covariances: whatever they
reach squares to a valid model, and zeros stay.
"""

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models.discrete import normalise
from recognizer.models.emissions.base import Categorical, Emissions
from recognizer.models.emissions.floors import floored
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.models.estimation.steps import expect, maximise
from recognizer.models.hmm import HMM
from recognizer.models.sequences import Batch

GROWTH = 4.0  # The longest jump allowed grows by this after a success, and shrinks after a failure.


class Climb:
    """One model on its way up. ``history`` has its log-likelihood at first and after each round."""

    def __init__(
        self, hmm: HMM, batch: Batch, fixed: frozenset[str], floor: ArrayLike, least_gain: float
    ) -> None:
        self._batch, self._fixed, self._floor = batch, fixed, floor
        self._least_gain, self._reach = least_gain, GROWTH
        self.hmm, self._counts = hmm, expect(hmm, batch)
        self.history, self.converged = [self._counts.log_likelihood], False

    def run(self, rounds: int) -> Climb:
        for _ in range(rounds):
            if not self.converged:
                self._round()
        return self

    def _round(self) -> None:
        """Take two steps, and keep a jump from them if it does better than the first."""
        first = maximise(self.hmm, self._counts, self._fixed, self._floor)
        counts = expect(first, self._batch)
        second = maximise(first, counts, self._fixed, self._floor)
        try:
            hmm = self._jump(first, second)
            reached = expect(hmm, self._batch)
        except ParameterError:  # It landed on a zero, which made the data impossible.
            reached = None
        if reached and reached.log_likelihood >= counts.log_likelihood:
            self.hmm, self._counts = hmm, reached
        else:
            self.hmm, self._counts = second, expect(second, self._batch)
            self._reach = max(self._reach / GROWTH**2, 2.0)
        self.history.append(self._counts.log_likelihood)
        self.converged = self.history[-1] - self.history[-2] <= self._least_gain

    def _jump(self, first: HMM, second: HMM) -> HMM:
        roots = _roots(self.hmm)
        origin = _joined(roots)
        one, two = _joined(_roots(first)), _joined(_roots(second))
        step, bend = one - origin, two - one - (one - origin)
        units = _units(second.emissions, len(origin))
        speed, turn = (units * step) @ (units * step), (units * bend) @ (units * bend)
        if speed <= turn:
            return second
        length = np.sqrt(speed / turn) if speed < turn * self._reach**2 else self._reach
        self._reach *= GROWTH if length == self._reach else 1
        rest = origin + 2 * length * step + length**2 * bend
        for name, root in roots.items():
            roots[name], rest = rest[: root.size].reshape(root.shape), rest[root.size :]
        return self._squared(roots, second)

    def _squared(self, roots: dict[str, np.ndarray], like: HMM) -> HMM:
        def rows(name: str, old: np.ndarray) -> np.ndarray:
            return old if name in self._fixed else normalise(roots[name] ** 2, old)

        own = like.emissions
        if isinstance(own, Gaussians):
            weights, _, covariances = own.arrays
            if "covariances" not in self._fixed:
                root = roots["covariances"]
                squares = root @ root.swapaxes(2, 3) if own.full else root**2
                covariances = floored(squares, self._floor, own.full)
            own = own.rebuilt(rows("weights", weights), roots["means"], covariances)
        elif isinstance(own, Categorical):
            own = own.rebuilt(rows("probabilities", own.probabilities))
        return like.rebuilt(rows("start", like.start), rows("transitions", like.transitions), own)


def _roots(hmm: HMM) -> dict[str, np.ndarray]:
    roots = {name: np.sqrt(array) for name, array in hmm.distributions().items()}
    if isinstance(own := hmm.emissions, Gaussians):
        return roots | {"means": own.arrays[1], "covariances": own.roots}
    return roots


def _units(own: Emissions, size: int) -> np.ndarray:
    """Measuring Gaussians in their own deviations makes a jump the same at any scale of data."""
    units = np.ones(size)
    if isinstance(own, Gaussians):
        means = own.variances.ravel() ** -0.5
        both = np.concatenate([means, means.repeat(own.dimensions if own.full else 1)])
        units[-len(both) :] = both
    return units


def _joined(arrays: dict[str, np.ndarray]) -> np.ndarray:
    return np.concatenate(list(arrays.values()), axis=None)
