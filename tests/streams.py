"""Streams of the demo corpus's words."""

from functools import cache

import numpy as np
from evaluation_cases import DEMO

from recognizer import audio, corpora

RATE = 16_000
WORDS = ["yes", "no", "left", "down", "go", "right"]


@cache
def take(word):
    """Return a word with no silence around it, and a peak of 0.5."""
    takes = corpora.load(DEMO / "train.csv").utterances
    samples = audio.read(next(take.path for take in takes if take.word == word)).samples
    samples = samples * (0.5 / abs(samples).max())
    loud = np.flatnonzero(abs(samples) > 0.025)
    return samples[loud[0] : loud[-1]]


def hiss(seconds, level=1e-3, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def join(*parts, noise=1e-3):
    """Join words, arrays and seconds of pause. Return the samples and the words' times."""
    pieces, times, at = [], [], 0.0
    for part in parts:
        samples = take(part) if isinstance(part, str) else part
        pieces.append(samples if np.ndim(samples) else hiss(samples, 0))
        if isinstance(part, str):
            times.append((at, at + len(samples) / RATE))
        at += len(pieces[-1]) / RATE
    return np.concatenate(pieces) + hiss(at, noise, seed=1), times


def speech(pause=0.6, noise=1e-3):
    return join(0.5, *(part for word in WORDS for part in (word, pause)), noise=noise)


def click(level=0.5):
    return hiss(0.1, level) * np.exp(-np.arange(RATE // 10) / 250, dtype=np.float32)


def pcm(samples):
    return np.rint(samples * 32767).astype("<i2").tobytes()


def wav(samples):
    return audio.wav_bytes(audio.Audio(samples, RATE))
