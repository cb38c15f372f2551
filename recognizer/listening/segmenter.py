"""Cut a stream into the sounds that stand between pauses. No model is needed.

Each band's noise floor is the least power that it has lately had. A sound stays open until a pause
follows it, and is judged afresh whenever the floor rises, so a fan that starts is never a sound.
Only ratios of power count, so gain changes nothing. The stream is worked through in fixed steps,
so the size of its chunks changes nothing either.
"""

from typing import NamedTuple

import numpy as np

from recognizer.errors import ParameterError
from recognizer.features.filterbank import hann
from recognizer.features.spectra import bin_power

PAUSE_SECONDS = 0.3
LEAST_PAUSE_SECONDS, MOST_PAUSE_SECONDS = 0.1, 5.0
LONGEST_SOUND_SECONDS = 10.0
MARGIN_SECONDS = 0.15  # Of the noise on each side, which the front end needs to find endpoints.

FRAME_SECONDS = 0.01
WINDOW_FRAMES = 3
STEP_FRAMES = 5
BLOCK_STEPS = 32  # Transformed at once.
FLOOR_STEPS = 40  # The floor remembers 2 s.
OPENING_FRAMES = 100  # A stream may open on a word, so this much of it waits for a later floor.
BAND_EDGES_HZ = (130, 400, 700, 1050, 1450, 1900, 2400, 3000, 3800, 5200, 7000)

AUDIBLE = 10 ** (5 / 10)  # Over the floor: this keeps a sound open,
CLEAR = 10 ** (9 / 10)  # and a sound needs this for CLEAR_FRAMES.
CLEAR_FRAMES = 6
RANGE = 10 ** (-28 / 10)  # What lies further under a sound's peak is echo or breath.
SETTLED = 10 ** (-12 / 10)  # Steady noise this far under a sound's peak is a pause too.
EMPTY_BAND = 1e-5  # A band this far under the strongest holds only leakage.
LEAST_POWER = 1e-60


class Segment(NamedTuple):
    """A sound with a margin of its surroundings. Times are seconds of the stream."""

    samples: np.ndarray
    origin: float  # Of the first sample.
    start: float  # Of the sound itself.
    end: float

    @property
    def endless(self) -> bool:
        """Whether the sound was too long to hold, so that only its times are known."""
        return not len(self.samples)


def check_pause(seconds: float) -> None:
    if not LEAST_PAUSE_SECONDS <= seconds <= MOST_PAUSE_SECONDS:
        allowed = f"{LEAST_PAUSE_SECONDS:g} to {MOST_PAUSE_SECONDS:g} s"
        raise ParameterError(f"the pause must be {allowed}, not {seconds:g}")


