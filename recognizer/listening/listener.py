"""Recognize the words of a stream as it arrives."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from recognizer.audio.samples import Refusal, check_format, named
from recognizer.listening.noises import why_noise
from recognizer.listening.segmenter import LONGEST_SOUND_SECONDS, PAUSE_SECONDS, Segment, Segmenter
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result

TOO_LONG = f"over {LONGEST_SOUND_SECONDS:g} s of sound with no pause"


class Listener:
    """Finds words spoken with pauses between them, in mono samples at ``rate``.

    A quiet stretch shorter than ``pause_seconds`` is part of a word. Results carry times from the
    start of the stream. Only accepted words are returned, unless ``rejected`` asks for every sound.
    Clicks and bursts of noise are rejected whatever the model says, unless ``any_sound`` is set.
    One listener follows one stream; many can share a model.
    """

    def __init__(
        self,
        model: Recognizer,
        rate: int,
        *,
        pause_seconds: float = PAUSE_SECONDS,
        rejected: bool = False,
        any_sound: bool = False,
    ) -> None:
        try:
            check_format(rate, 1)
        except Refusal as cause:
            raise named("stream", cause) from None
        self._model, self._rate, self._any_sound = model, rate, any_sound
        self._pause_seconds, self._rejected = pause_seconds, rejected
        self._segmenter = Segmenter(rate, pause_seconds)

    def feed(self, samples: Any) -> list[Result]:
        """Take the next chunk, of any length, and return the words that it completes.

        Samples are floats or integers at any gain, with shape (n,) or (n, 1).
        """
        return self._recognize(self._segmenter.feed(_checked(samples)))

    def flush(self) -> list[Result]:
        """End the stream and return its last word. The next chunk starts a new one at time 0."""
        return self._recognize(self._segmenter.flush())

    def listen(self, chunks: Iterable[Any]) -> Iterator[Result]:
        """Feed every chunk and flush, yielding each word as soon as it is known."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.flush()

    def _recognize(self, segments: list[Segment]) -> list[Result]:
        results = map(self._result, segments)
        return [result for result in results if self._rejected or result.word is not None]

    def _result(self, segment: Segment) -> Result:
        if segment.endless:
            return Result(reason=TOO_LONG, start=round(segment.start, 3), end=round(segment.end, 3))
        result = self._model.recognize(
            segment.samples, self._rate, pause_seconds=self._pause_seconds
        )
        if not self._any_sound and (reason := why_noise(segment, self._rate)):
            result = replace(result, word=None, reason=reason, confidence=0.0)
        start, end = segment.start, segment.end
        if result.start is not None and result.end is not None:
            start, end = segment.origin + result.start, segment.origin + result.end
        return replace(result, start=round(start, 3), end=round(end, 3))


def _checked(samples: Any) -> np.ndarray:
    """Return float32 samples. No chunk is rescaled by its own peak, as a clip would be."""
    array = np.asarray(samples)
    if array.dtype.kind not in "iuf":
        raise named("stream", f"samples must be integers or floats, not {array.dtype}")
    if not array.ndim or array.shape[1:] not in ((), (1,)):
        raise named("stream", f"a chunk must be one channel of samples, not shape {array.shape}")
    with np.errstate(over="ignore"):
        array = array.astype(np.float32, copy=False).ravel()
    if not np.isfinite(array).all():
        raise named("stream", "holds NaN or infinite samples")
    return array
