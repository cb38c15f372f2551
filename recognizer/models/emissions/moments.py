"""The statistics of Gaussians, which ML, MAP, MMI and the gradients share."""

from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    """Posterior-weighted sums of y, y * y and 1, where y is a frame less the Gaussian's mean."""

    table: np.ndarray  # (states, mixtures, 2 * dimensions + 1)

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

    def moved(self, steps: np.ndarray) -> Moments:
        """Return the moments about means that lie ``steps`` further on."""
        sums = self.sums - self.counts * steps
        squares = self.squares - steps * (self.sums + sums)
        return Moments(np.concatenate([sums, squares, self.counts], axis=2))
