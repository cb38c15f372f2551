"""Estimate an HMM by counting: expected counts (Baum-Welch), or counts of labelled states."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks, recursions
from recognizer.models.discrete import normalise
from recognizer.models.emissions import Categorical
from recognizer.models.gaussian import FLOOR
from recognizer.models.hmm import HMM, score
from recognizer.models.sequences import Batch


class Fit(NamedTuple):
    hmm: HMM
    history: list[float]  # The log-likelihood at the start, and after each iteration
    converged: bool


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
        own = np.ones(len(logs)) if weights is None else weights[which]
        if weights is not None:
            occupancy *= own.repeat(chunk.lengths)[:, None]
        transitions = np.zeros((hmm.states, hmm.states))
        transitions[graph.sources, graph.targets] = own @ arcs
        start = occupancy[chunk.bounds[:-1]].sum(axis=0, dtype=float)
        emissions = hmm.emissions.gather(chunk.frames, occupancy)
        part = Statistics(float(own @ logs), start, transitions, emissions)
        total = total + part if total else part
    assert total, "a batch has at least one chunk"
    return total


def maximise(hmm: HMM, counts: Statistics, fixed: frozenset[str], floor: ArrayLike) -> HMM:
    """The M step."""
    start, transitions = hmm.start, hmm.transitions
    return HMM(
        start if "start" in fixed else normalise(counts.start, start),
        transitions if "transitions" in fixed else normalise(counts.transitions, transitions),
        hmm.emissions.updated(counts.emissions, fixed, floor),
        hmm.final,
    )


def baum_welch(
    hmm: HMM,
    sequences: Iterable[ArrayLike],
    *,
    iterations: int = 100,
    tolerance: float | None = 1e-6,
    fixed: Iterable[str] = (),
    floor: ArrayLike = FLOOR,
) -> Fit:
    """Re-estimate until an iteration gains under ``tolerance`` a frame (never, for None).

    ``fixed`` names parameters to hold. ``floor`` is the least variance, for all dimensions or each.
    """
    held, batch = fixed_names(hmm, fixed), Batch.of(hmm.emissions, sequences)
    iterations = checks.whole("iterations", iterations)
    least = -np.inf if tolerance is None else checks.amount("tolerance", tolerance)
    counts = expect(hmm, batch)
    history = [counts.log_likelihood]
    for iteration in range(1, iterations + 1):
        hmm = maximise(hmm, counts, held, floor)
        if iteration < iterations:
            counts = expect(hmm, batch)
            history.append(counts.log_likelihood)
        else:
            history.append(float(score(hmm, batch).sum()))
        if history[-1] - history[-2] <= least * len(batch.frames):
            return Fit(hmm, history, True)
    return Fit(hmm, history, False)


def count(
    hmm: HMM,
    sequences: Iterable[ArrayLike],
    labels: Iterable[ArrayLike],
    *,
    pseudocount: float = 0.0,
    fixed: Iterable[str] = (),
    floor: ArrayLike = FLOOR,
) -> HMM:
    """Estimate from sequences whose states are known. ``hmm`` gives the arcs and emission kind.

    ``pseudocount`` is added to every start, arc and symbol that ``hmm`` allows, so that Baum-Welch
    can still use those that the labels lack. Mixtures take two EM steps within each state.
    """
    held, batch = fixed_names(hmm, fixed), Batch.of(hmm.emissions, sequences)
    extra, paths = checks.amount("pseudocount", pseudocount), _paths(hmm, labels, batch)
    start, transitions = extra * (hmm.start > 0), extra * (hmm.transitions > 0)
    for path in paths:
        start[path[0]] += 1
        np.add.at(transitions, (path[:-1], path[1:]), 1)
    occupancy, emissions = np.eye(hmm.states)[np.concatenate(paths)], hmm.emissions
    # Moments are taken about the present means: the second pass is exact however far those were.
    for _ in range(2):
        gathered = hmm.emissions.gather(batch.frames, occupancy)
        if isinstance(emissions, Categorical):
            gathered = gathered + extra * (emissions.probabilities > 0)
        hmm = maximise(hmm, Statistics(0.0, start, transitions, gathered), held, floor)
    return hmm


def fixed_names(hmm: HMM, fixed: Iterable[str]) -> frozenset[str]:
    """Check the model, and the names of its parameters to hold. "emissions" means all of theirs."""
    if not isinstance(hmm, HMM):
        raise ParameterError(f"hmm: expected an HMM, got {type(hmm).__name__}")
    names = frozenset([fixed] if isinstance(fixed, str) else fixed)
    known = ("start", "transitions", "emissions", *hmm.emissions.PARAMETERS)
    for name in names.difference(known):
        raise ParameterError(f"fixed: no parameter {name!r}; choose from {', '.join(known)}")
    return names.union(known[2:]) if "emissions" in names else names


def refuse_impossible(log_likelihoods: np.ndarray, first: int = 0) -> None:
    if log_likelihoods.min() == -np.inf:
        raise ParameterError(
            f"sequences[{first + log_likelihoods.argmin()}]: is impossible under the model"
            " (too short for its topology, or of zero probability)"
        )


def _paths(hmm: HMM, labels: Iterable[ArrayLike], batch: Batch) -> list[np.ndarray]:
    given, paths = checks.listed("labels", labels), []
    if len(given) != len(batch.lengths):
        raise ParameterError(f"labels: has {len(given)} sequences, not {len(batch.lengths)}")
    for i, (value, length) in enumerate(zip(given, batch.lengths, strict=True)):
        name = f"labels[{i}]"
        path = checks.indices(name, value, hmm.states, "state")
        if len(path) != length:
            raise ParameterError(f"{name}: has {len(path)} states for {length} frames")
        if not hmm.start[path[0]]:
            raise ParameterError(f"{name}: the model cannot start in state {path[0]}")
        for t in np.flatnonzero(hmm.transitions[path[:-1], path[1:]] == 0):
            raise ParameterError(f"{name}: the model has no arc from {path[t]} to {path[t + 1]}")
        if hmm.final is not None and path[-1] not in hmm.final:
            raise ParameterError(f"{name}: the model cannot end in state {path[-1]}")
        paths.append(path)
    return paths
