"""Many sequences, checked once and laid end to end as the recursions take them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models.emissions import Emissions

CHUNK = 1 << 15  # State-frames in a chunk: its scores and posteriors should stay in the L2 cache.


class Batch(NamedTuple):
    frames: np.ndarray
    bounds: np.ndarray  # (sequences + 1,)

    @classmethod
    def single(cls, emissions: Emissions, x: ArrayLike, name: str = "x") -> Batch:
        frames = emissions.check(name, x)
        if not len(frames):
            raise ParameterError(f"{name}: the sequence is empty")
        return cls(frames, np.array([0, len(frames)]))

    @classmethod
    def of(cls, emissions: Emissions, sequences: Iterable[ArrayLike]) -> Batch:
        items = checks.sequences(sequences)
        if len(items) == 1:
            return cls.single(emissions, items[0], "sequences[0]")
        try:  # One check of the whole is much faster than one for each short sequence.
            lengths = np.fromiter(map(len, items), np.int64, len(items))
            joined = np.concatenate(items)
            if lengths.all():
                return cls(emissions.check("sequences", joined), _bounds(lengths))
        except (TypeError, ValueError):
            pass  # The checks below name the sequence at fault.
        parts = [cls.single(emissions, x, f"sequences[{i}]").frames for i, x in enumerate(items)]
        return cls(np.concatenate(parts), _bounds(np.array([len(part) for part in parts])))

    @classmethod
    def to_learn(cls, emissions: Emissions, sequences: Iterable[ArrayLike]) -> Batch:
        """As ``of``, but in float64: the rounding of float32 scores would hide a small gain."""
        frames, bounds = cls.of(emissions, checks.sequences(sequences, learning=True))
        return cls(frames.astype(float) if frames.dtype == np.float32 else frames, bounds)

    @property
    def lengths(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    def select(self, chosen: np.ndarray) -> Batch:
        """Keep the sequences under a boolean mask."""
        return Batch(self.frames[chosen.repeat(self.lengths)], _bounds(self.lengths[chosen]))

    def chunks(self, states: int) -> Iterator[tuple[slice, Batch]]:
        """Cut between sequences. Yield which sequences a chunk holds, and the chunk."""
        if len(self.bounds) == 2 or len(self.frames) * states <= CHUNK:
            yield slice(0, len(self.bounds) - 1), self
            return
        group = self.bounds[:-1] // max(CHUNK // states, 1024)
        cuts = (np.flatnonzero(group[1:] != group[:-1]) + 1).tolist()
        for first, stop in pairwise([0, *cuts, len(group)]):
            bounds = self.bounds[first : stop + 1]
            yield slice(first, stop), Batch(self.frames[bounds[0] : bounds[-1]], bounds - bounds[0])


def _bounds(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], lengths.cumsum()])
