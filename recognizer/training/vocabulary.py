"""Change a model's words without the corpus that it was trained on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from recognizer import corpora, fitted
from recognizer.decoding.states import SILENCE
from recognizer.decoding.words import Word
from recognizer.errors import CorpusError, ParameterError
from recognizer.features.transforms import LEARNED
from recognizer.files import FilePath
from recognizer.parallel import Progress, no_progress, open_workers
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.model import Recognizer, opened
from recognizer.training.baum_welch import BaumWelch, blank_words
from recognizer.training.copies import with_copies
from recognizer.training.dataset import read_dataset
from recognizer.training.examples import Examples
from recognizer.training.recipe import MILD, STRONG
from recognizer.training.selection import changed, select

COPIES = 30  # Of each word's takes, in all.
ITERATIONS = 4
WIDTHS = np.geomspace(1, 20, 200)


def _learned_means(acoustics: Acoustics) -> np.ndarray:
    """Return each state's mean in the learned stream, where it has one Gaussian."""
    groups = acoustics.silence, acoustics.other, acoustics.word_emissions
    return np.concatenate([group.parts[LEARNED].expected() for group in groups])


def _learned_fit(examples: Examples, new: Acoustics, old: Acoustics) -> np.ndarray:
    """Sum, by new word: frames, their half squared distances, and those to the nearest old mean."""
    out = np.zeros((len(new.words), 3))
    own = examples.select(np.flatnonzero(examples.words >= 0))
    if not len(own.words):
        return out
    path = new.align(new.emissions(own.features), own.ragged, own.words)
    spoken, means = path != SILENCE, _learned_means(old)
    values, words = (
        own.features[spoken, new.silence.columns[LEARNED]],
        new.states.words(path[spoken]),
    )
    distances = ((values - _learned_means(new)[path[spoken]]) ** 2).sum(axis=1)
    nearest = ((means**2).sum(axis=1) - 2 * values @ means.T).min(axis=1) + (values**2).sum(axis=1)
    np.add.at(out, words, np.stack([np.ones(len(words)), distances / 2, nearest / 2], axis=1))
    return out


def _widened(word: Word, sums: np.ndarray) -> Word:
    """Widen a new word's learned Gaussians until they fit its frames no better than old ones do.

    Old means were trained to tell states apart, and lie outside their frames. New ones lie amid
    theirs, and would capture every frame that the network is unsure of.
    """
    learned, (own, nearest) = word.emissions.parts[LEARNED], sums[1:] / sums[0]
    leads = nearest - own / WIDTHS - learned.dimensions / 2 * np.log(WIDTHS)
    width = WIDTHS[np.flatnonzero(leads >= fitted.USUAL_LEAD).max(initial=0)]
    wide = learned.rebuilt(*learned.arrays[:2], np.full_like(learned.variances, width))
    return word.emitting(
        word.emissions.mapped(lambda name, part: wide if name == LEARNED else part)
    )


def add(
    model: Recognizer | FilePath,
    corpus: corpora.CorpusSource,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Recognizer:
    """Return a copy of the model that also knows the corpus's words."""
    model = opened(model)
    listed, old = corpora.load(corpus, pattern=pattern).spelled(model.words), model.acoustics
    if clash := listed.case_clash(model.words):
        raise CorpusError(clash)
    if known := sorted({take.word for take in listed.utterances} & set(model.words)):
        raise CorpusError(
            f"{listed.name}: the model already has {known[0]!r}; use `adapt`, or `remove` it first"
        )
    with open_workers(jobs) as workers:
        dataset = read_dataset(listed.utterances, old.filterbank, workers, progress)
        selection = select(dataset, listed, range(len(listed.utterances)))
        new = old.with_words(blank_words(selection.sizes(), old.silence))
        clips, _ = selection.clips(new.states)
        copies = COPIES / np.array([word.takes for word in new.words])
        plan = (MILD, copies / 2), (STRONG, copies / 2)
        examples = list(workers.keep(with_copies, clips, new, plan, 0))
        trainer = BaumWelch(workers, examples, np.random.default_rng(0), copies, shared_parts=False)
        for done in range(ITERATIONS + 1):
            new = trainer.step(new, with_held=True, align=done > 0)
            progress("Baum-Welch", done, ITERATIONS)
        if LEARNED in old.streams:
            sums = np.sum(list(workers.map(_learned_fit, examples, new, old)), axis=0)
            new = new.with_words(map(_widened, new.words, sums))
    words = sorted([*old.words, *new.words], key=lambda word: word.name)
    training = changed(model.training, "add", selection.vocabulary, selection)
    return Recognizer(old.with_words(words), model.decision, training)


def remove(model: Recognizer | FilePath, words: str | Iterable[str]) -> Recognizer:
    """Return a copy of the model without a word, or without several."""
    model = opened(model)
    gone = {
        model.words[model.index(word)] for word in ([words] if isinstance(words, str) else words)
    }
    if len(gone) == len(model.words):
        raise ParameterError("a model must keep at least one word")
    thresholds = {w: value for w, value in model.decision.word_thresholds.items() if w not in gone}
    return Recognizer(
        model.acoustics.with_words(word for word in model.acoustics.words if word.name not in gone),
        replace(model.decision, word_thresholds=thresholds),
        changed(model.training, "remove", sorted(gone)),
    )
