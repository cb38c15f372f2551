"""How a listener does on long recordings: what it misses, mishears and makes up, and how late."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recognizer.audio import MAX_SECONDS
from recognizer.audio.reading import gathered, seconds_up_to, stream
from recognizer.corpora import Corpus
from recognizer.corpora.audacity import LAYOUT
from recognizer.errors import AudioError
from recognizer.evaluation.statistics import poisson_limit
from recognizer.listening.listener import Listener
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result
from recognizer.utterance import Utterance

LONG_SECONDS = 10  # A longer recording of no word is a room, and not one sound.
THRESHOLDS = 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999


class Detection(NamedTuple):
    """A word that the listener weighed."""

    word: str
    confidence: float
    start: float
    end: float
    reported: float | None  # The seconds that had been fed by then, if it was accepted.


class Counts(NamedTuple):
    """Each word that was said is heard, wrong or missed."""

    heard: int  # Reported as itself, and only once.
    wrong: int  # Reported as another word, or twice.
    missed: int
    false: int  # Words reported where none of the model's was said.


@dataclass(frozen=True)
class Recording:
    path: str
    seconds: float
    said: Sequence[Utterance]  # The labels that are words of the model, in order.
    detections: Sequence[Detection]
    error: str | None = None

    def at(self, threshold: float | None) -> Iterator[Detection]:
        """Yield the accepted words, or those that another threshold would have let through."""
        end = 0.0
        for own in self.detections:
            if threshold is None:
                accepted = own.reported is not None
            else:  # The listener may weigh one sound several times, but accepts it once.
                accepted = own.confidence >= threshold and own.start + own.end > 2 * end
            if accepted:
                end = own.end
                yield own

    def matched(self, threshold: float | None) -> tuple[Counts, list[float]]:
        """Give each report to the label that it overlaps most. Also return the delays."""
        starts, ends = np.array([(own.start, own.end) for own in self.said]).reshape(-1, 2).T
        found: list[list[Detection]] = [[] for _ in self.said]
        kinds, delays = Counter[str](), []
        for own in self.at(threshold):
            overlaps = np.minimum(ends, own.end) - np.maximum(starts, own.start)
            if overlaps.max(initial=0) > 0:
                found[overlaps.argmax()].append(own)
            else:
                kinds["false"] += 1
        for label, end, reports in zip(self.said, ends.tolist(), found, strict=True):
            right = [own.word for own in reports] == [label.word]
            kinds["heard" if right else "wrong" if reports else "missed"] += 1
            delays += [own.reported - end for own in reports if right and own.reported]
        return Counts(*(kinds[name] for name in Counts._fields)), delays


def listened(
    model: Recognizer,
    path: str,
    rate: int,
    blocks: Iterable[np.ndarray],
    labels: Sequence[Utterance],
) -> Recording:
    """Listen to one recording. Damage ends it, and what came before still counts."""
    detections, fed, error = [], 0, None

    def note(result: Result) -> None:
        facts: Any = result.best, result.confidence, result.start, result.end
        detections.append(Detection._make([*facts, fed / rate if result.word else None]))

    listener = Listener(model, rate, on_doubt=note)
    try:
        for block in blocks:
            fed += len(block)
            for result in listener.feed(block):
                note(result)
    except AudioError as damage:
        error = str(damage)
    for result in listener.flush():
        note(result)
    said = sorted(
        (own for own in labels if own.word in model.words), key=lambda own: own.start or 0
    )
    return Recording(path, fed / rate, said, sorted(detections, key=lambda own: own.end), error)


def listened_to_file(labelled: Sequence[Utterance], model: Recognizer) -> Recording:
    """Words are fed as a microphone would bring them, for their delays. The rest goes quicker."""
    path, labels = labelled[0].path, [own for own in labelled if own.start is not None]
    try:
        rate, blocks = stream(path)
    except AudioError as error:
        return Recording(path, 0, [], [], str(error))
    return listened(model, path, rate, blocks if labels else gathered(blocks), labels)


def long_recordings(corpus: Corpus) -> tuple[list[list[Utterance]], list[Utterance]]:
    """Return the labels of each recording to listen to, and the takes that can be clips.

    A label track is taken to mark every word. A manifest's times are not.
    """
    recordings, clips = defaultdict(list), []
    for take in corpus.utterances:
        whole = take.start is None and take.end is None
        suspect = whole and not take.is_word and take.samples is None
        seconds = seconds_up_to(take.path, MAX_SECONDS + 1) if suspect else 0
        if seconds > LONG_SECONDS or (not whole and LAYOUT in corpus.layout):
            recordings[take.path].append(take)
        if seconds <= MAX_SECONDS:
            clips.append(take)
    return list(recordings.values()), clips


@dataclass(frozen=True)
class Listening:
    """The figures of some recordings together."""

    recordings: Sequence[Recording]
    threshold: float  # The one in use, for words that have none of their own.

    def counts_at(self, threshold: float | None) -> Counts:
        return Counts(*np.sum([own.matched(threshold)[0] for own in self.recordings], 0).tolist())

    @cached_property
    def counts(self) -> Counts:
        return self.counts_at(None)

    @property
    def words(self) -> int:
        return sum(len(own.said) for own in self.recordings)

    @property
    def seconds(self) -> float:
        return sum(own.seconds for own in self.recordings)

    def an_hour(self, count: float) -> float:
        return 3600 * count / max(self.seconds, 1e-3)

    @property
    def most_false_an_hour(self) -> float:
        """The upper end of a 95% interval: none in ten minutes does not mean none in an hour."""
        return self.an_hour(poisson_limit(self.counts.false))

    @cached_property
    def delays(self) -> tuple[float, float] | None:
        """From a label's end to the report, in seconds: the median and the 95th percentile."""
        delays = [delay for own in self.recordings for delay in own.matched(None)[1]]
        return (float(np.median(delays)), float(np.quantile(delays, 0.95))) if delays else None

    @cached_property
    def curve(self) -> dict[float, Counts]:
        return {threshold: self.counts_at(threshold) for threshold in THRESHOLDS}

    def to_dict(self) -> dict[str, Any]:
        def figures(counts: Counts) -> dict[str, float]:
            return {**counts._asdict(), "false_an_hour": self.an_hour(counts.false)}

        median, late = self.delays or (None, None)
        return {
            "recordings": [own.path for own in self.recordings],
            "seconds": self.seconds,
            "words": self.words,
            **figures(self.counts),
            "most_false_an_hour": self.most_false_an_hour,
            "median_delay": median,
            "delay_95": late,
            "curve": [{"threshold": at, **figures(own)} for at, own in self.curve.items()],
        }
