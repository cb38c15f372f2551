"""The frames of many clips, or sequences, in one array: each step is one numpy call for all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np


@dataclass(frozen=True, eq=False)
class Ragged:
    """Clip ``i`` is rows ``bounds[i]`` to ``bounds[i + 1]``. No clip is empty."""

    bounds: np.ndarray
    _windows: dict = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, lengths: Sequence[int] | np.ndarray) -> Ragged:
        bounds = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=bounds[1:])
        return cls(bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __reduce__(self) -> tuple:
        return Ragged, (self.bounds,)  # Cached indices would outweigh the bounds in transit.

    @property
    def starts(self) -> np.ndarray:
        return self.bounds[:-1]

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    @cached_property
    def positions(self) -> np.ndarray:
        """Each frame's index within its clip."""
        return np.arange(self.bounds[-1]) - self.spread(self.starts)

    def spread(self, per_clip: np.ndarray) -> np.ndarray:
        """Repeat each clip's value for all its frames."""
        return per_clip.repeat(self.lengths, axis=0)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def max(self, values: np.ndarray) -> np.ndarray:
        """Return each clip's largest value, over all its frames and columns."""
        return np.maximum.reduceat(values.ravel(), self.starts * (values.size // len(values)))

    def span(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each clip's first true frame and one past its last; (0, 0) if it has none."""
        stop = self.max((self.positions + 1) * mask)
        first = np.minimum.reduceat(np.where(mask, self.positions, len(mask)), self.starts)
        return np.minimum(first, stop), stop

    def cut(self, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, Ragged]:
        """Return the rows and bounds of one span of each clip."""
        ragged = Ragged.of(stop - first)
        return ragged.positions + ragged.spread(self.starts + first), ragged

    def select(self, clips: np.ndarray) -> tuple[np.ndarray, Ragged]:
        """Return the rows and bounds of some clips."""
        ragged = Ragged.of(self.lengths[clips])
        return ragged.positions + ragged.spread(self.bounds[clips]), ragged

    def batches(self, frames: int) -> Iterator[tuple[slice, slice, Ragged]]:
        """Yield the clips, rows and bounds of runs that hold about so many frames."""
        if len(self) == 1 or self.bounds[-2] < frames:
            yield slice(0, len(self)), slice(None), self
            return
        cuts = (np.flatnonzero(np.diff(self.starts // max(frames, 1))) + 1).tolist()
        for first, stop in pairwise([0, *cuts, len(self)]):
            bounds = self.bounds[first : stop + 1]
            yield slice(first, stop), slice(bounds[0], bounds[-1]), Ragged(bounds - bounds[0])

    def window(self, offsets: tuple[int, ...], repeat_edges: bool = True) -> np.ndarray:
        """Return (frames, offsets) rows; past a clip's edge, its edge row or else -1."""
        if (offsets, repeat_edges) not in self._windows:
            rows = np.arange(self.bounds[-1]) + np.array(offsets)[:, None]
            first, last = self.spread(self.starts), self.spread(self.bounds[1:] - 1)
            inside = np.minimum(np.maximum(rows, first), last)
            rows = inside if repeat_edges else np.where(inside == rows, rows, -1)
            self._windows[offsets, repeat_edges] = np.ascontiguousarray(rows.T)
        return self._windows[offsets, repeat_edges]
