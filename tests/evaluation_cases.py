"""The demo corpus and its model."""

from dataclasses import replace
from functools import cache

from conftest import ROOT

import recognizer
from recognizer import corpora

DEMO = ROOT / "corpora" / "demo"
AWKWARD = {
    "down": '<b>&"',
    "go": "=1+1",
    "left": "يسار",
    "no": "$x^$",
    "right": "नमस्ते",
    "stop": "_停止",
    "up": "a\x1b[31m\nb",
}


def clips(name, labels=None):
    listed = corpora.load(DEMO / f"{name}.csv").utterances
    return [replace(clip, word=(labels or {}).get(clip.word, clip.word)) for clip in listed]


def three_words():
    return [clip for clip in clips("train") if clip.word in ("left", "stop", "yes")]


@cache
def demo_model(awkward=False):
    return recognizer.train(clips("train", AWKWARD if awkward else None), "fast", jobs=1)
