"""One recording of a repeated word to its takes."""

import numpy as np

from recognizer.live.noises import why_noise
from recognizer.live.segmenter import Segment

FAINT = 10 ** (-20 / 20)  # Of the usual take's amplitude: a breath, or someone in the next room.
TOO_FAINT = "far quieter than the other sounds"


def why_not_takes(segments: list[Segment], rate: int, any_sound: bool) -> list[str | None]:
    """Return, for each sound of a recording, why it is no take, or None if it is one."""
    reasons = [None if any_sound else why_noise(segment, rate) for segment in segments]
    sizes = [float(np.ptp(segment.samples)) for segment in segments]
    voices = [size for size, reason in zip(sizes, reasons, strict=True) if not reason]
    # The upper quartile, since there may be a breath for every take.
    least = FAINT * np.quantile(voices, 0.75) if voices else 0
    return [
        reason or (TOO_FAINT if size < least else None)
        for size, reason in zip(sizes, reasons, strict=True)
    ]
