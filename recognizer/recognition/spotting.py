"""What a model with an encoder needs to pick its words out of a stream."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from recognizer.fitted import Search


@dataclass(frozen=True)
class Judge:
    """A network of one hidden layer, from named cues to log odds."""

    cues: Sequence[str]
    hidden: Sequence[Sequence[float]]  # (cues + 1, units), with the biases last
    output: Sequence[float]  # (units + 1,)

    def __post_init__(self) -> None:
        hidden, output = self._arrays
        if hidden.shape != (len(self.cues) + 1, len(output) - 1):
            raise ValueError("a judge's weights do not fit its cues")

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray_chkfinite(self.hidden, float), np.asarray_chkfinite(self.output, float)

    def shifted(self, odds: float) -> Judge:
        return replace(self, output=[*self.output[:-1], round(self.output[-1] + float(odds), 5)])

    def odds(self, cues: Mapping[str, float]) -> float:
        hidden, output = self._arrays
        sums = np.array([cues[name] for name in self.cues]) @ hidden[:-1] + hidden[-1]
        return float(np.tanh(sums) @ output[:-1] + output[-1])


@dataclass(frozen=True)
class Spotting:
    search: Search
    screen: Judge  # From the search's own cues: about the most that the verifier could give.
    verifier: Judge  # From those and the recognizer's: the log odds that the word was said.

    def shifted(self, odds: float) -> Spotting:
        return Spotting(self.search, self.screen.shifted(odds), self.verifier.shifted(odds))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"search": self.search._asdict()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Spotting:
        judges = (Judge(**stored[name]) for name in ("screen", "verifier"))
        return cls(Search(**stored["search"]), *judges)
