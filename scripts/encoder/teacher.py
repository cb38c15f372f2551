"""Whisper's frames for a source's pieces."""

from dataclasses import replace

import numpy as np

from encoder.sounds import RATE
from recognizer import FrontEnd
from recognizer.features.encoders import whisper
from recognizer.features.filterbank import Filterbank
from recognizer.ragged import Ragged


def taught(sounds, weights):
    """Return a half-precision row for each of the source's frames."""
    weights, parts = {name: own.astype("f") for name, own in weights.items()}, []
    bands = Filterbank.of(replace(FrontEnd.load("whisper"), rate=RATE, normalize=False))
    for pieces, _, ragged in sounds.ragged.batches(700):
        power = np.concatenate(sounds.band_power(range(pieces.start, pieces.stop), bands))
        frames, _ = whisper.encoded(weights, power, Ragged.of(2 * ragged.lengths), 0.01)
        parts.append(frames.astype(np.float16))
    return np.concatenate(parts)
