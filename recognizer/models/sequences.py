"""Many sequences, checked once and laid end to end as the recursions take them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models.emissions.base import Emissions
from recognizer.ragged import Ragged

CHUNK = 1 << 15  # State-frames in a chunk: its scores and posteriors should stay in the L2 cache.


class Batch(NamedTuple):
    frames: np.ndarray
    ragged: Ragged

    @classmethod
    def single(cls, emissions: Emissions, x: ArrayLike, name: str = "x") -> Batch:
        frames = emissions.check(name, x)
        if not len(frames):
            raise ParameterError(f"{name}: the sequence is empty")
        return cls(frames, Ragged(np.array([0, len(frames)])))

    @classmethod
    def of(cls, emissions: Emissions, sequences: Iterable[ArrayLike]) -> Batch:
        items = checks.sequences(sequences)
        if len(items) == 1:
            return cls.single(emissions, items[0], "sequences[0]")
        try:  # One check of the whole is much faster than one for each short sequence.
            lengths = np.fromiter(map(len, items), np.int64, len(items))
            joined = np.concatenate(items)
            if lengths.all():
                return cls(emissions.check("sequences", joined), Ragged.of(lengths))
        except TypeError, ValueError:
            pass  # The checks below name the sequence at fault.
        parts = [cls.single(emissions, x, f"sequences[{i}]").frames for i, x in enumerate(items)]
        return cls(np.concatenate(parts), Ragged.of([len(part) for part in parts]))

    @classmethod
    def to_learn(cls, emissions: Emissions, sequences: Iterable[ArrayLike]) -> Batch:
        """As ``of``, but in float64: the rounding of float32 scores would hide a small gain."""
        frames, ragged = cls.of(emissions, checks.sequences(sequences, learning=True))
        return cls(frames.astype(float) if frames.dtype == np.float32 else frames, ragged)

    def select(self, chosen: np.ndarray) -> Batch:
        """Keep the sequences under a boolean mask."""
        rows, ragged = self.ragged.select(np.flatnonzero(chosen))
        return Batch(self.frames[rows], ragged)

    def chunks(self, states: int) -> Iterator[tuple[slice, Batch]]:
        """Cut between sequences. Yield which sequences a chunk holds, and the chunk."""
        for which, rows, ragged in self.ragged.batches(max(CHUNK // states, 1024)):
            yield which, Batch(self.frames[rows], ragged)
