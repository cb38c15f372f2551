"""The learned stream's network and its optimiser."""

import numpy as np
import pytest
from scipy.special import log_softmax

from recognizer import FrontEnd
from recognizer.decoding.states import States
from recognizer.features.layers import apply
from recognizer.ragged import Ragged
from recognizer.training import bottleneck
from recognizer.training.network import PULL, Minibatch, Network
from recognizer.training.optimiser import Optimiser, orthogonalised

RAGGED = Ragged.of([1, 14, 3, 9])


def random_network(front_end):
    rng = np.random.default_rng(0)
    cepstra = rng.normal(3, 5, (RAGGED.bounds[-1], front_end.width))
    network = Network.random(front_end, cepstra, rng.dirichlet(np.ones(7)), rng)
    network.parameters = [p + rng.normal(0, 0.02, p.shape) for p in network.parameters]
    return network, cepstra, rng


@pytest.mark.parametrize("classes", [slice(None), np.array([0, 1, 4, 6])])
@pytest.mark.parametrize("hop_seconds", [0.02, 0.01])
def test_gradients_equal_finite_differences(classes, hop_seconds):
    network, cepstra, rng = random_network(FrontEnd(rate=16000, hop_seconds=hop_seconds))
    batch = Minibatch(network.inputs(cepstra), RAGGED, rng.integers(4, size=len(cepstra)))

    def loss():
        points = apply(network.layers(), batch.inputs, RAGGED)
        distances = 0.5 * ((points[:, None] - network.parameters[-1][classes]) ** 2).sum(axis=2)
        each = PULL * distances - log_softmax(network.log_priors[classes] - distances, axis=1)
        return each[np.arange(len(each)), batch.targets].sum()

    gradients = network.gradients(network.layers(), batch, classes)
    for parameter, gradient in zip(network.parameters, gradients, strict=True):
        rows = classes if parameter is network.parameters[-1] else slice(None)
        step = rng.normal(0, 1e-7, gradient.shape)
        parameter[rows] += step
        above = loss()
        parameter[rows] -= 2 * step
        below = loss()
        parameter[rows] += step
        assert (above - below) / 2 == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_exported_layers_take_raw_cepstra_and_keep_clips_apart():
    network, cepstra, _ = random_network(FrontEnd(rate=16000))
    expected = apply(network.layers(), network.inputs(cepstra), RAGGED)
    clips = np.split(cepstra, RAGGED.starts[1:])
    alone = [apply(network.export(), clip, Ragged.of([len(clip)])) for clip in clips]
    np.testing.assert_allclose(np.concatenate(alone), expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(60, 20), (20, 60)])
def test_orthogonalising_keeps_the_directions_and_evens_their_sizes(shape):
    matrix = 1e3 * np.random.default_rng(0).standard_normal(shape, np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(left.T @ orthogonalised(matrix) @ right.T, np.eye(20), atol=0.4)
    assert not orthogonalised(0 * matrix).any()


def test_adams_first_step_is_the_rate_on_the_given_rows_only():
    optimiser = Optimiser([parameter := np.zeros((3, 2))])
    optimiser.steps = 1
    optimiser.adam(0, np.array([[500, -0.5]]), 0.1, np.array([1]))
    np.testing.assert_allclose(parameter, [[0, 0], [-0.1, 0.1], [0, 0]], rtol=1e-3)


def test_sampled_classes_hold_every_word_of_a_batch_however_many():
    targets = 5 + 5 * np.arange(2 * bottleneck.ACTIVE_WORDS)
    assert set(targets) <= set(
        bottleneck._active(targets, States([5] * 200), np.random.default_rng(0))
    )
