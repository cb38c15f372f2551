"""One Wyoming request, for a transcript or for wake words: its audio in, and its answers out."""

import io
import time
from abc import ABC, abstractmethod
from collections.abc import Collection

import numpy as np
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk
from wyoming.event import Event
from wyoming.wake import Detection, NotDetected

from recognizer.audio.mixing import Mixer
from recognizer.audio.pcm import open_raw
from recognizer.audio.samples import Refusal, check_format
from recognizer.listening.listener import Listener
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result

MAX_SECONDS = 30
MAX_AUDIO_BYTES = 8 << 20
PATIENCE_SECONDS = 10.0  # Home Assistant has no time limit for a service that finds the end itself.
LEAST_SECONDS = 0.05  # Less audio is not worth a turn on a thread.
SUBTYPES = {1: "PCM_U8", 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}

Answers = list[tuple[Event, Result]]


class Request(ABC):
    """``add`` is quick, and ``hear`` is the work. Every chunk states its own format."""

    def __init__(self, model: Recognizer) -> None:
        self._model, self._pcm, self._mix = model, bytearray(), Mixer()
        self._format: tuple[int, int, int] | None = None
        self._listener: Listener | None = None
        self._bytes, self._bytes_a_second = 0, 1
        self._answered = False

    @property
    def seconds(self) -> float:
        return self._bytes / self._bytes_a_second

    def add(self, chunk: AudioChunk) -> bool:
        """Take a chunk, and say whether there is enough to hear."""
        stated = rate, width, channels = chunk.rate, chunk.width, chunk.channels
        if not all(type(number) is int for number in stated) or width not in SUBTYPES:
            raise Refusal("rate, width and channels must be whole numbers, and width 1 to 4")
        check_format(rate, channels)
        if self._format not in (None, stated):
            raise Refusal("the audio changed format within a request")
        self._format, self._bytes_a_second = stated, rate * width * channels
        self._bytes += len(chunk.audio)
        self._pcm += chunk.audio
        return len(self._pcm) >= LEAST_SECONDS * self._bytes_a_second

    def _results(self, last: bool) -> list[Result]:
        if not self._format:
            return []
        rate, width, channels = self._format
        listener = self._listener = self._listener or Listener(self._model, rate, rejected=True)
        whole = len(self._pcm) - len(self._pcm) % (width * channels)
        blocks = open_raw(io.BytesIO(self._pcm[:whole]), rate, channels, SUBTYPES[width]).blocks(0)
        del self._pcm[:whole]
        results = listener.feed(np.concatenate([np.zeros(0, "f"), *map(self._mix, blocks)]))
        return results + listener.flush() if last else results

    @abstractmethod
    def hear(self, last: bool) -> Answers:
        """Work through the audio so far. ``last`` says that no more will come."""

    @abstractmethod
    def again(self, announced: bool) -> Request:
        """Return a new request for the same thing."""


class Transcription(Request):
    """Is answered once: with its first word, as soon as that ends.

    Audio that nothing announced may yet be given up, so it is answered only when it stops.
    """

    def __init__(self, model: Recognizer, announced: bool) -> None:
        super().__init__(model)
        self._announced = announced
        self._rejection, self._began = Result(reason="no sound"), 0.0

    def add(self, chunk: AudioChunk) -> bool:
        self._began = self._began or time.monotonic()
        enough = super().add(chunk)
        if self.seconds > MAX_SECONDS or self._bytes > MAX_AUDIO_BYTES:
            raise Refusal(f"too long: the limit is {MAX_SECONDS} s and {MAX_AUDIO_BYTES >> 20} MB")
        return enough and self._announced and not self._answered

    def hear(self, last: bool) -> Answers:
        if self._answered:
            return []
        # A recording that is sent faster than it was spoken is heard to its end.
        last = last or min(self.seconds, time.monotonic() - self._began) >= PATIENCE_SECONDS
        for result in self._results(last):
            if result.word is not None:
                self._answered = True
                return [(Transcript(result.word).event(), result)]
            self._rejection = max(result, self._rejection, key=lambda own: own.confidence)
        self._answered = last
        return [(Transcript("").event(), self._rejection)] * last

    def again(self, announced: bool) -> Request:
        return Transcription(self._model, announced)


class Waking(Request):
    """Is answered for each of some words, for as long as its audio goes on."""

    def __init__(self, model: Recognizer, names: Collection[str]) -> None:
        super().__init__(model)
        self._names = {model.words[model.index(name)] for name in names} or set(model.words)
        self._timestamp: int | None = None

    def add(self, chunk: AudioChunk) -> bool:
        self._timestamp = chunk.timestamp if type(chunk.timestamp) is int else None
        return super().add(chunk)

    def hear(self, last: bool) -> Answers:
        when = round(1000 * self.seconds) if self._timestamp is None else self._timestamp
        heard = (result for result in self._results(last) if result.word in self._names)
        answers = [(Detection(result.word, when).event(), result) for result in heard]
        self._answered |= bool(answers)
        if last and not self._answered:
            return [(NotDetected().event(), Result(reason="no wake word was said"))]
        return answers

    def again(self, announced: bool) -> Request:
        return Waking(self._model, self._names)
