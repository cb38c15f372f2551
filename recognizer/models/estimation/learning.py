"""Estimate an HMM by counting: expected counts (Baum-Welch), or counts of labelled states."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models.emissions.base import Categorical
from recognizer.models.estimation.search import separated
from recognizer.models.estimation.starts import Starts
from recognizer.models.estimation.steps import Statistics, expect, maximise
from recognizer.models.estimation.twins import twin_gaussians
from recognizer.models.hmm import HMM, score
from recognizer.models.sequences import Batch


class Fit(NamedTuple):
    hmm: HMM
    history: list[float]  # The log-likelihood at the start, and after each iteration
    converged: bool


def baum_welch(
    hmm: HMM,
    sequences: Iterable[ArrayLike],
    *,
    iterations: int = 100,
    tolerance: float | None = 1e-6,
    fixed: Iterable[str] = (),
    floor: ArrayLike | None = None,
    seed: checks.Seed = 0,
) -> Fit:
    """Re-estimate until an iteration gains under ``tolerance`` a frame (never, for None).

    ``fixed`` names parameters to hold. ``floor`` is the least variance, for all dimensions or each.
    Equal states and Gaussians are parted in the first iteration, by starts drawn from ``seed``, and
    nearly equal ones where they would stall it.
    """
    held, batch = fixed_names(hmm, fixed), Batch.to_learn(hmm.emissions, sequences)
    iterations, least = checks.whole("iterations", iterations), checks.tolerance(tolerance)
    hmm, floor = with_floor(hmm, batch, held, floor)
    counts = expect(hmm, batch)
    history = [counts.log_likelihood]
    parted = separated(hmm, batch, held, floor, seed)
    for iteration in range(1, iterations + 1):
        if parted is not hmm:
            hmm, counts = parted, expect(parted, batch)
        hmm = parted = maximise(hmm, counts, held, floor)
        if iteration < iterations:
            counts = expect(hmm, batch)
            history.append(counts.log_likelihood)
        else:
            history.append(float(score(hmm, batch).sum()))
        if history[-1] - history[-2] <= least * len(batch.frames):
            parted = separated(hmm, batch, held, floor, seed, nearly=True)
            if parted is hmm:
                return Fit(hmm, history, True)
    return Fit(hmm, history, False)


def count(
    hmm: HMM,
    sequences: Iterable[ArrayLike],
    labels: Iterable[ArrayLike],
    *,
    pseudocount: float = 0.0,
    fixed: Iterable[str] = (),
    floor: ArrayLike | None = None,
    seed: checks.Seed = 0,
) -> HMM:
    """Estimate from sequences whose states are known. ``hmm`` gives the arcs and emission kind.

    ``pseudocount`` is added to every start, arc and symbol that ``hmm`` allows, so that Baum-Welch
    can still use those that the labels lack. Mixtures take two EM steps within each state.
    """
    held, batch = fixed_names(hmm, fixed), Batch.to_learn(hmm.emissions, sequences)
    extra, paths = checks.amount("pseudocount", pseudocount), _paths(hmm, labels, batch)
    start, transitions = extra * (hmm.start > 0), extra * (hmm.transitions > 0)
    for path in paths:
        start[path[0]] += 1
        np.add.at(transitions, (path[:-1], path[1:]), 1)
    occupancy, emissions = np.eye(hmm.states)[np.concatenate(paths)], hmm.emissions
    hmm, floor = with_floor(hmm, batch, held, floor)
    if twin_gaussians(emissions, nearly=True):
        starts = Starts(hmm, batch, [], held, floor, checks.generator(seed), nearly=True)
        hmm = HMM.of(hmm.topology, starts.emissions(occupancy))
    # Moments are taken about the present means: the second pass is exact however far those were.
    for _ in range(2):
        gathered = hmm.emissions.gather(batch.frames, occupancy)
        if isinstance(emissions, Categorical):
            gathered = gathered + extra * (emissions.probabilities > 0)
        hmm = maximise(hmm, Statistics(0.0, start, transitions, gathered), held, floor)
    return hmm


def fixed_names(hmm: HMM, fixed: Iterable[str]) -> frozenset[str]:
    """Check the model, and the names of its parameters to hold."""
    if not isinstance(hmm, HMM):
        raise ParameterError(f"hmm: expected an HMM, got {type(hmm).__name__}")
    return hmm.fixed_names(fixed)


def with_floor(
    hmm: HMM, batch: Batch, fixed: frozenset[str], given: ArrayLike | None
) -> tuple[HMM, np.ndarray]:
    """Return a model and a floor that it lies above, so that no update lowers the likelihood."""
    emissions, floor = hmm.emissions.with_floor(batch.frames, fixed, given)
    return HMM.unchecked(hmm.topology, emissions), floor


def _paths(hmm: HMM, labels: Iterable[ArrayLike], batch: Batch) -> list[np.ndarray]:
    given, paths = checks.listed("labels", labels), []
    if len(given) != len(batch.ragged.lengths):
        raise ParameterError(f"labels: has {len(given)} sequences, not {len(batch.ragged.lengths)}")
    for i, (value, length) in enumerate(zip(given, batch.ragged.lengths, strict=True)):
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
