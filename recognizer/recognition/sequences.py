"""The words of a clip that holds several, with or without pauses."""

from typing import NamedTuple

import numpy as np

from recognizer.decoding.loop import Costs, Decoder, WordLoop
from recognizer.decoding.states import OTHER, SILENCE
from recognizer.features.endpoints import Speech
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


def words_in(
    speech: Speech,
    acoustics: Acoustics,
    decision: Decision,
    loop: WordLoop,
    threshold: float | None,
) -> list[SpokenWord]:
    """Decode one trimmed clip, and judge each word on its own frames."""
    if speech.faults[0]:
        return []
    rules, features = decision.rules, acoustics.features(speech.power, speech.ragged)
    decoder = Decoder(loop, 0, len(features) + 1)
    for first in range(0, len(features), BLOCK_FRAMES):
        emissions = acoustics.emissions(features[first : first + BLOCK_FRAMES])
        filler = np.maximum(emissions[:, SILENCE], emissions[:, OTHER] - rules.sequence_handicap)
        decoder.feed(rules.sequence_scale * (emissions - filler[:, None]))
    if not (passes := decoder.path()):
        return []
    words, first, stop = np.array([own[:3] for own in passes]).T
    spans = Ragged.of(stop - first)
    scores = score(acoustics, rules, features[spans.positions + spans.spread(first)], spans)
    confidences = decision.confidence(scores)
    times = speech.seconds(first, stop, acoustics.front_end.frame_seconds)
    names = [acoustics.words[word].name for word in words]
    found = map(SpokenWord, names, confidences.tolist(), *times.tolist(), strict=True)
    least = rules.sequence_least_confidence if threshold is None else threshold
    kept = [own for own in found if own.confidence >= decision.word_thresholds.get(own.word, least)]
    sure = threshold is not None or confidences.mean() >= rules.sequence_confidence
    return kept if sure else []
