"""Changes of sample rate, for clips and for streams."""

import numpy as np
import soxr

from recognizer.audio.samples import Audio


def resample(audio: Audio, rate: int) -> Audio:
    """Return the audio at ``rate``: the same object if it already is."""
    if audio.rate == rate:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate, rate), rate)


class Resampler:
    """Resample a stream block by block, to the samples that ``resample`` gives for all of it."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._stream = None if from_rate == to_rate else soxr.ResampleStream(from_rate, to_rate, 1)

    def __call__(self, block: np.ndarray, last: bool = False) -> np.ndarray:
        """Return the samples that are ready, perhaps none. ``last`` flushes the rest."""
        block = np.ascontiguousarray(block, np.float32)
        return block if self._stream is None else self._stream.resample_chunk(block, last)
