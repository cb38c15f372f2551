"""Vary clips as other voices, rooms, microphones and editors would.

All of it works on band power, where a changed copy costs about a microsecond a frame.
"""

from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from recognizer.features.filterbank import Filterbank
from recognizer.ragged import Ragged

NOISE_FRAMES = 4096
NEPERS_A_DECIBEL = np.log(10) / 10


@dataclass(frozen=True)
class Augmentation:
    """How much of each change to make; zero turns one off. A ``_share`` is of the clips."""

    warp: float = 0.15  # Log frequency, as from another vocal tract.
    formants: float = 0.06  # Log frequency, differently along the spectrum.
    tempo: float = 0.2  # Log duration.
    rhythm: float = 0.4  # Tempo, differently along the word.
    channel_db: float = 7
    wobble_db: float = 2.5  # Gain and tilt that change along the word.
    expansion: float = 0.3  # Weak sounds get weaker or stronger, as through a gate or compressor.
    noise_share: float = 0.75
    snr_db: tuple[float, float] = (-3, 32)
    # The band power of a recorded noise, which then stands in for made-up ones.
    room: np.ndarray | None = field(default=None, compare=False, repr=False)
    reverb_share: float = 0.2
    band_limit_share: float = 0.2
    codec_share: float = 0.06  # Weak bands are dropped, as at a low bit rate.
    cropped_share: float = 0.8  # Part of each margin is cut off.
    clipped_share: float = 0.1  # Each end is cut into the word.
    trimmed_share: float = 0.2  # The ends are cut at a level, as an automatic trimmer does.
    padded_share: float = 0.2

    @classmethod
    def none(cls, **changes: Any) -> Augmentation:
        """Return settings that make only the given changes."""
        zeros: dict[str, Any] = {f.name: 0 for f in fields(cls) if f.type is float}
        return cls(**zeros | changes)


class Varied(NamedTuple):
    power: np.ndarray
    ragged: Ragged
    sources: np.ndarray  # The row that each frame came from, or -1 for added silence.


@lru_cache(4)
def _flicker(bands: int) -> np.ndarray:
    """Return the band power of steady noise: gamma distributed, steadier in the wider bands."""
    shape = np.linspace(1.5, 10, bands)
    return (np.random.default_rng(0).gamma(shape, size=(NOISE_FRAMES, bands)) / shape).astype("f")


class _Draws:
    """Random values, one row for each clip."""

    def __init__(self, rng: np.random.Generator, clips: int, bands: int) -> None:
        self.rng, self.clips = rng, clips
        self.ripples = np.cos(np.pi * np.outer(np.arange(7), np.linspace(0, 1, bands))).astype("f")

    def between(self, low: float, high: float, *shape: int) -> np.ndarray:
        return low + (high - low) * self.rng.random((self.clips, *shape), np.float32)

    def normal(self, count: int) -> np.ndarray:
        return self.rng.standard_normal((self.clips, count), np.float32)

    def chosen(self, share: float) -> np.ndarray:
        return self.rng.random(self.clips) < share

    def curve(self, decibels: float) -> np.ndarray:
        """Return a smooth (clips, bands) power gain."""
        sizes = (decibels * NEPERS_A_DECIBEL / np.arange(1, 7) ** 0.7).astype(np.float32)
        return np.exp((self.normal(6) * sizes) @ self.ripples[1:])


