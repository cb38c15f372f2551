"""Changes of sample rate."""

lazy import soxr

from recognizer.audio.samples import Audio


def resample(audio: Audio, rate: int) -> Audio:
    """Return the audio at ``rate``: the same object if it already is."""
    if audio.rate == rate:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate, rate), rate)
