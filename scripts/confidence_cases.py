"""Many small models and their test clips, all from the commands and arabic training manifests.

A case is its kind, its training takes, and its tests. A test of no trained word is another word.
"""

from collections import defaultdict
from itertools import product

import numpy as np
from common import takes
from phrases import changed, clipped, phrase, with_clicks

from recognizer import audio

TESTS = 60  # Of real words, and of other words, in a case.
# A letter for each word: the phrases to train, and those to reject.
PHRASES = (
    (["ab", "ac", "db"], ["a", "b", "c", "d", "ax", "xb", "dc", "abx"]),
    (["abc", "dba"], ["ab", "bc", "ac", "axc", "xbc", "abx", "dxa", "dbc"]),
    (["abcd", "cb"], ["abc", "bcd", "abd", "axcd", "abxd", "xbcd", "abcx", "acbd"]),
)


class Corpus:
    def __init__(self, manifest, rng):
        self.rng, self.by = rng, defaultdict(list)
        self.all = [changed(take, lambda samples, _: samples) for take in takes(manifest)]
        for take in self.all:
            self.by[take.speaker, take.word].append(take)
        self.speakers, self.words = (sorted(set(own)) for own in zip(*self.by, strict=True))

    def some(self, items, count):
        items = list(items)
        return [items[at] for at in self.rng.permutation(len(items))[:count]]

    def vocabulary(self, words, sizes):
        return self.some(words, min(self.rng.choice(sizes), max(round(0.7 * len(words)), 1)))

    def tests(self, speakers, words, count=TESTS):
        theirs = [take for take in self.all if take.speaker in speakers]
        parts = ([take for take in theirs if (take.word in words) == own] for own in (True, False))
        return [take for part in parts for take in self.some(part, count)]

    def talker(self, least):
        """Return a speaker, and the words that they said so often."""
        for speaker in self.some(self.speakers, None):
            if len(said := [w for w in self.words if len(self.by[speaker, w]) >= least]) >= 5:
                return speaker, said
        raise ValueError(f"nobody says five words {least} times")

    def one_voice(self, count):
        speaker, said = self.talker(count + 1)
        words = self.vocabulary(said, (2, 5, 7, 20))
        own = [self.some(self.by[speaker, word], None) for word in words]
        training = [take for each in own for take in each[:count]]
        rest = [take for each in own for take in each[count:]]
        others = [take for take in self.tests({speaker}, words) if take.word not in words]
        rough = [
            self.rng.choice([clipped, with_clicks, narrow])(take) for take in self.some(rest, 4)
        ]
        pairs = [phrase(self.some(rest + others[:2], 2), self.rng.uniform(0, 1)) for _ in range(3)]
        rough += [pair for pair in pairs if pair.word not in words]
        strangers = self.tests(set(self.speakers) - {speaker}, words, TESTS // 2)
        return training, {"own voice": rest + others, "rough": rough, "strangers": strangers}

    def crowd(self, count, sizes):
        words, heard = self.vocabulary(self.words, sizes), set()
        heard.update(self.some(self.speakers, 2 * len(self.speakers) // 3))
        pools = ([t for t in self.all if t.word == w and t.speaker in heard] for w in words)
        training = [take for pool in pools for take in self.some(pool, count)]
        kind = "one word" if len(words) == 1 else "many takes" if count > 20 else "few shots"
        tests = self.tests(set(self.speakers) - heard, words, TESTS + count)
        return training, {kind: [narrow(t) if self.rng.random() < 0.1 else t for t in tests]}

    def phrases(self, count):
        speaker, said = self.talker(count + 1)
        named = dict(zip("abcdx", self.some(said, 5), strict=True))

        def say(words, take, pause=None):
            parts = [self.by[speaker, named[letter]][take] for letter in words]
            return phrase(parts, self.rng.uniform(0, 0.1) if pause is None else pause)

        known, wrong = PHRASES[self.rng.integers(len(PHRASES))]
        tests = [say(words, count, p) for words, p in product(known, (None, None, 0.3, 0.6))]
        tests += [say(words, count) for words in wrong]
        return [say(*each) for each in product(known, range(count))], {"phrases": tests}


def narrow(take):
    samples, rate = audio.resample(audio.Audio(take.samples, take.rate), 8000)
    return type(take)(take.path, take.word, take.speaker, samples=samples, rate=rate)


def cases(folder, rounds):
    """Yield training takes, and test takes by the kind of test. A third are at 8 kHz."""
    rng = np.random.default_rng(0)
    both = [Corpus(folder / name / "train.csv", rng) for name in ("commands", "arabic")]
    for turn, corpus in product(range(rounds), both):
        made = [corpus.one_voice(count) for count in (1, 2, 3, 3)]
        made += [corpus.crowd(count, (4, 7, 10)) for count in (3, 5, 10)]
        made += [corpus.crowd(count, (1,)) for count in (5, 30)]
        made += [corpus.phrases(count) for count in (2, 3, 3)]
        made += [corpus.crowd(150, (7,))] if turn % 3 == 0 else []
        for training, tests in made:
            yield (list(map(narrow, training)) if rng.random() < 1 / 3 else training), tests
