"""Baum-Welch, counting and the gradients, and agreement with hmmlearn."""

import compare_variants
import numpy as np
import pytest
from benchmark_hmm import as_hmmlearn
from evaluation_cases import DEMO
from hmm_cases import KINDS, parameters, random_hmm, samples
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from recognizer.models import (
    HMM,
    Categorical,
    Gaussian,
    GaussianMixture,
    MLObjective,
    MMIObjective,
    baum_welch,
    count,
    ergodic,
    gradient_ml,
    gradient_mmi,
    left_to_right,
)

TOPOLOGIES = pytest.mark.parametrize("topology", [None, left_to_right(4, 1)], ids=["any", "bakis"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("states", [3, 11])
def test_agreement_with_hmmlearn(kind, states):
    hmm = random_hmm(kind, states=states)
    sequences = samples(random_hmm(kind, seed=1), 20, 170)
    peer, lengths = as_hmmlearn(hmm, iterations=1), [len(x) for x in sequences]
    column, x = np.concatenate(sequences).reshape(sum(lengths), -1), sequences[0]
    assert_allclose(hmm.log_likelihoods(sequences).sum(), peer.score(column, lengths))
    assert_allclose(hmm.posteriors(x), peer.predict_proba(column[: len(x)]), atol=1e-10)
    best, path = peer.decode(column[: len(x)])
    assert_allclose(hmm.viterbi(x).log_probability, best)
    assert_array_equal(hmm.viterbi(x).states, path)

    peer.fit(column, lengths)
    theirs = {"start": peer.startprob_, "transitions": peer.transmat_}
    if kind == "categorical":
        theirs["probabilities"] = peer.emissionprob_
    elif "mixture" in kind:  # hmmlearn measures a mixture's spread about its old means.
        step = peer.means_ - hmm.emissions.means
        bias = step[..., None] * step[..., None, :] if "full" in kind else step**2
        theirs |= {
            "weights": peer.weights_,
            "means": peer.means_,
            "covariances": peer.covars_ - bias,
        }
    else:
        covariances = peer.covars_ if "full" in kind else np.diagonal(peer.covars_, 0, 1, 2)
        theirs |= {"means": peer.means_, "covariances": covariances}
    for name, ours in parameters(baum_welch(hmm, sequences, iterations=1).hmm).items():
        assert_allclose(ours, theirs[name], atol=1e-9, err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
@TOPOLOGIES
@pytest.mark.parametrize("frames", [4, 30])  # With few frames, Gaussians collapse onto the floor.
def test_baum_welch_never_lowers_the_likelihood(kind, topology, frames):
    hmm, sequences = random_hmm(kind, topology=topology), samples(random_hmm(kind, 1), 4, frames)
    fit = baum_welch(hmm, sequences, iterations=40, tolerance=None)
    assert len(fit.history) == 41
    assert np.diff(fit.history).min() > -1e-7
    assert fit.history[-1] > fit.history[0] + 1
    assert_allclose(fit.history[-1], fit.hmm.log_likelihoods(sequences).sum())
    assert not fit.hmm.transitions[hmm.transitions == 0].any()


@pytest.mark.parametrize("kind", KINDS)
def test_bic_equals_hmmlearns(kind):
    hmm = random_hmm(kind, states=4)
    sequences = samples(hmm, 3, 40)
    lengths = [len(x) for x in sequences]
    peer, column = as_hmmlearn(hmm), np.concatenate(sequences).reshape(sum(lengths), -1)
    peer.n_features = hmm.emissions.symbols if kind == "categorical" else column.shape[1]
    # hmmlearn counts the mixture weights of only one state: it leaves out 3 of these 4.
    missing = 3 * np.log(len(column)) if "mixture" in kind else 0
    assert_allclose(hmm.bic(sequences), peer.bic(column, lengths) + missing)


def test_zeros_and_fixed_parameters_are_not_free():
    symbols = HMM.of(left_to_right(3), Categorical([[1, 0, 0], [0.5, 0.5, 0], [0.2, 0.3, 0.5]]))
    assert symbols.free_parameters() == 2 + (0 + 1 + 2)
    assert symbols.free_parameters(["emissions"]) == 2
    saved = symbols.bic([[0, 1, 2, 2]]) - symbols.bic([[0, 1, 2, 2]], fixed="transitions")
    assert_allclose(saved, 2 * np.log(4))
    unused = GaussianMixture([[1, 0]], np.zeros((1, 2, 3)), [[np.eye(3)] * 2])
    assert HMM([1], [[1]], unused).free_parameters() == 3 + 6


KNOWN = {
    "categorical": (
        Categorical([[0.8, 0.15, 0.05], [0.05, 0.25, 0.7]]),
        Categorical([[0.4, 0.3, 0.3], [0.3, 0.3, 0.4]]),
    ),
    "full gaussian": (
        Gaussian([[0, 0], [3, 1]], [[[1, 0.6], [0.6, 1]], [[0.5, -0.3], [-0.3, 1]]]),
        Gaussian([[1, 1], [2, 1]], [np.eye(2)] * 2),
    ),
    "mixture": (
        GaussianMixture([[0.3, 0.7], [0.6, 0.4]], [[[-6], [-2]], [[2], [6]]], [[[1], [0.5]]] * 2),
        GaussianMixture([[0.5, 0.5]] * 2, [[[-4], [-3]], [[3], [4]]], np.full((2, 2, 1), 2)),
    ),
}


@pytest.mark.parametrize("kind", KNOWN)
@pytest.mark.parametrize("learn", [baum_welch, gradient_ml])
def test_learning_recovers_a_known_model(kind, learn):
    true = HMM([0.8, 0.2], [[0.9, 0.1], [0.2, 0.8]], KNOWN[kind][0])
    fit = learn(HMM.of(ergodic(2), KNOWN[kind][1]), samples(true, 300, 30), iterations=500)
    assert fit.converged
    assert len(fit.history) < 500
    for name, value in parameters(true).items():
        error = {"start": 0.09, "means": 0.1, "covariances": 0.13}.get(name, 0.04)  # 4 sigma
        assert_allclose(parameters(fit.hmm)[name], value, atol=error, err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("learn", [baum_welch, gradient_ml])
def test_fixed_parameters_stay_and_the_others_move(kind, learn):
    hmm, sequences = random_hmm(kind), samples(random_hmm(kind, 1), 5, 30)
    before = parameters(hmm)
    for fixed in [*before, "emissions"]:
        fit = learn(hmm, sequences, iterations=2, fixed=[fixed])
        same = {name for name, new in parameters(fit.hmm).items() if (new == before[name]).all()}
        assert same == ({*hmm.emissions.PARAMETERS} if fixed == "emissions" else {fixed})
        assert np.diff(fit.history).min() > 0
    still = learn(hmm, sequences, fixed=["start", "transitions", "emissions"])
    assert still.converged
    assert still.history[-1] == still.history[0]


def test_spread_is_measured_about_a_fixed_mean():
    x = np.random.default_rng(0).normal(3, 1, (50, 2))
    for covariance, expected in (np.ones(2), (x * x).mean(axis=0)), (np.eye(2), x.T @ x / 50):
        fit = baum_welch(HMM([1], [[1]], Gaussian([[0, 0]], [covariance])), [x], fixed="means")
        assert_allclose(fit.hmm.emissions.covariances[0], expected)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_data_far_from_the_origin_loses_no_precision(kind):
    near, sequences = random_hmm(kind), samples(random_hmm(kind, 1), 5, 60)
    weights, means, covariances = near.emissions.arrays
    far = HMM.of(near.topology, near.emissions.rebuilt(weights, means + 1e8, covariances))
    expected = baum_welch(near, sequences, iterations=3)
    fit = baum_welch(far, [x + 1e8 for x in sequences], iterations=3)
    assert_allclose(fit.history, expected.history, rtol=1e-8)
    assert_allclose(fit.hmm.emissions.covariances, expected.hmm.emissions.covariances, atol=1e-6)


@pytest.mark.parametrize("full", [False, True])
def test_counting_gives_each_states_own_moments_however_far_apart(full):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    x = rng.normal(size=(200, 2)) + 1e8 * labels[:, None]
    blank = Gaussian(np.zeros((3, 2)), [np.eye(2) if full else np.ones(2)] * 3)
    emissions = count(HMM.of(ergodic(3), blank), [x], [labels]).emissions
    for state in range(2):
        own = x[labels == state]
        spread = np.cov(own.T, bias=True) if full else own.var(axis=0)
        assert_allclose(emissions.means[state], own.mean(axis=0), rtol=1e-14, atol=1e-12)
        assert_allclose(emissions.covariances[state], spread, atol=1e-7)
    assert_array_equal(emissions.covariances[2], blank.covariances[2])


def test_counting_symbols_and_arcs():
    blank = HMM.of(left_to_right(2), Categorical.uniform(2, 3))
    data = [[0, 0, 1, 2], [0, 2]], [[0, 0, 0, 1], [0, 1]]
    plain, smooth = count(blank, *data), count(blank, *data, pseudocount=1)
    assert_allclose(plain.transitions, [[0.5, 0.5], [0, 1]])
    assert_allclose(plain.emissions.probabilities, [[0.75, 0.25, 0], [0, 0, 1]])
    assert_allclose(smooth.emissions.probabilities, [[4 / 7, 2 / 7, 1 / 7], [0.2, 0.2, 0.6]])
    assert_array_equal(smooth.start, [1, 0])


@pytest.mark.parametrize("full", [False, True])
def test_a_flat_start_splits_into_the_clusters_and_respects_the_floor(full):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=400) + rng.choice([-3, 3], 400), np.full(400, 7.0)]
    hmm = HMM([1], [[1]], Gaussian.pooled(1, x, full=full).split(2))
    fit = baum_welch(hmm, [x], iterations=300, tolerance=None, floor=[1e-3, 0.25])
    assert_allclose(np.sort(fit.hmm.emissions.means[0], axis=0), [[-3, 7], [3, 7]], atol=0.2)
    assert_allclose(fit.hmm.emissions.covariances[0, 0].flat[-1], 0.25)


def two_classes(kind, topology):
    hmms = [random_hmm(kind, seed, topology=topology) for seed in (0, 1)]
    sequences = samples(random_hmm(kind, 2), 6, 5) + samples(random_hmm(kind, 3), 6, 5, seed=1)
    return hmms, sequences, np.repeat([0, 1], 6)


@pytest.mark.parametrize("kind", KINDS)
@TOPOLOGIES
def test_gradients_equal_finite_differences(kind, topology):
    hmms, sequences, labels = two_classes(kind, topology)
    rng = np.random.default_rng(0)
    for objective in (
        MLObjective(hmms[0], sequences),
        MMIObjective(hmms, sequences, labels, scale=0.3),
    ):
        point = rng.normal(0, 0.3, objective.size)
        for direction in rng.normal(size=(5, objective.size)):
            ahead, behind = (objective(point + h * direction)[0] for h in (1e-5, -1e-5))
            assert_allclose(objective(point)[1] @ direction, (ahead - behind) / 2e-5, rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_mmi_climbs_clamped_minus_free(kind):
    hmms, sequences, labels = two_classes(kind, None)
    fit = gradient_mmi(hmms, sequences, labels, iterations=8)
    for models, value in (hmms, fit.history[0]), (fit.hmms, fit.history[-1]):
        scores = np.array([hmm.log_likelihoods(sequences) for hmm in models])
        clamped, free = scores[labels, range(12)], logsumexp(scores, axis=0)
        assert_allclose(value, (clamped - free).sum(), atol=1e-9)
    assert np.diff(fit.history).min() > 0
    assert fit.history[-1] > fit.history[0] / 3


@pytest.mark.parametrize("kind", KINDS[1:])
def test_gradient_ascent_survives_an_unbounded_likelihood(kind):
    hmm, sequences = random_hmm(kind), [np.ones((6, 3))]
    fit = gradient_ml(hmm, sequences, iterations=60)
    assert fit.history[0] < fit.history[-1] < np.inf
    assert_allclose(fit.hmm.log_likelihood(sequences[0]), fit.history[-1])


def test_every_variant_learns_the_demo_words(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["compare", str(DEMO / "train.csv"), str(DEMO / "test.csv")])
    with threadpool_limits(1):
        compare_variants.main()
    rows = capsys.readouterr().out.splitlines()[2:]
    assert len(rows) == 8
    assert max(float(row.split("|")[3].strip(" %")) for row in rows) < 20  # Chance is 87.5.
