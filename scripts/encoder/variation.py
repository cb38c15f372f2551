"""Batches for the student: the teacher's clips in other voices, rooms and microphones."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from encoder.sounds import HOP, MARGIN, RATE
from recognizer import FrontEnd
from recognizer.features.augment import Augmentation, vary
from recognizer.features.encoders import small
from recognizer.features.encoders.regrid import band_map
from recognizer.features.filterbank import Filterbank
from recognizer.ragged import Ragged

FILTERBANK = Filterbank.of(FrontEnd(rate=RATE, normalize=False))
TILT = FILTERBANK.emphasis(FILTERBANK.hz).astype("f")  # So that one floor suits every band.
TO_DENSITY = band_map(FILTERBANK, FILTERBANK.hz) * TILT
BINS = np.arange(len(FILTERBANK.weights), dtype="f")
ORDERS = np.arange(28, dtype="f")[:, None] * np.float32(np.pi / BINS[-1])
ENVELOPES = np.cos(ORDERS * BINS)
TO_ENVELOPE = np.linalg.pinv(ENVELOPES)  # Log spectrum to its smooth part's cepstra.
KNOTS = np.array([0, 10, 25, 50, 90, 150, 256])  # Bins between which formants move alike.
LINE = Augmentation.none(
    channel_db=6,
    wobble_db=1.5,
    expansion=0.25,
    noise_share=0.45,
    snr_db=(0, 35),
    band_limit_share=0.12,
    codec_share=0.04,
)
NARROW_SHARE, NO_SPEECH_SHARE, BREAK_SHARE, KNOCK_SHARE = 0.28, 0.04, 0.06, 0.06
SILENCE, UNKNOWN = -1, -2  # In place of a row of the targets.


class Room(NamedTuple):
    backgrounds: dict  # How often each is behind the voice, and how many decibels under it.
    stream_share: float  # Of the clips: they have as much background around them as in a stream.


QUIET = Room({"noise": (0.2, 2, 30), "music": (0.12, 4, 25), "talk": (0.13, 8, 28)}, 0)
BUSY = Room({"noise": (0.25, 0, 25), "music": (0.16, 3, 22), "talk": (0.27, 5, 25)}, 0.4)


def _narrow():
    """Return what is left of each band in a recording at 8 kHz."""
    narrow = Filterbank.of(FrontEnd(rate=8000))
    flat = narrow.matrix.sum(axis=0) @ band_map(narrow, FILTERBANK.hz)
    return flat / flat.max()


def _through_room(samples, rng):
    seconds = rng.uniform(0.1, 0.7)
    time = np.arange(int(0.6 * seconds * RATE), dtype="f") / RATE
    response = rng.standard_normal(len(time), "f") * np.exp(-6.9 * time / seconds)
    response *= 10 ** rng.uniform(-0.9, 0.1) / np.linalg.norm(response)
    response[0], size = 1, fft.next_fast_len(len(samples) + len(time), True)
    return fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size)[: len(samples)]


def _revoiced(power, rng):
    """Move the formants and the pitch, each on its own."""
    levels = np.log(power + power.max() * np.float32(1e-8) + np.float32(1e-20))
    cepstra, tract = levels @ TO_ENVELOPE, rng.uniform(-0.2, 0.2)
    moved = np.interp(BINS, KNOTS, KNOTS * np.exp(tract + rng.normal(0, 0.045, len(KNOTS))))
    levels -= cepstra @ ENVELOPES
    pitch = np.exp(1.5 * tract + rng.uniform(-0.3, 0.3))
    harmonics = levels.take((BINS * pitch + 0.5).astype(int), axis=1, mode="wrap")
    harmonics *= np.float32(rng.uniform(0.6, 1.1))
    return np.exp(harmonics + cepstra @ np.cos(ORDERS * np.minimum(moved, BINS[-1], dtype="f")))


def _span(frames, rng):
    """Choose the frames of a piece: some of a long one, or all with or without margins."""
    if frames > 70 and rng.random() < 0.8:
        size = rng.integers(30, 70)
        first = np.clip(rng.integers(-20, frames - size + 20), 0, frames - size)
        return first, first + size
    if frames > 4 * MARGIN and rng.random() < 0.3:
        return rng.uniform(2, MARGIN + 1.5), frames - rng.uniform(2, MARGIN + 4)
    return -rng.uniform(0, 4), frames + rng.uniform(0, 4)


def changed(samples, rng):
    """Return a changed copy's band power, and which of the piece's frames each one shows."""
    first, stop = _span(len(samples) // HOP, rng)
    along = np.linspace(0, 1, max(int((stop - first) * np.exp(rng.uniform(-0.3, 0.35))), 4))
    along += rng.uniform(-0.4, 0.4) * np.sin((turns := np.pi * rng.integers(1, 5)) * along) / turns
    frames, edge = first + along * (stop - first), 6 * HOP
    start = max(int(first) - 10, 0)
    samples = samples[start * HOP : (int(stop) + 2) * HOP]
    samples = np.concatenate([np.zeros(edge, "f"), samples, np.zeros(edge, "f")])
    if rng.random() < 0.25:
        samples = _through_room(samples, rng)
    if rng.random() < 0.1:
        samples = samples.clip(-(top := np.abs(samples).max() * 10 ** -rng.uniform(0.2, 1.4)), top)
    size = len(FILTERBANK.window)
    firsts = ((frames - start) * HOP).astype(int) + edge - size // 2
    windows = np.lib.stride_tricks.sliding_window_view(samples, size)[firsts]
    power = np.abs(fft.rfft(windows * FILTERBANK.window)) ** 2
    if rng.random() < 0.8:
        power = _revoiced(power, rng)
    power = power @ FILTERBANK.matrix
    return power / (power.mean(axis=1).max() + np.float32(1e-20)), frames.round().astype(int)


class Batches:
    """Draws pieces by their ``chances``: one array for each of the ``speech`` sources."""

    def __init__(self, speech, chances, no_speech, room, seed):
        self.room = room
        self.speech, self.rng, self.narrow = speech, np.random.default_rng(seed), _narrow()
        self.pieces = [(at, index) for at, own in enumerate(speech) for index in range(len(own))]
        self.bounds = np.cumsum(np.concatenate(chances))
        banks = {own.name: own.band_power(range(len(own)), FILTERBANK) for own in no_speech}
        banks["talk"] = [
            speech[at].band_power([index], FILTERBANK)[0] for at, index in self.draw(1500)
        ]
        self.banks = {
            name: np.concatenate([power / power.mean() for power in own])
            for name, own in banks.items()
        }

    def draw(self, count):
        chosen = np.searchsorted(self.bounds, self.rng.random(count) * self.bounds[-1])
        return [self.pieces[at] for at in chosen]

    def background(self, name, frames):
        power = self.banks[name][self.rng.integers(len(self.banks[name]) - frames) :][:frames]
        return power / (power.mean() + np.float32(1e-9))

    def clip(self, source, index):
        """Return band power, and for each frame its row of the source's targets."""
        rng, sounds = self.rng, self.speech[source]
        power, frames = changed(sounds[index], rng)
        rows = sounds.rows[index]
        rows = np.where(
            (frames < 0) | (frames >= rows.stop - rows.start), SILENCE, rows.start + frames
        )
        if rng.random() < NO_SPEECH_SHARE:
            power, rows[:] = self.background(rng.choice(["noise", "music"]), len(power)), SILENCE
        level = power.mean()
        if rng.random() < BREAK_SHARE:
            at, gap = rng.integers(len(power)), np.zeros((rng.integers(2, 9), power.shape[1]), "f")
            power, rows = np.insert(power, at, gap, 0), np.insert(rows, at, [SILENCE] * len(gap))
        if rng.random() < KNOCK_SHARE:
            knock = self.background("noise", rng.integers(2, 10))
            knock = knock * np.float32(10 ** rng.uniform(-2, 0.5) / (knock.mean(1).max() + 1e-9))
            at, knock = len(power) * rng.integers(2), np.pad(knock, ((4, 4), (0, 0)))
            power, rows = (
                np.insert(power, at, knock, 0),
                np.insert(rows, at, [SILENCE] * len(knock)),
            )
        if rng.random() < self.room.stream_share:
            around = rng.integers(2, 18), rng.integers(12)
            power = np.pad(power, (around, (0, 0)))
            rows = np.pad(rows, around, constant_values=SILENCE)
        onset = np.argmax(power.mean(axis=1) > 0.05)
        for name, (share, *decibels) in self.room.backgrounds.items():
            if rng.random() < share:
                gain = np.float32(level * 10 ** (-rng.uniform(*decibels) / 10))
                power = power + gain * self.background(name, len(power))
                if name == "talk":  # Until the voice starts, nothing says that this is not it.
                    rows[: max(onset - 3, 0)] = UNKNOWN
        return power, rows

    def over_a_line(self, power, ragged):
        power = vary(power, ragged, np.ones(len(power), bool), FILTERBANK, LINE, self.rng).power
        power[ragged.spread(self.rng.random(len(ragged)) < NARROW_SHARE)] *= self.narrow
        return power

    def batch(self, pieces):
        """Return the network's input, its steps, and each clip's rows of the targets."""
        powers, rows = zip(*(self.clip(*piece) for piece in pieces), strict=True)
        power, ragged = np.concatenate(powers), Ragged.of(list(map(len, rows)))
        density = self.over_a_line(power, ragged) @ TO_DENSITY
        return *small.patches(density, ragged), [own[:: small.STRIDE] for own in rows]
