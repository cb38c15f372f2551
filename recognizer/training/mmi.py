"""Train a whole model by maximum mutual information, with the library's extended Baum-Welch."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from recognizer import fitted
from recognizer.decoding.states import SILENCE
from recognizer.features.transforms import MFCC, surest
from recognizer.models.emissions.composite import Streams
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.models.estimation.mmi import extended_baum_welch, mutual_information
from recognizer.parallel import Workers
from recognizer.recognition.acoustics import Acoustics
from recognizer.training.examples import Examples
from recognizer.training.statistics import Totals, gathering_less, weighted

LEAST_WEIGHT = 0.02  # A clip whose posterior for a word is this near its label adds nothing to it.
WHOLE_VOCABULARY = 48  # With more words, a few at a time meet only each other and their nearest.
GROUP_WORDS, NEAREST = 3, 4
BACK_OFFS = 2
ENOUGH_CLIPS, LEAST_SHARE = 1000, 0.1  # So many of the hardest clips do as well as all.
POINTS = 8  # In time, at which a clip or a word is compared roughly.


class Evidence(NamedTuple):
    """What the clamped and free sums have in common is cancelled out of both."""

    clamped: Totals
    free: Totals
    objective: float
    clips: int


def _shapes(acoustics: Acoustics, stream: str) -> np.ndarray:
    """Return each word's mean features at a few points in time, side by side."""
    points = (np.linspace(0, w.states - 1, POINTS).round().astype(int) for w in acoustics.words)
    means = (word.emissions.parts[stream].expected() for word in acoustics.words)
    return np.array([own[at].ravel() for own, at in zip(means, points, strict=True)])


