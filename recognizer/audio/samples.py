"""The ``Audio`` type, the limits on it, and the way from any array to it."""

import io
import math
import wave
from typing import Any, NamedTuple

import numpy as np

from recognizer.audio.mixing import Mixer
from recognizer.errors import AudioError

MAX_SECONDS = 120
MIN_RATE = 6_000
MAX_RATE = 192_000
MAX_CHANNELS = 16

# Samples, over all channels, that are mixed at once. An ordinary clip is a single block.
BLOCK_SAMPLES = 1 << 20


class Audio(NamedTuple):
    """Mono float32 samples, full scale at 1, and their rate in Hz."""

    samples: np.ndarray
    rate: int


class Refusal(Exception):
    """Why some audio is refused. The public functions add its name and raise ``AudioError``."""


def named(name: str, cause: object) -> AudioError:
    """Return the one-line error for an input, whatever characters its name holds."""
    line = f"{name}: {cause}"
    return AudioError("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))


def check_format(rate: float, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise Refusal(f"the sample rate is {rate} Hz; it must be {MIN_RATE} to {MAX_RATE} Hz")
    if not 1 <= channels <= MAX_CHANNELS:
        raise Refusal(f"has {channels} channels; the limit is {MAX_CHANNELS}")


def check_length(frames: int, rate: int) -> None:
    if frames > MAX_SECONDS * rate:
        raise Refusal(
            f"too long: the limit is {MAX_SECONDS} s a clip; use `listen` or `split` on it"
        )


def finite_peak(samples: np.ndarray) -> float:
    """Return the largest magnitude, and refuse NaN and infinity."""
    with np.errstate(invalid="ignore"):
        peak = max(float(samples.max()), -float(samples.min()))
    if not math.isfinite(peak):
        raise Refusal("holds NaN or infinite samples")
    return peak


def to_full_scale(samples: np.ndarray, peak: float) -> np.ndarray:
    """Bring the peak between 0.5 and 1 by a power of two, which loses no precision."""
    return np.ldexp(samples, -math.frexp(peak)[1])


def from_samples(samples: Any, rate: int, name: str = "samples") -> Audio:
    """Check an array or list of numbers, with its channels on either axis, and make it mono."""
    try:
        frames = _frames_by_channels(samples)
        rate = _whole_rate(rate)
        check_format(rate, frames.shape[1])
        check_length(len(frames), rate)
        peak = finite_peak(frames)
        mix, step = Mixer(), BLOCK_SAMPLES // frames.shape[1]
        starts = range(0, len(frames), step)
        blocks = [mix(_as_float32(frames[at : at + step], peak)) for at in starts]
    except Refusal as cause:
        raise named(name, cause) from None
    return Audio(np.concatenate(blocks), rate)


def _whole_rate(rate: Any) -> int:
    try:
        if int(rate) == rate:
            return int(rate)
    except TypeError, ValueError, OverflowError:
        pass
    raise Refusal(f"the sample rate must be a whole number of Hz, not {rate!r}")


def _frames_by_channels(samples: Any) -> np.ndarray:
    try:
        array = np.asarray(samples)
    except TypeError, ValueError:
        raise Refusal("not a rectangular array of numbers") from None
    if array.dtype.kind not in "iuf":
        raise Refusal(f"samples must be integers or floats, not {array.dtype}")
    if array.ndim not in (1, 2):
        raise Refusal(f"samples must have one or two dimensions, not shape {array.shape}")
    if not array.size:
        raise Refusal("holds no samples")
    if array.ndim == 1:
        return array[:, None]
    return array if array.shape[0] >= array.shape[1] else array.T


def _as_float32(block: np.ndarray, peak: float) -> np.ndarray:
    kind, bits = block.dtype.kind, 8 * block.dtype.itemsize
    if kind == "f":
        # Outside this range the numbers are in some other unit than full scale.
        if not 2.0**-16 <= peak <= 2:
            block = to_full_scale(block, peak)
        return block.astype(np.float32, copy=False)
    if kind == "u":
        return (block / 2.0 ** (bits - 1) - 1).astype(np.float32)
    if bits > 16:
        # A list of 16-bit values arrives as int64, so the values tell the width, not the type.
        bits = next(width for width in (16, 24, 32, 64) if peak <= 2.0 ** (width - 1))
    return block.astype(np.float32) * np.float32(2.0 ** (1 - bits))


def wav_bytes(audio: Audio) -> bytes:
    """Encode as 16-bit WAV. Audio past full scale is turned down, not clipped."""
    scaled = np.asarray(audio.samples, np.float64) * 32768
    scaled /= max(1.0, scaled.max(initial=0) / 32767, scaled.min(initial=0) / -32768)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(audio.rate)
        file.writeframes(np.rint(scaled).astype(np.int16).tobytes())
    return buffer.getvalue()


def clipped_seconds(audio: Audio) -> float:
    """Return how long the samples lie at their ceiling.

    Audio that was clipped and then turned down still has flat tops, at its own peak. In a faint
    recording, coarse steps make those too.
    """
    size = np.abs(audio.samples)
    return np.count_nonzero(size >= min(max(0.9995 * size.max(), 0.2), 0.99)) / audio.rate
