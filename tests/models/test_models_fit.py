"""Learning from nothing: ``fit``, flat starts, the scale of the data, and what counts as a list."""

import numpy as np
import pytest
from hmm_cases import KINDS, parameters, random_hmm, samples
from numpy.testing import assert_allclose, assert_array_equal

from recognizer.errors import ParameterError
from recognizer.models import (
    HMM,
    Categorical,
    Gaussian,
    GaussianMixture,
    MarkovChain,
    Topology,
    baum_welch,
    count,
    ergodic,
    fit,
    gradient_ml,
    gradient_mmi,
    left_to_right,
    parallel,
)

CASINO = HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], Categorical([[1 / 6] * 6, [0.1] * 5 + [0.5]]))
LEVELS = HMM([1 / 3] * 3, 0.85 * np.eye(3) + 0.05, Gaussian([[0], [3], [6]], [[1]] * 3))
TOPOLOGIES = {
    "ergodic": ergodic(3),
    "left-to-right": left_to_right(4),
    "parallel": parallel(2, 2),
    "ring": Topology([0.25] * 4, (np.eye(4) + np.roll(np.eye(4), 1, axis=1)) / 2),
}
LEARNERS = pytest.mark.parametrize("learn", [baum_welch, gradient_ml])


def lasting(kind, topology):
    """Return a random model whose states last for several frames."""
    arcs = (topology.transitions > 0) * (1 + 5 * np.eye(topology.states))
    emissions = random_hmm(kind, topology=topology).emissions
    return HMM(topology.start, arcs / arcs.sum(axis=1, keepdims=True), emissions, topology.final)


def check(result, true, sequences):
    assert result.history[-1] > true.log_likelihoods(sequences).sum()
    assert_allclose(result.history[-1], result.hmm.log_likelihoods(sequences).sum())
    assert np.diff(result.history).min() > -1e-7


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", TOPOLOGIES)
def test_fit_reaches_the_true_models_likelihood(kind, name):
    topology = TOPOLOGIES[name]
    true = lasting(kind, topology)
    sequences = samples(true, 100, 25)
    result = fit(sequences, topology, mixtures=1 + ("mixture" in kind), full="full" in kind)
    check(result, true, sequences)
    assert result.converged
    assert repr(result.hmm) == repr(true)
    assert not result.hmm.transitions[topology.transitions == 0].any()
    assert not result.hmm.start[topology.start == 0].any()
    assert_array_equal(result.hmm.final, topology.final)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_fit_is_the_same_in_any_units(kind):
    sequences = samples(lasting(kind, ergodic(3)), 4, 200)
    scales, options = np.array([1e-30, 1e-4, 1e20]), {"full": "full" in kind}
    options["mixtures"] = 1 + ("mixture" in kind)
    plain = fit(sequences, states=3, **options)
    moved = fit([(x + 1e6) * scales for x in sequences], states=3, **options)
    shift = sum(map(len, sequences)) * np.log(scales).sum()
    assert_allclose(moved.history[-1] + shift, plain.history[-1], atol=0.01)


def test_fit_follows_its_seed():
    sequences = samples(CASINO, 2, 300)
    runs = [tuple(fit(sequences, states=3, seed=seed).history) for seed in [0, *range(8)]]
    assert runs[0] == runs[1] and len(set(runs)) > 1


def test_restarts_find_what_one_start_misses():
    gains = []
    for seed in range(8):
        sequences = samples(random_hmm("mixture", seed, states=4), 2, 200)
        one, many = (fit(sequences, 4, mixtures=2, restarts=n).history[-1] for n in (1, 24))
        gains.append(many - one)
    assert np.mean(gains) > 1


def test_what_the_starts_sample_lacks_is_still_learned():
    x = lasting("categorical", ergodic(3)).sample(20_000, seed=0).observations
    x[12_345] = 7
    assert fit([x], states=3).hmm.emissions.probabilities[:, 7].any()


