"""The two steps of expectation-maximisation, on sequences that are checked already."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import recursions
from recognizer.models.discrete import normalise
from recognizer.models.hmm import HMM
from recognizer.models.sequences import Batch


@dataclass(frozen=True, eq=False)
class Statistics:
    """Expected counts under one model. Baum-Welch and both gradients are functions of them."""

    log_likelihood: float
    start: np.ndarray  # (states,)
    transitions: np.ndarray  # (states, states)
    emissions: np.ndarray  # From Emissions.gather

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(
            self.log_likelihood + other.log_likelihood,
            self.start + other.start,
            self.transitions + other.transitions,
            self.emissions + other.emissions,
        )


def expect(hmm: HMM, batch: Batch, weights: np.ndarray | None = None) -> Statistics:
    """The E step. Each sequence counts by its weight, which may be negative."""
    graph, total = hmm.topology.graph, None
    for which, chunk in batch.chunks(hmm.states):
        scores = hmm.emissions.score(chunk.frames)
        logs, occupancy, arcs = recursions.forward_backward(graph, scores, chunk.bounds)
        refuse_impossible(logs, which.start)
        if weights is not None:
            own = weights[which]
            logs, arcs = logs * own, arcs * own[:, None]
            occupancy *= own.repeat(chunk.lengths)[:, None]
        transitions = np.zeros((hmm.states, hmm.states))
        transitions[graph.sources, graph.targets] = arcs.sum(axis=0)
        start = occupancy.take(chunk.bounds[:-1], axis=0).sum(axis=0, dtype=float)
        emissions = hmm.emissions.gather(chunk.frames, occupancy)
        part = Statistics(float(logs.sum()), start, transitions, emissions)
        total = total + part if total else part
    assert total, "a batch has at least one chunk"
    return total


def maximise(hmm: HMM, counts: Statistics, fixed: frozenset[str], floor: ArrayLike) -> HMM:
    """The M step."""
    start, transitions = hmm.start, hmm.transitions
    return hmm.rebuilt(
        start if "start" in fixed else normalise(counts.start, start),
        transitions if "transitions" in fixed else normalise(counts.transitions, transitions),
        hmm.emissions.updated(counts.emissions, fixed, floor),
    )


def refuse_impossible(log_likelihoods: np.ndarray, first: int = 0) -> None:
    if log_likelihoods.min() == -np.inf:
        raise ParameterError(
            f"sequences[{first + log_likelihoods.argmin()}]: is impossible under the model"
            " (too short for its topology, or of zero probability)"
        )
