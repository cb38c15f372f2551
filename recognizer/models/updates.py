"""From statistics to new mixtures: maximum likelihood, splitting, MAP and extended Baum-Welch."""

import numpy as np

from recognizer.models.diagonal import DiagonalMixtures, Moments

TINY = 1e-10


def _like(old: DiagonalMixtures, *arrays: np.ndarray) -> DiagonalMixtures:
    return DiagonalMixtures(*(array.astype(old.means.dtype) for array in arrays))


def scatter(moments: Moments) -> np.ndarray:
    """Return each Gaussian's summed squared distance from its own sample mean."""
    return np.maximum(moments.squares - moments.sums**2 / np.maximum(moments.counts, TINY), 0)


def maximum_likelihood(
    old: DiagonalMixtures,
    moments: Moments,
    prior_variance: np.ndarray | float = 0.0,
    prior_frames: float = 0.0,
    floor: np.ndarray | float = 1e-6,
) -> DiagonalMixtures:
    """Re-estimate, shrinking variances toward a prior worth ``prior_frames`` frames.

    A Gaussian or state that saw no frames keeps its old parameters.
    """
    counts = moments.counts
    seen, totals = counts > 1e-6, counts.sum(axis=1)
    means = moments.sums / np.maximum(counts, TINY)
    variances = (scatter(moments) + prior_frames * prior_variance) / np.maximum(
        counts + prior_frames, TINY
    )
    return _like(
        old,
        np.where(totals > 1e-6, (counts * seen)[..., 0] / np.maximum(totals, TINY), old.weights),
        np.where(seen, means, old.means),
        np.where(seen, np.maximum(variances, floor), old.variances),
    )


def split(old: DiagonalMixtures, targets: np.ndarray, rng: np.random.Generator) -> DiagonalMixtures:
    """Split each state's heaviest Gaussians, at most once each, until it has its target number."""
    used = np.count_nonzero(old.weights, axis=1)
    extra = np.clip(targets - used, 0, used)
    order = np.argsort(-old.weights, axis=1, kind="stable")
    slots, rows = np.arange((used + extra).max()), np.arange(len(used))[:, None]
    rank = slots % used[:, None]  # A slot past the used ones copies the Gaussian of this rank.
    parent, halved = order[rows, rank], rank < extra[:, None]
    weights = old.weights[rows, parent] / (1 + halved) * (slots < (used + extra)[:, None])
    variances = old.variances[rows, parent]
    direction = rng.standard_normal(old.means.shape)[rows, parent] * np.sqrt(variances)
    sign = halved * np.where(slots < used[:, None], 0.2, -0.2)
    return _like(old, weights, old.means[rows, parent] + sign[..., None] * direction, variances)


def maximum_a_posteriori(
    old: DiagonalMixtures, moments: Moments, state_frames: float, gaussian_frames: float
) -> DiagonalMixtures:
    """Move the means toward new frames: each state's together, and then each on its own.

    The old means are worth ``state_frames`` and ``gaussian_frames`` frames in the two steps.
    """
    counts = moments.counts
    drift = (moments.sums - counts * old.means).sum(axis=1, keepdims=True)
    shifted = old.means + drift / (counts.sum(axis=1, keepdims=True) + state_frames)
    means = (moments.sums + gaussian_frames * shifted) / (counts + gaussian_frames)
    return _like(old, old.weights, means, old.variances)


def extended_baum_welch(
    old: DiagonalMixtures,
    clamped: Moments,
    free: Moments,
    damping: float,
    prior_frames: float,
    floor: np.ndarray | float = 1e-6,
) -> DiagonalMixtures:
    """Step up the MMI objective, by at most a factor of two in any variance.

    Each Gaussian's old parameters weigh ``damping`` times its free count, plus ``prior_frames``.
    """
    difference = Moments(clamped.table - free.table)
    inertia = damping * free.counts + prior_frames
    counts = difference.counts + inertia
    means = (difference.sums + inertia * old.means) / counts
    squares = (difference.squares + inertia * (old.variances + old.means**2.0)) / counts
    variances = np.clip(squares - means**2, old.variances / 2, old.variances * 2)
    return _like(old, old.weights, means, np.maximum(variances, floor))
