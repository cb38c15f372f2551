"""What recognition returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple


class Candidate(NamedTuple):
    word: str
    log_likelihood: float
    probability: float  # The posterior within the vocabulary.


@dataclass(eq=False)
class Result:
    """One clip's outcome. The attributes are the keys of ``recognize --json``."""

    path: str | None = None
    word: str | None = None
    reason: str | None = None
    confidence: float = 0.0
    log_clamped: float | None = None
    log_free: float | None = None
    start: float | None = None
    end: float | None = None
    error: str | None = None
    _words: tuple[str, ...] = field(default=(), repr=False)
    _log_likelihoods: Any = field(default=(), repr=False)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """Every word, best first. Empty only when there was nothing to score."""
        if self.log_free is None:
            return []
        scored = zip(self._words, self._log_likelihoods.tolist(), strict=True)
        return [
            Candidate(word, score, math.exp(score - self.log_free))
            for word, score in sorted(scored, key=lambda pair: -pair[1])
        ]

    @property
    def best(self) -> str | None:
        """The argmax, rejected or not."""
        return None if self.log_free is None else self._words[self._log_likelihoods.argmax()]

    def to_dict(self, top: int | None = None) -> dict[str, Any]:
        """Return the JSON form, with only the ``top`` best candidates if that is given."""
        if self.error:
            return {"path": self.path, "error": self.error}
        return {
            "path": self.path,
            "word": self.word,
            "reason": self.reason,
            "confidence": self.confidence,
            "candidates": [candidate._asdict() for candidate in self.candidates[:top]],
            "log_clamped": self.log_clamped,
            "log_free": self.log_free,
            "start": self.start,
            "end": self.end,
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.to_dict() == other.to_dict()
