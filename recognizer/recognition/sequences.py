"""The words of a clip that holds several, with or without pauses."""

from typing import NamedTuple

import numpy as np

from recognizer.decoding.loop import Costs, Decoder, WordLoop
from recognizer.decoding.states import OTHER, SILENCE
from recognizer.features.endpoints import Speech
from recognizer.fitted import Rules
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.decision import Decision
from recognizer.recognition.scoring import score

BLOCK_FRAMES = 256  # Scored at once, which bounds the memory for a large vocabulary.


class SpokenWord(NamedTuple):
    word: str
    confidence: float
    start: float  # In seconds of the recording.
    end: float


def word_loop(acoustics: Acoustics, decision: Decision) -> WordLoop:
    rules = decision.rules
    costs = Costs(rules.sequence_word_cost, rules.sequence_cut_cost)
    return WordLoop(acoustics.words, costs, [1] * len(acoustics.words))  # Pauses are cut short.


def _passes(features: np.ndarray, acoustics: Acoustics, rules: Rules, loop: WordLoop) -> np.ndarray:
    """Return the word, first frame and stop of each word on one clip's best path."""
    decoder = Decoder(loop, 0, len(features) + 1)
    for first in range(0, len(features), BLOCK_FRAMES):
        emissions = acoustics.emissions(features[first : first + BLOCK_FRAMES])
        filler = np.maximum(emissions[:, SILENCE], emissions[:, OTHER] - rules.sequence_handicap)
        decoder.feed(rules.sequence_scale * (emissions - filler[:, None]))
    return np.array([own[:3] for own in decoder.path()], np.int64).reshape(-1, 3)


def _accepted(
    found: list[SpokenWord], decision: Decision, threshold: float | None
) -> list[SpokenWord]:
    rules = decision.rules
    least = rules.sequence_least_confidence if threshold is None else threshold
    if threshold is None and np.mean([own.confidence for own in found]) < rules.sequence_confidence:
        return []
    return [own for own in found if own.confidence >= decision.word_thresholds.get(own.word, least)]


def words_in(
    speech: Speech,
    acoustics: Acoustics,
    decision: Decision,
    loop: WordLoop,
    threshold: float | None,
) -> list[list[SpokenWord]]:
    """Decode each trimmed clip, and judge each word on its own frames."""
    rules, ragged = decision.rules, speech.ragged
    features = acoustics.features(speech.power, ragged)
    passes = {
        clip: own
        for clip, frames in enumerate(np.split(features, ragged.bounds[1:-1]))
        if not speech.faults[clip] and len(own := _passes(frames, acoustics, rules, loop))
    }
    heard: list[list[SpokenWord]] = [[] for _ in range(len(ragged))]
    if not passes:
        return heard
    first, stop = np.concatenate([own[:, 1:] + ragged.starts[c] for c, own in passes.items()]).T
    spans = Ragged.of(stop - first)
    scores = score(acoustics, rules, features[spans.positions + spans.spread(first)], spans)
    confidences = iter(decision.confidence(scores).tolist())
    for clip, own in passes.items():
        times = speech.select(np.array([clip])).seconds(
            own[:, 1], own[:, 2], acoustics.front_end.frame_seconds
        )
        found = [
            SpokenWord(acoustics.words[word].name, next(confidences), start, end)
            for word, start, end in zip(own[:, 0], *times.tolist(), strict=True)
        ]
        heard[clip] = _accepted(found, decision, threshold)
    return heard