def test_the_data_decides_the_kind_of_emissions():
    x = np.array([0, 2, 1, 1, 0, 2])
    for sequence, options, expected in [
        (x.tolist(), {}, "Categorical probabilities: (2, 3)"),
        (x[:, None], {"symbols": 5}, "Categorical probabilities: (2, 5)"),
        (x / 1, {}, "Gaussian means: (2, 1)"),
        (np.c_[x, x], {}, "Gaussian means: (2, 2)"),
        (x, {"mixtures": 3}, "GaussianMixture weights: (2, 3)"),
    ]:
        assert expected in repr(fit([sequence], states=2, **options).hmm)


@pytest.mark.parametrize("x", [[0], [0.0], np.zeros((9, 2)), np.arange(9.0)[:, None].repeat(2, 1)])
@pytest.mark.parametrize("states", [1, 4, parallel(2, 2, end_anywhere=True)])
def test_fit_survives_data_with_too_little_in_it(x, states):
    for options in {}, {"mixtures": 2, "full": True}:
        history = fit([x], states, **options).history
        assert np.isfinite(history).all() and np.diff(history).min() > -1e-6


@LEARNERS
@pytest.mark.parametrize("true", [CASINO, LEVELS], ids=["casino", "levels"])
@pytest.mark.parametrize("moves", ["even", "true"])
def test_equal_states_are_parted(learn, true, moves):
    (x,) = sequences = samples(true, 1, 3000)
    flat = Categorical.uniform(2, 6) if true is CASINO else Gaussian.pooled(3, x)
    given = HMM.of(ergodic(true.states) if moves == "even" else true.topology, flat)
    result = learn(given, sequences)
    check(result, true, sequences)
    assert_allclose(result.history[0], given.log_likelihood(x))


@LEARNERS
def test_equal_paths_are_parted(learn):
    true = lasting("gaussian", parallel(2, 2))
    sequences = samples(true, 60, 20)
    flat = Gaussian.pooled(4, np.concatenate(sequences))
    check(learn(HMM.of(parallel(2, 2), flat), sequences), true, sequences)


@pytest.mark.parametrize("learn", [baum_welch, gradient_ml, count])
@pytest.mark.parametrize("offset", [0, 0.3])  # The second is what ``split`` gives.
def test_equal_and_nearly_equal_gaussians_are_parted(learn, offset):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000) + rng.choice([-3, 3], 1000)
    given = HMM([1], [[1]], GaussianMixture([[0.5, 0.5]], [[[-offset], [offset]]], [[[10], [10]]]))
    hmm = count(given, [x], [[0] * 1000]) if learn is count else learn(given, [x]).hmm
    assert_allclose(np.sort(hmm.emissions.means.ravel()), [-3, 3], atol=0.2)


def test_mmi_parts_equal_states():
    # The classes have the same frames, in another order: no flat model can tell them apart.
    orders = 0.8 * np.eye(2) + 0.1, 0.9 - 0.8 * np.eye(2)
    hmms = [HMM([0.5, 0.5], arcs, Categorical([[0.9, 0.1], [0.1, 0.9]])) for arcs in orders]
    sequences, labels = [x for hmm in hmms for x in samples(hmm, 20, 60)], [0] * 20 + [1] * 20
    flat = HMM.of(ergodic(2), Categorical.uniform(2, 2))
    history = gradient_mmi([flat, flat], sequences, labels, iterations=3).history
    assert_allclose(history[0], 40 * np.log(0.5))
    assert history[-1] > -1 and history == sorted(history)


@LEARNERS
def test_parting_holds_what_is_fixed_and_keeps_zeros(learn):
    arcs = [[0.95, 0.05, 0], [0, 0.95, 0.05], [0.05, 0, 0.95]]
    true = HMM([0.5, 0.5, 0], arcs, Gaussian([[0]] * 3, [[1], [16], [256]]))
    sequences = samples(true, 10, 400)
    given = HMM.of(true.topology, Gaussian([[0]] * 3, [[90]] * 3))
    result = learn(given, sequences, fixed=["means", "transitions"])
    check(result, true, sequences)
    assert not result.hmm.emissions.means.any() and result.hmm.start[2] == 0
    assert_array_equal(result.hmm.transitions, arcs)
    gap = HMM.of(ergodic(2), Categorical([[1 / 6] * 6 + [0]] * 2))
    assert not learn(gap, samples(CASINO, 1, 5000)).hmm.emissions.probabilities[:, 6].any()


