"""Viterbi over a stream, against a graph that has the outside as one more state."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from recognizer.models._engine import jit
from recognizer.models.recursions import Graph, Loop, without_compiling


def random_graph(rng, states):
    transitions = np.triu(np.tril(rng.random((states, states)), 2))
    start, final = (rng.random(states) * (rng.random(states) < 0.5) + 1e-9 for _ in range(2))
    return start, transitions, final


def plain_scores(start, transitions, final, emissions):
    with np.errstate(divide="ignore"):
        arcs = np.log(transitions)
    inside, outside = np.full(len(start), -np.inf), [0.0]
    for row in emissions:
        inside = np.maximum((inside[:, None] + arcs).max(axis=0), outside[-1] + np.log(start)) + row
        outside.append(max(outside[-1], (inside + np.log(final)).max()))
    return np.array(outside)


@pytest.mark.parametrize("seed", range(8))
def test_scores_and_passes_are_the_best_ones(seed):
    rng = np.random.default_rng(seed)
    parts = random_graph(rng, states := rng.integers(1, 20))
    emissions = rng.normal(0.5, 2, (200, states))
    steps, expected = (
        Loop(Graph.from_matrix(*parts)).advance(emissions),
        plain_scores(*parts, emissions),
    )
    assert_allclose(steps.scores, expected[1:], atol=1e-9)
    assert_array_equal(steps.left >= 0, np.diff(expected) > 0)
    assert (steps.left >= 0).any()
    for last in np.flatnonzero(steps.left >= 0):  # A pass alone earns what it added.
        first = steps.entered[last]
        alone = plain_scores(*parts, emissions[first : last + 1])[-1]
        assert alone == pytest.approx(expected[last + 1] - expected[first])


def test_neither_chunks_nor_compiling_change_a_bit(monkeypatch):
    rng = np.random.default_rng(0)
    graph, emissions = Graph.from_matrix(*random_graph(rng, 21)), rng.normal(0, 2, (10_000, 21))
    whole, loop = Loop(graph).advance(emissions), Loop(graph)
    monkeypatch.setattr(jit, "worth_compiling", lambda _: rng.random() < 0.5)
    cuts = [0, *np.sort(rng.integers(10_000, size=300)), 10_000, 10_000]
    parts = [loop.advance(emissions[first:stop]) for first, stop in pairwise(cuts)]
    for column, own in zip(whole, zip(*parts, strict=True), strict=True):
        assert_array_equal(np.concatenate(own), column)


def test_compiling_can_be_put_off():
    with without_compiling():
        assert not jit.worth_compiling(1e6)
    assert jit.worth_compiling(1e6)
