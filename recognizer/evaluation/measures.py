"""The figures of one evaluation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recognizer.evaluation import statistics
from recognizer.evaluation.outcomes import Outcome, Tally
from recognizer.evaluation.recordings import Listening
from recognizer.evaluation.rejection import Rejection
from recognizer.wording import counted, some


class Confusion(NamedTuple):
    label: str
    best: str
    clips: int


@dataclass(frozen=True, eq=False, repr=False)
class Measures:
    """Every listed clip is in ``total``. docs/evaluation.md says how each kind counts."""

    outcomes: Sequence[Outcome]
    corpus: str
    model: str  # Its file, or its settings.
    notes: tuple[str, ...] = ()  # How the clips were chosen.
    cautions: tuple[str, ...] = ()  # Warnings that the outcomes alone do not show.
    read: str = ""  # The corpus's layout, words, takes, speakers and sample rates.
    # The least and the most states a word, and Gaussians a state, in the models that were tested.
    sizes: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    listening: Listening | None = None  # Of the long recordings, if there are any.
    thresholds: tuple[float, ...] = ()  # Those in use, which may differ by word or by fold.

    def each(self) -> Sequence[Measures]:
        """Return every model or setting that was tested on these clips."""
        return [self]

    def __repr__(self) -> str:
        return f"<Report: {counted(self.errors, 'error')} in {counted(self.total, 'clip')}>"

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.outcomes)

    @property
    def total(self) -> int:
        return self.tally.total

    @property
    def errors(self) -> int:
        """Clips whose argmax is not the label, rejected or not; and non-words not rejected."""
        return self.tally.errors

    @property
    def accuracy(self) -> float:
        return self.tally.accuracy

    @property
    def rejected(self) -> int:
        return self.tally.rejected

    @property
    def interval(self) -> tuple[float, float]:
        """The accuracy's 95% interval, for more clips from these speakers."""
        return self.tally.interval

    @property
    def speaker_interval(self) -> tuple[float, float] | None:
        """The 95% interval for other speakers like these. It needs two, and every word's."""
        if not self.has_speakers:
            return None
        groups = self._tallies(lambda outcome: outcome.clip.speaker or "").values()
        totals, errors, _ = np.array(list(groups)).T
        return statistics.clustered(totals - errors, totals)

    @property
    def has_speakers(self) -> bool:
        speakers = {o.clip.speaker for o in self.outcomes if o.clip.is_word}
        return None not in speakers and len(speakers) > 1

    @cached_property
    def in_vocabulary(self) -> Tally:
        """The clips whose label is one of the model's words."""
        return Tally.of([outcome for outcome in self.outcomes if outcome.known])

    @cached_property
    def unreadable(self) -> list[str]:
        """One line for each clip or long recording that could not be read."""
        lines = [outcome.error for outcome in self.outcomes if outcome.error]
        recordings = self.listening.recordings if self.listening else ()
        return lines + [own.error for own in recordings if own.error and own.error not in lines]

    @cached_property
    def missing_labels(self) -> dict[str, int]:
        """The number of clips of each word that the model lacks."""
        return dict(Counter(o.label for o in self.outcomes if o.clip.is_word and not o.known))

    @property
    def clips_in_training(self) -> int:
        return sum(outcome.clip_seen for outcome in self.outcomes)

    @property
    def speakers_in_training(self) -> list[str]:
        return sorted({str(o.clip.speaker) for o in self.outcomes if o.speaker_seen})

    def _tallies(self, key: Callable[[Outcome], Any]) -> dict[Any, Tally]:
        groups = defaultdict(list)
        for outcome in self.outcomes:
            groups[key(outcome)].append(outcome)
        return {name: Tally.of(groups[name]) for name in sorted(groups.keys() - {None})}

    @cached_property
    def by_word(self) -> dict[str, Tally]:
        return self._tallies(lambda outcome: outcome.label)

    @cached_property
    def by_speaker(self) -> dict[str, Tally]:
        return self._tallies(lambda outcome: outcome.clip.speaker)

    @cached_property
    def by_fold(self) -> dict[int, Tally]:
        return self._tallies(lambda outcome: outcome.fold)

    @cached_property
    def confusions(self) -> list[Confusion]:
        """Labels and the words taken for them, most frequent first.

        A label outside the vocabulary always has a wrong argmax, so it counts only if accepted.
        """
        pairs = Counter(
            (o.label, o.best)
            for o in self.outcomes
            if o.best is not None and not o.correct and (o.known or not o.rejected)
        )
        listed = (Confusion(label, best, clips) for (label, best), clips in pairs.items())
        return sorted(listed, key=lambda pair: (-pair.clips, pair))

    @cached_property
    def rejection(self) -> Rejection:
        return Rejection.of(self.outcomes)

    @cached_property
    def calibration(self) -> list[statistics.Bin]:
        """Confidence against how often the argmax was the label, over all scored clips."""
        scored = [outcome for outcome in self.outcomes if outcome.best is not None]
        confidence = np.array([outcome.confidence for outcome in scored])
        return statistics.reliability(confidence, np.array([o.best == o.label for o in scored]))

    @property
    def calibration_error(self) -> float | None:
        """The expected calibration error, in ten bins. None if no clip could be scored."""
        return statistics.calibration_error(self.calibration)

    @cached_property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting the accuracy."""
        lines, of_all = list(self.cautions), f"of {counted(self.total, 'clip')}"
        if self.clips_in_training:
            lines.append(
                f"the model was trained on {self.clips_in_training:,} {of_all} tested, "
                "so the accuracy is too high"
            )
        if speakers := self.speakers_in_training:
            lines.append(
                f"{len(speakers):,} of {counted(len(self.by_speaker), 'speaker')} also spoke in "
                f"training, going by name ({some(speakers)}), so expect less from new speakers"
            )
        if missing := self.missing_labels:
            lacking = "a fold had no training take of" if self.by_fold else "the model lacks"
            lines.append(
                f"{lacking} {counted(len(missing), 'label')} ({some(missing)}): "
                f"{sum(missing.values()):,} {of_all}, counted as errors"
            )
        if unread := sum(bool(outcome.error) for outcome in self.outcomes):
            lines.append(f"{unread:,} {of_all} could not be read, counted as errors")
        return lines

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints."""
        return {
            "model": self.model,
            "corpus": self.corpus,
            **self.tally.to_dict(),
            "speaker_interval": self.speaker_interval and list(self.speaker_interval),
            "in_vocabulary": self.in_vocabulary.to_dict(),
            "unreadable": self.unreadable,
            "missing_labels": self.missing_labels,
            "clips_in_training": self.clips_in_training,
            "speakers_in_training": self.speakers_in_training,
            "warnings": self.warnings,
            "read": self.read,
            "sizes": {name: list(span) for name, span in self.sizes.items()},
            "notes": list(self.notes),
            "by_word": {name: tally.to_dict() for name, tally in self.by_word.items()},
            "by_speaker": {name: tally.to_dict() for name, tally in self.by_speaker.items()},
            "by_fold": [tally.to_dict() for tally in self.by_fold.values()],
            "confusions": [pair._asdict() for pair in self.confusions],
            "rejection": self.rejection.to_dict(),
            "calibration_error": self.calibration_error,
            "calibration": [each._asdict() for each in self.calibration],
            "listening": self.listening and self.listening.to_dict(),
        }