def _distances(shapes: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Return squared distances, less a term that each row shares."""
    return (words * words).sum(axis=1) - 2 * shapes @ words.T


def _nearest(acoustics: Acoustics) -> np.ndarray:
    """Return each word's closest words."""
    table = _shapes(acoustics, MFCC)
    return np.argpartition(_distances(table, table), NEAREST, axis=1)[:, : NEAREST + 1]


def _hardest(chunk: Examples, shapes: np.ndarray, columns: slice, share: float) -> Examples:
    """Keep the clips that roughly look most like another word. The rest would count for nothing."""
    first, stop = chunk.ragged.span(chunk.states != SILENCE)
    along = np.maximum(stop - first - 1, 0)[:, None] * np.linspace(0, 1, POINTS)
    rows = (chunk.ragged.starts + first)[:, None] + along.round().astype(int)
    clips = np.flatnonzero(chunk.words >= 0)
    own = chunk.features[rows[clips], columns].reshape(len(clips), shapes.shape[1])
    distances, right = _distances(own, shapes), (np.arange(len(clips)), chunk.words[clips])
    behind, distances[right] = distances[right], np.inf
    order = np.argsort(distances.min(axis=1) - behind, kind="stable")
    kept = np.sort(clips[order[: math.ceil(share * len(clips))]])
    return chunk.select(kept if len(kept) else np.arange(1))


def _total(parts: Iterable[Evidence]) -> Evidence:
    clamped, free, objective, clips = Totals(), Totals(), 0.0, 0
    for part in parts:
        clamped += part.clamped
        free += part.free
        objective, clips = objective + part.objective, clips + part.clips
    return Evidence(clamped, free, objective, clips)


def _weigh(
    chunk: Examples, acoustics: Acoustics, nearest: np.ndarray | None, gather: bool
) -> Evidence:
    groups = [own for _, own in chunk.by_word()]
    size = len(acoustics.words) if nearest is None else GROUP_WORDS
    parts = (chunk.select(np.concatenate(groups[at:][:size])) for at in range(0, len(groups), size))
    return _total(_weigh_group(part, acoustics, nearest, gather) for part in parts)


def _weigh_group(
    examples: Examples, acoustics: Acoustics, nearest: np.ndarray | None, gather: bool
) -> Evidence:
    words, rivals = np.arange(len(acoustics.words)), acoustics
    if nearest is not None:
        words = np.union1d(examples.words, nearest[examples.words])
        rivals = acoustics.with_words(acoustics.words[word] for word in words)
    batches = rivals.emission_batches(examples.features, examples.ragged)
    scores = np.concatenate([rivals.vocabulary.log_likelihoods(*batch) for batch in batches])
    own = examples.words[:, None] == words
    objective, slopes = mutual_information(fitted.MMI_SCALE * scores, own)
    clamped, free = Totals(), Totals()
    for totals, weights in ((clamped, slopes), (free, -slopes)) if gather else ():
        for word, column in zip(
            words.tolist(), (weights * (weights > LEAST_WEIGHT)).T, strict=True
        ):
            totals += weighted(examples, acoustics, word, column)
    return Evidence(clamped, free, objective, len(scores))


def weigh(
    acoustics: Acoustics,
    workers: Workers,
    chunks: Sequence[Any],
    nearest: np.ndarray | None = None,
    gather: bool = True,
) -> Evidence:
    """Return the objective a clip and, if asked, the statistics for a step up it."""
    aligner = gathering_less(acoustics)
    aligner = replace(aligner, other=aligner.silence)  # No word reads it, and it is the largest.
    summed = _total(workers.map(_weigh, chunks, aligner, nearest, gather))
    return summed._replace(objective=summed.objective / summed.clips)


def update(acoustics: Acoustics, evidence: Evidence, caution: float, copies: float) -> Acoustics:
    """Take one step. Twice the caution makes it about half as long."""
    inertia = fitted.MMI_DAMPING * caution, fitted.MMI_PRIOR_FRAMES * caution * (1 + copies)

    def stepped(word: int, old: Streams) -> Streams:
        def step(name: str, part: Gaussians) -> Gaussians:
            if name != MFCC:
                return part
            none = np.zeros((part.states, part.mixtures, 2 * part.dimensions + 1))
            clamped, free = (
                old.named(side.words[word].emissions)[name] if word in side.words else none
                for side in (evidence.clamped, evidence.free)
            )
            floor = fitted.VARIANCE_FLOOR * acoustics.streams[name].variance
            return extended_baum_welch(part, clamped, free, *inertia, floor)

        return old.mapped(step)

    words = enumerate(acoustics.words)
    return acoustics.with_words(word.emitting(stepped(at, word.emissions)) for at, word in words)


def train_mmi(
    acoustics: Acoustics,
    workers: Workers,
    chunks: Sequence[Any],
    passes: int,
    copies: float = 0,
    only_hardest: bool = False,
) -> tuple[Acoustics, list[float]]:
    """Return the better model, and the objective a clip before and after each kept step.

    A step that lowers the objective is thrown away and tried again a quarter as long.
    """
    count = sum(word.takes for word in acoustics.words) * (1 + copies)
    if only_hardest and count > ENOUGH_CLIPS:
        stream, share = surest(acoustics.streams), max(ENOUGH_CLIPS / count, LEAST_SHARE)
        rough = _shapes(acoustics, stream), acoustics.silence.columns[stream], share
        chunks = list(workers.keep(_hardest, chunks, *rough))
    nearest = _nearest(acoustics) if len(acoustics.words) > WHOLE_VOCABULARY else None
    evidence, caution = weigh(acoustics, workers, chunks, nearest), 1.0
    history = [evidence.objective]
    while len(history) <= passes and evidence.clamped.frames and caution <= 4**BACK_OFFS:
        trial = update(acoustics, evidence, caution, copies)
        outcome = weigh(trial, workers, chunks, nearest, gather=len(history) < passes)
        if outcome.objective >= evidence.objective:
            acoustics, evidence = trial, outcome
            history.append(evidence.objective)
        else:
            caution *= 4
    return acoustics, history