def _retime(
    loudness: np.ndarray,
    ragged: Ragged,
    spoken: np.ndarray,
    how: Augmentation,
    draw: _Draws,
    margin: int,
) -> tuple[np.ndarray, np.ndarray, Ragged]:
    """Choose each copy's ends and pace. Return its frames' fractional rows and which are added."""
    first, stop = ragged.span(spoken)
    stop = np.where(stop > 0, stop, ragged.lengths)
    length, size = ragged.lengths, stop - first
    start = first * draw.between(0, 1) * draw.chosen(how.cropped_share)
    end = length - (length - stop) * draw.between(0, 1) * draw.chosen(how.cropped_share)
    start = np.where(draw.chosen(how.clipped_share), first + size * draw.between(-0.1, 0.15), start)
    end = np.where(draw.chosen(how.clipped_share), stop - size * draw.between(-0.1, 0.25), end)
    level = ragged.max(loudness) * 10 ** -draw.between(1, 3.5)
    trimmed = draw.chosen(how.trimmed_share)
    start, end = np.where(trimmed, ragged.span(loudness >= ragged.spread(level)), (start, end))
    start = start.clip(0, length - 1)
    end = end.clip(start + 1, length)

    frames = np.maximum((end - start) * np.exp(draw.between(-how.tempo, how.tempo)), 2).round()
    before, after = (draw.between(1, margin + 1, 2).T * draw.chosen(how.padded_share)).astype(int)
    varied = Ragged.of(frames.astype(int) + before + after)
    along = (varied.positions - varied.spread(before)) / varied.spread(frames - 1)
    added = (along < 0) | (along > 1)
    along = along.clip(0, 1).astype(np.float32)
    turns = np.float32(np.pi) * np.array([[1], [2]], np.float32)
    bends = varied.spread(draw.between(-how.rhythm, how.rhythm, 2)).T
    along = (along + (bends * np.sin(turns * along) / turns).sum(axis=0)).clip(0, 1)
    rows = varied.spread(ragged.starts + start) + along * varied.spread(end - start - 1)
    return rows, added, varied


def _warp(
    roots: np.ndarray, ragged: Ragged, hz: np.ndarray, how: Augmentation, draw: _Draws
) -> None:
    """Move each clip's spectrum along the frequency axis, in place."""
    shift = draw.between(-how.warp, how.warp, 1)
    shift = shift + draw.between(-how.formants, how.formants, 3) @ draw.ripples[1:4]
    bands = np.arange(len(hz), dtype=np.float32)
    origin = np.interp(hz * np.exp(shift), hz, bands).astype(np.float32)
    blends = np.maximum(1 - np.abs(origin[:, None, :] - bands[:, None]), 0)
    for blend, start, end in zip(blends, ragged.starts, ragged.bounds[1:], strict=True):
        roots[start:end] = roots[start:end] @ blend


def _colour_over_time(power: np.ndarray, ragged: Ragged, how: Augmentation, draw: _Draws) -> None:
    energy = power @ draw.ripples[0] + np.float32(1e-20)
    below = np.log(np.maximum(energy / ragged.spread(ragged.max(energy)), np.float32(1e-3)))
    along = (np.pi * ragged.positions / ragged.spread(ragged.lengths)).astype(np.float32)
    phase = along[:, None] * ragged.spread(draw.between(1, 5, 3))
    waves = np.cos(phase + ragged.spread(draw.between(0, 2 * np.pi, 3)))
    waves *= ragged.spread(draw.normal(3) * np.float32(how.wobble_db * NEPERS_A_DECIBEL))
    waves[:, 0] += below * ragged.spread(draw.between(-0.6 * how.expansion, how.expansion))
    power *= np.exp(waves @ draw.ripples[:3])


def _reverberate(
    power: np.ndarray, ragged: Ragged, seconds: float, how: Augmentation, draw: _Draws
) -> None:
    decays = 10 ** (-6 * seconds / draw.between(0.15, 0.8))  # 60 dB in that many seconds
    strengths = draw.between(0, 0.7) * (1 - decays)
    for clip in np.flatnonzero(draw.chosen(how.reverb_share)):
        dry = power[ragged.bounds[clip] : ragged.bounds[clip + 1]]
        tail, reach = dry[:-1] * strengths[clip], 1
        while reach < 32:  # Doubling the reach sums an exponential tail in five steps.
            tail[reach:] += tail[:-reach] * max(decays[clip] ** reach, np.float32(1e-12))
            reach *= 2
        dry[1:] += tail


def coloured_noise(ragged: Ragged, bands: int, rng: np.random.Generator) -> np.ndarray:
    """Return steady noise of another colour for each clip, with a total power of 1 a frame."""
    draw = _Draws(rng, len(ragged), bands)
    colour = draw.curve(8) * np.exp(draw.normal(bands) * np.float32(2 * NEPERS_A_DECIBEL))
    rows = (np.arange(ragged.bounds[-1]) + rng.integers(NOISE_FRAMES)) % NOISE_FRAMES
    return ragged.spread(colour / colour.sum(axis=1)[:, None]) * _flicker(bands).take(rows, axis=0)


