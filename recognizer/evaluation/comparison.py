"""Several settings or models, tested on the same clips."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recognizer.evaluation.measures import Measures
from recognizer.evaluation.statistics import holm, mcnemar, sign_flip


class Paired(NamedTuple):
    """One setting against the first. P-values are two-sided, with Holm's adjustment."""

    setting: str
    wins: int  # Clips that only this setting got right.
    losses: int
    p_clips: float  # McNemar's exact test, which takes clips to be independent.
    p_speakers: float | None  # A permutation test over whole speakers, where they are known.


@dataclass(frozen=True, eq=False, repr=False)
class ComparedMeasures(Measures):
    """The first setting's figures, pooled over any folds, with every setting's in ``reports``."""

    reports: Sequence[Measures] = ()
    speakers_apart: bool = False  # Whether no fold was tested on a speaker that trained it.

    def each(self) -> Sequence[Measures]:
        return self.reports

    @property
    def folds(self) -> int:
        return len(self.by_fold)

    @cached_property
    def paired(self) -> list[Paired]:
        """Compare each later setting with the first."""
        counts, by_clip, by_speaker = [], [], []
        has_speakers = self.speakers_apart if self.folds else self.has_speakers
        for report in self.reports[1:]:
            changes = [
                (ours.clip.speaker, theirs.correct - ours.correct)
                for ours, theirs in zip(self.outcomes, report.outcomes, strict=True)
            ]
            gains: Counter[str | None] = Counter()
            for speaker, change in changes:
                gains[speaker] += change
            signs = Counter(change for _, change in changes)
            counts.append((report.model, signs[1], signs[-1]))
            by_clip.append(mcnemar(signs[1], signs[-1]))
            if has_speakers:
                by_speaker.append(sign_flip(np.array(list(gains.values()))))
        adjusted = holm(by_speaker) if has_speakers else [None] * len(counts)
        tests = zip(counts, holm(by_clip), adjusted, strict=True)
        return [Paired(*own, clips, speakers) for own, clips, speakers in tests]

    def to_dict(self) -> dict[str, Any]:
        return {
            **super().to_dict(),
            "folds": self.folds,
            "speakers_apart": self.speakers_apart,
            "settings": [report.to_dict() for report in self.reports],
            "paired": [each._asdict() for each in self.paired],
        }
