"""What a stream has lately held, and how a find stands out from it.

Talk holds stretches that sound like any short word. They are as loud as the talk around them,
and a word that is meant for the listener is louder, or stands between pauses.
"""

import numpy as np

from recognizer.features.encoders import small

FRAMES_A_SECOND = round(1 / small.HOP_SECONDS)
RANGE_DB = -35, 12  # Of the levels, relative to a find's own.
# Stretches before a find's first frame, and after its last, in frames.
JUST_BEFORE, BEFORE, LATELY, LONG = 12, 40, 150, 600
GAP, JUST_AFTER, AFTER = 1, 6, 14
SMOOTHING = 5


class Track:
    """A value for each frame or sample of a stream, of which the last ``size`` can be read."""

    def __init__(self, size: int) -> None:
        self._values, self._size = np.zeros(2 * size, np.float32), size
        self._first = self.stop = 0

    def extend(self, values: np.ndarray) -> None:
        """Add at most ``size`` values."""
        if (end := self.stop - self._first) + len(values) > len(self._values):
            self._values[: self._size] = self._values[end - self._size : end]
            self._first, end = self.stop - self._size, self._size
        self._values[end : end + len(values)] = values
        self.stop += len(values)

    def view(self, first: int, stop: int) -> np.ndarray:
        """Return some values, less those before the stream's start."""
        return self._values[max(first, 0) - self._first : max(stop, 0) - self._first]


def _mean(values: np.ndarray) -> float:
    return float(np.add.reduce(values)) / max(len(values), 1)


def _smoothed(values: np.ndarray) -> np.ndarray:
    whole = values[len(values) % SMOOTHING :].reshape(-1, SMOOTHING)
    return whole.sum(axis=1) / SMOOTHING if len(whole) else np.zeros(1)


class Surroundings:
    def __init__(self, frames: int) -> None:
        """``frames`` is how far the stream may have run past the start of a find."""
        self.energy, self.speech, self.stray = (Track(LONG + frames) for _ in range(3))

    def extend(self, energy: np.ndarray, speech: np.ndarray) -> None:
        """``speech``, from 0 to 1, lags by the encoder's look ahead."""
        self.energy.extend(energy)
        self.speech.extend(speech)
        self.stray.extend(np.ones(len(energy)))

    def explain(self, first: int, stop: int, share: float) -> None:
        """Say that a stretch holds one of the model's words, and so is no sign of talk."""
        stray = self.stray.view(first - 2, stop + 2)
        np.minimum(stray, 1 - share, out=stray)

    def cues(self, first: int, stop: int, now: int) -> dict[str, float]:
        """Return the cues of a find, from what was known once ``now`` frames were encoded."""
        own = self.energy.view(first, stop).astype(float)
        level, past = _mean(own) + 1e-60, (first - LONG, first - GAP)
        energy, stray = self.energy.view(*past) / np.float64(level), self.stray.view(*past)
        ahead = stop + GAP, min(stop + AFTER, now + small.AHEAD_FRAMES)
        after = self.energy.view(*ahead) / np.float64(level)
        around = _smoothed(np.concatenate([energy[-LATELY:], after]))
        floor = float(around.min())
        sound, talk = np.maximum(energy - floor, 0) * stray, self.speech.view(*past) * stray
        voices, after = sound * talk, np.maximum(after - floor, 0) * self.stray.view(*ahead)
        peaks = np.sort(_smoothed(voices))
        levels = {
            "floor": floor,
            "usual level": np.sort(around)[len(around) // 2],
            "peak": _smoothed(own).max() / level,
            "sound just before": _mean(sound[-JUST_BEFORE:]),
            "sound before": _smoothed(sound[-BEFORE:]).max(),
            "talk before": _smoothed(voices[-BEFORE:]).max(),
            "talk lately": _smoothed(voices[-LATELY:]).max(),
            "talk's peak": peaks[-1],
            "talk's level": peaks[-1 - len(peaks) // 8],
            "talk's mean": voices.sum() / (talk.sum() + 25),
            "sound's mean": _mean(sound),
            "sound lately": _mean(sound[-LATELY:]),
            "sound just after": _mean(after[:JUST_AFTER]),
            "sound after": _mean(after[JUST_AFTER:]),
        }
        decibels = (10 * np.log10(np.array(list(levels.values())) + 1e-9)).clip(*RANGE_DB)
        return dict(zip(levels, decibels.tolist(), strict=True)) | {
            "speech": _mean(self.speech.view(first, stop)),
            "talk share before": _mean(talk[-BEFORE:]),
            "talk share": float(np.sqrt(_mean(talk))),
        }
