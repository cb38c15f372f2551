"""k-means, and views of the frames in which the frames of one state tend to lie together."""

import numpy as np

from recognizer.models.sequences import Batch

CANDIDATES = 4  # For each centre of greedy k-means++
LLOYD_STEPS = 3  # Baum-Welch does the rest.
MOST_AXES = 32  # Larger alphabets are projected at random, which keeps their distances.


def k_means(
    points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each weighted point's cluster. Some are empty if few points are distinct."""
    norms = np.einsum("td,td->t", points, points)
    nearest = np.full(len(points), 4 * norms.max())
    chosen: list[int] = []
    for _ in range(count):
        edges = (weights * nearest).cumsum()
        candidates = edges.searchsorted(rng.random(CANDIDATES) * edges[-1])
        distances = norms[candidates, None] - 2 * points[candidates] @ points.T + norms
        distances = np.minimum(np.abs(distances), nearest)
        best = (distances @ weights).argmin() if chosen else 0
        nearest = distances[best]
        chosen.append(candidates[best])
    centres = points[chosen]
    for _ in range(LLOYD_STEPS):
        labels = (points @ centres.T - (centres * centres).sum(axis=1) / 2).argmax(axis=1)
        members = (labels == np.arange(count)[:, None]) * weights
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ points, sizes, out=centres, where=sizes > 0)
    return labels


def standardised(frames: np.ndarray, floor: np.ndarray, full: bool) -> np.ndarray:
    """Measure frames by their change from one to the next, which is mostly noise within a state."""
    steps = np.diff(frames, axis=0, prepend=frames[:1])
    scales = np.sqrt(np.einsum("td,td->d", steps, steps) / len(steps) + floor)
    points, steps = (frames - frames.mean(axis=0)) / scales, steps / scales
    if not full:
        return points
    correlations = steps.T @ steps / len(steps) + 1e-3 * np.eye(len(scales))
    return points @ np.linalg.inv(np.linalg.cholesky(correlations)).T


def embedded(symbols: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give each symbol an axis, scaled so that distances are those of the chi-squared test."""
    counts = np.bincount(symbols)
    size = len(counts)
    axes = np.eye(size) if size <= MOST_AXES else rng.standard_normal((size, MOST_AXES))
    return (axes / np.sqrt(counts + counts.mean() / 4)[:, None])[symbols]


def smoothed(points: np.ndarray, reach: int) -> np.ndarray:
    """Average each point with its neighbours in time. This tells apart states that last."""
    sums = np.zeros((len(points) + 1, points.shape[1]))
    np.cumsum(points - points.mean(axis=0), axis=0, out=sums[1:])
    t = np.arange(len(points))
    return sums.take(t + reach + 1, axis=0, mode="clip") - sums.take(t - reach, axis=0, mode="clip")


def contexts(symbols: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Replace each symbol by the means of the points before and after it, wherever it occurs.

    Symbols of one state share these, however briefly states last.
    """
    around = np.hstack([np.roll(points, 1, axis=0), np.roll(points, -1, axis=0)])
    counts = np.maximum(np.bincount(symbols), 1)
    return np.array([np.bincount(symbols, axis) / counts for axis in around.T]).T[symbols]


def outlines(points: np.ndarray, batch: Batch, parts: int) -> np.ndarray:
    """Describe each sequence by the mean points of its equal parts, as (sequences, axes)."""
    cuts = (
        batch.ragged.bounds[:-1, None] + batch.ragged.lengths[:, None] * np.arange(parts) // parts
    )
    sizes = np.maximum(np.diff(cuts.ravel(), append=len(points)), 1)
    return (np.add.reduceat(points, cuts.ravel()) / sizes[:, None]).reshape(len(cuts), -1)


def joined_pieces(
    points: np.ndarray, pieces: np.ndarray, order: np.ndarray, count: int
) -> np.ndarray:
    """Join the most alike neighbours in a row of pieces, by Ward's rule, until ``count`` are left.

    ``pieces`` has each point's piece. Return the new number of each piece in ``order``.
    """
    members = (pieces == order[:, None]).astype(float)
    sums, sizes, firsts = members @ points, members.sum(axis=1) + 1e-9, np.arange(len(order))
    while len(firsts) > count:
        n = np.add.reduceat(sizes, firsts)
        means = np.add.reduceat(sums, firsts) / n[:, None]
        costs = np.square(means[1:] - means[:-1]).sum(axis=1) / (1 / n[1:] + 1 / n[:-1])
        firsts = np.delete(firsts, costs.argmin() + 1)
    return firsts.searchsorted(np.arange(len(order)), side="right") - 1
