"""Recognize each sound that stands between pauses.

This is all that a model without an encoder can do, since it knows nothing of other talk. It also
serves words that are no speech, which an encoder takes for silence.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from recognizer.listening.noises import why_noise
from recognizer.listening.segmenter import LONGEST_SOUND_SECONDS, Segment, Segmenter
from recognizer.recognition.decision import SEVERAL, SEVERAL_WORDS
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result

TOO_LONG = f"over {LONGEST_SOUND_SECONDS:g} s of sound with no pause"


class BetweenPauses:
    def __init__(
        self,
        model: Recognizer,
        rate: int,
        pause_seconds: float,
        any_sound: bool,
        on_doubt: Callable[[Result], None] | None,
    ) -> None:
        self._model, self._rate, self._pause_seconds = model, rate, pause_seconds
        self._any_sound, self._on_doubt = any_sound, on_doubt
        self._segmenter = Segmenter(rate, pause_seconds)

    def feed(self, samples: np.ndarray) -> list[Result]:
        return list(map(self._result, self._segmenter.feed(samples)))

    def finish(self) -> list[Result]:
        return list(map(self._result, self._segmenter.flush()))

    def _result(self, segment: Segment) -> Result:
        if segment.endless:
            return Result(reason=TOO_LONG, start=round(segment.start, 3), end=round(segment.end, 3))
        result = self._model.recognize(
            segment.samples, self._rate, pause_seconds=self._pause_seconds
        )
        if not self._any_sound and (reason := why_noise(segment, self._rate)):
            result = replace(result, word=None, reason=reason, confidence=0.0)
        elif result.reason == SEVERAL:
            result = replace(result, reason=f"{SEVERAL_WORDS}; leave a pause between them")
        start, end = segment.start, segment.end
        if result.start is not None and result.end is not None:
            start, end = segment.origin + result.start, segment.origin + result.end
        result = replace(result, start=round(start, 3), end=round(end, 3))
        if self._on_doubt and result.word is None and result.confidence:
            self._on_doubt(result)
        return result
