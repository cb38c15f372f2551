"""Intervals, paired tests and measures of confidence, on plain arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Z95 = 1.959963984540054
CALIBRATION_BINS = 10


class Bin(NamedTuple):
    """The clips whose confidence falls in one tenth of the range."""

    clips: int
    confidence: float
    accuracy: float


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a proportion."""
    centre = successes + Z95**2 / 2
    half = Z95 * math.sqrt(successes * (trials - successes) / (trials or 1) + Z95**2 / 4)
    low, high = (centre - half) / (trials + Z95**2), (centre + half) / (trials + Z95**2)
    return low if successes else 0.0, high if successes < trials else 1.0


def clustered(successes: np.ndarray, trials: np.ndarray) -> tuple[float, float]:
    """Return a 95% interval for a proportion whose trials come in groups, such as speakers.

    It is Wilson's, on the number of independent trials that would vary as much as these groups
    do. Student's t allows for that variance being estimated from few groups.
    """
    from scipy.special import stdtrit

    groups, total = len(trials), int(trials.sum())
    share = successes.sum() / total
    variance = groups / (groups - 1) * ((successes - share * trials) ** 2).sum() / total**2
    worth = min(share * (1 - share) / variance, total) if variance > 0 else total
    worth *= (Z95 / stdtrit(groups - 1, 0.975)) ** 2
    low, high = wilson(share * worth, worth)
    return float(low), float(high)


def mcnemar(wins: int, losses: int) -> float:
    """Return the exact two-sided p-value, from the clips that only one of two systems got right."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1


def sign_flip(differences: np.ndarray) -> float:
    """Return the two-sided p-value of the sum of whole-numbered differences, one a group.

    It is exact: the sum's distribution under random signs is built one group at a time.
    """
    chances = np.ones(1)
    for size in np.abs(differences[differences != 0]).tolist():
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    sums = 2 * np.arange(len(chances)) - (len(chances) - 1)
    return min(1.0, float(chances[np.abs(sums) >= abs(differences.sum())].sum()))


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
