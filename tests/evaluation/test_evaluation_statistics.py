import math
from itertools import product

import numpy as np
import pytest

from recognizer.evaluation import statistics


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (7, 7), (3, 10), (730, 757)])
def test_wilson_and_mcnemar_meet_their_definitions(successes, trials):
    for end in statistics.wilson(successes, trials):  # Each end lies 1.96 of its own errors away.
        error = np.sqrt(end * (1 - end) / trials)
        assert abs(successes / trials - end) == pytest.approx(1.959964 * error, abs=1e-7)
    tail = sum(math.comb(trials, k) for k in range(min(successes, trials - successes) + 1))
    expected = min(2 * tail / 2**trials, 1)
    assert statistics.mcnemar(successes, trials - successes) == pytest.approx(expected)
    assert statistics.mcnemar(0, 0) == 1


def test_only_the_speaker_interval_covers_the_truth_when_speakers_differ():
    rng, trials, covered = np.random.default_rng(0), np.full(12, 100), np.zeros(2)
    for _ in range(1000):
        right = rng.binomial(trials, rng.beta(9, 1, len(trials)))
        intervals = statistics.clustered(right, trials), statistics.wilson(right.sum(), 1200)
        covered += [low <= 0.9 <= high for low, high in intervals]
    assert 900 < covered[0] < 980
    assert covered[1] < 600


@pytest.mark.parametrize("gains", [[3, -1, 0, 4, 2, 2], [1, 1, 1, 1, 1, 1], [0, 0], [5, -5]])
def test_the_permutation_test_equals_enumeration(gains):
    sums = np.array(list(product((1, -1), repeat=len(gains)))) @ gains
    expected = np.mean(abs(sums) >= abs(sum(gains)))
    assert statistics.sign_flip(np.array(gains)) == pytest.approx(expected)


def test_holm_steps_down_and_keeps_the_order():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert statistics.holm([]) == []


def test_calibration_error_weighs_bins_by_their_clips():
    bins = statistics.reliability(np.array([1, 0.9, 0.95, 0.2]), np.array([1, 1, 0, 0]))
    assert [each.clips for each in bins] == [1, 3]
    assert statistics.calibration_error(bins) == pytest.approx((0.2 + 0.85) / 4)


@pytest.mark.parametrize(
    ("wanted", "unwanted", "rate"),
    [
        ([3, 4], [1, 2], 0),
        ([1, 2], [3, 4], 1),
        ([1, 1], [1], 0.5),
        ([2, 5, 6, 7], [0, 1, 1, 3], 0.25),
    ],
)
def test_equal_error_rate(wanted, unwanted, rate):
    assert statistics.equal_error_rate(np.array(wanted), np.array(unwanted)) == rate
