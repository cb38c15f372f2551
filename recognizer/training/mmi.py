"""Maximum mutual information: raise clamped minus free log-likelihood by extended Baum-Welch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from recognizer.models.diagonal import Moments
from recognizer.models.updates import extended_baum_welch
from recognizer.parallel import Workers
from recognizer.recognition.acoustics import Acoustics
from recognizer.training.baum_welch import VARIANCE_FLOOR
from recognizer.training.examples import Clips
from recognizer.training.statistics import Accumulator, Statistics

SCALE = 0.03  # Frames are far from independent; unscaled, no rival would ever count.
DAMPING, PRIOR_FRAMES = 2.0, 15.0
LEAST_WEIGHT = (
    0.02  # A clip and word whose posterior is nearer than this to its label adds nothing.
)
WHOLE_VOCABULARY = 48  # With more words, a few at a time meet only each other and their nearest.
GROUP_WORDS, NEAREST = 3, 4
BACK_OFFS = 2


class Evidence(NamedTuple):
    """What the clamped and free sums have in common is cancelled out of both."""

    clamped: Statistics
    free: Statistics
    objective: float
    clips: int


def _nearest(acoustics: Acoustics) -> np.ndarray:
    """Return each word's closest words, by their mean features at eight points in time."""
    shapes = []
    for word in acoustics.words:
        own, points = word.mixtures[0], np.linspace(0, word.states - 1, 8).round().astype(int)
        shapes.append((own.weights[..., None] * own.means).sum(axis=1)[points].ravel())
    table = np.array(shapes)
    distances = (table * table).sum(axis=1) - 2 * table @ table.T
    return np.argpartition(distances, NEAREST, axis=1)[:, : NEAREST + 1]


def _weigh(
    clips: Clips, acoustics: Acoustics, nearest: np.ndarray | None, gather: bool
) -> Evidence:
    groups = [own for _, own in clips.by_word()]
    size = len(acoustics.words) if nearest is None else GROUP_WORDS
    parts = (clips.select(np.concatenate(groups[at:][:size])) for at in range(0, len(groups), size))
    return _total(_weigh_group(part, acoustics, nearest, gather) for part in parts)


def _total(parts: Iterable[Evidence]) -> Evidence:
    clamped, free, objective, clips = Statistics(), Statistics(), 0.0, 0
    for part in parts:
        clamped += part.clamped
        free += part.free
        objective, clips = objective + part.objective, clips + part.clips
    return Evidence(clamped, free, objective, clips)


def _weigh_group(
    clips: Clips, acoustics: Acoustics, nearest: np.ndarray | None, gather: bool
) -> Evidence:
    clamped, free = Statistics(), Statistics()
    words, rivals = np.arange(len(acoustics.words)), acoustics
    if nearest is not None:
        words = np.union1d(clips.words, nearest[clips.words])
        rivals = acoustics.with_words(acoustics.words[word] for word in words)
    batches = rivals.emission_batches(clips.streams(acoustics), clips.ragged)
    scores = SCALE * np.concatenate([rivals.log_likelihoods(*batch) for batch in batches])
    scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
    right = clips.words[:, None] == words
    excess = np.exp(scores) - right
    if gather and len(doubtful := np.flatnonzero(-excess[right] > LEAST_WEIGHT)):
        accumulator, excess = Accumulator(clips.select(doubtful), acoustics), excess[doubtful]
        for statistics, weights in (clamped, -excess), (free, excess):
            for column in np.flatnonzero(weights.max(axis=0) > LEAST_WEIGHT):
                own = np.flatnonzero(weights[:, column] > LEAST_WEIGHT)
                statistics += accumulator.word(int(words[column]), own, weights[own, column])
    return Evidence(clamped, free, float(scores[right].sum()), len(scores))


def _update(acoustics: Acoustics, evidence: Evidence, caution: float, copies: float) -> Acoustics:
    words = []
    for w, word in enumerate(acoustics.words):
        mixtures = []
        for s, (old, stream) in enumerate(zip(word.mixtures, acoustics.streams, strict=True)):
            none = Moments(np.zeros((*old.weights.shape, 2 * len(stream.variance) + 1)))
            clamped, free = (side.moments.get(("word", w, s), none) for side in evidence[:2])
            inertia = DAMPING * caution, PRIOR_FRAMES * caution * (1 + copies)
            floor = VARIANCE_FLOOR * stream.variance
            mixtures.append(extended_baum_welch(old, clamped, free, *inertia, floor))
        words.append(replace(word, mixtures=tuple(mixtures)))
    return acoustics.with_words(words)


def train_mmi(
    acoustics: Acoustics, workers: Workers, chunks: Sequence[Any], passes: int, copies: float = 0
) -> tuple[Acoustics, list[float]]:
    """Return the better model, and the objective a clip before and after each kept step.

    A step that lowers the objective is thrown away and tried again a quarter as long.
    """
    nearest = _nearest(acoustics) if len(acoustics.words) > WHOLE_VOCABULARY else None

    def weigh(model: Acoustics, gather: bool) -> Evidence:
        summed = _total(workers.map(_weigh, chunks, model, nearest, gather))
        return summed._replace(objective=summed.objective / summed.clips)

    evidence, caution = weigh(acoustics, True), 1.0
    history = [evidence.objective]
    while len(history) <= passes and evidence.clamped.frames and caution <= 4**BACK_OFFS:
        trial = _update(acoustics, evidence, caution, copies)
        outcome = weigh(trial, gather=len(history) < passes)
        if outcome.objective >= evidence.objective:
            acoustics, evidence = trial, outcome
            history.append(evidence.objective)
        else:
            caution *= 4
    return acoustics, history
