"""Score each take with models that were trained without it, and pick out what is unusual.

Scores are wide apart for one speaker and close together for a crowd, so each limit is set from the
corpus's own medians and spread.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from recognizer.decoding.states import OTHER, SILENCE
from recognizer.parallel import Progress
from recognizer.recognition.acoustics import Acoustics
from recognizer.training.dataset import Chunk
from recognizer.training.fitting import fit
from recognizer.training.recipe import Recipe
from recognizer.training.selection import Selection, select

FOLDS = 4
ODD_SPREADS = 4.0  # An odd take's fit lies this many spreads under its word's median.
WRONG_SPREADS = 2.5  # Likewise a mislabelled take's margin, which must also be clearly negative:
WRONG_SHARE = 0.4  # by this share of its word's median margin,
LEAST_LOSS = 1.5  # and by this much.
CHANCE = 20.0  # Over a word's number of takes: how far scores move just because takes are few.
ALIKE_SHARE = 0.1  # Of two words' takes.


class HeldOutScores(NamedTuple):
    """By utterance, in log-likelihood a frame; NaN where a take could not be tested."""

    fit: np.ndarray  # Its own word's lead over the model of any speech.
    margin: np.ndarray  # Its own word's lead over the best other word; NaN if there is none.
    rival: np.ndarray  # That word.


class Verdicts(NamedTuple):
    mislabelled: dict[int, int]  # A take, and the word that it sounds like.
    odd: list[int]
    alike: list[tuple[int, int, int, int]]  # Two words, their close calls, and their takes.
    missed: list[int]  # By word: the takes that were heard as a word not known to be alike.


def _score(chunk: Chunk, acoustics: Acoustics, labels: np.ndarray) -> list[tuple]:
    clips = np.flatnonzero(labels[chunk.takes] >= 0)
    if not len(clips):
        return []
    speech, found, done = chunk.speech.select(clips), [], 0
    features = acoustics.features(speech.power, speech.ragged)
    for emissions, ragged in acoustics.emission_batches(features, speech.ragged):
        part, done = slice(done, done + len(ragged)), done + len(ragged)
        takes, frames = chunk.takes[clips[part]], (speech.stop - speech.first)[part]
        table = acoustics.vocabulary.log_likelihoods(emissions, ragged)
        labelled = np.arange(len(takes)), labels[takes]
        own = table[labelled]
        table[labelled] = -np.inf if table.shape[1] > 1 else np.nan
        background = ragged.sum(emissions[:, [SILENCE, OTHER]].max(axis=1))
        leads = (own - background) / frames, (own - table.max(axis=1)) / frames
        found.append((takes, *leads, table.argmax(axis=1)))
    return found


def _held_out_scores(
    selection: Selection, distrusted: np.ndarray, progress: Progress
) -> HeldOutScores:
    """Cross-validate the fast recipe, training on no ``distrusted`` take that a word can spare.

    A speaker's other takes stay in training: they show best how that speaker says each word.
    """
    dataset, words = selection.dataset, selection.words
    folds, trusted = np.full(len(words), -1), (words >= 0) & ~distrusted
    for own in selection.takes_by_word():
        if trusted[own].sum() < 2:
            trusted[own] = True
        if len(own) > 1:
            order = sorted(own, key=lambda t: (~trusted[t], dataset.utterances[t].speaker or ""))
            folds[order] = np.arange(len(own)) % FOLDS

    untested = np.full(len(words), np.nan)
    scores = HeldOutScores(untested, untested.copy(), np.full(len(words), -1))
    for fold in range(folds.max() + 1):
        training = np.flatnonzero(trusted & (folds != fold)).tolist()
        model = fit(select(dataset, selection.corpus, training), Recipe.named("fast"))
        labels = np.where(folds == fold, words, -1)
        for found in dataset.workers.map(_score, dataset.chunks, model.acoustics, labels):
            for takes, *columns in found:
                for whole, column in zip(scores, columns, strict=True):
                    whole[takes] = column
        progress("Comparing takes", fold + 1, int(folds.max()) + 1)
    return scores


def _limits(values: np.ndarray, groups: list[np.ndarray], spreads: float) -> np.ndarray:
    """Return each word's median, and the value that lies so many robust deviations under it."""
    medians = [np.sort(values[own])[len(own) // 2] for own in groups]
    shortfalls = [
        median - values[own][values[own] < median]
        for median, own in zip(medians, groups, strict=True)
    ]
    below = np.concatenate(shortfalls)
    spread = 1.4826 * np.median(below) if len(below) >= 10 else 0
    own_spread = np.maximum(spread, CHANCE / np.array([len(own) for own in groups]))
    return np.array([medians, medians - spreads * own_spread])


def _suspects(scores: HeldOutScores, groups: list[np.ndarray]) -> tuple[dict[int, int], list[int]]:
    """Return the takes that another word explains well, and those that no word does."""
    poor = np.minimum(_limits(scores.fit, groups, ODD_SPREADS)[1], -LEAST_LOSS)
    usual, low = _limits(scores.margin, groups, WRONG_SPREADS)
    losing = np.minimum(low, -np.maximum(WRONG_SHARE * usual, LEAST_LOSS))
    mislabelled: dict[int, int] = {}
    odd = []
    for word, own in enumerate(groups):
        fit, margin, rival = (column[own] for column in scores)
        # An unusual voice has small margins, so a poor fit and any clear loss count together.
        lost = (margin < losing[word]) | ((fit < poor[word]) & (margin < -LEAST_LOSS))
        explained = lost & ~(fit - margin < poor[rival])  # A word of one take has no limit.
        mislabelled.update(zip(own[explained].tolist(), rival[explained].tolist(), strict=True))
        odd += own[(lost | (fit < poor[word])) & ~explained].tolist()
    return mislabelled, odd


def compare_takes(selection: Selection, progress: Progress) -> Verdicts:
    """Judge every take against the others."""
    words, groups = selection.words, selection.takes_by_word()
    suspect = np.zeros(len(words), bool)
    # A wrong take spoils the model that judges its neighbours, so look again without it.
    for _ in range(2):
        scores = _held_out_scores(selection, suspect, progress)
        mislabelled, odd = _suspects(scores, groups)
        suspect = np.isin(np.arange(len(words)), [*mislabelled, *odd])
        if not suspect.any():
            break

    close: Counter[tuple[int, int]] = Counter()
    for word, own in enumerate(groups):
        near = ~suspect[own] & (scores.margin[own] < CHANCE / len(own))
        # A close call between two poor fits shows too few takes, and nothing about the words.
        near &= scores.fit[own] - scores.margin[own] > 0
        close.update((word, rival) for rival in scores.rival[own[near]].tolist())
    alike = []
    partners: list[list[int]] = [[] for _ in groups]
    for word, other in sorted({tuple(sorted(pair)) for pair in close}):
        calls = close[word, other] + close[other, word]
        total = len(groups[word]) + len(groups[other])
        if calls >= 2 + ALIKE_SHARE * total:
            alike.append((word, other, calls, total))
            partners[word].append(other)
            partners[other].append(word)
    lost = ~suspect & (scores.margin < 0)
    missed = [
        int((lost[own] & ~np.isin(scores.rival[own], others)).sum())
        for own, others in zip(groups, partners, strict=True)
    ]
    return Verdicts(mislabelled, odd, alike, missed)
