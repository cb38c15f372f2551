"""Band power to normalised cepstra."""

from functools import lru_cache

import numpy as np

from recognizer.features.endpoints import LEAST_POWER
from recognizer.features.settings import FrontEnd
from recognizer.ragged import Ragged

DECIBELS_A_NEPER = 10 / np.log(10)


@lru_cache(16)
def cosines(bands: int, count: int) -> np.ndarray:
    """Return the first columns of the orthonormal DCT-II."""
    basis = np.cos(np.pi * np.outer(np.arange(bands) + 0.5, np.arange(count)) / bands)
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)


def compressed(
    power: np.ndarray, energy: np.ndarray, peak: np.ndarray, top: np.ndarray, front_end: FrontEnd
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bands' levels, and the matrix that turns them into cepstra.

    By frame: its mean ``energy``, the ``peak`` of that around it, and the ``top`` of any band.
    """
    floor = top * np.float32(10 ** (-front_end.dynamic_range_db / 10)) + LEAST_POWER
    masking = energy * np.float32(10 ** (-front_end.masking_db / 10))
    levels = np.maximum(power, np.maximum(floor, masking)[:, None])
    if front_end.normalize:
        levels *= (1 / peak)[:, None]
    np.log(levels, out=levels)
    if front_end.compression:  # Gentler than a logarithm on the valleys, which noise fills.
        levels *= np.float32(front_end.compression)
        np.exp(levels, out=levels)
        levels -= 1
    scale = np.float32(DECIBELS_A_NEPER / (front_end.compression or 1))
    return levels, cosines(front_end.bands, front_end.width) * scale


def cepstra(power: np.ndarray, ragged: Ragged, front_end: FrontEnd) -> np.ndarray:
    """Return (frames, ``front_end.width``) MFCCs. Each clip is normalised on its own."""
    if front_end.noise_subtraction:
        around = ragged.window((-1, 1))
        smooth = power + power.take(around[:, 0], axis=0) + power.take(around[:, 1], axis=0)
        noise = np.minimum.reduceat(smooth, ragged.starts)
        noise *= np.float32(front_end.noise_subtraction / 3)
        power = np.maximum(power - ragged.spread(noise), power * np.float32(0.1))

    energy = power @ np.full(front_end.bands, 1 / front_end.bands, np.float32)
    peak = ragged.max(energy) + LEAST_POWER
    tops = ragged.spread(peak), ragged.spread(ragged.max(power))
    values = np.matmul(*compressed(power, energy, *tops, front_end))

    if front_end.mean_subtraction:
        loud = (energy >= ragged.spread(peak * np.float32(0.01))).astype(np.float32)
        mean = ragged.sum(values * loud[:, None]) / np.maximum(ragged.sum(loud), 1)[:, None]
        mean[:, 0] = 0  # The level is already set by the peak.
        values -= ragged.spread(mean * np.float32(front_end.mean_subtraction))
    return values
