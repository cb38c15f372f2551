"""The two steps of expectation-maximisation, on sequences that are checked already."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import recursions
from recognizer.models._engine.graph import Graph
from recognizer.models.discrete import normalise
from recognizer.models.emissions.base import Emissions
from recognizer.models.emissions.composite import Stack
from recognizer.models.hmm import HMM, score
from recognizer.models.sequences import Batch


@dataclass(frozen=True, eq=False)
class Statistics:
    """Expected counts under one model, of which every update and gradient is a function."""

    log_likelihood: float
    start: np.ndarray  # (states,)
    transitions: np.ndarray  # (states, states)
    emissions: Any  # From Emissions.gather

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(
            self.log_likelihood + other.log_likelihood,
            self.start + other.start,
            self.transitions + other.transitions,
            self.emissions + other.emissions,
        )


def expect_over(
    graph: Graph, emissions: Emissions | Stack, batch: Batch, weights: np.ndarray | None = None
) -> tuple[Statistics, np.ndarray]:
    """The E step, on any graph. Each sequence counts by its weight, which may be negative.

    Also return the (frames, columns) occupancy of the emissions, which nodes may share.
    """
    (scores, gather), ragged = emissions.scored(batch.frames), batch.ragged
    logs, occupancy, arcs = recursions.forward_backward(graph, scores, ragged.bounds)
    if weights is not None:
        logs, arcs = logs * weights, arcs * weights[:, None]
        occupancy *= ragged.spread(weights)[:, None]
    nodes = len(graph.start)
    transitions = np.zeros((nodes, nodes))
    transitions[graph.sources, graph.targets] = arcs.sum(axis=0)
    start = occupancy.take(ragged.starts, axis=0).sum(axis=0, dtype=float)
    if graph.column_count < nodes:
        occupancy = (
            np.eye(graph.column_count, dtype=scores.dtype)[:, graph.columns] @ occupancy.T
        ).T
    return Statistics(float(logs.sum()), start, transitions, gather(occupancy)), occupancy


def expect(hmm: HMM, batch: Batch, weights: np.ndarray | None = None) -> Statistics:
    """The E step of one model, a chunk at a time."""
    total = None
    for which, chunk in batch.chunks(hmm.states):
        own = weights if weights is None else weights[which]
        part = expect_over(hmm.topology.graph, hmm.emissions, chunk, own)[0]
        if not math.isfinite(part.log_likelihood):
            refuse_impossible(score(hmm, chunk), which.start)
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
