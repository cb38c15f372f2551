"""Folds for cross-validation."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.errors import CorpusError, ParameterError
from recognizer.utterance import Utterance

UNNAMED_SHARE = 0.1  # A few takes that were added later must not undo the others' speakers.


class Folds(NamedTuple):
    """The indices that each fold tests, and whether no speaker is in two folds."""

    tests: tuple[tuple[int, ...], ...]
    by_speaker: bool


def known_speakers(utterances: Sequence[Utterance]) -> set[str]:
    """Return who said the words, or nobody if more than a few takes name no speaker."""
    speakers = [take.speaker for take in utterances if take.is_word]
    enough = speakers.count(None) <= UNNAMED_SHARE * len(speakers)
    return set(filter(None, speakers)) if enough else set()


def folds(utterances: Sequence[Utterance], count: int, seed: int = 0) -> Folds:
    """Put every utterance in one of ``count`` folds: fewer, if speakers or clips run out.

    Speakers are kept apart when they are known and there are at least two. Takes that are not
    kept with a speaker are spread evenly over the folds, word by word.
    """
    if count < 2:
        raise ParameterError(f"cross-validation needs at least 2 folds, not {count}")
    if seed < 0:
        raise ParameterError(f"the seed must not be negative, but is {seed}")
    if len(utterances) < 2:
        raise CorpusError("cross-validation needs at least 2 clips")
    random = np.random.default_rng(seed)
    speakers = known_speakers(utterances)
    by_speaker = len(speakers) >= 2
    tests: list[list[int]] = [
        [] for _ in range(min(count, len(speakers) if by_speaker else len(utterances)))
    ]

    of_speaker, of_word = defaultdict(list), defaultdict(list)
    for index, utterance in enumerate(utterances):
        if by_speaker and utterance.speaker:
            of_speaker[utterance.speaker].append(index)
        else:
            of_word[utterance.word].append(index)

    # The largest speaker first, each into the smallest fold, keeps the folds even. Those who said
    # no word come last, so that every fold has words.
    names = sorted(of_speaker)
    shuffled = [names[at] for at in random.permutation(len(names))]
    for name in sorted(shuffled, key=lambda name: (name not in speakers, -len(of_speaker[name]))):
        min(tests, key=len).extend(of_speaker[name])
    dealt = (index for word in sorted(of_word) for index in random.permutation(of_word[word]))
    for turn, index in enumerate(dealt):
        tests[turn % len(tests)].append(int(index))
    return Folds(tuple(tuple(sorted(test)) for test in tests), by_speaker)
