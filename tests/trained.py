"""Models of the demo corpus, trained once, and clips to try on them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from evaluation_cases import clips, demo_model

import recognizer
from recognizer import audio

RATE = 16_000
WORDS = ("down", "go", "left", "no", "right", "stop", "up", "yes")
both_recipes = pytest.mark.parametrize("recipe", ["fast", "accurate"])


@cache
def trained(recipe="fast"):
    return demo_model() if recipe == "fast" else recognizer.train(clips("train"), recipe, jobs=1)


def takes(words=WORDS, count=None, part="train"):
    listed = clips(part)
    return [take for word in words for take in [t for t in listed if t.word == word][:count]]


def said(word):
    """Return a training take's samples, with a peak of 0.5."""
    samples = audio.read(takes([word])[0].path).samples
    return 0.5 * samples / np.abs(samples).max()


def in_memory(take, change=lambda samples: samples, rate=RATE):
    return replace(take, samples=change(audio.read(take.path).samples), rate=rate)


def accuracy(model, tests):
    results = model.recognize_many(tests, jobs=1)
    return np.mean([result.best == take.word for result, take in zip(results, tests, strict=True)])
