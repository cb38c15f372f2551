"""Intervals, paired tests and measures of confidence, on plain arrays."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import gammaincinv
lazy from scipy.stats import binomtest, norm, permutation_test, t

SIGN_PATTERNS = 1 << 16  # All of them for up to 16 groups, and so many random ones for more.
CALIBRATION_BINS = 10


class Bin(NamedTuple):
    """The clips whose confidence falls in one tenth of the range."""

    clips: int
    confidence: float
    accuracy: float


@lru_cache(4096)
def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for a proportion."""

    low, high = binomtest(successes, trials).proportion_ci(method="wilson") if trials else (0, 1)
    return float(low), float(high)


def poisson_limit(count: int) -> float:
    """Return the upper end of the exact 95% interval for the mean behind a count of rare events."""

    return float(gammaincinv(count + 1, 0.975))


def clustered(successes: np.ndarray, trials: np.ndarray) -> tuple[float, float]:
    """Return a 95% interval for a proportion whose trials come in groups, such as speakers.

    It is Wilson's, on the number of independent trials that would vary as much as these groups
    do. Student's t allows for that variance being estimated from few groups.
    """

    groups, total = len(trials), int(trials.sum())
    share = successes.sum() / total
    variance = groups / (groups - 1) * ((successes - share * trials) ** 2).sum() / total**2
    worth = min(share * (1 - share) / variance, total) if variance > 0 else total
    worth = max(round(worth * (norm.ppf(0.975) / t.ppf(0.975, groups - 1)) ** 2), 1)
    # scipy takes whole counts, so each end comes from the whole count on its side.
    return wilson(math.floor(share * worth), worth)[0], wilson(math.ceil(share * worth), worth)[1]


def mcnemar(wins: int, losses: int) -> float:
    """Return the exact two-sided p-value, from the clips that only one of two systems got right."""

    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def sign_flip(differences: np.ndarray) -> float:
    """Return the two-sided p-value of the sum of differences, one a group, under random signs."""

    if len(changed := differences[differences != 0]) < 2:
        return 1.0
    options: dict[str, Any] = {"n_resamples": SIGN_PATTERNS, "batch": 1024, "rng": 0}
    return float(permutation_test([changed], np.sum, permutation_type="samples", **options).pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for being several."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def reliability(confidence: np.ndarray, right: np.ndarray) -> list[Bin]:
    """Return the bins of equal width that hold any clip."""
    places = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (places == place for place in np.unique(places))
    return [
        Bin(int(own.sum()), float(confidence[own].mean()), float(right[own].mean()))
        for own in members
    ]


def calibration_error(bins: Sequence[Bin]) -> float | None:
    """Return the expected calibration error: the mean gap between confidence and accuracy."""
    clips = sum(each.clips for each in bins)
    gaps = sum(each.clips * abs(each.confidence - each.accuracy) for each in bins)
    return gaps / clips if clips else None


def share_reaching(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the share of the scores that are at least each threshold."""
    return 1 - np.searchsorted(np.sort(scores), thresholds) / len(scores)


def equal_error_rate(wanted: np.ndarray, unwanted: np.ndarray) -> float:
    """Return the rate at which a threshold loses as many wanted scores as it passes unwanted."""
    thresholds = np.append(np.union1d(wanted, unwanted), np.inf)
    lost, passed = 1 - share_reaching(wanted, thresholds), share_reaching(unwanted, thresholds)
    return float(np.interp(0, lost - passed, lost))