def test_a_left_to_right_flat_start_takes_the_plain_update():
    sequences = samples(lasting("gaussian", left_to_right(3)), 5, 20)
    x = np.concatenate(sequences)
    flat = HMM.of(left_to_right(3, skip=1), Gaussian.pooled(3, x))
    gamma = np.concatenate([flat.posteriors(part) for part in sequences])
    means = baum_welch(flat, sequences, iterations=1).hmm.emissions.means
    assert_allclose(means, gamma.T @ x / gamma.sum(axis=0)[:, None])


@pytest.mark.parametrize("full", [False, True])
def test_default_floors_follow_each_dimension(full):
    x, states = LEVELS.sample(500, seed=0)
    x = np.c_[x, np.random.default_rng(0).normal(size=500), np.full(500, 0.1)]
    found = []
    for scales in np.ones(3), np.array([1e-4, 1e7, 1e-9]):
        flat = HMM.of(ergodic(3), Gaussian.pooled(3, x * scales, full=full))
        counted = count(flat, [x * scales], [states])
        result = baum_welch(counted, [x * scales], iterations=5, tolerance=None)
        assert np.diff(result.history).min() > 0
        units = np.outer(scales, scales) if full else scales**2
        found.append([hmm.emissions.covariances / units for hmm in (flat, counted, result.hmm)])
    assert_allclose(*found, rtol=1e-6, atol=1e-14)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("floor", [None, 1e-3])
def test_a_start_under_the_floor_never_falls(full, floor):
    x = np.c_[np.random.default_rng(0).normal(size=100), np.ones(100)]
    variances = np.diag([1, 1e-20]) if full else [1, 1e-20]
    result = baum_welch(HMM([1], [[1]], Gaussian([[0, 1]], [variances])), [x], floor=floor)
    assert result.history[1] > result.history[0]
    assert_allclose(result.hmm.emissions.variances[0, 0, 1], floor or 1e-20)


@pytest.mark.parametrize("true", [CASINO, LEVELS, random_hmm("gaussian")], ids=repr)
def test_one_array_of_frames_is_never_taken_for_many_sequences(true):
    x, states = true.sample(30, seed=0)
    column = x.reshape(30, -1)
    for call in (
        lambda given: fit(given, states=2),
        lambda given: baum_welch(true, given),
        lambda given: gradient_ml(true, given),
        lambda given: gradient_mmi([true], given, [0] * 30),
        lambda given: count(true, given, states[:, None]),
        true.bic,
        MarkovChain.fit,
    ):
        for given in [column, column.tolist()] if column.shape[1] == 1 else [column]:
            with pytest.raises(ParameterError, match=r"^sequences"):
                call(given)
    for call in true.log_likelihoods, true.viterbi_many:
        with pytest.raises(ParameterError, match=r"^sequences"):
            call(column)


def test_an_array_of_equal_sequences_is_a_list_of_them():
    for true in CASINO, LEVELS:
        stacked = np.array([true.sample(20, seed).observations for seed in range(5)])
        assert baum_welch(true, stacked).history == baum_welch(true, list(stacked)).history
    assert_allclose(np.exp(CASINO.log_likelihoods([[0], [5]])), [2 / 15, 1 / 3])


@pytest.mark.parametrize("kind", KINDS)
def test_a_learned_model_is_read_only_and_equals_one_built_from_its_parameters(kind):
    sequences = samples(random_hmm(kind, 1), 3, 50)
    hmm = baum_welch(random_hmm(kind), sequences, iterations=3).hmm
    start, transitions, *own = parameters(hmm).values()
    built = HMM(start, transitions, type(hmm.emissions)(*own))
    assert_array_equal(hmm.log_likelihoods(sequences), built.log_likelihoods(sequences))
    assert hmm.viterbi(sequences[0])[1] == built.viterbi(sequences[0])[1]
    assert not any(array.flags.writeable for array in parameters(hmm).values())


def test_the_rows_of_one_sequence_as_lists_are_not_many_sequences():
    frames = np.random.default_rng(0).normal(size=(600, 2))
    with pytest.raises(ParameterError, match=r"pass \[X\]"):
        fit(frames.tolist(), 3)
    assert fit([frames.tolist()], 3).hmm.emissions.means.shape == (3, 2)
