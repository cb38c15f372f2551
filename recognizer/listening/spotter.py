"""Pick a model's words out of a stream, with no need of pauses.

The decoder finds stretches that fit a word better than they fit anything else. The recognizer
scores each promising one, and a verifier weighs that score against the find's surroundings.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from recognizer.audio import Audio
from recognizer.decoding.loop import Costs, Decoder, Pass, WordLoop
from recognizer.features.encoders import small
from recognizer.features.endpoints import speech_in
from recognizer.features.live import LiveBands
from recognizer.listening.emissions import LiveEmissions
from recognizer.listening.leftovers import Leftovers
from recognizer.listening.surroundings import FRAMES_A_SECOND, Surroundings, Track
from recognizer.parallel import one_blas_thread
from recognizer.recognition.decision import logistic
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result
from recognizer.recognition.spotting import Spotting

# Sound is worked on in batches, which cost less; but at once while a word seems to be under way.
HURRIED_SECONDS, USUAL_SECONDS, MOST_SECONDS = 0.1, 0.24, 10
HURRY_GAIN = 25  # In nats. It decides only when a word is reported, never whether.
ENDING_SECONDS = 0.5  # Of silence after a stream's end, which brings out its last frames.
FRAMES_BEFORE, FRAMES_AFTER = 3, 5  # Around a find, for the recognizer.
NEXT_FRAMES = 20  # A word that starts this soon after a sound may be why that sound had no pause.
LEAST_DOUBT = 0.3
SHARED = 0.3  # Of its frames: what a word may share with the one before it.


class Find(NamedTuple):
    """A pass of the decoder, as the recognizer scored it."""

    span: Pass
    result: Result  # With no verdict yet.
    cues: dict[str, float]  # But for those of its surroundings.
    not_unknown: float  # The chance that it is none of the `_unknown_` takes.


class Spotter:
    """Follows one stream to its end. With ``rejected`` it accounts for all the other sounds too."""

    def __init__(
        self,
        model: Recognizer,
        rate: int,
        pause_seconds: float,
        rejected: bool,
        on_doubt: Callable[[Result], None] | None,
    ) -> None:
        self._model, self._rate, acoustics = model, rate, model.acoustics
        self._spotting = spotting = cast(Spotting, model.decision.spotting)
        search, words = spotting.search, acoustics.words
        usual = (search.break_share * word.pause_seconds + search.break_seconds for word in words)
        breaks = FRAMES_A_SECOND * np.maximum(list(usual), pause_seconds)
        longest = round(3 * (FRAMES_A_SECOND * max(w.seconds for w in words) + breaks.max() + 25))
        loop = WordLoop(words, Costs(search.word_cost, search.cut_cost), breaks.tolist())
        patience = search.break_patience * (breaks > 2 * FRAMES_A_SECOND * search.break_seconds)
        self._decoder = Decoder(loop, search.wait_frames, longest, patience)
        self._bands = LiveBands(acoustics.filterbank, rate, small.HOP_SECONDS)
        self._emissions = LiveEmissions(acoustics, search, breaks.max())
        self._loudness = (1 / acoustics.filterbank.emphasis(acoustics.filterbank.hz)).astype("f")
        kept = 3 * longest + (MOST_SECONDS + 1) * FRAMES_A_SECOND
        self._around, self._samples = Surroundings(kept), Track(kept * self._bands.hop)
        self._leftovers = Leftovers(self._around, round(breaks.max())) if rejected else None
        self._analysed, self._heard = 0, Pass(-1, 0, 0, 0)  # Samples, and the last accepted word.
        self._duration, self._on_doubt = math.inf, on_doubt
        self._lowest_threshold = min(map(model.decision.threshold_for, model.words))
        self._doubted: Find | None = None

    def feed(self, samples: np.ndarray) -> list[Result]:
        results: list[Result] = []
        for first in range(0, len(samples), size := MOST_SECONDS * self._rate):
            self._samples.extend(samples[first : first + size])
            least = HURRIED_SECONDS if self._decoder.recent_gain > HURRY_GAIN else USUAL_SECONDS
            if self._samples.stop - self._analysed >= least * self._rate:
                with one_blas_thread():
                    results += self._advance()
        return results

    def finish(self) -> list[Result]:
        if not (stop := self._samples.stop):
            return []
        self._duration = stop / self._rate
        last = self._samples.view(stop - 1, stop)
        results = self.feed(last.repeat(round(ENDING_SECONDS * self._rate)))
        now = self._around.speech.stop
        with one_blas_thread():
            for span in self._decoder.finish():
                results += self._consider(span, now)
        return results + (self._leftovers.finish(self._duration) if self._leftovers else [])

    def _advance(self) -> Iterator[Result]:
        power = self._bands.feed(self._samples.view(self._analysed, self._samples.stop))
        self._analysed = self._samples.stop
        emissions, speech = self._emissions.feed(power)
        self._around.extend((power * self._loudness).sum(axis=1), speech)
        for span, now in self._decoder.feed(emissions):
            yield from self._consider(span, now)
        if self._leftovers:
            yield from self._leftovers.advance(self._around.speech.stop, self._duration)

    def _consider(self, span: Pass, now: int) -> Iterator[Result]:
        if self._leftovers:
            yield from self._leftovers.advance(now, self._duration)
        frames = span.stop - span.first
        if self._heard.stop - span.first > SHARED * min(
            frames, self._heard.stop - self._heard.first
        ):
            if span[:2] == self._heard[:2]:  # The word was accepted before it had faded.
                self._claim(span)
            return
        word = self._model.acoustics.words[span.word]
        cues = {
            "gain": math.log1p(span.gain),
            "gain a frame": span.gain / frames,
            "length": math.log(max(word.seconds, small.HOP_SECONDS)),
            "pace": math.log(frames / (FRAMES_A_SECOND * (word.seconds + word.pause_seconds) + 1)),
            "vocabulary": math.log(min(len(self._model.words), 40)),
            "takes": math.log(min(max(word.takes, 1), 50)),
        }
        around = self._around.cues(span.first, span.stop, now)
        if (promise := self._promise(cues | around)) < self._lowest_threshold:
            # It counts for nothing, but `evaluate` asks what a lower threshold would have let in.
            if self._on_doubt and promise >= LEAST_DOUBT and (find := self._scored(span, cues)):
                confidence = min(promise, self._confidence(find, find.cues | around))
                self._on_doubt(replace(find.result, word=None, confidence=confidence))
            return
        if not (find := self._scored(span, cues)):
            return
        self._around.explain(span.first, span.stop, float(logistic(find.cues["odds"])))
        doubted, self._doubted = self._doubted, None
        if doubted and -frames * SHARED < span.first - doubted.span.stop < NEXT_FRAMES:
            yield from self._decide(doubted, now)
        yield from self._decide(find, now)

    def _promise(self, cues: dict[str, float]) -> float:
        return float(logistic(self._spotting.screen.odds(cues)))

    def _scored(self, span: Pass, cues: dict[str, float]) -> Find | None:
        model, hop = self._model, self._bands.hop
        first = max(span.first - FRAMES_BEFORE, 0) * hop
        samples = self._samples.view(first, (span.stop + FRAMES_AFTER) * hop)
        speech = speech_in([Audio(samples, self._rate)], model.acoustics.filterbank)
        scores = model.scores(speech)
        (result,) = model.results(speech, scores)
        if result.start is None or result.end is None:
            return None
        start, end = (
            min(first / self._rate + at, self._duration) for at in (result.start, result.end)
        )
        cues = cues | {name: float(own[0]) for name, own in scores.cues.items()}
        cues["odds"] = float(model.decision.odds(scores)[0])
        cues["agreed"] = result.best == model.words[span.word]
        result = replace(result, start=round(start, 3), end=round(end, 3))
        return Find(span, result, cues, float(model.decision.not_unknown(scores)[0]))

    def _confidence(self, find: Find, cues: dict[str, float]) -> float:
        return float(logistic(self._spotting.verifier.odds(cues))) * find.not_unknown

    def _decide(self, find: Find, now: int) -> Iterator[Result]:
        (_, first, stop, _), word = find.span, cast(str, find.result.best)
        confidence = self._confidence(find, find.cues | self._around.cues(first, stop, now))
        reason = self._model.decision.doubt(word, confidence, find.not_unknown < 0.5)
        result = replace(
            find.result, word=None if reason else word, reason=reason, confidence=confidence
        )
        if self._leftovers:
            yield from self._leftovers.note(result, first, stop)
        if reason:
            self._doubted = find
            if self._on_doubt:
                self._on_doubt(result)
        else:
            self._claim(find.span)
            yield result

    def _claim(self, span: Pass) -> None:
        self._heard = span
        self._around.explain(span.first, span.stop, 1)
        if self._leftovers:
            self._leftovers.claim(span.stop)
