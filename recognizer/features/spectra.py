"""Samples to mel band power."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer.audio import Audio, resample
from recognizer.audio.samples import clipped_seconds
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import FrontEnd
from recognizer.ragged import Ragged

GROUP_SAMPLES = 1 << 20
BLOCK_SAMPLES = 1 << 18  # Of frames, at once: they should stay in the cache.
FLAT = 1e-5  # Of the samples' range.


class Spectrum(NamedTuple):
    power: np.ndarray  # (frames, bands)
    origin_seconds: float  # Where in the recording the first frame is centred.
    duration_seconds: float  # Of the whole recording.
    clipped_seconds: float = 0


def _without_padding(samples: np.ndarray) -> tuple[np.ndarray, int]:
    """Drop flat runs at the ends: digital zeros, also once they are offset or resampled."""
    head, tail = samples[:3].tolist(), samples[-3:].tolist()
    if len(samples) < 3 or min(max(head) - min(head), max(tail) - min(tail)) > FLAT:
        return samples, 0
    moving = np.abs(np.diff(samples)) > FLAT * np.ptp(samples)
    if not moving.any():
        return samples[:1], 0
    first, after = int(moving.argmax()), int(moving[::-1].argmax())
    first, after = first + bool(first), after + bool(after)  # A run's last sample is flat too.
    return samples[min(first, len(samples) - after - 1) : len(samples) - after], first


def _cleaned(audio: Audio, front_end: FrontEnd) -> tuple[np.ndarray, float]:
    """Return the samples at the front end's rate, and the seconds dropped from their start."""
    samples, skipped = audio.samples, 0
    if front_end.normalize:  # Before resampling, which would turn an offset's edges into clicks.
        samples, skipped = _without_padding(samples)
        samples = samples - float(np.add.reduce(samples)) / len(samples)
    if audio.rate != front_end.rate:
        samples = resample(Audio(samples, audio.rate), front_end.rate).samples
    return samples, skipped / audio.rate


def bin_power(samples: np.ndarray, firsts: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Return the power spectra of the frames that start at some of the float32 samples."""
    size = len(window)
    frames = np.ndarray((max(len(samples) - size + 1, 0), size), np.float32, samples, 0, (4, 4))
    frames = frames[firsts]
    frames *= window
    # With "forward" scaling numpy stays in float32, and is several times as fast.
    bins = np.abs(np.fft.rfft(frames, norm="forward"))
    bins *= bins
    return bins


def _transform(
    clips: list[tuple[np.ndarray, float, float, float]], filterbank: Filterbank
) -> Iterator[Spectrum]:
    front_end, window, filters = filterbank.front_end, filterbank.window, filterbank.matrix
    size, hop, gap = len(window), front_end.hop, np.zeros(len(window), np.float32)
    joined = np.concatenate([gap, *(part for clip in clips for part in (clip[0], gap))])
    lengths = np.array([len(clip[0]) for clip in clips])
    ragged = Ragged.of(lengths // hop + 1)
    firsts = np.cumsum(lengths + size) - lengths - size // 2
    starts = ragged.spread(firsts) + ragged.positions * hop
    power, step = np.empty((len(starts), front_end.bands), np.float32), BLOCK_SAMPLES // size
    for first in range(0, len(starts), step):
        bins = bin_power(joined, starts[first : first + step], window)
        np.matmul(bins, filters, out=power[first : first + step])
    for clip, (first, stop) in zip(clips, pairwise(ragged.bounds.tolist()), strict=True):
        yield Spectrum(power[first:stop], *clip[1:])


def spectra(recordings: Iterable[Audio], filterbank: Filterbank) -> Iterator[Spectrum]:
    """Yield each recording's mel band power.

    Short clips are transformed together: long numpy calls let threads run side by side.
    """
    waiting, size = [], 0
    for audio in recordings:
        seconds = len(audio.samples) / audio.rate, clipped_seconds(audio)
        waiting.append((*_cleaned(audio, filterbank.front_end), *seconds))
        size += len(waiting[-1][0])
        if size >= GROUP_SAMPLES:
            yield from _transform(waiting, filterbank)
            waiting, size = [], 0
    if waiting:
        yield from _transform(waiting, filterbank)


def spectrum(audio: Audio, filterbank: Filterbank) -> Spectrum:
    """Return one recording's mel band power."""
    return next(spectra([audio], filterbank))
