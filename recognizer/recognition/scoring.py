"""From features to each word's likelihood, and to evidence that the best word was really said."""

from typing import NamedTuple

import numpy as np

from recognizer.decoding.states import OTHER, SILENCE
from recognizer.fitted import Rules
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import Acoustics


class Scores(NamedTuple):
    log_likelihoods: np.ndarray  # (clips, words)
    evidence: np.ndarray  # (clips,)
    first: np.ndarray  # The frames that the best word's best path spends in the word.
    stop: np.ndarray
    stray: np.ndarray  # How much speech lies outside those frames, as a share of that inside.


def score(acoustics: Acoustics, rules: Rules, features: np.ndarray, ragged: Ragged) -> Scores:
    """Score every word, and weigh the best one against the background and its rivals."""
    batches = acoustics.emission_batches(features, ragged)
    parts = [_score(acoustics, rules, *batch) for batch in batches]
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


def _score(acoustics: Acoustics, rules: Rules, emissions: np.ndarray, ragged: Ragged) -> Scores:
    log_likelihoods = acoustics.vocabulary.log_likelihoods(emissions, ragged)
    winners = log_likelihoods.argmax(axis=1)
    path, best = acoustics.align(emissions, ragged, winners), emissions.max(axis=1)
    spoken = path != SILENCE
    first, stop = ragged.span(spoken)

    # Each frame counts for beating the background, and against for trailing the best state of all.
    background = np.maximum(emissions[:, SILENCE], emissions[:, OTHER])
    merit = 2 * emissions[np.arange(len(path)), path] - background - best
    fit = ragged.sum(merit * _shares(path, ragged, stop - first, acoustics.states.sizes[winners]))
    ranked = np.sort(log_likelihoods, axis=1)
    margin = (ranked[:, -1] - ranked[:, -2]) / (stop - first) if ranked.shape[1] > 1 else abs(fit)
    evidence = fit + rules.margin_weight * np.log(margin + rules.margin_floor)

    speech = best - emissions[:, SILENCE]
    stray = ragged.sum(speech * ~spoken) / (ragged.sum(speech * spoken) + 1)
    return Scores(log_likelihoods, evidence, first, stop, stray)


def _shares(path: np.ndarray, ragged: Ragged, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Return each frame's weight in the fit of a word of so many frames and states.

    Within the word it averages over states as well as frames: a near miss hurries past its faults.
    """
    visits = np.cumsum((np.diff(path, prepend=-1) != 0) | (ragged.positions == 0))
    by_frame = ragged.spread(1 / frames)
    by_state = ragged.spread(1 / states) / np.bincount(visits)[visits]
    return np.where(path != SILENCE, (by_frame + by_state) / 2, by_frame)
