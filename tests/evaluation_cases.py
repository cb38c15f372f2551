"""The demo corpus, its model and a way to run commands, for the evaluation tests."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import recognizer
from recognizer import cli, corpora

DEMO = Path(__file__).parent.parent / "corpora" / "demo"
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


@cache
def demo_model(awkward=False):
    return recognizer.train(clips("train", AWKWARD if awkward else None), "fast", jobs=1)


def run(capsys, *arguments):
    """Return the exit status, standard output and standard error."""
    with pytest.raises(SystemExit) as exited:
        cli.main(list(map(str, arguments)))
    return exited.value.code, *capsys.readouterr()
