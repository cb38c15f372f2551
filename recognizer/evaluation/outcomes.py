"""What became of each test clip, and how it counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from recognizer.corpora import Utterance
from recognizer.evaluation.statistics import wilson
from recognizer.features.transforms import MFCC
from recognizer.recognition.model import Recognizer
from recognizer.recognition.provenance import Seen
from recognizer.recognition.results import Result


class Answer(NamedTuple):
    """A result without its candidates, whose size would grow with the vocabulary."""

    best: str | None
    word: str | None
    confidence: float
    reason: str | None
    error: str | None
    start: float | None
    end: float | None

    @classmethod
    def of(cls, result: Result) -> Answer:
        return cls._make(getattr(result, name) for name in cls._fields)


@dataclass(frozen=True, slots=True)
class Outcome:
    """One test clip. ``best`` is the argmax, and ``word`` is None unless that was accepted."""

    clip: Utterance
    best: str | None
    word: str | None
    confidence: float
    reason: str | None
    error: str | None
    start: float | None  # Where the word lies in the clip, in seconds.
    end: float | None
    known: bool  # The model has a word for the label.
    clip_seen: bool  # The recording was in training.
    speaker_seen: bool
    fold: int | None = None

    @property
    def label(self) -> str:
        return self.clip.word

    @property
    def rejected(self) -> bool:
        return self.word is None and not self.error

    @property
    def correct(self) -> bool:
        """A word's argmax must be its label; a clip labelled as no word must be rejected."""
        return self.best == self.label if self.clip.is_word else self.rejected


def outcomes_of(
    model: Recognizer,
    clips: Sequence[Utterance],
    answers: Iterable[Answer],
    fingerprints: np.ndarray,
    fold: int | None = None,
) -> list[Outcome]:
    """Set a model's answers beside the labels, and beside what it was trained on."""
    seen, words = Seen(model.training), set(model.words)
    speakers = seen.speakers(clip.speaker for clip in clips)
    return [
        Outcome(
            clip,
            *answer,
            known=clip.word in words,
            # Every silent clip is a copy of every other.
            clip_seen=copy and answer.best is not None,
            speaker_seen=clip.speaker in speakers,
            fold=fold,
        )
        for clip, answer, copy in zip(
            clips, answers, seen.clips(fingerprints).tolist(), strict=True
        )
    ]


def word_sizes(model: Recognizer) -> list[tuple[int, int]]:
    """Return each word's states, and the Gaussians of the largest of them."""
    parts = (word.emissions.parts[MFCC] for word in model.acoustics.words)
    return [(own.states, int(np.count_nonzero(own.arrays[0], axis=1).max())) for own in parts]


def size_ranges(sizes: Iterable[tuple[int, int]]) -> dict[str, tuple[int, int]]:
    columns = zip(("states", "mixtures"), zip(*sizes, strict=True), strict=True)
    return {name: (min(own), max(own)) for name, own in columns}


class Tally(NamedTuple):
    """The counts of some clips."""

    total: int
    errors: int
    rejected: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Tally:
        errors = sum(not outcome.correct for outcome in outcomes)
        return cls(len(outcomes), errors, sum(outcome.rejected for outcome in outcomes))

    @property
    def accuracy(self) -> float:
        """NaN if there are no clips."""
        return (self.total - self.errors) / self.total if self.total else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        return wilson(self.total - self.errors, self.total)

    def to_dict(self) -> dict[str, Any]:
        accuracy = self.accuracy if self.total else None
        return {**self._asdict(), "accuracy": accuracy, "interval": list(self.interval)}
