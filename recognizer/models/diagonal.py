"""Diagonal Gaussian mixtures, scored as one matrix product, and their addable statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

BLOCK = 1 << 17  # Component scores held at once: they should stay in the L2 cache.
BLOCK_FRAMES = 256
NEGLIGIBLE = -40.0  # Posteriors under exp(this) would make denormal products, which are slow.


def expand(frames: np.ndarray) -> np.ndarray:
    """Return ``[x, x * x, 1]``, in which a diagonal Gaussian's log density is linear."""
    return np.concatenate([frames, frames * frames, np.ones_like(frames[:, :1])], axis=1)


@dataclass(frozen=True, eq=False)
class DiagonalMixtures:
    """One mixture per state. A weight of zero marks an unused Gaussian."""

    weights: np.ndarray  # (states, mixtures)
    means: np.ndarray  # (states, mixtures, dimensions)
    variances: np.ndarray  # (states, mixtures, dimensions)

    def __getitem__(self, states: slice | np.ndarray) -> DiagonalMixtures:
        return DiagonalMixtures(self.weights[states], self.means[states], self.variances[states])

    @classmethod
    def stack(cls, parts: Sequence[DiagonalMixtures]) -> DiagonalMixtures:
        """Join the states of several tables, padding with unused Gaussians."""
        width = max(part.weights.shape[1] for part in parts)

        def join(arrays: list[np.ndarray], fill: float) -> np.ndarray:
            out = np.full(
                (sum(map(len, arrays)), width, *arrays[0].shape[2:]), fill, arrays[0].dtype
            )
            row = 0
            for array in arrays:
                out[row : row + len(array), : array.shape[1]] = array
                row += len(array)
            return out

        return cls(
            join([part.weights for part in parts], 0),
            join([part.means for part in parts], 0),
            join([part.variances for part in parts], 1),
        )

    @cached_property
    def _coefficients(self) -> np.ndarray:
        """(mixtures * states, 2 * dimensions + 1): the mixture is the outer axis."""
        means, variances = self.means.astype(float), self.variances.astype(float)
        used = self.weights > 0
        offsets = np.log(self.weights, where=used, out=np.full(used.shape, -1e30))
        offsets -= 0.5 * (np.log(2 * np.pi * variances) + means * means / variances).sum(axis=2)
        table = np.concatenate([means / variances, -0.5 / variances, offsets[..., None]], axis=2)
        return table.swapaxes(0, 1).reshape(-1, table.shape[2]).astype(self.means.dtype)

    def _sum(self, expanded: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return log-likelihoods, and the densities and their sums in one scale for each state."""
        states, mixtures = self.weights.shape
        scores = self._coefficients @ expanded.T
        if mixtures == 1:
            return scores, scores, None
        densities = scores.reshape(mixtures, states, -1)
        peak = np.maximum.reduce(densities)
        densities -= peak
        np.exp(densities.clip(NEGLIGIBLE, 0, out=densities), out=densities)  # 4x np.maximum's pace
        total = np.add.reduce(densities)
        peak += np.log(total)
        return peak, densities, total

    def score(self, expanded: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return log-likelihoods (states, frames) and each Gaussian's share of its state's.

        The shares are (mixtures, states, frames), or None with one Gaussian a state.
        """
        log_likelihoods, shares, total = self._sum(expanded)
        if total is None:
            return log_likelihoods, None
        shares *= 1 / total
        return log_likelihoods, shares

    @cached_property
    def _blocks(self) -> list[tuple[slice, DiagonalMixtures]]:
        step = max(BLOCK // (BLOCK_FRAMES * self.weights.shape[1]), 1)
        parts = (slice(first, first + step) for first in range(0, len(self.weights), step))
        return [(part, self[part]) for part in parts]

    def log_likelihoods(self, expanded: np.ndarray) -> np.ndarray:
        """Return (frames, states) log-likelihoods."""
        if self.weights.shape[1] == 1:
            return expanded @ self._coefficients.T
        out = np.empty((len(expanded), len(self.weights)), expanded.dtype)
        step = max(BLOCK // self.weights.size, BLOCK_FRAMES)
        for first in range(0, len(expanded), step):
            for states, block in self._blocks:
                out[first : first + step, states] = block._sum(expanded[first : first + step])[0].T
        return out


@dataclass(frozen=True, eq=False)
class Moments:
    """Posterior-weighted sums of ``expand(x)`` for each Gaussian. ML, MAP and MMI share them."""

    table: np.ndarray  # (states, mixtures, 2 * dimensions + 1) float64

    @classmethod
    def gather(
        cls, expanded: np.ndarray, occupancy: np.ndarray, shares: np.ndarray | None
    ) -> Moments:
        """Sum frames under a (states, frames) occupancy and the shares from ``score``."""
        posteriors = occupancy[None] if shares is None else shares * occupancy
        table = posteriors.reshape(-1, len(expanded)) @ expanded
        return cls(table.reshape(*posteriors.shape[:2], -1).swapaxes(0, 1).astype(float, order="C"))

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.table + other.table)

    @property
    def counts(self) -> np.ndarray:
        """(states, mixtures, 1), ready to broadcast over dimensions."""
        return self.table[..., -1:]

    @property
    def sums(self) -> np.ndarray:
        return self.table[..., : self.table.shape[2] // 2]

    @property
    def squares(self) -> np.ndarray:
        return self.table[..., self.table.shape[2] // 2 : -1]