def _level(power: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return how many times the floor each frame is, on average over the bands."""
    return (power / floor).sum(axis=1) / power.shape[1]


class Segmenter:
    """Feed it mono float samples. It holds ``LONGEST_SOUND_SECONDS`` and a pause at most."""

    def __init__(self, rate: int, pause_seconds: float = PAUSE_SECONDS) -> None:
        check_pause(pause_seconds)
        self._rate, self._hop = rate, round(rate * FRAME_SECONDS)
        self._pause = round(pause_seconds / FRAME_SECONDS)
        self._margin = min(round(MARGIN_SECONDS / FRAME_SECONDS), self._pause)
        self._settling = max(self._pause, round(PAUSE_SECONDS / FRAME_SECONDS))
        size = WINDOW_FRAMES * self._hop
        self._window = hann(size)
        self._edges = np.array([round(hz * size / rate) for hz in BAND_EDGES_HZ if hz < rate / 2])
        self._restart()

    def _restart(self) -> None:
        bands = len(self._edges) - 1
        self._samples = np.empty(0, np.float32)
        self._dropped = 0  # Samples of the stream before those held.
        self._frames = 0  # Frames analysed.
        self._power = self._floors = np.empty((0, bands))  # Of the last frames, still undecided.
        self._recent = np.full((FLOOR_STEPS, bands), np.inf)
        self._last_step: np.ndarray | None = None
        self._endless: Segment | None = None  # The times so far of an open sound too long to hold.

    def feed(self, samples: np.ndarray) -> list[Segment]:
        """Return the sounds that these samples complete."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        segments = []
        last = len(self._samples) - (STEP_FRAMES - 1 + WINDOW_FRAMES) * self._hop + 1
        starts = np.arange(self._frames * self._hop - self._dropped, last, STEP_FRAMES * self._hop)
        for at in range(0, len(starts), BLOCK_STEPS):
            for power in self._bands(starts[at : at + BLOCK_STEPS]):
                self._follow(power)
                segments += self._decide(self._pause)
        needed = (self._frames - len(self._power) - self._margin) * self._hop
        if needed > self._dropped:
            self._samples, self._dropped = self._samples[needed - self._dropped :], needed
        return segments

    def flush(self) -> list[Segment]:
        """End the stream, return the sound that was still open, and start a new stream."""
        segments = self._decide(0) if len(self._power) else []
        self._restart()
        return segments

    def _bands(self, starts: np.ndarray) -> np.ndarray:
        """Return the (steps, STEP_FRAMES, bands) power of the steps from some held samples on."""
        firsts = (starts[:, None] + self._hop * np.arange(STEP_FRAMES)).ravel()
        bins = bin_power(self._samples, firsts, self._window)[:, : self._edges[-1]]
        bands = np.add.reduceat(bins, self._edges[:-1], axis=1, dtype=float)
        return bands.reshape(len(starts), STEP_FRAMES, -1)

    def _follow(self, power: np.ndarray) -> None:
        """Hold one step's frames, and bring the floor up to date."""
        step = power.sum(axis=0) / STEP_FRAMES
        before = step if self._last_step is None else self._last_step
        self._recent[self._frames // STEP_FRAMES % FLOOR_STEPS] = (step + before) / 2
        self._last_step = step
        floor = self._recent.min(axis=0)
        floor += floor.max() * EMPTY_BAND + LEAST_POWER
        self._frames += STEP_FRAMES
        self._power = np.concatenate([self._power, power])
        self._floors = np.concatenate([self._floors, np.zeros_like(power)])
        if self._frames <= OPENING_FRAMES:
            self._floors[:] = floor
        else:
            np.maximum(self._floors, floor, out=self._floors)

    def _decide(self, pause: int) -> list[Segment]:
        """Close every sound that ``pause`` quiet frames follow, and forget the decided frames."""
        level = _level(self._power, self._floors)
        if len(level) > self._settling and self._raise_floor(level):
            level = _level(self._power, self._floors)
        held, peak = len(level), level.max()
        segments, closed = [], 0
        decided = held if self._frames > OPENING_FRAMES else 0
        loud = np.flatnonzero(level > max(AUDIBLE, peak * RANGE))
        if len(loud):
            cuts = ((loud[1:] - loud[:-1] > self._pause).nonzero()[0] + 1).tolist()
            for run in np.split(loud, cuts) if cuts else [loud]:
                first, stop = int(run[0]), int(run[-1]) + 1
                if held - stop < pause:
                    if (stop - first) * FRAME_SECONDS > LONGEST_SOUND_SECONDS:
                        self._endless, decided = self._extend(first - held, stop - held), stop - 1
                    else:
                        self._endless = self._endless and self._extend(first - held, stop - held)
                        decided = min(decided, max(0, first - self._margin))
                    break
                if self._endless:
                    segments.append(self._extend(first - held, stop - held))
                elif np.count_nonzero(level[run] > CLEAR) >= CLEAR_FRAMES:
                    segments.append(self._cut(first - held, stop - held))
                self._endless, closed = None, stop + pause
        elif self._endless:
            segments.append(self._endless)
            self._endless = None
        decided = max(decided, closed)
        self._power, self._floors = self._power[decided:], self._floors[decided:]
        return segments

    def _raise_floor(self, level: np.ndarray) -> bool:
        """If steady noise has followed a much louder sound, make it the floor and return True."""
        tail = self._power[-self._settling :]
        if not AUDIBLE < level[-self._settling :].max() < SETTLED * level.max():
            return False
        floor = np.maximum(tail.mean(axis=0), self._floors[-1])
        if _level(tail, floor).max() > AUDIBLE:
            return False
        np.maximum(self._floors, floor, out=self._floors)
        np.maximum(self._recent, floor, out=self._recent)
        return True

    def _extend(self, first: int, stop: int) -> Segment:
        """Return the endless sound's times with these frames, counted as in ``_cut``."""
        centre, seconds = self._frames + WINDOW_FRAMES // 2, self._hop / self._rate
        start = self._endless.start if self._endless else (centre + first) * seconds
        return Segment(np.empty(0, np.float32), start, start, (centre + stop) * seconds)

    def _cut(self, first: int, stop: int) -> Segment:
        """Copy out frames, counted back from the last one analysed, with their margins."""
        centre = self._frames + WINDOW_FRAMES // 2
        start, end = (centre + first) * self._hop, (centre + stop) * self._hop
        origin = max(0, start - self._margin * self._hop)
        last = end + self._margin * self._hop
        samples = self._samples[origin - self._dropped : last - self._dropped].copy()
        return Segment(samples, origin / self._rate, start / self._rate, end / self._rate)
