"""Changes to diagonal Gaussians beside maximum likelihood: pooling, growing and MAP."""

from collections.abc import Iterable

import numpy as np

from recognizer.models.emissions.gaussian import UNSEEN, Gaussians
from recognizer.models.emissions.moments import Moments

SPLIT_DEVIATIONS = 0.2  # How far each half of a Gaussian moves.


def pooled_variance(gathered: Iterable[tuple[Gaussians, np.ndarray]]) -> np.ndarray:
    """Return the variance of frames about their own state's mean, over all the states."""
    scatter, frames = np.zeros(()), 0.0
    for own, statistics in gathered:
        state = Moments(Moments(statistics).moved(-own.arrays[1]).table.sum(axis=1, keepdims=True))
        spread = state.squares - state.sums**2 / np.maximum(state.counts, UNSEEN)
        scatter, frames = scatter + spread.clip(0).sum(axis=(0, 1)), frames + state.counts.sum()
    return scatter / max(frames, 1)


def grown(old: Gaussians, targets: np.ndarray, rng: np.random.Generator) -> Gaussians:
    """Split each state's heaviest Gaussians, at most once each, until it has its target number."""
    weights, means, variances = old.arrays
    used = np.count_nonzero(weights, axis=1)
    extra = np.clip(targets - used, 0, used)
    order = np.argsort(-weights, axis=1, kind="stable")
    slots, rows = np.arange((used + extra).max()), np.arange(len(used))[:, None]
    rank = slots % used[:, None]  # A slot past the used ones copies the Gaussian of this rank.
    parent, halved = order[rows, rank], rank < extra[:, None]
    weights = weights[rows, parent] / (1 + halved) * (slots < (used + extra)[:, None])
    direction = old.coloured(rng.standard_normal(means.shape))[rows, parent]
    sign = halved * np.where(slots < used[:, None], SPLIT_DEVIATIONS, -SPLIT_DEVIATIONS)
    means = means[rows, parent] + sign[..., None] * direction
    return old.rebuilt(weights, means, variances[rows, parent])


def map_steps(moments: Moments, state_frames: float, gaussian_frames: float) -> np.ndarray:
    """Return how far the means move toward new frames: each state's together, then each alone.

    The old means are worth ``state_frames`` and ``gaussian_frames`` frames in the two steps.
    """
    state = Moments(moments.table.sum(axis=1, keepdims=True))
    together = state.sums / (state.counts + state_frames)
    return (moments.sums + gaussian_frames * together) / (moments.counts + gaussian_frames)
