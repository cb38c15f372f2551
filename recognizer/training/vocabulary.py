"""Change a model's words without the corpus that it was trained on."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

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
from recognizer.training.additions import trained_beside, with_unknown
from recognizer.training.dataset import read_dataset
from recognizer.training.examples import Examples
from recognizer.training.recipe import MILD, STRONG
from recognizer.training.selection import Selection, changed, select

COPIES = 30  # Of each word's takes, in all.
WIDTHS = np.geomspace(1, 20, 200)


def _learned_fit(examples: Examples, new: Acoustics, old: Acoustics) -> np.ndarray:
    """Sum, by new word: frames, their half squared distances, and those to the nearest old mean."""
    out = np.zeros((len(new.words), 3))
    own = examples.select(np.flatnonzero(examples.words >= 0))
    if not len(own.words):
        return out
    path = new.align(new.emissions(own.features), own.ragged, own.words)
    spoken, means = path != SILENCE, old.means(LEARNED)
    values, words = (
        own.features[spoken, new.silence.columns[LEARNED]],
        new.states.words(path[spoken]),
    )
    distances = ((values - new.means(LEARNED)[path[spoken]]) ** 2).sum(axis=1)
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


def _new_words(old: Acoustics, selection: Selection, progress: Progress) -> Iterable[Word]:
    new, examples = trained_beside(old, selection, COPIES, (MILD, STRONG), progress)
    if LEARNED not in old.streams:
        return new.words
    sums = np.sum(list(selection.dataset.workers.map(_learned_fit, examples, new, old)), axis=0)
    return map(_widened, new.words, sums, strict=True)


def _clashes(model: Recognizer, selection: Selection) -> Iterator[str]:
    """Name each old word that a new one is taken for. The new one, fitting its voice, may win."""
    groups = selection.takes_by_word()
    results = iter(selection.dataset.recognize(model, np.concatenate(groups).tolist()))
    for name, takes in zip(selection.vocabulary, groups, strict=True):
        own = islice(results, len(takes))
        near = Counter(result.word for result in own if result.word)
        for old, count in near.most_common(1):
            if 2 * count >= len(takes):
                yield (
                    f"{name!r} sounds like {old!r}, and may take its place: record {old!r} in the "
                    "same voice and `adapt`, or choose another word"
                )


def add(
    model: Recognizer | FilePath,
    corpus: corpora.CorpusSource,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Recognizer:
    """Return a copy of the model that also knows the corpus's words, and its `_unknown_`."""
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
        selection = select(dataset, listed, range(len(listed.utterances)), any_word=False)
        training, words = changed(model.training, "add", selection.vocabulary, selection), old.words
        if selection.vocabulary:
            words += tuple(_new_words(old, selection, progress))
            training["notes"] += _clashes(model, selection)
        larger = old.with_words(sorted(words, key=lambda word: word.name))
        return with_unknown(Recognizer(larger, model.decision, training), selection)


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
