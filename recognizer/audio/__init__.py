"""Files, bytes, arrays and streams to mono samples at a given rate."""

from recognizer.audio.reading import read, sample_rate, stream
from recognizer.audio.resampling import resample
from recognizer.audio.samples import (
    MAX_CHANNELS,
    MAX_RATE,
    MAX_SECONDS,
    MIN_RATE,
    Audio,
    from_samples,
    wav_bytes,
)
lazy from recognizer.audio.sources import MAX_PIPE_BYTES, Source

__all__ = [
    "MAX_CHANNELS",
    "MAX_PIPE_BYTES",
    "MAX_RATE",
    "MAX_SECONDS",
    "MIN_RATE",
    "Audio",
    "Source",
    "from_samples",
    "read",
    "resample",
    "sample_rate",
    "stream",
    "wav_bytes",
]
