"""Train word models beside a finished model's own: for new words, and for `_unknown_` takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recognizer import fitted
from recognizer.features.augment import Augmentation
from recognizer.features.transforms import surest
from recognizer.parallel import Progress, no_progress
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.model import Recognizer
from recognizer.training.baum_welch import BaumWelch, blank_words
from recognizer.training.copies import with_copies
from recognizer.training.examples import OTHER_WORD, UNUSED
from recognizer.training.recipe import MILD
from recognizer.training.selection import Selection

ITERATIONS = 4
UNKNOWN_COPIES = 3
LONGEST_UNKNOWN = 3  # Times the longest word. Talk is never taken for one.


def trained_beside(
    old: Acoustics,
    selection: Selection,
    copies: float,
    changes: Sequence[Augmentation],
    progress: Progress = no_progress,
) -> tuple[Acoustics, Sequence]:
    """Return the model with only the selection's words, and the chunks that they learned from.

    Each word gets so many ``copies`` in all, shared among the ``changes``.
    """
    workers, new = (
        selection.dataset.workers,
        old.with_words(blank_words(selection.sizes(), old.silence)),
    )
    clips, _ = selection.clips(new.states)
    each = copies / np.array([word.takes for word in new.words])
    examples = list(
        workers.keep(with_copies, clips, new, [(h, each / len(changes)) for h in changes], 0)
    )
    trainer = BaumWelch(workers, examples, np.random.default_rng(0), each, shared_parts=False)
    for done in range(ITERATIONS + 1):
        new = trainer.step(new, with_held=True, align=done > 0)
        progress("Baum-Welch", done, ITERATIONS)
    return new, examples


def with_unknown(model: Recognizer, selection: Selection) -> Recognizer:
    """Give each `_unknown_` take a model of its own, which rejects what is liker it than any word.

    Of many takes, those are kept that the model comes closest to accepting.
    """
    old, dataset = model.acoustics, selection.dataset
    longest = LONGEST_UNKNOWN * max(word.seconds for word in old.words)
    short = dataset.frames * old.front_end.frame_seconds <= longest
    if not (takes := np.flatnonzero((selection.words == OTHER_WORD) & short).tolist()):
        return model
    results = dataset.recognize(model, takes)
    order = np.argsort([-result.confidence for result in results], kind="stable")
    chosen = np.array(takes)[order[: fitted.MOST_UNKNOWN]]
    words = np.full(len(selection.words), UNUSED)
    words[chosen] = np.arange(len(chosen))
    own = replace(selection, vocabulary=[""] * len(chosen), words=words)
    new, _ = trained_beside(old.only(surest(old.streams)), own, UNKNOWN_COPIES, [MILD])
    unknown = (*new.words, *old.unknown)[: 2 * fitted.MOST_UNKNOWN]
    return replace(model, acoustics=replace(old, unknown=unknown))