def _add_noise(power: np.ndarray, ragged: Ragged, how: Augmentation, draw: _Draws) -> None:
    snr_db = np.where(draw.chosen(how.noise_share), draw.between(*how.snr_db), draw.between(45, 90))
    speech = 0.3 * ragged.max(power @ draw.ripples[0])  # A word's mean power, from its peak.
    level = ragged.spread(speech * 10 ** (-snr_db / 10))[:, None]
    if how.room is None:
        power += level * coloured_noise(ragged, power.shape[1], draw.rng)
    else:
        rows = np.arange(len(power)) + draw.rng.integers(len(how.room))
        power += level / how.room.sum(axis=1).mean() * how.room.take(rows, axis=0, mode="wrap")


def _channel(hz: np.ndarray, rate: int, how: Augmentation, draw: _Draws) -> np.ndarray:
    """Return a microphone's and a line's (clips, bands) gain. A telephone ends near 3.5 kHz."""
    top = draw.between(3200, 4400, 1) if rate > 9600 else draw.between(0.75, 1, 1) * rate / 2
    top[~draw.chosen(how.band_limit_share)] = np.inf
    bottom = draw.between(100, 400, 1) * draw.chosen(how.band_limit_share)[:, None]
    passed = 1 / (1 + np.minimum(hz / top, 1.4) ** 60) / (1 + (bottom / hz) ** 6)
    return (draw.curve(how.channel_db) * passed).astype(np.float32)


def _drop_weak_bands(power: np.ndarray, ragged: Ragged, how: Augmentation, draw: _Draws) -> None:
    """Zero what lies under a level that rises with frequency and shifts every few frames."""
    rows = np.flatnonzero(ragged.spread(draw.chosen(how.codec_share)))
    shifts = draw.rng.standard_normal((len(rows) // 4 + 1, 7), np.float32).repeat(4, axis=0)
    decibels = 2.5 * shifts[: len(rows)] @ draw.ripples - 7 * draw.ripples[1]
    decibels -= ragged.spread(draw.between(8, 22))[rows, None]
    coded = power[rows]
    level = coded.mean(axis=1, keepdims=True) * np.exp(decibels * np.float32(NEPERS_A_DECIBEL))
    power[rows] = coded * (coded > np.minimum(level, coded.max(axis=1, keepdims=True) / 2))


def vary(
    power: np.ndarray,
    ragged: Ragged,
    spoken: np.ndarray,
    filterbank: Filterbank,
    how: Augmentation,
    rng: np.random.Generator,
) -> Varied:
    """Return one changed copy of each clip. ``spoken`` marks the frames of the words."""
    front_end, hz = filterbank.front_end, filterbank.hz.astype(float)
    draw = _Draws(rng, len(ragged), front_end.bands)
    loudness = power @ (1 / filterbank.emphasis(hz)).astype(np.float32)
    margin = round(0.14 / front_end.frame_seconds)
    rows, added, ragged = _retime(loudness, ragged, spoken, how, draw, margin)

    # Fourth roots interpolate much as levels do, and cost less than logarithms.
    roots, lower = np.sqrt(np.sqrt(power)), rows.astype(np.int64)
    power = roots.take(lower, axis=0)
    step = roots.take(lower + 1, axis=0, mode="clip") - power
    power += step * (rows - lower).astype(np.float32)[:, None]
    power[added] = 0
    _warp(power, ragged, hz, how, draw)
    power *= power
    power *= power

    _colour_over_time(power, ragged, how, draw)
    _reverberate(power, ragged, front_end.frame_seconds, how, draw)
    _add_noise(power, ragged, how, draw)
    power *= ragged.spread(_channel(hz, front_end.rate, how, draw))
    _drop_weak_bands(power, ragged, how, draw)
    return Varied(power, ragged, np.where(added, -1, rows.round().astype(np.int64)))
