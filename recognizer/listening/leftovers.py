"""Account for the sounds of a stream that held no word."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from recognizer.listening.surroundings import FRAMES_A_SECOND, Surroundings
from recognizer.recognition.results import Result

TALK = "speech with none of the words"
NOISE = "a sound with no clear speech in it"

FLOOR_FRAMES = 2 * FRAMES_A_SECOND
AUDIBLE = 10 ** (10 / 10)  # Over the least energy of those frames.
FAINT = 10 ** (-60 / 10)  # Under their greatest.
SETTLING_FRAMES = 25  # After the longest break. The decoder has settled a word by then.
PIECE_FRAMES, SPARE_FRAMES = 10 * FRAMES_A_SECOND, 3 * FRAMES_A_SECOND
EDGE_FRAMES = 8  # A word's breath and echo.
SPEECH_FRAMES = 5


class Leftovers:
    """A sound is reported once a pause follows it. An endless one is reported in pieces."""

    def __init__(self, around: Surroundings, pause_frames: int) -> None:
        self._around, self._pause = around, pause_frames + SETTLING_FRAMES
        self._now = self._claimed = 0
        self._open: list[tuple[int, bool]] = []  # Audible frames, and whether each is speech.
        self._doubts: list[tuple[int, int, Result]] = []

    def advance(self, now: int, duration: float) -> Iterator[Result]:
        energy, speech = self._around.energy, self._around.speech
        while (frame := self._now) < now:
            self._now += 1
            lately = np.convolve(energy.view(frame - FLOOR_FRAMES, frame + 3), np.ones(3), "valid")
            spoken = bool(speech.view(frame, frame + 1)[0] > 0.5)
            # After digital silence a steady noise would be a sound for as long as the floor lags.
            loud = lately[-1] > max(AUDIBLE * lately.min(), FAINT * lately.max())
            if (spoken or loud) and self._claimed <= frame < duration * FRAMES_A_SECOND:
                self._open.append((frame, spoken))
            if self._open and frame - self._open[-1][0] >= self._pause:
                yield from self._close(frame)
            elif self._open and frame - self._open[0][0] >= PIECE_FRAMES + SPARE_FRAMES:
                yield from self._close(frame - SPARE_FRAMES)

    def note(self, result: Result, first: int, stop: int) -> Iterator[Result]:
        """Take a find's verdict. An accepted word ends the sound before it."""
        if result.word is None:
            self._doubts.append((first, stop, result))
            self._doubts = [own for own in self._doubts if own[1] > stop - 2 * PIECE_FRAMES]
            return
        yield from self._close(first - EDGE_FRAMES)

    def claim(self, stop: int) -> None:
        """Say that the sound up to a frame is an accepted word."""
        self._claimed = stop + EDGE_FRAMES
        self._open = [own for own in self._open if own[0] >= self._claimed]

    def finish(self, duration: float) -> list[Result]:
        return [*self.advance(self._around.speech.stop, duration), *self._close(self._now)]

    def _close(self, before: int) -> Iterator[Result]:
        """Report the open sound up to a frame: as a doubted word, if one makes up much of it."""
        own = [each for each in self._open if each[0] < before]
        self._open = self._open[len(own) :]
        if len(own) < 2:
            return
        first, stop = own[0][0], own[-1][0] + 1
        near = (r for a, b, r in self._doubts if 3 * (min(b, stop) - max(a, first)) > stop - first)
        plain = Result(reason=TALK if sum(spoken for _, spoken in own) >= SPEECH_FRAMES else NOISE)
        result = max(near, key=lambda result: result.confidence, default=plain)
        yield replace(result, start=first / FRAMES_A_SECOND, end=stop / FRAMES_A_SECOND)
