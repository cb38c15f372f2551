"""The measured tasks of corpora/README.md, on the public API. The tests import this too."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from common import TESTS, takes

import recognizer
from recognizer import audio, corpora

SNR_DB = 10
FIRST_FIVE = ("zero", "one", "two", "three", "four")
ADDED_WORDS = ("three", "six", "nine", "one", "five", "two")  # One for each speaker.


def take_number(take):
    return int(Path(take.path).stem.rpartition("_")[2])


def _with_audio(take, change):
    samples, rate = change(audio.read(take.path))
    return replace(take, samples=samples, rate=rate)


class Tasks:
    """Trains each model once, with one set of options for ``recognizer.train``."""

    def __init__(self, folder, **options):
        self.folder, self.options = Path(folder), options
        self.model, self.without, self.three = map(cache, (self._model, self._without, self._three))
        self.digits = self.takes("digits/train") + self.takes("digits/test")
        self.speakers = sorted({take.speaker for take in self.digits})

    def takes(self, manifest):
        return takes(self.folder / f"{manifest}.csv")

    def train(self, chosen):
        return recognizer.train(chosen, **self.options)

    def _model(self, corpus):
        return self.train(self.takes(f"{corpus}/train"))

    def _without(self, speaker):
        return self.train([take for take in self.digits if take.speaker != speaker])

    def _three(self, speaker):
        return self.train(self.own(speaker, range(3)))

    def own(self, speaker, numbers=range(50), keep=lambda word: True):
        mine = (take for take in self.digits if take.speaker == speaker and keep(take.word))
        return [take for take in mine if take_number(take) in numbers]

    def errors(self, model, tests):
        """Count the clips whose argmax is not their label, rejected or not."""
        results = model.recognize_many(tests)
        return sum(result.best != take.word for result, take in zip(results, tests, strict=True))

    def rejected(self, model, tests):
        return np.array([result.word is None for result in model.recognize_many(tests)])

    def held_out(self, corpus):
        return self.errors(self.model(corpus), takes(self.folder / corpus / TESTS[corpus]))

    def new_speaker(self):
        return sum(self.errors(self.without(name), self.own(name)) for name in self.speakers)

    def three_takes(self):
        rest = range(3, 50)
        return sum(self.errors(self.three(name), self.own(name, rest)) for name in self.speakers)

    def adapted(self, unlabelled=False):
        """Return the error rate after adapting: to take 0, or to takes 0-9 without their labels."""
        used, errors = 10 if unlabelled else 1, 0
        for name in self.speakers:
            given = self.own(name, range(used))
            model = recognizer.adapt(self.without(name), given, unlabelled=unlabelled)
            errors += self.errors(model, self.own(name, range(used, 50)))
        return errors / (10 * (50 - used) * len(self.speakers))

    def _dev_loss(self, change):
        """Return how much the error rate on commands dev rises when its audio is changed."""
        dev = [_with_audio(take, change) for take in self.takes("commands/dev")]
        return (self.errors(self.model("commands"), dev) - self.held_out("commands")) / len(dev)

    def noise_loss(self):
        """The signal-to-noise ratio is that of the whole clip's power to the noise's."""
        boiler, rng = (
            audio.read(self.folder / "noise/boiler.flac").samples,
            np.random.default_rng(0),
        )

        def noisy(clip):
            noise = boiler[rng.integers(len(boiler) - len(clip.samples)) :][: len(clip.samples)]
            gain = np.sqrt(np.mean(clip.samples**2) / np.mean(noise**2) / 10 ** (SNR_DB / 10))
            return clip.samples + gain * noise, clip.rate

        return self._dev_loss(noisy)

    def narrow_band_loss(self):
        return self._dev_loss(lambda clip: audio.resample(clip, 8000))

    def rejection(self):
        """Return the shares of dev rejected, of other words and of noise accepted, and the ECE."""
        model, dev = self.model("commands"), self.takes("commands/dev")
        noise = corpora.recordings(self.folder / "commands/_silence_", "_silence_").utterances
        return (
            self.rejected(model, dev).mean(),
            1 - self.rejected(model, self.takes("commands/unknown")).mean(),
            1 - self.rejected(model, noise).mean(),
            recognizer.evaluate(model, dev).calibration_error,
        )

    def rejection_with_three_takes(self):
        """Return the shares of a speaker's five digits rejected, and of the other five accepted."""
        known, other = [], []
        for name in self.speakers:
            model = self.train(self.own(name, range(3), FIRST_FIVE.__contains__))
            known += list(
                self.rejected(model, self.own(name, range(3, 50), FIRST_FIVE.__contains__))
            )
            other += list(self.rejected(model, self.own(name, keep=lambda w: w not in FIRST_FIVE)))
        return np.mean(known), 1 - np.mean(other)

    def added(self):
        """Add one digit from three takes, another digit for each speaker.

        Return the rise in error rate over training on all ten, and the rise on the old words
        when those were trained on the other speakers.
        """
        own_rise = other_rise = 0
        for name, word in zip(self.speakers, ADDED_WORDS, strict=True):
            new, tests = self.own(name, range(3), word.__eq__), self.own(name, range(3, 50))
            nine = self.train(self.own(name, range(3), word.__ne__))
            own_rise += self.errors(recognizer.add(nine, new), tests)
            own_rise -= self.errors(self.three(name), tests)
            others = self.train([t for t in self.digits if t.speaker != name and t.word != word])
            old = self.own(name, range(3, 50), word.__ne__)
            other_rise += self.errors(recognizer.add(others, new), old) - self.errors(others, old)
        return own_rise / (470 * len(ADDED_WORDS)), other_rise / (423 * len(ADDED_WORDS))
