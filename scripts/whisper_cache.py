"""Let a measurement run Whisper once on each clip, however many models meet that clip."""

import hashlib
from itertools import pairwise

import numpy as np

from recognizer.features.encoders.streams import WhisperEncoder
from recognizer.features.transforms import Bands
from recognizer.ragged import Ragged


def remember_whisper():
    """It keeps about 100 kB a clip, so it is for scripts only."""
    outputs, known = WhisperEncoder.outputs, {}

    def remembered(encoder, bands):
        which = encoder.weights["conv2.bias"].tobytes() + encoder.to_density.tobytes()
        clips = (bands.power[a:b] for a, b in pairwise(bands.ragged.bounds))
        keys = [hashlib.sha1(which + clip.tobytes()).digest() for clip in clips]
        if new := [at for at, key in enumerate(keys) if key not in known]:
            rows, ragged = bands.ragged.select(np.array(new))
            frames, steps = outputs(encoder, Bands(bands.power[rows], ragged, bands.front_end))
            parts = np.split(frames.astype(np.float16), steps.bounds[1:-1])
            known.update(zip((keys[at] for at in new), parts, strict=True))
        parts = [known[key] for key in keys]
        return np.concatenate(parts, dtype="f"), Ragged.of(list(map(len, parts)))

    WhisperEncoder.outputs = remembered
