"""Diagonal Gaussian mixtures as one float32 matrix product, which needs no compiled code.

(x - mean)^2 is expanded, so digits cancel unless the frames lie near the origin, as standardised
features do. ``densities`` is exact anywhere.
"""

from functools import cached_property

import numpy as np

BLOCK = 1 << 17  # Component scores held at once: they should stay in the L2 cache.
BLOCK_FRAMES = 256
UNUSED = -1e30  # The log weight of a Gaussian that only pads its state.
NEGLIGIBLE = -40.0  # Posteriors under exp(this) would make denormal products, which are slow.


def expand(frames: np.ndarray) -> np.ndarray:
    """Return ``[x, x * x, 1]``, in which a diagonal Gaussian's log density is linear."""
    size = frames.shape[1]
    out = np.empty((len(frames), 2 * size + 1), np.float32)
    out[:, :size], out[:, size:-1], out[:, -1] = frames, frames * frames, 1
    return out


class Products:
    """Holds the (mixtures, states, width) coefficients of frames as ``expanded`` gives them."""

    def __init__(self, coefficients: np.ndarray, scales: np.ndarray | None = None) -> None:
        self.coefficients = np.ascontiguousarray(coefficients, np.float32)
        self.mixtures, self.states, self.width = coefficients.shape
        self.scales = scales  # Of the squares, where all the Gaussians have the same variances.

    @classmethod
    def of(cls, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> Products:
        means, variances, used = means.astype(float), variances.astype(float), weights > 0
        offsets = np.log(weights, where=used, out=np.full(used.shape, UNUSED))[..., None]
        offsets -= 0.5 * (np.log(2 * np.pi * variances) + means * means / variances).sum(
            axis=2, keepdims=True
        )
        squares, scales = -0.5 / variances, None
        if (variances == variances[0, 0]).all():
            squares, scales = np.ones_like(offsets), squares[0, 0].astype(np.float32)
        table = np.concatenate([means / variances, squares, offsets], axis=2)
        return cls(table.swapaxes(0, 1), scales)

    def expanded(self, frames: np.ndarray) -> np.ndarray:
        """With shared variances the squares are summed first, which halves the product."""
        if self.scales is None:
            return expand(frames)
        out = np.empty((len(frames), self.width), np.float32)
        out[:, :-2], out[:, -2], out[:, -1] = frames, (frames * frames) @ self.scales, 1
        return out

    def _sum(self, expanded: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return (states, frames) log-likelihoods, and densities and their sums in one scale."""
        scores = self.coefficients.reshape(-1, self.width) @ expanded.T
        densities = scores.reshape(self.mixtures, self.states, -1)
        peak = np.maximum.reduce(densities)
        densities -= peak
        np.exp(densities.clip(NEGLIGIBLE, 0, out=densities), out=densities)  # 4x np.maximum's pace
        total = np.add.reduce(densities)
        peak += np.log(total)
        return peak, densities, total

    @cached_property
    def _blocks(self) -> list[tuple[np.ndarray, Products]]:
        """Group the states by their number of Gaussians, so that no padding is scored."""
        used = self.coefficients[..., -1] > UNUSED / 2
        sizes, blocks = self.mixtures - used[::-1].argmax(axis=0), []
        for size in np.flatnonzero(np.bincount(sizes)).tolist():
            own = np.flatnonzero(sizes == size)
            parts = np.array_split(own, -(-len(own) * size * BLOCK_FRAMES // BLOCK))
            blocks += [(p, Products(self.coefficients[:size, p])) for p in parts if len(p)]
        return blocks

    def log_likelihoods(self, expanded: np.ndarray) -> np.ndarray:
        """Return (frames, states)."""
        if self.mixtures == 1:
            return expanded @ self.coefficients[0].T
        out = np.empty((len(expanded), self.states), np.float32)
        step = max(BLOCK // (self.states * self.mixtures), BLOCK_FRAMES)
        for first in range(0, len(expanded), step):
            frames = expanded[first : first + step]
            by_state = np.empty((self.states, len(frames)), np.float32)
            for states, block in self._blocks:
                by_state[states] = (
                    block._sum(frames)[0]
                    if block.mixtures > 1
                    else block.coefficients[0] @ frames.T
                )
            out[first : first + step] = by_state.T
        return out

    def with_shares(self, expanded: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Also return each Gaussian's share of its state, as (mixtures, states, frames)."""
        if self.mixtures == 1:
            return self.log_likelihoods(expanded), None
        log_likelihoods, shares, total = self._sum(expanded)
        shares *= 1 / total
        return log_likelihoods.T, shares


def sums(expanded: np.ndarray, occupancy: np.ndarray, shares: np.ndarray | None) -> np.ndarray:
    """Return (states, mixtures, ...) sums of expanded frames under a (frames, states) occupancy."""
    by_state = np.ascontiguousarray(occupancy.T, np.float32)
    posteriors = by_state[None] if shares is None else shares * by_state
    table = posteriors.reshape(-1, len(expanded)) @ expanded
    return table.reshape(*posteriors.shape[:2], -1).swapaxes(0, 1).astype(float, order="C")
