"""Maximum mutual information: clamped minus free log-likelihood, and a step up it."""

import numpy as np
from numpy.typing import ArrayLike

from recognizer.models.discrete import log_sum, softmax
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.models.emissions.moments import Moments

SAFETY = 2  # Times the least inertia that leaves every variance positive.


def mutual_information(scores: np.ndarray, clamped: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the objective of (sequences, models) log-likelihoods, and its slope in each.

    The slope is the weight of a sequence in a model's statistics: 1 if ``clamped`` marks that
    model as its own, less the model's posterior.
    """
    return float((scores[clamped] - log_sum(scores)).sum()), clamped - softmax(scores)


def extended_baum_welch(
    old: Gaussians,
    clamped: np.ndarray,
    free: np.ndarray,
    damping: float,
    prior_frames: float,
    floor: ArrayLike = 0.0,
) -> Gaussians:
    """Re-estimate diagonal Gaussians from clamped less free statistics, plus D frames of ``old``.

    D is ``damping`` times a Gaussian's free count plus ``prior_frames``, or more if it must be: a
    new variance is positive just where D lies past the roots of (q + D v)(n + D) - s^2, for the
    count n, sum s and sum of squares q of the difference, and the old variance v.
    """
    difference, variances = Moments(clamped - free), old.variances.astype(float)
    n, s, q = difference.counts, difference.sums, difference.squares / variances
    least = (np.sqrt((q - n) ** 2 + 4 * s * s / variances) - q - n) / 2
    inertia = damping * Moments(free).counts + prior_frames
    inertia = np.maximum(inertia, SAFETY * least.max(axis=2, keepdims=True))
    own = np.concatenate([np.zeros_like(s), variances, np.ones_like(n)], axis=2)
    return old.updated(difference.table + inertia * own, {"weights"}, floor)
