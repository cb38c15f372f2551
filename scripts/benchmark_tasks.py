"""The benchmark's tasks as WAV files, and the two peers set up on them."""

import logging
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from common import TESTS, takes, write_manifest
from peers import hmmlearn_peer, kaldi_peer
from threadpoolctl import threadpool_limits

import recognizer

DIGITS_REPEATS = 10  # To 3,000 clips, which is seconds of work.
HMMLEARN_TAKES = 12


def spread(items, most):
    """Return at most so many items, evenly spaced."""
    chosen = np.linspace(0, len(items) - 1, min(most or len(items), len(items)))
    return [items[at] for at in chosen.round().astype(int)]


def by_word(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row[1]].append(row)
    return groups


def at_most_per_word(rows, most):
    return [row for own in by_word(rows).values() for row in spread(own, most)]


class Task:
    """One corpus, converted once to the 16-bit WAV files that every system then reads."""

    def __init__(self, corpora, name, work, most_takes):
        self.name, self.folder, self.models = name, work / name, {}
        self.folder.mkdir()
        self.train = self._convert(corpora / name / "train.csv", most_takes)
        self.test = self._convert(corpora / name / TESTS[name], most_takes)
        self.test *= DIGITS_REPEATS if name == "digits" else 1
        self.train_manifest = write_manifest(self.folder / "train.csv", self.train)
        self.test_manifest = write_manifest(self.folder / "test.csv", self.test)
        self.paths = [row[0] for row in self.test]

    def _convert(self, manifest, most_takes):
        rows = at_most_per_word([(t.path, t.word, t.speaker) for t in takes(manifest)], most_takes)
        for index, (source, word, speaker) in enumerate(rows):
            # The name stays, because it orders the takes: the model is then that of the original.
            path = self.folder / manifest.stem / word / f"{Path(source).stem}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                sys.exit(f"error: {manifest}: two takes of {word} are named {path.stem}")
            soundfile.write(path, *soundfile.read(source, dtype="int16"), subtype="PCM_16")
            rows[index] = str(path), word, speaker
        return rows

    def fit(self, recipe, jobs=1):
        self.models[recipe] = recognizer.train(self.train_manifest, recipe, jobs=jobs)
        return self.models[recipe]

    def model(self, recipe):
        return self.models.get(recipe) or self.fit(recipe, jobs=None)


class Kaldi:
    """The Kaldi driver, with the listing of its files kept off the clock as it keeps it itself."""

    def __init__(self, task, recipe):
        work = Path(tempfile.mkdtemp(dir=task.folder))
        corpus = kaldi_peer.prepare(task.train_manifest, work, "train")
        self.test = kaldi_peer.prepare(task.test_manifest, work, "test")
        self.recognizer = kaldi_peer.Recognizer(work, kaldi_peer.RECIPES[recipe], corpus)

    def train(self):
        self.recognizer.extract()
        self.recognizer.train()

    def recognize(self):
        return self.recognizer.recognize(self.test)


class Hmmlearn:
    """Models with the driver's states and mixtures, which are what recognition's cost depends on.

    They get one iteration on a few takes, because hmmlearn's training is slow and is not timed.
    """

    def __init__(self, rows):
        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        self.recipe, self.models = hmmlearn_peer.Recipe(), {}
        for word, own in by_word(rows).items():
            clips = [self._features(row[0]) for row in spread(own, HMMLEARN_TAKES)]
            frames = self.recipe.frames_per_gaussian * len(clips) / len(own)
            brief = replace(self.recipe, iterations=1, frames_per_gaussian=max(round(frames), 1))
            self.models[word] = hmmlearn_peer.train_word(clips, brief)

    def _features(self, path):
        return hmmlearn_peer.features(path, self.recipe)

    def recognize(self, paths):
        with threadpool_limits(1):  # Idle BLAS threads spin, which would count against it.
            return [hmmlearn_peer.recognize(self.models, self._features(path)) for path in paths]
