"""Diagonal Gaussian mixtures as one float32 matrix product.

(x - mean)^2 is expanded, so digits cancel unless the frames lie near the origin, as standardised
features do. ``densities`` is exact anywhere.
"""

import numpy as np

from recognizer.models._engine.mixing import mixed

BLOCK = 1 << 18  # Scores held at once: they should stay in the cache.
BLOCK_FRAMES = 400


def expand(frames: np.ndarray) -> np.ndarray:
    """Return ``[x, x * x, 1]``, in which a diagonal Gaussian's log density is linear."""
    size = frames.shape[1]
    out = np.empty((len(frames), 2 * size + 1), np.float32)
    out[:, :size], out[:, -1] = frames, 1
    np.square(frames, out=out[:, size:-1])
    return out


class Products:
    """Holds each Gaussian's coefficients of frames as ``expanded`` gives them.

    They are in the order of ``mixing``, without those of no weight, which only pad a state.
    """

    def __init__(self, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
        self.states, self.mixtures = weights.shape
        used = weights > 0
        order = np.argsort(-used.sum(axis=1), kind="stable")
        self._ranks = np.argsort(order)
        ranks, mixtures = np.nonzero(used[order])
        nth = used[order].cumsum(axis=1)[ranks, mixtures] - 1
        rows, self._counts = np.argsort(nth, kind="stable"), np.bincount(nth)
        self._places = order[ranks[rows]], mixtures[rows]

        means, variances = (own[self._places].astype(float) for own in (means, variances))
        offsets = np.log(weights[self._places], dtype=float)
        offsets -= 0.5 * (np.log(2 * np.pi * variances) + means * means / variances).sum(axis=1)
        squares, self.scales = -0.5 / variances, None  # Of the squares, if all variances are alike.
        if (variances == variances[0]).all():
            squares, self.scales = np.ones(len(means)), squares[0].astype(np.float32)
        self._table = np.column_stack([means / variances, squares, offsets]).astype(np.float32)
        self.width = self._table.shape[1]

    def expanded(self, frames: np.ndarray) -> np.ndarray:
        """With shared variances the squares are summed first, which halves the product."""
        if self.scales is None:
            return expand(frames)
        out = np.empty((len(frames), self.width), np.float32)
        out[:, :-2], out[:, -2], out[:, -1] = frames, (frames * frames) @ self.scales, 1
        return out

    def log_likelihoods(self, expanded: np.ndarray) -> np.ndarray:
        """Return (frames, states)."""
        if len(self._counts) == 1:
            return expanded @ self._table.T
        out = np.empty((len(expanded), self.states), np.float32)
        step = max(BLOCK // len(self._table), BLOCK_FRAMES)
        for first in range(0, len(expanded), step):
            scores = self._table @ expanded[first : first + step].T
            out[first : first + step] = mixed(scores, self._counts)[self._ranks].T
        return out

    def with_shares(self, expanded: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Also return each Gaussian's share of its state, for ``sums``."""
        if len(self._counts) == 1:
            return self.log_likelihoods(expanded), None
        shares = self._table @ expanded.T
        return mixed(shares, self._counts, shares=True)[self._ranks].T, shares

    def sums(
        self, expanded: np.ndarray, occupancy: np.ndarray, shares: np.ndarray | None
    ) -> np.ndarray:
        """Return (states, mixtures, ...) sums of frames under a (frames, states) occupancy."""
        posteriors = occupancy.astype(np.float32, copy=False).T
        if shares is not None:
            posteriors = np.ascontiguousarray(posteriors).take(self._places[0], axis=0)
            posteriors *= shares
        out = np.zeros((self.states, self.mixtures, expanded.shape[1]))
        out[self._places] = posteriors @ expanded
        return out
