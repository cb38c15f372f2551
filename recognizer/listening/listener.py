"""Recognize the words of a stream as it arrives."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from recognizer.audio.samples import Refusal, check_format, named
from recognizer.errors import ParameterError
from recognizer.listening.pauses import BetweenPauses
from recognizer.listening.segmenter import PAUSE_SECONDS, check_pause
from recognizer.listening.spotter import Spotter
from recognizer.models.recursions import without_compiling
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result

AWAKE_SECONDS = 5.0
LIVE_SECONDS = 1  # A shorter chunk may come from a microphone, which cannot wait for numba to load.


class Listener:
    """Finds a model's words in mono samples at ``rate``. One listener follows one stream.

    Results carry times from the start of the stream. Only accepted words are returned, unless
    ``rejected`` asks for every sound. A word may hold a break of ``pause_seconds``, or as long a
    one as its takes did. With ``any_sound`` a click or a hiss can be a word. With ``wake``, other
    words count only if they start within ``awake_seconds`` of that one. ``on_doubt`` hears of every
    word that was weighed and rejected.
    """

    def __init__(
        self,
        model: Recognizer,
        rate: int,
        *,
        pause_seconds: float | None = None,
        rejected: bool = False,
        any_sound: bool = False,
        wake: str | None = None,
        awake_seconds: float = AWAKE_SECONDS,
        on_doubt: Callable[[Result], None] | None = None,
    ) -> None:
        try:
            check_format(rate, 1)
        except Refusal as cause:
            raise named("stream", cause) from None
        if pause_seconds is not None:
            check_pause(pause_seconds)
        if not awake_seconds > 0:
            raise ParameterError(f"the time awake must be over 0 s, not {awake_seconds:g}")
        self._rate, self._rejected, self._awake_seconds = rate, rejected, awake_seconds
        self._wake = None if wake is None else model.words[model.index(wake)]

        def finder() -> Spotter | BetweenPauses:
            if model.decision.spotting and not any_sound:
                return Spotter(model, rate, pause_seconds or 0, rejected, on_doubt)
            return BetweenPauses(model, rate, pause_seconds or PAUSE_SECONDS, any_sound, on_doubt)

        self._new_finder = finder
        self._finder: Spotter | BetweenPauses | None = finder()
        self._awake_until = -math.inf

    def feed(self, samples: Any) -> list[Result]:
        """Take the next chunk, of any length, and return the words that it completes.

        Samples are floats or integers at any gain, with shape (n,) or (n, 1).
        """
        samples = _checked(samples)
        live = len(samples) < LIVE_SECONDS * self._rate
        with without_compiling() if live else nullcontext():
            self._finder = self._finder or self._new_finder()
            return self._counted(self._finder.feed(samples))

    def flush(self) -> list[Result]:
        """End the stream and return its last words. The next chunk starts a new one at time 0."""
        with without_compiling():
            results = self._counted(self._finder.finish()) if self._finder else []
        self._finder, self._awake_until = None, -math.inf
        return results

    def listen(self, chunks: Iterable[Any]) -> Iterator[Result]:
        """Feed every chunk and flush, yielding each word as soon as it is known."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.flush()

    def _counted(self, results: list[Result]) -> list[Result]:
        woken = map(self._after_wake, results)
        return [result for result in woken if self._rejected or result.word is not None]

    def _after_wake(self, result: Result) -> Result:
        if self._wake is None or result.word is None or result.start is None or result.end is None:
            return result
        if result.word == self._wake:
            self._awake_until = result.end + self._awake_seconds
        elif result.start > self._awake_until:
            reason = f"{result.word!r}, but not within {self._awake_seconds:g} s of {self._wake!r}"
            return replace(result, word=None, reason=reason)
        return result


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
