"""The few-takes tasks of corpora/README.md, and the mishaps that users meet."""

from dataclasses import replace
from itertools import product

import numpy as np
from common import WAKE_WORDS
from phrases import clipped, phrase, with_clicks
from tasks import Tasks, take_number

import recognizer
from recognizer import corpora

ONE_TO_FIVE = "one", "two", "three", "four", "five"
PHRASES = ("one", "two"), ("one", "three"), ("four", "two"), ("four", "three")
DRAWS = 3


class Tally:
    """Pools the results of some models on their own words, and on others."""

    def __init__(self):
        self.real, self.others = [], []

    def add(self, model, real=(), others=()):
        results = zip(model.recognize_many(list(real)), real, strict=True)
        self.real += [
            (r.best == take.word, r.word == take.word, r.confidence) for r, take in results
        ]
        self.others += [
            (r.word is not None, r.confidence) for r in model.recognize_many(list(others))
        ]
        return self

    @property
    def errors(self):
        return 1 - np.mean(self.real, axis=0)[0]

    @property
    def heard(self):
        return np.mean(self.real, axis=0)[1]

    @property
    def accepted(self):
        return np.mean(self.others, axis=0)[0]

    def right_at(self, accepted):
        """Return the share that is right at the threshold that accepts so many other words."""
        right, _, confidence = np.array(self.real).T
        least = np.quantile(np.array(self.others)[:, 1], 1 - accepted, method="higher")
        return np.mean(right * (confidence > least))

    def accepted_at(self, heard):
        """Return the share of other words at the threshold that hears so many real ones."""
        right, _, confidence = np.array(self.real).T
        least = np.quantile(right * confidence, 1 - heard, method="lower")
        return np.mean(np.array(self.others)[:, 1] >= least)


class FewTakes(Tasks):
    def _folds(self, fold):
        tally = Tally()
        for name in self.speakers:
            training, *tests = fold(name)
            tally.add(self.train(training), *tests)
        return tally

    def one_take(self):
        return self._folds(lambda name: (self.own(name, [0]), self.own(name, range(3, 20))))

    def one_voice_digits(self):
        tally, tests = Tally(), self.takes("digits/test")
        for name in self.speakers:
            tally.add(self.three(name), [take for take in tests if take.speaker != name])
        return tally

    def one_voice_arabic(self):
        tally, dev = Tally(), self.takes("arabic/dev")
        for name in sorted({take.speaker for take in dev})[:4]:
            model = self.train([t for t in dev if t.speaker == name and take_number(t) <= 3])
            tally.add(model, [t for t in dev if t.speaker != name and take_number(t) == 1])
        return tally

    def five_shots(self):
        """Return a tally for each draw: each has its own best threshold."""
        pool, tallies = self.takes("commands/train"), []
        for rng in map(np.random.default_rng, range(DRAWS)):
            own = ([t for t in pool if t.word == word] for word in sorted({t.word for t in pool}))
            model = self.train([each[at] for each in own for at in rng.permutation(len(each))[:5]])
            tallies.append(
                Tally().add(model, *map(self.takes, ("commands/dev", "commands/unknown")))
            )
        return tallies

    def many_takes(self):
        return Tally().add(
            self.model("commands"), *map(self.takes, ("commands/dev", "commands/unknown"))
        )

    def own_words(self):
        def fold(name):
            own = (self.own(name, n, ONE_TO_FIVE.__contains__) for n in (range(5), range(5, 50)))
            return *own, self.own(name, keep=lambda word: word not in ONE_TO_FIVE)

        return self._folds(fold)

    def said(self, name, phrases, numbers, pause_seconds=0.03):
        """Join a digit speaker's takes into phrases."""
        by = {(take.word, take_number(take)): take for take in self.own(name)}
        each = product(phrases, numbers)
        return [phrase([by[word, n] for word in words], pause_seconds) for words, n in each]

    def part_phrases(self):
        wrong = [("one",), ("two",), ("three",), ("four",), ("one", "six"), ("four", "nine")]
        parts = (PHRASES, range(5)), (PHRASES, range(5, 15)), (wrong, range(5, 15))
        return self._folds(lambda name: [self.said(name, *part) for part in parts])

    def one_word(self, count):
        wake = {w: corpora.recordings(self.folder / "wake" / w, w).utterances for w in WAKE_WORDS}
        tally = Tally()
        for word, own in wake.items():
            others = [take for other in wake if other != word for take in wake[other]]
            tally.add(self.train(own[:count]), own[50:], [*others, *self.takes("commands/dev")])
        return tally

    def other_middle(self):
        known = [("one", "two", "three", "four"), ("five", "six")]
        wrong = [("one", "nine", "eight", "four"), ("one", "two", "seven", "four")]
        parts = (known, range(5)), (known[:1], range(5, 15)), (wrong, range(5, 15))
        return self._folds(lambda name: [self.said(name, *part) for part in parts])

    def with_breaks(self):
        """Phrases with a break of 0.6 s, which their takes did not have."""
        parts = (PHRASES, range(5)), (PHRASES, range(5, 10), 0.6)
        return self._folds(lambda name: [self.said(name, *part) for part in parts])

    def mishandled(self):
        """Return tallies of clean takes, of those between key clicks, and of clipped ones."""
        tallies = Tally(), Tally(), Tally()
        for name, (tally, how) in product(
            self.speakers, zip(tallies, (replace, with_clicks, clipped), strict=True)
        ):
            tally.add(self.three(name), list(map(how, self.own(name, range(3, 6)))))
        return tallies

    def taught_unknown(self):
        """Save the other word that each model is surest of as `_unknown_`.

        Return tallies from before and after: of the model's words, and of that word's other takes.
        """
        before, after = Tally(), Tally()
        for name in self.speakers:
            training, real = (
                self.own(name, n, ONE_TO_FIVE.__contains__) for n in (range(5), range(5, 20))
            )
            model, others = (
                self.train(training),
                self.own(name, keep=lambda w: w not in ONE_TO_FIVE),
            )
            worst = others[np.argmax([r.confidence for r in model.recognize_many(others)])]
            rest = [take for take in others if take.word == worst.word and take != worst]
            before.add(model, real, rest)
            after.add(recognizer.add(model, [replace(worst, word="_unknown_")]), real, rest)
        return before, after
