"""How well a model accepts its own words and turns away everything else."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from recognizer.evaluation.outcomes import Outcome
from recognizer.evaluation.statistics import equal_error_rate, share_reaching

THRESHOLDS = np.arange(101) / 100


class Point(NamedTuple):
    """Shares at one threshold for all words. A share of no clips is None."""

    threshold: float
    words_rejected: float | None
    words_wrong: float | None  # Accepted as another word.
    others_accepted: float | None


def _scores(outcomes: Sequence[Outcome]) -> np.ndarray:
    """Return confidences, with -1 for a clip that no threshold would accept, such as a hum."""
    return np.array([o.confidence if o.confidence or o.word else -1 for o in outcomes], float)


class Rejection(NamedTuple):
    """Readable clips only: ``words`` have a label that the model knows, ``others`` do not."""

    words: int
    words_right: int  # Accepted as their label.
    words_wrong: int
    words_rejected: int
    others: int
    others_accepted: int
    equal_error_rate: float | None
    curve: list[Point]

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Rejection:
        words = [o for o in outcomes if o.known and not o.error]
        others = [o for o in outcomes if not o.known and not o.error]
        own, foreign = _scores(words), _scores(others)
        mistaken = np.where([o.correct for o in words], -1, own)
        none = [None] * len(THRESHOLDS)
        columns = (
            THRESHOLDS.tolist(),
            (1 - share_reaching(own, THRESHOLDS)).tolist() if words else none,
            share_reaching(mistaken, THRESHOLDS).tolist() if words else none,
            share_reaching(foreign, THRESHOLDS).tolist() if others else none,
        )
        right, rejected = sum(o.word == o.label for o in words), sum(o.rejected for o in words)
        return cls(
            len(words),
            right,
            len(words) - right - rejected,
            rejected,
            len(others),
            sum(not o.rejected for o in others),
            equal_error_rate(own, foreign) if words and others else None,
            list(map(Point, *columns, strict=True)),
        )

    def to_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "curve": [point._asdict() for point in self.curve[::5]]}
