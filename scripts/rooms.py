"""Words said in a room: seeded streams with a background, and what a listener made of them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from recognizer import audio
from recognizer.corpora import Utterance
from recognizer.evaluation.recordings import listened
from recognizer.recognition.clips import read_clip

RATE = 16_000
USUAL_PAUSES = 1, 2.5
LEVEL = 0.03  # The words' RMS.


class Room(NamedTuple):
    samples: np.ndarray
    labels: list[Utterance]  # Each word, with its start and end.


def samples_of(clip):
    return audio.resample(read_clip(str(clip) if isinstance(clip, Path) else clip), RATE).samples


def trimmed(samples):
    """Keep what lies within 30 dB of the peak and clear of the clip's own noise."""
    hop = RATE // 100
    level = samples[: len(samples) // hop * hop].reshape(-1, hop).var(axis=1)
    least = max(level.max() / 1000, min(4 * np.quantile(level, 0.1), level.max() / 200))
    heard = np.convolve(level > least, np.ones(3), "same") > 1
    runs = np.split(kept := np.flatnonzero(heard), np.flatnonzero(np.diff(kept) > 20) + 1)
    runs = [run for run in runs if level[run].max() > level.max() / 30]  # Not a far breath.
    return samples[runs[0][0] * hop : (runs[-1][-1] + 1) * hop]


def looped(sound, size, rng):
    """Return ``size`` samples of a recording, from anywhere in it, with an RMS of 1."""
    part = sound.take(rng.integers(len(sound)) + np.arange(size), mode="wrap")
    return part / part.std()


def _levelled(samples, spread_db, rng):
    return samples * np.float32(LEVEL / samples.std() * 10 ** (rng.uniform(-1, 1) * spread_db / 20))


def one_after_another(recordings, rng, gaps, spread_db=0):
    """Return recordings at about one level, with a gap of so many seconds after each."""
    parts = []
    for samples in recordings:
        gap = np.zeros(round(rng.uniform(*gaps) * RATE), "f")
        parts += [_levelled(samples, spread_db, rng), gap]
    return np.concatenate(parts)


def room(takes, background, under_db, rng, pauses=USUAL_PAUSES, spread_db=0):
    """Say the takes in a random order, over a background that lies so far under their RMS."""
    parts, labels, at = [], [], 0
    for index in rng.permutation(len(takes)):
        word = _levelled(trimmed(samples_of(takes[index])), spread_db, rng)
        pause = round(rng.uniform(*(pauses if at else USUAL_PAUSES)) * RATE)
        parts += [np.zeros(pause, "f"), word]
        at += pause + len(word)
        labels.append(
            Utterance("", takes[index].word, start=(at - len(word)) / RATE, end=at / RATE)
        )
    words = np.concatenate([*parts, np.zeros(RATE, "f")])
    level = np.float32(LEVEL * 10 ** (-under_db / 20))
    return Room(words + level * looped(background, len(words), rng), labels)


def heard_in(model, samples, labels):
    """Listen as `evaluate` does: to words in a microphone's chunks, else in long ones."""
    size = RATE // 20 if labels else 10 * RATE
    return listened(model, "", RATE, np.split(samples, range(size, len(samples), size)), labels)
