"""Change a model's words without the corpus that it was trained on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from recognizer import corpora
from recognizer.core.model import Recognizer
from recognizer.core.workers import Progress, no_progress, open_workers
from recognizer.errors import CorpusError, ParameterError
from recognizer.training.baum_welch import BaumWelch
from recognizer.training.examples import with_copies
from recognizer.training.material import read_material
from recognizer.training.recipes import MILD
from recognizer.features.augment import Augmentation
from recognizer.training.selection import blank_words, changed, select

ADD = dict(copies=30, prior=(80, 80), strong=0.5, wide=(1, 1), mix=1)


def add(
    model: Recognizer,
    corpus: corpora.CorpusSource,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Recognizer:
    """Return a copy of the model that also knows the corpus's words."""
    listed, old = corpora.load(corpus), model.acoustics
    if known := sorted({take.word for take in listed.utterances} & set(model.words)):
        raise CorpusError(
            f"{listed.name}: the model already has {known[0]!r}; `adapt` to it, or `remove` it first"
        )
    with open_workers(jobs) as workers:
        material = read_material(listed.utterances, model.front_end, workers, progress)
        selection = select(material, listed, range(len(listed.utterances)))
        new = old.with_words(blank_words(selection, old.streams))
        clips, _ = selection.clips(new.words)
        copies = ADD["copies"] / min(word.takes for word in new.words)
        plan = (MILD, copies * (1 - ADD["strong"])), (Augmentation(), copies * ADD["strong"])
        examples = list(workers.keep(with_copies, clips, new, plan, 0))
        priors = [p * (1 + copies) for p in ADD["prior"]]
        trainer = BaumWelch(workers, examples, np.random.default_rng(0), priors, shared_parts=False)
        new = trainer.step(new, with_held=True, align=False)
        for _ in range(4):
            new = trainer.step(trainer.grow(new, [ADD["mix"]] * 2, 10), with_held=True)
    new = new.with_words(replace(w, mixtures=tuple(replace(m, variances=m.variances * np.float32(k)) for m, k in zip(w.mixtures, ADD["wide"]))) for w in new.words)
    words = sorted([*old.words, *new.words], key=lambda word: word.name)
    training = changed(model.training, "add", selection.vocabulary, selection)
    return Recognizer(old.with_words(words), model.decision, training)


def remove(model: Recognizer, words: str | Iterable[str]) -> Recognizer:
    """Return a copy of the model without a word, or without several."""
    gone = {model.words[model.index(word)] for word in ([words] if isinstance(words, str) else words)}
    if len(gone) == len(model.words):
        raise ParameterError("a model must keep at least one word")
    thresholds = {w: value for w, value in model.decision.word_thresholds.items() if w not in gone}
    return Recognizer(
        model.acoustics.with_words(word for word in model.acoustics.words if word.name not in gone),
        replace(model.decision, word_thresholds=thresholds),
        changed(model.training, "remove", sorted(gone)),
    )
