"""Choose a model's confidence and its threshold.

Without an encoder both start from defaults, and move as far as held-out takes can justify.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from recognizer import fitted, shipped
from recognizer.features.transforms import surest
from recognizer.parallel import Workers
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.decision import Decision, logistic
from recognizer.recognition.model import Recognizer
from recognizer.recognition.scoring import score, size_cues
from recognizer.recognition.spotting import Spotting
from recognizer.training.examples import OTHER_WORD, Clips
from recognizer.training.selection import HeldOut, Selection

# Seven values that stand for a normal distribution.
USUAL_OTHER_WORDS = fitted.OTHER_WORDS_MEAN + fitted.OTHER_WORDS_SPREAD * np.array(
    [-1.47, -0.79, -0.37, 0, 0.37, 0.79, 1.47]
)
MOST_SCORES = 150_000  # Clips times words, or the cost would grow with the vocabulary's square.
MOST_TAKES = 800
PRIOR_PRECISION = np.array(fitted.LINE_PRECISION)


def _evidence(clips: Clips, acoustics: Acoustics, stride: int) -> np.ndarray:
    """Return rows of evidence, argmax and label, for every ``stride``-th held-out clip."""
    if not clips.held.any():
        return np.empty((3, 0))
    clips = clips.select(np.flatnonzero(clips.held)[::stride])
    features = acoustics.features(clips.power, clips.ragged)
    scores = score(acoustics, fitted.Rules(), features, clips.ragged)
    return np.array(
        [Decision(1, 0, 0).evidence(scores), scores.log_likelihoods.argmax(axis=1), clips.words]
    )


def fit_line(odds: np.ndarray, right: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the slope and offset of a logistic regression whose prior leaves the odds alone."""
    inputs, usual = np.stack([odds, np.ones_like(odds)], axis=1), np.array([1.0, 0.0])
    line = usual.copy()
    for _ in range(40):  # Newton's method, damped so that it cannot overshoot far.
        chances = logistic(inputs @ line)
        slope = (weights * (right - chances)) @ inputs - PRIOR_PRECISION * (line - usual)
        curvature = (inputs.T * weights * chances * (1 - chances)) @ inputs
        step = np.linalg.solve(curvature + np.diag(PRIOR_PRECISION), slope)
        line += step / (1 + 2 * np.abs(step).max())
    return max(float(line[0]), 0.2), float(line[1])


def calibrate(
    acoustics: Acoustics, workers: Workers, chunks: Sequence[Any], held: HeldOut
) -> Decision:
    """Return the decision rule for a model that has not seen the held-out takes."""
    stride = 1 + int(held.takes.sum()) * len(acoustics.words) // MOST_SCORES
    evidence, best, words = np.hstack(list(workers.map(_evidence, chunks, acoustics, stride)))
    slope, offset = fitted.USUAL_LINES[len(acoustics.streams)]
    odds, known = slope * evidence + offset, words >= 0
    usual = fitted.USUAL_THRESHOLDS[held.by]
    if not known.any():
        return Decision(slope, offset, float(logistic(usual)))

    others = np.concatenate([odds[words == OTHER_WORD], USUAL_OTHER_WORDS])
    weight = fitted.OTHER_WORD_SHARE * known.sum() / len(others)
    gain, shift = fit_line(
        np.concatenate([odds[known], others]),
        np.concatenate([(best == words)[known], np.zeros(len(others))]),
        np.concatenate([np.ones(known.sum()), np.full(len(others), weight)]),
    )
    own = min(float(np.quantile(odds[known], fitted.REJECTED_SHARE)), fitted.HIGHEST_THRESHOLD)
    threshold = (held.voices * own + fitted.PRIOR_VOICES * usual) / (
        held.voices + fitted.PRIOR_VOICES
    )
    return Decision(gain * slope, gain * offset + shift, float(logistic(gain * threshold + shift)))


def fitted_decision(acoustics: Acoustics, selection: Selection) -> Decision:
    """Return the decision rule for a model with an encoder, which needs no takes."""
    # A Whisper that came without clusters of other sounds cannot judge.
    judges = [name for name in acoustics.pretrained if acoustics.other.parts[name].mixtures > 1]
    weights, slope, offset, threshold = fitted.CONFIDENCES[surest(judges)]
    # The cues of size stand for a word's length, whatever number of states the user asks for.
    usual = size_cues(np.array([size.states for size in selection.sizes()]))
    for name, own in size_cues(acoustics.states.sizes).items():
        offset += slope * weights.get(name, 0) * float((usual[name] - own).mean())
    spotting = json.loads((shipped.folder("models") / "spotting.json").read_bytes())
    rules = fitted.ENCODER_RULES
    return Decision(slope, offset, threshold, {}, rules, weights, Spotting.from_dict(spotting))


def with_own_threshold(model: Recognizer, selection: Selection) -> Recognizer:
    """Lower an encoder's usual threshold where it would reject too many of plentiful takes.

    So many takes hardly fit the model better for having been trained on. Few would.
    """
    takes = np.flatnonzero(selection.words >= 0)
    if not model.acoustics.pretrained or len(takes) < fitted.PLENTY_TAKES * len(model.words):
        return model
    stride = 1 + len(takes) // min(MOST_TAKES, MOST_SCORES // len(model.words) + 1)
    results = selection.dataset.recognize(model, takes[::stride].tolist())
    # Takes of no confidence at all hold several words or none, and no threshold would pass them.
    chances = [result.confidence for result in results if result.confidence] or [1.0]
    own = max(np.quantile(chances, fitted.REJECTED_TAKES_SHARE), fitted.LOWEST_THRESHOLD)
    usual, spotting = model.decision.threshold, model.decision.spotting
    own = round(min(float(own), usual), 3)
    # Talk fools such a model no less than others, so a stream's words stay as hard to pass.
    spotting = spotting and spotting.shifted(np.log(own / (1 - own) * (1 - usual) / usual))
    return replace(model, decision=replace(model.decision, threshold=own, spotting=spotting))
