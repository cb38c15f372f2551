"""Fit a model to one speaker, by moving its means toward that speaker's frames."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from recognizer import corpora, fitted
from recognizer.corpora.corpus import ANY_WORD
from recognizer.errors import CorpusError
from recognizer.features.encoders.streams import on_sphere
from recognizer.features.transforms import MFCC, PRETRAINED, WHISPER
from recognizer.files import FilePath
from recognizer.models.discrete import softmax
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.models.emissions.moments import Moments
from recognizer.models.estimation.updates import map_steps
from recognizer.parallel import Progress, no_progress, open_workers
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.decision import Decision
from recognizer.recognition.model import Recognizer, opened
from recognizer.recognition.provenance import ADAPTED, adapted_before, adapted_record
from recognizer.recognition.scoring import score
from recognizer.training.additions import with_unknown
from recognizer.training.dataset import read_dataset
from recognizer.training.examples import UNUSED, Examples, featured
from recognizer.training.selection import Selection, changed, select
from recognizer.training.statistics import Totals, accumulate, total, weighted
from recognizer.wording import counted

MOST_HEARD = 1000  # States that the shared shift is fitted to.
UNLABELLED_ROUNDS = 4
LEAST_WEIGHT = 0.02


def _guess(examples: Examples, acoustics: Acoustics, decision: Decision) -> Totals:
    """Weigh each clip toward each word by that word's posterior under the free model."""
    scores = score(acoustics, decision.rules, examples.features, examples.ragged)
    weights = softmax(fitted.ADAPT_POSTERIOR_SCALE * scores.log_likelihoods)
    weights *= decision.confidence(scores)[:, None]  # Other words should teach nothing.
    weights *= weights > LEAST_WEIGHT
    return total(weighted(examples, acoustics, word, own) for word, own in enumerate(weights.T))


def _shared_shift(table: Gaussians, moments: Moments, variance: np.ndarray) -> np.ndarray:
    """Return the move of every state, heard or not, by kernel regression on the heard ones."""
    counts = moments.counts.sum(axis=1)[:, 0]
    heard = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 0.1), MOST_HEARD)]
    drift = moments.sums.sum(axis=1)[heard] / counts[heard, None]
    points = table.expected() / np.sqrt(variance)
    norms = (points * points).sum(axis=1)
    distances = norms[:, None] + norms[heard] - 2 * points @ points[heard].T
    likeness = 0.3 + np.exp(-distances / (points.var(axis=0).sum() + 1e-6))
    noise = np.diag(0.3 + fitted.ADAPT_STATE_FRAMES / counts[heard])
    return likeness @ np.linalg.solve(likeness[heard] + noise, drift)


def _moved(model: Acoustics, aligner: Acoustics, totals: Totals) -> Acoustics:
    """Shift all the states alike, then each heard one on its own. ``aligner`` gathered ``totals``.

    A word that alone fits the speaker would draw in their other words, so the second step is
    only as long as the heard share of the vocabulary.
    """
    states, steps, heard = model.states, {}, 0.0
    for name, old in model.word_emissions.parts.items():
        table, heard = np.zeros((old.states, old.mixtures, 2 * old.dimensions + 1)), 0.0
        for word, counts in totals.words.items():
            own = Moments(model.silence.named(counts.emissions)[name])
            table[states.rows(word), : own.table.shape[1]] = own.table
            heard += min(own.counts.sum() / states.sizes[word], 1) / len(model.words)
        moments = Moments(table).moved(old.arrays[1] - aligner.word_emissions.parts[name].arrays[1])
        shift = _shared_shift(old, moments, model.streams[name].variance)[:, None]
        frames = fitted.ADAPT_STATE_FRAMES, fitted.ADAPT_GAUSSIAN_FRAMES
        steps[name] = shift + heard**2 * map_steps(moments.moved(shift), *frames)

    def move(rows: slice, name: str, part: Gaussians) -> Gaussians:
        weights, means, variances = part.arrays
        means = means + steps[name][rows, : part.mixtures]
        return part.rebuilt(weights, on_sphere(means) if name in PRETRAINED else means, variances)

    words = enumerate(model.words)
    model = model.with_words(
        word.emitting(word.emissions.mapped(partial(move, states.rows(at)))) for at, word in words
    )
    weight = model.silence.stream_weights[MFCC]
    full = fitted.SPEAKER_MFCC_WEIGHT * (fitted.BESIDE_WHISPER if WHISPER in model.streams else 1)
    return model.weighted({MFCC: weight + heard**2 * max(full - weight, 0)})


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


def _adapted(
    model: Recognizer, selection: Selection, unlabelled: bool, progress: Progress
) -> Acoustics:
    acoustics, workers = model.acoustics, selection.dataset.workers
    places = np.array([0 if unlabelled else model.index(word) for word in selection.vocabulary])
    words = np.where(selection.words < 0, UNUSED, places[selection.words.clip(0)])
    clips, _ = replace(selection, words=words).clips(acoustics.states)
    examples = list(workers.keep(featured, clips, acoustics))
    rounds = UNLABELLED_ROUNDS if unlabelled else 1
    for done in range(1, rounds + 1):
        if unlabelled:
            parts = workers.map(_guess, examples, acoustics, model.decision)
        else:
            parts = workers.map(accumulate, examples, acoustics, True)
        if not (totals := total(parts)).frames:
            name = selection.corpus.name
            raise CorpusError(f"{name}: no recording sounds like any of the model's words")
        acoustics = _moved(model.acoustics, acoustics, totals)
        progress("Adapting", done, rounds)
    return acoustics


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
        dataset = read_dataset(listed.utterances, acoustics.filterbank, workers, progress)
        everything = range(len(listed.utterances))
        selection = select(dataset, listed, everything, every_word=False, any_word=False)
        # A take that counted at every run would in the end be all that its word knew.
        labelled = dataset.fingerprints, np.array([take.word for take in listed.utterances])
        old = adapted_before(model.training, *labelled) & (selection.words != UNUSED)
        selection = replace(selection, words=np.where(old, UNUSED, selection.words))
        if (selection.words >= 0).any():
            acoustics = _adapted(model, selection, unlabelled, progress)
        training = changed(
            model.training, "adapt", [] if unlabelled else selection.vocabulary, selection
        )
        used = selection.words != UNUSED
        training["changes"][-1][ADAPTED] = adapted_record(*(own[used] for own in labelled))
        if old.any():
            training["notes"].append(
                f"passed over {counted(old.sum(), 'take')} that it was adapted to before"
            )
        return with_unknown(Recognizer(acoustics, model.decision, training), selection)
