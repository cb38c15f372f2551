"""Many small models, and rooms to listen to them in. None holds a sound of a measured task.

The words come from the commands and arabic training manifests and the last two digit speakers.
The talk, music and noise are the encoder's own sources, as scripts/build_encoder.py gathers them.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from confidence_cases import Corpus, narrow
from encoder.sounds import Sounds
from phrases import broken, phrase
from rooms import LEVEL, RATE, Room, looped, one_after_another, room
from synthetic_noises import NOISES, noise_scenes, synthetic_noise

TALKS = "fillets", "orders", "queen", "sky", "asterisk", "an4", "hedgewars", "tuxpaint"
TALK_SHARES = 0.22, 0.18, 0.2, 0.15, 0.1, 0.05, 0.05, 0.05
DIGIT_SPEAKERS = "theo", "yweweler"
WORDS_A_ROOM, OTHERS_A_ROOM = 20, 6
TALK_SCENES, SCENE_SECONDS = 10, 60


class Backgrounds:
    def __init__(self, folder, rng):
        self.rng = rng
        self.sources = {name: Sounds(folder / name) for name in (*TALKS, "music", "noise")}

    def sound(self, name, seconds, longest_gap=0.0, spread_db=2):
        own, pieces = self.sources[name], []
        while sum(map(len, pieces)) < seconds * RATE:
            pieces.append(own[self.rng.integers(len(own))])
        return one_after_another(pieces, self.rng, (0, longest_gap), spread_db)

    def talk(self, longest_gap, spread_db):
        name = self.rng.choice(TALKS, p=TALK_SHARES)
        return self.sound(name, SCENE_SECONDS, longest_gap, spread_db)

    def steady(self, kinds=NOISES):
        return synthetic_noise(self.rng.choice(kinds), 20 * RATE, self.rng)

    def without_words(self):
        """Yield talk with short and long pauses, some of it over noise; then music and noises."""
        rng = self.rng
        for _ in range(TALK_SCENES):
            talk = self.talk(rng.choice([0.05, 0.3, 0.6, 1.2]), rng.uniform(0, 4))
            under = self.sound("music", 20) if rng.random() < 0.15 else self.steady()
            level = np.float32(LEVEL * 10 ** (-rng.uniform(10, 70) / 20))
            yield "talk", talk + level * looped(under, len(talk), rng)
        yield "no talk", self.sound("music", SCENE_SECONDS)
        yield "no talk", self.sound("noise", SCENE_SECONDS / 2, 2, 10)
        yield "no talk", next(noise_scenes(1, rng))[: 20 * RATE]

    def rooms(self, words, others):
        """Yield each kind of room, with some of the words and of the other words said in it."""
        rng, between = self.rng, self.rng.uniform
        kinds = {
            "quiet": (self.steady(), between(25, 70)),
            "noise": (self.steady(), between(5, 20)),
            "hiss": (self.steady(("pink", "white")), between(4, 13)),
            "clatter": (self.sound("noise", 40, 0.3), between(8, 25)),
            "music": (self.sound("music", 40), between(8, 16)),
            "far talk": (self.talk(0.3, 1), between(15, 28)),
            "near talk": (self.talk(0.3, 1), between(8, 13)),
        }
        for kind, (background, under_db) in kinds.items():
            said = _some(words, WORDS_A_ROOM, rng) + _some(others, OTHERS_A_ROOM, rng)
            pauses = rng.choice([(1, 2.5), (1, 2.5), (0.4, 3)])
            yield kind, room(said, background, under_db, rng, pauses, between(0, 4))
        said = _some(words, WORDS_A_ROOM, rng)
        yield "run", room(said, self.steady(), between(20, 50), rng, (0.02, 0.3), between(0, 3))
        yield "after talk", self._after_talk(_some(words, 6, rng))

    def _after_talk(self, words):
        """Each word follows some talk of its own level, and a pause."""
        parts, labels, at = [], [], 0
        for word in words:
            talk = self.sound(self.rng.choice(TALKS), self.rng.uniform(1, 4))
            own = room([word], self.steady(), 45, self.rng)
            at += len(talk) / RATE
            labels += [replace(x, start=x.start + at, end=x.end + at) for x in own.labels]
            at += len(own.samples) / RATE
            parts += [talk, own.samples]
        return Room(np.concatenate(parts), labels)


def _some(takes, count, rng):
    return [takes[at] for at in np.resize(rng.permutation(len(takes)), count * bool(takes))]


def _own_voice(corpus, count, sizes, change=lambda take: take):
    speaker, said = corpus.talker(count + 1)
    words = corpus.some(said, corpus.rng.choice(sizes))
    own = [list(map(change, corpus.some(corpus.by[speaker, word], None))) for word in words]
    others = [take for take in corpus.tests({speaker}, words) if take.word not in words]
    tests = [take for each in own for take in each[count:]]
    return [take for each in own for take in each[:count]], tests + others


def _phrases(corpus, count):
    """Two words as one, enrolled by a crowd, like a wake phrase."""
    pair, speakers = corpus.some(corpus.words, 2), corpus.some(corpus.speakers, None)
    each = [list(zip(*(corpus.by[s, word] for word in pair), strict=False)) for s in speakers]
    each = [[phrase(takes, 0) for takes in own] for own in each if own]
    others = corpus.tests(set(speakers), [], 20)
    return [own[0] for own in each[:count]], [t for own in each[count:] for t in own] + others


def cases(folder, turn, rng):
    """Yield whose voice is tested, training takes, and test takes. A quarter are at 8 kHz."""
    commands, arabic, digits = (
        Corpus(folder / name / "train.csv", rng) for name in ("commands", "arabic", "digits")
    )
    digits.speakers = list(DIGIT_SPEAKERS)

    def slow(take):
        return broken(take, rng.uniform(0.2, 0.9), rng.uniform(0.4, 0.6))

    either = (commands, arabic)[turn % 2]
    made = [
        ("own", *_own_voice(arabic, 3, (40,))),
        ("own", *_own_voice(arabic, rng.integers(1, 4), (5, 10, 25))),
        ("own", *_own_voice(commands, rng.integers(2, 4), (4, 7, 10))),
        ("own", *_own_voice(digits, rng.integers(3, 8), (5, 7, 10))),
        ("others", *_phrases(either, 5)),
        ("slow", *_own_voice(either, 3, (5,), slow)),
    ]
    crowds = list(product([(150, (7,)), (5, (1,)), (5, (5, 10))], [commands, arabic]))
    plan, corpus = crowds[turn % len(crowds)]
    training, tests = corpus.crowd(*plan)
    made.append(("crowd" if plan[0] > 20 else "others", training, *tests.values()))
    for voice, training, tests in made:
        yield voice, (list(map(narrow, training)) if rng.random() < 1 / 4 else training), tests
