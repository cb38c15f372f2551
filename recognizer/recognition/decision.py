"""From scores to a result: the best word with its confidence, or the reason for no word."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recognizer.decoding.words import Word
from recognizer.features.endpoints import FAULTS, SILENT, Speech
from recognizer.fitted import Rules
from recognizer.recognition.scoring import Scores

SEVERAL = "seems to hold several words; use `listen` for those"


def logistic(odds: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -odds))


class Heard(NamedTuple):
    """What is known of one clip before its best word is accepted or not."""

    fault: int  # Why it cannot be a word: an index into FAULTS, 0 if it can.
    confidence: float
    loud_seconds: float
    pause_seconds: float  # The longest that has speech on both sides.
    start: float
    end: float

    @property
    def is_silent(self) -> bool:
        return self.fault == SILENT


@dataclass(frozen=True)
class Decision:
    """A logistic model of the evidence, and the confidence that a word needs."""

    slope: float
    offset: float
    threshold: float
    word_thresholds: Mapping[str, float] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)

    def confidence(self, evidence: np.ndarray) -> np.ndarray:
        return logistic(self.slope * evidence + self.offset)

    def threshold_for(self, word: str) -> float:
        return self.word_thresholds.get(word, self.threshold)

    def measure(self, speech: Speech, scores: Scores, frame_seconds: float) -> Iterator[Heard]:
        """Bring each clip's scores into seconds and a confidence."""
        loud, spoken = speech.stop - speech.first, scores.stop - scores.first
        # A pause parts two words only with speech on both sides, not a breath or a far voice.
        parted = (spoken > self.rules.bridged_share * loud) | (
            scores.stray > self.rules.stray_share
        )
        times = speech.seconds(np.array([scores.first, scores.stop]), frame_seconds)
        confidence = self.confidence(scores.evidence)
        columns = speech.faults, confidence, loud * frame_seconds, speech.pause_seconds * parted
        return map(Heard, *(column.tolist() for column in (*columns, *times)))

    def verdict(self, heard: Heard, word: Word, allowed_pause: float) -> tuple[str | None, float]:
        """Return why the best word is rejected, or None, and the confidence to report."""
        spare, threshold = self.rules.spare_pause_seconds, self.threshold_for(word.name)
        if heard.fault:
            return FAULTS[heard.fault], 0.0
        if heard.pause_seconds > max(word.pause_seconds + spare, allowed_pause):
            return SEVERAL, 0.0
        if heard.confidence >= threshold:
            return None, heard.confidence
        if heard.loud_seconds > self.rules.long_share * word.seconds + spare:
            return SEVERAL, heard.confidence
        doubt = f"confidence {heard.confidence:.3f} is under {threshold:.3f}"
        return f"not sure of any word: {doubt}", heard.confidence
