"""From emissions to evidence that the best word was really said, and on to a confidence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recognizer.core.acoustics import OTHER, SILENCE, Acoustics
from recognizer.features.frames import Layout


class Scores(NamedTuple):
    log_likelihoods: np.ndarray  # (clips, words)
    evidence: np.ndarray  # (clips,)
    first: np.ndarray  # The frames that the best word's best path spends in the word.
    stop: np.ndarray


def score(acoustics: Acoustics, features: list[np.ndarray], layout: Layout) -> Scores:
    """Score every word, and weigh the best one against the background and its rivals."""
    parts = [_score(acoustics, *batch) for batch in acoustics.emission_batches(features, layout)]
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


def _score(acoustics: Acoustics, emissions: np.ndarray, layout: Layout) -> Scores:
    log_likelihoods = acoustics.log_likelihoods(emissions, layout)
    path = acoustics.align(emissions, layout, log_likelihoods.argmax(axis=1))
    spoken = path != SILENCE
    first, stop = layout.span(spoken)
    frames = stop - first
    # Three signs, each in nats a frame: the best path beats the background, keeps up with the best
    # state of any word, and its word beats the runner-up.
    on_path = emissions[np.arange(len(path)), path]
    lead = layout.sum(on_path - np.maximum(emissions[:, SILENCE], emissions[:, OTHER])) / frames
    shortfall = layout.sum(emissions.max(axis=1) - on_path) / frames
    ranked = np.sort(log_likelihoods, axis=1)
    margin = (ranked[:, -1] - ranked[:, -2]) / frames if ranked.shape[1] > 1 else np.abs(lead)
    evidence = lead - shortfall + 0.5 * np.log(margin + 0.1)
    return Scores(log_likelihoods, evidence, first, stop)


def logistic(odds: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -odds))


@dataclass(frozen=True)
class Decision:
    """A logistic model of the evidence, and the confidence that a word needs."""

    slope: float
    offset: float
    threshold: float
    word_thresholds: Mapping[str, float] = field(default_factory=dict)

    def confidence(self, evidence: np.ndarray) -> np.ndarray:
        return logistic(self.slope * evidence + self.offset)

    def threshold_for(self, word: str) -> float:
        return self.word_thresholds.get(word, self.threshold)
