"""From scores to a result: the best word with its confidence, or the reason for no word."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recognizer.decoding.words import Word
from recognizer.features.endpoints import FAULTS, SILENT, Speech
from recognizer.features.transforms import ENCODER
from recognizer.fitted import PLAIN_CUES, Rules
from recognizer.recognition.scoring import UNKNOWN, Scores
from recognizer.recognition.spotting import Spotting

SEVERAL_WORDS = "seems to hold several words"
SEVERAL = f"{SEVERAL_WORDS}; use `--sequence` or `listen` for those"
LIKE_UNKNOWN = "sounds like a take that was saved as `_unknown_`"
SLOW_SECONDS = 0.2  # These two only choose the reason that is given.
CLIPPED_SHARE = 0.05


def logistic(odds: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -odds))


class Heard(NamedTuple):
    """What is known of one clip before its best word is accepted or not."""

    fault: int  # Why it cannot be a word: an index into FAULTS, 0 if it can.
    confidence: float
    loud_seconds: float
    pause_seconds: float  # The longest that has speech on both sides.
    has_more: bool  # Whether an encoder hears loud speech that the best word's model leaves out.
    clipped_seconds: float
    is_unknown: bool  # Whether an `_unknown_` take's model fits better than any word's.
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
    weights: Mapping[str, float] = field(default_factory=lambda: PLAIN_CUES)  # Of the cues.
    spotting: Spotting | None = None  # Only a model with an encoder has it.

    def evidence(self, scores: Scores) -> np.ndarray:
        return np.sum([weight * scores.cues[name] for name, weight in self.weights.items()], axis=0)

    def not_unknown(self, scores: Scores) -> np.ndarray:
        if UNKNOWN not in scores.cues:
            return np.ones(len(scores.first))
        return logistic(self.rules.unknown_slope * (self.rules.unknown_lead - scores.cues[UNKNOWN]))

    def odds(self, scores: Scores) -> np.ndarray:
        return self.slope * self.evidence(scores) + self.offset

    def confidence(self, scores: Scores) -> np.ndarray:
        return logistic(self.odds(scores)) * self.not_unknown(scores)

    def threshold_for(self, word: str) -> float:
        return self.word_thresholds.get(word, self.threshold)

    def measure(self, speech: Speech, scores: Scores, frame_seconds: float) -> Iterator[Heard]:
        """Bring each clip's scores into seconds and a confidence."""
        loud, spoken = speech.stop - speech.first, scores.stop - scores.first
        # A pause parts two words only with speech on both sides, not a breath or a far voice.
        parted = spoken > self.rules.bridged_share * loud
        parted |= scores.cues["stray"] > self.rules.stray_share
        columns = (
            speech.faults,
            self.confidence(scores),
            loud * frame_seconds,
            speech.pause_seconds * parted,
            (scores.cues.get(f"{ENCODER} stray", 0) > self.rules.stray_share)
            & ((loud - spoken) * frame_seconds > self.rules.stray_seconds),
            speech.clipped_seconds,
            self.not_unknown(scores) < 0.5,
            *speech.seconds(scores.first, scores.stop, frame_seconds),
        )
        return map(Heard, *(column.tolist() for column in columns), strict=True)

    def doubt(self, word: str, confidence: float, is_unknown: bool) -> str | None:
        """Return why a confidence is not enough for a word, or None if it is."""
        if confidence >= (threshold := self.threshold_for(word)):
            return None
        if is_unknown:
            return LIKE_UNKNOWN
        return f"not sure of any word: confidence {confidence:.3f} is under {threshold:.3f}"

    def verdict(self, heard: Heard, word: Word, allowed_pause: float) -> tuple[str | None, float]:
        """Return why the best word is rejected, or None, and the confidence to report."""
        rules = self.rules
        if heard.fault:
            return FAULTS[heard.fault], 0.0
        pause = max(word.pause_seconds + rules.spare_pause_seconds, allowed_pause)
        if heard.has_more or heard.pause_seconds > pause:
            return SEVERAL, 0.0
        doubt = self.doubt(word.name, heard.confidence, heard.is_unknown)
        if not doubt or heard.is_unknown:
            return doubt, heard.confidence
        if heard.loud_seconds > rules.long_share * word.seconds + SLOW_SECONDS:
            return SEVERAL, heard.confidence
        if heard.clipped_seconds > CLIPPED_SHARE * heard.loud_seconds:
            doubt += "; the recording is clipped, so lower the microphone's gain"
        return doubt, heard.confidence
