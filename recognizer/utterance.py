"""A labelled take, which corpora list and everything else reads."""

from dataclasses import dataclass, field

import numpy as np

NOT_WORDS = frozenset({"_unknown_", "_silence_", "_background_noise_"})


@dataclass(frozen=True, slots=True)
class Utterance:
    """One take: a file, the part of it from ``start`` to ``end`` seconds, or samples in memory.

    With ``samples`` and ``rate``, ``path`` is only a name.
    """

    path: str
    word: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None
    samples: np.ndarray | None = field(default=None, compare=False, repr=False)
    rate: int | None = None

    @property
    def is_word(self) -> bool:
        return self.word not in NOT_WORDS
