"""Evaluation, decoding, prediction, sampling and chains, and the manual's examples."""

import doctest
import itertools

import numpy as np
import pytest
from conftest import ROOT
from hmm_cases import KINDS, every_path, marginals, random_hmm, samples, scipy_scores
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from recognizer.models import (
    HMM,
    Categorical,
    Gaussian,
    GaussianMixture,
    MarkovChain,
    ergodic,
    left_to_right,
    parallel,
)

TOPOLOGIES = {"any": None, "bakis": left_to_right(4, skip=1), "parallel": parallel(2, 2)}


def final_weights(hmm):
    return np.ones(hmm.states) if hmm.final is None else np.eye(hmm.states)[hmm.final].sum(axis=0)


def test_the_manual_runs():
    page = ROOT / "docs" / "hmm.md"
    text = page.read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 30
    assert not failed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_evaluation_and_decoding_equal_enumeration(kind, topology):
    hmm = random_hmm(kind, topology=TOPOLOGIES[topology])
    x = hmm.sample(5, seed=1).observations
    model, scores = (hmm.start, hmm.transitions), scipy_scores(hmm.emissions, x)
    paths, logs = every_path(*model, final_weights(hmm), scores)
    gamma, xi = marginals(paths, logs, hmm.states)
    assert_allclose(hmm.log_likelihood(x), logsumexp(logs))
    assert_allclose(hmm.posteriors(x), gamma, atol=1e-12)
    assert_allclose(hmm.transition_posteriors(x), xi, atol=1e-12)
    assert_array_equal(hmm.most_probable_states(x), gamma.argmax(axis=1))
    assert_array_equal(hmm.viterbi(x).states, paths[logs.argmax()])
    assert_allclose(hmm.viterbi(x).log_probability, logs.max())
    alpha, beta = hmm.forward(x), hmm.backward(x)
    for t, (state, only) in itertools.product(range(5), enumerate(np.eye(hmm.states))):
        before = every_path(*model, only, scores[: t + 1])[1]
        after = every_path(only, hmm.transitions, final_weights(hmm), scores[t:])[1]
        assert_allclose(alpha[t, state], np.logaddexp.reduce(before))
        assert_allclose(beta[t, state], np.logaddexp.reduce(after) - scores[t, state], atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_many_sequences_equal_one_at_a_time(kind):
    hmm = random_hmm(kind, states=40)  # Enough work for several chunks.
    sequences = samples(hmm, 8, 300)
    assert_allclose(
        hmm.emissions.log_likelihoods(sequences[1]), scipy_scores(hmm.emissions, sequences[1])
    )
    assert_allclose(hmm.log_likelihoods(sequences), [hmm.log_likelihood(x) for x in sequences])
    for path, x in zip(hmm.viterbi_many(sequences), sequences, strict=True):
        assert_array_equal(path.states, hmm.viterbi(x).states)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_precision_follows_the_input(kind):
    hmm = random_hmm(kind)
    x = hmm.sample(40, seed=0).observations
    for method in hmm.posteriors, hmm.transition_posteriors, hmm.emissions.log_likelihoods:
        single, double = method(x.astype(np.float32)), method(x)
        assert (single.dtype, double.dtype) == (np.float32, np.float64)
        assert_allclose(single, double, atol=1e-5)


def test_impossible_sequences_score_minus_infinity():
    short = HMM.of(left_to_right(3), Categorical.uniform(3, 2)), [0, 1]
    unseen = HMM.of(ergodic(2), Categorical([[1, 0], [1, 0]])), [0, 1, 0]
    outlier = random_hmm("full mixture"), np.array([[0, 0, 0], [1.7e308, -1.7e308, 1.7e308]])
    for hmm, x in short, unseen, outlier:
        assert hmm.log_likelihood(x) == hmm.viterbi(x).log_probability == -np.inf
        assert not hmm.posteriors(x).any()
        assert not hmm.transition_posteriors(x).any()
        assert not np.isnan([hmm.forward(x), hmm.backward(x)]).any()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seen", [0, 4])
def test_prediction_is_a_ratio_of_likelihoods(kind, seen):
    hmm = random_hmm(kind)
    x = hmm.sample(seen + 1, seed=2).observations
    prediction, scores = hmm.predict(x[:-1]), scipy_scores(hmm.emissions, x)
    gain = hmm.log_likelihood(x) - (hmm.log_likelihood(x[:-1]) if seen else 0)
    assert_allclose(prediction.observation.log_likelihoods(x[-1:]), [[gain]])
    scores[-1] = 0
    states = marginals(*every_path(hmm.start, hmm.transitions, np.ones(3), scores), 3)[0][-1]
    assert_allclose(prediction.states, states)
    assert_allclose(prediction.expected_state, states[1] + 2 * states[2])
    drawn = prediction.observation.sample(np.zeros(40_000, int), np.random.default_rng(0))
    assert_allclose(prediction.expected_observation, drawn.mean(axis=0), atol=0.04)


@pytest.mark.parametrize("covariance", [[4.0, 0.25], [[2.0, -0.9], [-0.9, 0.5]]])
def test_samples_have_the_covariance(covariance):
    hmm = HMM([1], [[1]], GaussianMixture([[0, 1]], [[[9, 9], [1, -2]]], [[covariance] * 2]))
    x = hmm.sample(5000, seed=0).observations
    assert_allclose(x.mean(axis=0), [1, -2], atol=0.08)
    matrix = covariance if hmm.emissions.full else np.diag(covariance)
    assert_allclose(np.cov(x.T), matrix, rtol=0.06, atol=0.04)
    assert_array_equal(hmm.sample(9, seed=3)[0], hmm.sample(9, seed=3)[0])


def test_sampled_paths_are_conditioned_on_the_final_states():
    hmm = HMM([0.7, 0.3], [[0.9, 0.1], [0.4, 0.6]], Categorical(np.eye(2)), final=[1])
    rng = np.random.default_rng(0)
    codes = [hmm.sample(3, rng).observations @ [4, 2, 1] for _ in range(1500)]
    logs = every_path(hmm.start, hmm.transitions, [0, 1], np.zeros((3, 2)))[1]
    assert_allclose(np.bincount(codes) / 1500, np.exp(logs - logsumexp(logs)), atol=0.035)


def test_the_most_probable_sequence_follows_the_most_probable_path():
    symbols = Categorical([[0.1, 0.9], [0.8, 0.2], [0.4, 0.6]])
    hmm = HMM([0.6, 0.4, 0], [[0.2, 0.8, 0], [0, 0.3, 0.7], [0.9, 0, 0.1]], symbols, final=[1])
    paths, logs = every_path(hmm.start, hmm.transitions, [0, 1, 0], np.zeros((5, 3)))
    observations, states = hmm.most_probable_sequence(5)
    assert_array_equal(states, paths[logs.argmax()])
    assert_array_equal(observations, np.array([1, 0, 1])[states])


def test_topologies_have_their_arcs():
    bakis, paths = left_to_right(5, skip=1), parallel(2, 3)
    assert_array_equal(bakis.transitions > 0, np.triu(np.tril(np.ones((5, 5)), 2)))
    assert_array_equal(paths.transitions > 0, np.kron(np.eye(2), np.eye(3) + np.eye(3, k=1)))
    assert_array_equal(paths.start, [0.5, 0, 0, 0.5, 0, 0])
    assert (bakis.final.tolist(), paths.final.tolist()) == ([4], [2, 5])
    free = left_to_right(5, end_anywhere=True)
    assert [t.shortest_path for t in (bakis, paths, ergodic(4), free)] == [3, 3, 1, 1]


def test_a_model_keeps_its_own_copy_of_the_parameters():
    means = np.zeros((1, 1))
    hmm = HMM([1], [[1]], Gaussian(means, [[1]]))
    means += 5
    assert_allclose(hmm.log_likelihood([0.0]), -0.5 * np.log(2 * np.pi))
    with pytest.raises(ValueError, match="read-only"):
        hmm.emissions.means[0] = 1


@pytest.mark.parametrize("order", [0, 1, 3])
def test_a_chain_is_a_distribution_that_agrees_with_its_predictions(order):
    rng = np.random.default_rng(order)
    chain = MarkovChain(*(rng.dirichlet([3, 3], (2,) * k) for k in range(order + 1)))
    for length in 1, 2, 5:
        everything = list(itertools.product(range(2), repeat=length))
        assert_allclose(logsumexp([chain.log_likelihood(x) for x in everything]), 0, atol=1e-12)
        x = everything[-2]
        steps = [chain.predict(x[:t])[x[t]] for t in range(length)]
        assert_allclose(chain.log_likelihood(x), np.log(steps).sum())
    fitted = MarkovChain.fit([chain.sample(10_000, rng)], order)
    assert_allclose(fitted.tables[-1], chain.tables[-1], atol=0.06)


def test_a_chain_is_fitted_by_counting():
    chain = MarkovChain.fit([[0, 1, 1, 0, 1], [1]], symbols=3)
    assert_allclose(chain.tables[0], [0.5, 0.5, 0])
    assert_allclose(chain.tables[1], [[0, 1, 0], [0.5, 0.5, 0], [1 / 3] * 3])
    assert chain.log_likelihood([0, 0]) == -np.inf
    assert_allclose(MarkovChain.fit([[0, 0, 1]], 0, pseudocount=1).predict([1]), [0.6, 0.4])
