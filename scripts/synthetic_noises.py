"""Seeded noise with no speech in it, to listen to."""

from collections.abc import Iterator

import numpy as np
from rooms import RATE, looped

SCENE_SECONDS = 60
NOISES = ("white", "pink", "brown", "narrow", "hum")


def rms(samples: np.ndarray) -> float:
    return float(samples.std())


def synthetic_noise(kind: str, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return one of ``NOISES`` with an RMS of 1."""
    hz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 20)
    spectrum = rng.standard_normal(2 * len(hz)).view(complex)
    if kind == "narrow":
        spectrum /= 1 + ((hz - rng.uniform(300, 3000)) / rng.uniform(100, 600)) ** 2
    elif kind == "hum":
        harmonics = np.arange(1, 30)
        lines = np.round(rng.choice([50, 60]) * harmonics * size / RATE).astype(int)
        spectrum[lines] *= 10 * size**0.5 / harmonics
    else:
        spectrum /= hz ** {"white": 0, "pink": 0.5, "brown": 1}[kind]
    samples = np.fft.irfft(spectrum, size).astype(np.float32)
    return samples / rms(samples)


def changing_gain(size: int, rng: np.random.Generator) -> np.ndarray:
    """Hold a level for 0.5 to 10 s, then step or ramp to another within 30 dB, or to silence."""
    times, decibels = [0.0], [rng.uniform(-30, 0)]
    while times[-1] * RATE < size:
        held = times[-1] + rng.uniform(0.5, 10)
        times += [held, held + (rng.uniform(0.1, 5) if rng.random() < 0.5 else 1e-3)]
        decibels += [decibels[-1], rng.uniform(-30, 0) if rng.random() < 0.9 else -100]
    curve = np.interp(np.arange(size) / RATE, times, decibels).astype(np.float32)
    return 10 ** (curve / 20) * (curve > -99)


def add_clicks(samples: np.ndarray, count: int, rng: np.random.Generator) -> None:
    """Add bursts that die away in 1 to 20 ms, up to 40 dB over the noise around them."""
    size = RATE // 8
    for at in rng.integers(len(samples) - size, size=count):
        decay = np.exp(-np.arange(size) / (rng.uniform(0.001, 0.02) * RATE))
        burst = synthetic_noise(rng.choice(NOISES[:4]), size, rng) * decay
        samples[at : at + size] += burst * rms(samples[at : at + size]) * 10 ** rng.uniform(0.5, 2)


def noise_scenes(
    minutes: int, rng: np.random.Generator, recording: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Yield a minute at a time of a recording, or else of synthetic noises with clicks.

    The level keeps changing, and at times falls to digital silence.
    """
    size = SCENE_SECONDS * RATE
    for minute in range(minutes):
        if recording is None:
            samples = synthetic_noise(NOISES[minute % len(NOISES)], size, rng)
            samples *= changing_gain(size, rng)
            add_clicks(samples, 10, rng)
        else:
            samples = looped(recording, size, rng) * changing_gain(size, rng)
        yield samples * np.float32(0.03)
