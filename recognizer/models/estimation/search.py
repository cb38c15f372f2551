"""Find the best of several seeded starts, cheaply: on a sample, dropping the worse half in turn."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from recognizer.models import checks
from recognizer.models.emissions.base import Categorical
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.models.estimation.acceleration import Climb
from recognizer.models.estimation.starts import Starts
from recognizer.models.estimation.steps import expect, maximise
from recognizer.models.estimation.twins import twin_gaussians, twin_states
from recognizer.models.hmm import HMM, score
from recognizer.models.sequences import Batch
from recognizer.ragged import Ragged

LEAST_FRAMES, FRAMES_A_PARAMETER = 1500, 20  # The size of the sample
PIECE = 50  # Frames
# Gains in log-likelihood. Chance alone gives about half a unit for each free parameter.
LEAST_GAIN = 0.03  # In a round of training
LEAST_TRIAL_GAIN = 0.3  # Starts that gain less in a round wait for the others.
EVIDENCE = 4  # For each parameter. A sample that shows less structure is too small to choose by.
RECUTS = 3  # Each mends at least one fault of a path.
ROUNDS = 20  # On all the data, before a start is judged against the model that it is to replace
KEPT = 1e-3  # The share of the given model in the best start, for what the sample lacked


def best_start(
    hmm: HMM,
    batch: Batch,
    groups: list[np.ndarray],
    fixed: frozenset[str],
    floor: ArrayLike,
    restarts: int | None,
    rng: np.random.Generator,
    nearly: bool = False,
) -> HMM:
    """Return a model near a good optimum, with the states of each group told apart."""
    parameters, frames = hmm.free_parameters(), len(batch.frames)
    size = max(LEAST_FRAMES, FRAMES_A_PARAMETER * parameters)
    while True:
        sample = _sample(hmm, batch, size, rng)
        starts = Starts(hmm, sample, groups, fixed, floor, rng, nearly)
        trial = partial(Climb, batch=sample, fixed=fixed, floor=floor, least_gain=LEAST_TRIAL_GAIN)
        best = _winner([trial(starts.make(i)) for i in range(restarts or _restarts(hmm, batch))])
        for _ in range(RECUTS if isinstance(hmm.emissions, Gaussians) else 0):
            other = starts.recut(best.hmm)
            better = _winner([best, trial(other).run(1)]) if other else best
            if better is best:
                break
            best = better
        if len(sample.frames) == frames:
            return best.hmm
        if best.history[-1] - _unlearned(hmm, sample, fixed, floor) > EVIDENCE * parameters:
            return _blended(best.hmm, hmm, fixed)
        size *= 5


def separated(
    hmm: HMM,
    batch: Batch,
    fixed: frozenset[str],
    floor: ArrayLike,
    seed: checks.Seed,
    nearly: bool = False,
) -> HMM:
    """Part equal, or nearly equal, states and Gaussians. Return ``hmm`` if that gains nothing."""
    own, rng = hmm.emissions, checks.generator(seed)
    if not isinstance(own, Categorical | Gaussians) or fixed.issuperset(own.PARAMETERS):
        return hmm
    groups = twin_states(hmm, nearly)
    if not groups and not twin_gaussians(own, nearly):
        return hmm
    start = best_start(hmm, batch, groups, fixed, floor, None, rng, nearly)
    climb = Climb(start, batch, fixed, floor, LEAST_GAIN).run(ROUNDS)
    return climb.hmm if climb.history[-1] > score(hmm, batch).sum() + LEAST_TRIAL_GAIN else hmm


def _winner(climbs: list[Climb]) -> Climb:
    rounds = 1
    while len(climbs) > 1:
        climbs.sort(key=lambda climb: -climb.run(rounds).history[-1])
        climbs, rounds = climbs[: len(climbs) // 2], rounds + 1
    return climbs[0]


def _unlearned(hmm: HMM, batch: Batch, fixed: frozenset[str], floor: ArrayLike) -> float:
    """Return the log-likelihood that needs no start: that of one plain update."""
    return score(maximise(hmm, expect(hmm, batch), fixed, floor), batch).sum()


def _restarts(hmm: HMM, batch: Batch) -> int:
    """Richer emissions have more poor optima. More data makes starts cheap beside the training."""
    own, fewest = hmm.emissions, 2
    if isinstance(own, Gaussians):
        fewest = 6 if own.mixtures > 1 else 3 + own.full
    return fewest * min(1 + len(batch.frames) // 1000, 4)


def _sample(hmm: HMM, batch: Batch, size: int, rng: np.random.Generator) -> Batch:
    """Draw whole sequences, or pieces of them if the model allows any piece."""
    if len(batch.frames) > 1.5 * size:
        if hmm.final is None and hmm.start.all() and hmm.transitions.all():
            cuts = np.arange(0, len(batch.frames), PIECE)
            batch = Batch(batch.frames, Ragged(np.union1d(batch.ragged.bounds, cuts)))
        count = len(batch.ragged.lengths)
        wanted = max(count * size // len(batch.frames), 4 * hmm.states)
        batch = batch.select(rng.permutation(count) < wanted)
    return batch


def _blended(found: HMM, given: HMM, fixed: frozenset[str]) -> HMM:
    old, own = given.distributions(), found.emissions
    new = {
        name: array if name in fixed else (1 - KEPT) * array + KEPT * old[name]
        for name, array in found.distributions().items()
    }
    if isinstance(own, Categorical):
        own = own.rebuilt(new["probabilities"])
    elif isinstance(own, Gaussians):
        own = own.rebuilt(new["weights"], *own.arrays[1:])
    return found.rebuilt(new["start"], new["transitions"], own)
