"""Takes of one synthetic voice."""

import numpy as np
from evaluation_cases import DEMO

from recognizer import audio, corpora

DEMO_TAKES = corpora.load(DEMO / "train.csv").utterances


def one_voice(word, count, label=None, seed=0):
    """Takes as one person gives them: the same word, a little faster or slower, in room noise."""
    samples, rate = audio.read(next(take.path for take in DEMO_TAKES if take.word == word))
    rng, takes = np.random.default_rng([seed, *word.encode()]), []
    for number in range(count):
        at = np.arange(0, len(samples) - 1, rng.uniform(0.96, 1.04))
        said = np.pad(np.interp(at, np.arange(len(samples)), samples), rate // 5)
        said = 0.5 * said / np.abs(said).max() + rng.normal(0, 0.002, len(said))
        name = f"{word}-{seed}-{number}"
        takes.append(corpora.Utterance(name, label or word, samples=said, rate=rate))
    return takes


def wav(take):
    return audio.wav_bytes(audio.Audio(take.samples, take.rate))
