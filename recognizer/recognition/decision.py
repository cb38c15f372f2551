"""From emissions to evidence that the best word was really said, and on to a confidence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import OTHER, SILENCE, Acoustics


class Scores(NamedTuple):
    log_likelihoods: np.ndarray  # (clips, words)
    evidence: np.ndarray  # (clips,)
    first: np.ndarray  # The frames that the best word's best path spends in the word.
    stop: np.ndarray
    stray: np.ndarray  # How much speech lies outside those frames, as a share of that inside.


def score(acoustics: Acoustics, features: list[np.ndarray], ragged: Ragged) -> Scores:
    """Score every word, and weigh the best one against the background and its rivals."""
    parts = [_score(acoustics, *batch) for batch in acoustics.emission_batches(features, ragged)]
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


def _score(acoustics: Acoustics, emissions: np.ndarray, ragged: Ragged) -> Scores:
    log_likelihoods = acoustics.log_likelihoods(emissions, ragged)
    winners = log_likelihoods.argmax(axis=1)
    path = acoustics.align(emissions, ragged, winners)
    spoken = path != SILENCE
    first, stop = ragged.span(spoken)
    frames = stop - first
    # Each frame counts for beating the background, and against for trailing the best state of all.
    on_path, best = emissions[np.arange(len(path)), path], emissions.max(axis=1)
    merit = 2 * on_path - np.maximum(emissions[:, SILENCE], emissions[:, OTHER]) - best
    # Within the word, average over states as well as frames: a near miss hurries past its faults.
    visits = np.cumsum((np.diff(path, prepend=-1) != 0) | (ragged.positions == 0))
    states = np.diff(acoustics.columns)[winners]
    by_frame, by_state = (
        ragged.spread(1 / frames),
        ragged.spread(1 / states) / np.bincount(visits)[visits],
    )
    fit = ragged.sum(merit * np.where(spoken, (by_frame + by_state) / 2, by_frame))
    ranked = np.sort(log_likelihoods, axis=1)
    margin = (ranked[:, -1] - ranked[:, -2]) / frames if ranked.shape[1] > 1 else np.abs(fit)
    evidence = fit + 0.5 * np.log(margin + 0.1)
    speech = best - emissions[:, SILENCE]
    stray = ragged.sum(speech * ~spoken) / (ragged.sum(speech * spoken) + 1)
    return Scores(log_likelihoods, evidence, first, stop, stray)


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
