"""Calibrate the confidence and its threshold on takes that training has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from recognizer.core.acoustics import Acoustics
from recognizer.core.decision import EVIDENCE, Decision, score
from recognizer.core.workers import Workers
from recognizer.training.examples import Clips


def _evidence(clips: Clips, acoustics: Acoustics) -> tuple[np.ndarray, np.ndarray]:
    if not clips.held.any():
        return np.empty((0, EVIDENCE)), np.empty(0, bool)
    clips = clips.select(np.flatnonzero(clips.held))
    scores = score(acoustics, acoustics.features(clips.values, clips.layout), clips.layout)
    return scores.evidence, scores.log_likelihoods.argmax(axis=1) == clips.words


def calibrate(acoustics: Acoustics, workers: Workers, chunks: Sequence[Any]) -> Decision:
    evidence, right = map(np.concatenate, zip(*workers.map(_evidence, chunks, acoustics)))
    global LAST
    LAST = evidence, right
    return Decision(
        (1.0, 0.0, 0.0),
        0.0,
        float(1 / (1 + np.exp(-np.quantile(evidence[:, 0], 0.03)))) if len(right) else 0.5,
    )
