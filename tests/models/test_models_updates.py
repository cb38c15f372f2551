"""The updates that the recognizer takes from the library, and streams."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from recognizer.errors import ParameterError
from recognizer.models import HMM, Gaussian, GaussianMixture, Streams, baum_welch, gradient_ml
from recognizer.models import left_to_right as chain
from recognizer.models._engine import jit
from recognizer.models.emissions.gaussian import Prior
from recognizer.models.emissions.moments import Moments
from recognizer.models.estimation.mmi import extended_baum_welch
from recognizer.models.estimation.updates import grown, map_steps, pooled_variance


def standard(*weights):
    ones = np.ones((1, len(weights), 1))
    return GaussianMixture([weights], 0 * ones, ones)


def sums(*groups):
    """Return the statistics of one state whose Gaussians, all at zero, each saw a group."""
    return np.array([[[sum(g), sum(x * x for x in g), len(g)] for g in groups]], float)


def test_maximum_likelihood_smooths_floors_and_passes_over_the_unseen():
    old = GaussianMixture([[0.2, 0.3, 0.5]], np.zeros((1, 3, 1)), np.full((1, 3, 1), 4.0))
    new = old.updated(sums([1, 3, 5], [7], []), set(), 1.5, Prior(np.array([2]), 1))
    np.testing.assert_allclose(new.weights, [[0.75, 0.25, 0]])
    np.testing.assert_allclose(new.means.ravel(), [3, 7, 0])
    np.testing.assert_allclose(new.covariances.ravel(), [(8 + 2) / 4, 1.5, 4])


def test_map_moves_a_state_together_and_then_each_gaussian():
    shift = 6 / (2 + 1)
    steps = map_steps(Moments(sums([2, 4], [])), 1, 6)
    np.testing.assert_allclose(steps.ravel(), [(6 + 6 * shift) / (2 + 6), shift])


def ebw(clamped, free, damping=2, prior_frames=7):
    new = extended_baum_welch(standard(1), sums(clamped), sums(free), damping, prior_frames)
    return new.means.item(), new.covariances.item()


def test_extended_baum_welch_follows_its_formula():
    assert ebw([1, 2], [-1]) == pytest.approx((4 / 10, (4 + 9) / 10 - 0.16))
    assert ebw([1, 2], [1, 2]) == pytest.approx((0, 1))
    inertia = 2 * np.roots([1, -2501, 0]).max()  # (q + D)(n + D) = s^2 for one free frame at 50
    mean = -50 / (inertia - 1)
    assert ebw([], [50]) == pytest.approx((mean, (inertia - 2500) / (inertia - 1) - mean**2))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(*[st.lists(st.floats(-100, 100), max_size=5)] * 2)
def test_extended_baum_welch_keeps_any_variance_positive_without_a_floor(clamped, free):
    assert ebw(clamped, free, damping=0, prior_frames=0.01)[1] > 0


def test_growing_halves_the_heaviest_and_keeps_the_mean():
    old = GaussianMixture([[0.2, 0.8, 0]] * 3, [[[-5], [5], [99]]] * 3, np.ones((3, 3, 1)))
    new = grown(old, np.array([1, 3, 9]), np.random.default_rng(0))
    expected = [[0, 0, 0.2, 0.8], [0, 0.2, 0.4, 0.4], [0.1, 0.1, 0.4, 0.4]]
    np.testing.assert_allclose(np.sort(new.weights), expected)
    np.testing.assert_allclose(new.expected(), 3)
    assert len(set(new.means[2].ravel())) == 4


@pytest.mark.parametrize("mixtures", [1, 3])
def test_float32_gaussians_score_and_gather_as_the_exact_ones(mixtures):
    rng = np.random.default_rng(0)
    exact = Gaussian(rng.normal(size=(4, 5)), rng.uniform(0.5, 2, (4, 5))).split(mixtures)
    quick = GaussianMixture.unchecked(*(array.astype("f") for array in exact.arrays))
    x, states = rng.normal(size=(300, 5)), rng.integers(4, size=300)
    occupancy = np.eye(4)[states]
    np.testing.assert_allclose(quick.score(x), exact.score(x), atol=1e-4)
    np.testing.assert_allclose(quick.gather(x, occupancy), exact.gather(x, occupancy), atol=1e-3)
    within = np.concatenate([x[states == s] - x[states == s].mean(axis=0) for s in range(4)])
    pooled = pooled_variance([(quick, quick.gather(x, occupancy))])
    np.testing.assert_allclose(pooled, (within**2).mean(axis=0), rtol=1e-4)


@pytest.mark.parametrize("shared", [False, True])
def test_float32_states_of_unlike_sizes_score_as_the_exact_ones(shared):
    rng, parts = np.random.default_rng(0), []
    for mixtures in 3, 1, 8, 3:
        variances = np.tile([0.5, 1, 2], (70, 1)) if shared else rng.uniform(0.5, 2, (70, 3))
        parts.append(Gaussian(rng.normal(size=(70, 3)), variances).split(mixtures))
    arrays = (array.astype("f") for array in GaussianMixture.joined(parts).arrays)
    quick, x = GaussianMixture.unchecked(*arrays), rng.normal(size=(600, 3))
    np.testing.assert_allclose(quick.score(x), np.hstack([p.score(x) for p in parts]), atol=1e-4)
    occupancy = rng.random((600, 280))
    exact = parts[0].gather(x, occupancy[:, :70].copy())
    np.testing.assert_allclose(quick.gather(x, occupancy)[:70, :3], exact, atol=1e-2)


@pytest.mark.parametrize("frames", [1, 2, 3, 37, 700])
@pytest.mark.parametrize("sizes", [[256], [1, 9, 2, 9, 1, 5, 3], [2] * 30])
def test_mixtures_sum_to_the_same_bits_in_both_forms(monkeypatch, sizes, frames):
    rng, results = np.random.default_rng(frames), []
    parts = [Gaussian(rng.normal(size=(1, 4)), rng.uniform(0.1, 2, (1, 4))).split(n) for n in sizes]
    weights, *rest = GaussianMixture.joined(parts).arrays
    order = rng.permutation(max(sizes))  # Padding may lie anywhere.
    exact = GaussianMixture(*(array[:, order] for array in (weights, *rest)))
    quick = GaussianMixture.unchecked(*(array.astype("f") for array in exact.arrays))
    x = (rng.normal(size=(frames, 4)) * rng.choice([1, 30], (frames, 1))).astype("f")
    for compiled in False, True:
        monkeypatch.setattr(jit, "worth_compiling", lambda seconds, answer=compiled: answer)
        results.append(quick.score(x))
    assert results[0].tobytes() == results[1].tobytes()
    np.testing.assert_allclose(results[0], exact.score(x.astype(float)), rtol=1e-5, atol=2e-5)


def two_streams(weights=None):
    parts = {
        "a": Gaussian([[0], [3]], [[1], [4]]),
        "b": Gaussian([[1, 1], [5, 0]], np.ones((2, 2))),
    }
    return HMM.of(chain(2), Streams(parts, weights))


def test_streams_weigh_their_log_densities():
    scores = two_streams({"a": 0.25}).emissions.log_likelihoods([[2, 0, 1]])
    each = norm.logpdf([2, 0, 1], [[0, 1, 1], [3, 5, 0]], [[1, 1, 1], [2, 1, 1]])
    np.testing.assert_allclose(scores[0], each @ [0.25, 1, 1])


def test_unweighted_streams_learn_as_one_diagonal_gaussian():
    split = two_streams()
    whole = HMM.of(chain(2), Gaussian([[0, 1, 1], [3, 5, 0]], [[1, 1, 1], [4, 1, 1]]))
    sequences = [split.sample(9, seed).observations for seed in range(30)]
    ours, theirs = (baum_welch(hmm, sequences, iterations=3) for hmm in (split, whole))
    np.testing.assert_allclose(ours.history, theirs.history)
    assert ours.hmm.bic(sequences) == pytest.approx(theirs.hmm.bic(sequences))
    with pytest.raises(ParameterError, match="no gradient"):
        gradient_ml(split, sequences)
