"""Fit a model to one speaker, by moving its means toward that speaker's frames."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from recognizer import corpora
from recognizer.errors import CorpusError
from recognizer.files import FilePath
from recognizer.models.diagonal import DiagonalMixtures, Moments
from recognizer.models.updates import maximum_a_posteriori
from recognizer.parallel import Progress, no_progress, open_workers
from recognizer.recognition.acoustics import FIRST_STATE, Acoustics
from recognizer.recognition.decision import Decision, score
from recognizer.recognition.model import Recognizer, opened
from recognizer.training.dataset import read_dataset
from recognizer.training.examples import Clips, featured
from recognizer.training.selection import changed, select
from recognizer.training.statistics import Accumulator, Statistics, accumulate, total

STATE_FRAMES, GAUSSIAN_FRAMES = 3, 20  # What the old means are worth, in frames.
MOST_HEARD = 1000  # States that the shared shift is fitted to.
SPEAKER_DELTA_WEIGHT = 0.9  # Deltas deserve more weight once they fit the speaker.
UNLABELLED_ROUNDS = 4
POSTERIOR_SCALE = 0.05
ANY_WORD = "?"


def _guess(clips: Clips, acoustics: Acoustics, decision: Decision) -> Statistics:
    """Weigh each clip toward each word by that word's posterior under the free model."""
    scores = score(acoustics, clips.streams(acoustics), clips.ragged)
    odds = POSTERIOR_SCALE * scores.log_likelihoods
    weights = np.exp(odds - np.logaddexp.reduce(odds, axis=1, keepdims=True))
    weights *= decision.confidence(scores.evidence)[:, None]  # Other words should teach nothing.
    accumulator = Accumulator(clips, acoustics)
    groups = ((word, np.flatnonzero(own > 0.02)) for word, own in enumerate(weights.T))
    return total(accumulator.word(w, own, weights[own, w]) for w, own in groups if len(own))


def _shared_shift(table: DiagonalMixtures, moments: Moments, variance: np.ndarray) -> np.ndarray:
    """Return the move of every state, heard or not, by kernel regression on the heard ones."""
    counts = moments.counts.sum(axis=1)[:, 0]
    heard = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 0.1), MOST_HEARD)]
    drift = (moments.sums - moments.counts * table.means).sum(axis=1)[heard] / counts[heard, None]
    points = (table.weights[..., None] * table.means).sum(axis=1) / np.sqrt(variance)
    norms = (points * points).sum(axis=1)
    distances = norms[:, None] + norms[heard] - 2 * points @ points[heard].T
    likeness = 0.3 + np.exp(-distances / (points.var(axis=0).sum() + 1e-6))
    noise = np.diag(0.3 + STATE_FRAMES / counts[heard])
    return likeness @ np.linalg.solve(likeness[heard] + noise, drift)


def _moved(acoustics: Acoustics, statistics: Statistics) -> Acoustics:
    """Shift all the states alike, then each heard one on its own.

    A word that alone fits the speaker would draw in their other words, so the second step is
    only as long as the heard share of the vocabulary.
    """
    spans = list(pairwise(acoustics.columns - FIRST_STATE))
    tables = []
    for s, (stream, old) in enumerate(zip(acoustics.streams, acoustics.tables, strict=True)):
        moments = Moments(np.zeros((*old.weights.shape, 2 * len(stream.variance) + 1)))
        heard = 0.0
        for word, (first, stop) in enumerate(spans):
            if own := statistics.moments.get(("word", word, s)):
                moments.table[first:stop, : own.table.shape[1]] = own.table
                heard += min(own.counts.sum() / (stop - first), 1) / len(spans)
        means = old.means + _shared_shift(old, moments, stream.variance)[:, None]
        fitted = maximum_a_posteriori(
            replace(old, means=means), moments, STATE_FRAMES, GAUSSIAN_FRAMES
        )
        means += heard**2 * (fitted.means - means)
        tables.append(replace(old, means=means.astype(np.float32)))
    deltas, *rest = acoustics.streams
    weight = deltas.weight + heard**2 * max(SPEAKER_DELTA_WEIGHT - deltas.weight, 0)
    return replace(acoustics, streams=(deltas._replace(weight=float(weight)), *rest)).with_words(
        replace(word, mixtures=tuple(table[first:stop] for table in tables))
        for word, (first, stop) in zip(acoustics.words, spans, strict=True)
    )


def _unlabelled(source: Any, pattern: str | None) -> corpora.Corpus:
    """List every recording in a folder, a manifest or a list of paths, as takes of one word."""
    if not isinstance(source, str | os.PathLike | corpora.Corpus):
        takes: Iterable = (
            (item, ANY_WORD) if isinstance(item, str | os.PathLike) else item for item in source
        )
        source = list(takes)
    elif isinstance(source, str | os.PathLike) and os.path.isdir(source) and not pattern:
        source = corpora.recordings(source, ANY_WORD)
    listed = corpora.load(source, purpose="all", pattern=pattern)
    spoken = tuple(replace(take, word=ANY_WORD) for take in listed.utterances if take.is_word)
    if not spoken:
        raise CorpusError(f"{listed.name}: holds no takes of any word")
    return replace(listed, utterances=spoken)


def adapt(
    model: Recognizer | FilePath,
    corpus: corpora.CorpusSource,
    *,
    unlabelled: bool = False,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Recognizer:
    """Return a copy of the model that fits the speaker of some takes, of any of its words."""
    model = opened(model)
    listed = _unlabelled(corpus, pattern) if unlabelled else corpora.load(corpus, pattern=pattern)
    listed = listed.spelled(model.words)
    if clash := listed.case_clash(model.words):
        raise CorpusError(clash)
    acoustics = model.acoustics
    if not unlabelled and (
        new := sorted({u.word for u in listed.utterances if u.is_word} - set(model.words))
    ):
        raise CorpusError(f"{listed.name}: the model has no word {new[0]!r}; `add` adds words")
    with open_workers(jobs) as workers:
        dataset = read_dataset(listed.utterances, model.front_end, workers, progress)
        selection = select(dataset, listed, range(len(listed.utterances)), every_word=False)
        places = np.array([0 if unlabelled else model.index(word) for word in selection.vocabulary])
        words = np.where(selection.words < 0, selection.words, places[selection.words.clip(0)])
        clips, _ = replace(selection, words=words).clips([word.states for word in acoustics.words])
        examples = list(workers.keep(featured, clips, acoustics))
        rounds = UNLABELLED_ROUNDS if unlabelled else 1
        for done in range(1, rounds + 1):
            if unlabelled:
                parts = workers.map(_guess, examples, acoustics, model.decision)
            else:
                parts = workers.map(accumulate, examples, acoustics, True)
            statistics = total(parts)
            if not statistics.frames:
                raise CorpusError(
                    f"{listed.name}: no recording sounds like any of the model's words"
                )
            acoustics = _moved(model.acoustics, statistics)
            progress("Adapting", done, rounds)
    names = [] if unlabelled else selection.vocabulary
    return Recognizer(acoustics, model.decision, changed(model.training, "adapt", names, selection))
