"""From emissions to evidence that the best word was really said, and on to a confidence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recognizer.core.acoustics import OTHER, SILENCE, Acoustics
from recognizer.features.frames import Layout

EVIDENCE = 3


class Scores(NamedTuple):
    log_likelihoods: np.ndarray  # (clips, words)
    evidence: np.ndarray  # (clips, EVIDENCE)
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
    on_path = emissions[np.arange(len(path)), path]
    shortfall = layout.sum(emissions.max(axis=1) - on_path) / frames
    background = np.maximum(emissions[:, SILENCE], emissions[:, OTHER])
    lead = layout.sum(on_path - background) / frames
    ranked = np.sort(log_likelihoods, axis=1)
    margin = (ranked[:, -1] - ranked[:, -2]) / frames if ranked.shape[1] > 1 else lead
    evidence = np.stack([lead, margin, shortfall], axis=1)
    return Scores(log_likelihoods, evidence, first, stop)


@dataclass(frozen=True)
class Decision:
    """A logistic model of the evidence, and the confidence that a word needs."""

    weights: tuple[float, ...]
    bias: float
    threshold: float
    word_thresholds: Mapping[str, float] = field(default_factory=dict)

    def confidence(self, evidence: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, -((evidence * self.weights).sum(axis=1) + self.bias)))

    def threshold_for(self, word: str) -> float:
        return self.word_thresholds.get(word, self.threshold)
