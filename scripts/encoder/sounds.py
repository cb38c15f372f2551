"""A source's sound on disk: short pieces at 16 kHz, end to end."""

import json
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer import audio
from recognizer.features.spectra import spectra
from recognizer.ragged import Ragged

RATE, HOP = 16000, 320
LONGEST = 200  # Frames in a piece. The teacher's cost grows with the square.
MARGIN = 5


class Recording(NamedTuple):
    sound: audio.Audio
    voice: str
    text: str | None = None  # Equal for recordings that are known to say the same.


def _parts(level, first, stop):
    """Cut at the quietest frames until no part is too long."""
    if stop - first <= LONGEST:
        return [(first, stop)]
    third = (stop - first) // 3
    cut = first + third + level[first + third : stop - third].argmin()
    return _parts(level, first, cut) + _parts(level, cut, stop)


def pieces(sound):
    """Yield whole frames of int16 samples, without the silence at their ends."""
    samples = audio.resample(sound, RATE).samples
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    if len(frames) < 2 * MARGIN or not np.ptp(frames):
        return
    level = np.convolve(frames.var(axis=1), np.ones(3), "same")
    heard = level > max(level.max() * 1e-4, min(3 * np.quantile(level, 0.05), level.max() / 300))
    for first, stop in _parts(level, 0, len(level)):
        if len(kept := np.flatnonzero(heard[first:stop])) >= MARGIN:
            own = frames[first:stop][max(kept[0] - MARGIN, 0) : kept[-1] + MARGIN].ravel()
            own = own - own.mean()
            yield (own * (30000 / np.abs(own).max())).astype(np.int16)


def save(path, recordings, most_seconds=np.inf):
    kept, labels, seconds = [], [], 0
    for sound, voice, text in recordings:
        own = list(pieces(sound))
        kept += own
        labels += [(len(piece) // HOP, voice, text if len(own) == 1 else None) for piece in own]
        if (seconds := seconds + sum(map(len, own)) / RATE) >= most_seconds:
            break
    np.save(path.with_suffix(".npy"), np.concatenate(kept))
    path.with_suffix(".json").write_text(json.dumps(labels))


class Sounds:
    """A saved source, or its first pieces up to so many frames: they are in a random order."""

    def __init__(self, path, most_frames=np.inf):
        self.name, labels = path.stem, json.loads(path.with_suffix(".json").read_text())
        count = np.searchsorted(np.cumsum([label[0] for label in labels]), most_frames)
        lengths, self.voices, self.texts = zip(*labels[:count], strict=True)
        self.ragged = Ragged.of(lengths)
        self.samples = np.asarray(np.load(path.with_suffix(".npy"), "r"))
        self.rows = [slice(*ends) for ends in pairwise(self.ragged.bounds.tolist())]

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        rows = self.rows[index]
        return self.samples[rows.start * HOP : rows.stop * HOP] * np.float32(2**-15)

    def band_power(self, chosen, filterbank):
        clips = (audio.Audio(self[index], RATE) for index in chosen)
        return [own.power[:-1] for own in spectra(clips, filterbank)]
