"""Tell clicks and bursts of noise from sounds that a voice could have made.

A word model has seldom heard such noises, and may be sure that one is a word. Each verdict here
needs two signs at once, so that a held vowel (steady) and a whisper (no pitch) both pass.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recognizer.listening.segmenter import BAND_EDGES_HZ, FRAME_SECONDS, Segment

CLICK = "a click or knock, with no voice in it"
BURST = "a burst of noise, with no voice in it"

WINDOW_FRAMES = 4
BIN_HZ = 1 / (2 * WINDOW_FRAMES * FRAME_SECONDS)  # Windows are padded to twice their length.
HARMONIC_BINS = slice(round(100 / BIN_HZ), round(2500 / BIN_HZ))
ENVELOPE_BINS = 33  # About 400 Hz, which spans a voice's harmonics.
LAG_RATE = 16_000
PITCH_LAGS = slice(LAG_RATE // 500, LAG_RATE // 70)
STRONG = 10 ** (-20 / 10)  # Only frames this near the loudest are judged.

CLICK_FRAMES, CLICK_RISE_FRAMES = 12, 2
# The pitch that noise shows by chance, which grows with its length.
CHANCE_FRAMES, CHANCE_PITCH = (15, 60), (0.14, 0.28)
CLICK_PITCH = 0.19
SYLLABLE_FRAMES = 30
STEADY_CHANGE = 1.25
ALIKE_DB = 2.0


def why_noise(segment: Segment, rate: int) -> str | None:
    """Return the reason why a sound is no speech, or None if it may be."""
    hop = round(rate * FRAME_SECONDS)
    size = WINDOW_FRAMES * hop
    samples = segment.samples - segment.samples.mean()
    frames = sliding_window_view(samples, size)[::hop] * np.hanning(size)
    edges = [round(hz / BIN_HZ) for hz in BAND_EDGES_HZ if hz < rate / 2]
    magnitude = np.abs(np.fft.rfft(frames, 2 * size)[:, : edges[-1]])
    bands = np.add.reduceat(magnitude**2, edges[:-1], axis=1)
    centres = segment.origin + (np.arange(len(frames)) * hop + size / 2) / rate
    inside = (segment.start <= centres) & (centres <= segment.end)
    power = bands.sum(axis=1) * inside
    strong = power > STRONG * power.max()
    count, pitch = np.count_nonzero(strong), _pitch(magnitude[strong])
    sudden = power[strong].argmax() <= CLICK_RISE_FRAMES
    if count <= CLICK_FRAMES and sudden and pitch < CLICK_PITCH:
        return CLICK
    pitchless = pitch < np.interp(count, CHANCE_FRAMES, CHANCE_PITCH)
    if (pitchless or _is_alike(bands[strong], bands[~inside])) and _is_steady(bands[strong]):
        return BURST
    return None


def _is_alike(sound: np.ndarray, around: np.ndarray) -> bool:
    """Whether a sound is only its surroundings, louder. Machines have a pitch too."""
    own, other = sound.sum(axis=0), around.sum(axis=0)
    return bool(own.all() and other.all() and np.std(10 * np.log10(own / other)) < ALIKE_DB)


def _pitch(magnitude: np.ndarray) -> float:
    """Return the best 50 ms of autocorrelation at a voice's periods, with formants levelled."""
    harmonics = magnitude[:, : HARMONIC_BINS.stop].copy()
    harmonics[:, : HARMONIC_BINS.start] = 0
    padded = np.pad(harmonics, ((0, 0), (ENVELOPE_BINS // 2,) * 2), "symmetric")
    envelope = sliding_window_view(padded, ENVELOPE_BINS, axis=1).mean(axis=2)
    envelope += 0.1 * envelope.max(axis=1, keepdims=True)
    correlation = np.fft.irfft(harmonics / envelope, round(LAG_RATE / BIN_HZ))
    best = correlation[:, PITCH_LAGS].max(axis=1) / correlation[:, 0]
    return float(sliding_window_view(best, min(5, len(best))).mean(axis=1).max())


def _is_steady(bands: np.ndarray) -> bool:
    """Whether the spectrum's shape varies no more in most syllables than it does in 20 ms."""
    if len(bands) < 3:
        return True
    shape = np.log(bands + 1e-3 * bands.max(axis=1, keepdims=True))
    shape -= shape.mean(axis=1, keepdims=True)
    parts = np.array_split(shape, max(1, len(shape) // SYLLABLE_FRAMES))
    spread = np.median([part.var(axis=0).mean() for part in parts])
    return bool(spread < STEADY_CHANGE * np.mean((shape[2:] - shape[:-2]) ** 2))
