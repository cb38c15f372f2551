"""What the page shows of the corpus, as JSON values."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from recognizer.audio import Audio
from recognizer.corpora import NOT_WORDS
from recognizer.studio.catalogue import Take, digest
from recognizer.studio.library import Library
from recognizer.studio.trainer import Trainer

OTHER = "_unknown_"  # The page has one entry for all the takes of no word.
SHAPE_BARS = 40


def _listed(takes: Iterable[Take]) -> list[dict[str, Any]]:
    """Return some takes, the newest first."""
    return [
        {"id": take.id, "name": take.path.name, "start": take.utterance.start, "word": take.word}
        for take in sorted(takes, key=lambda take: take.order, reverse=True)
    ]


def state_of(library: Library, trainer: Trainer) -> dict[str, Any]:
    with library.lock:
        takes = library.takes()
        by_word: dict[str, list[Take]] = {word: [] for word in (*library.words(), OTHER)}
        deleted = [(own, own.takes()) for own in library.bins()]
    for take in takes.values():
        by_word[OTHER if take.word in NOT_WORDS else take.word].append(take)
    return {
        "folder": library.root.name,
        "corpus": digest(str(library.root)),
        "isListed": library.catalogue.is_listed,
        "words": [{"word": word, "takes": _listed(own)} for word, own in by_word.items()],
        "deleted": [
            {"id": holder.folder.name, "seconds": holder.seconds, "takes": _listed(own)}
            for holder, own in deleted
            if own
        ],
        **trainer.outcome(takes),
    }


def shape(recording: Audio) -> dict[str, Any]:
    """Return a take's length and levels, 0 to 1. As roots, they show a word beside a thump."""
    parts = np.array_split(recording.samples, min(SHAPE_BARS, len(recording.samples)))
    levels = np.array([part.std() for part in parts], float)
    levels = np.sqrt(levels / (levels.max() + 1e-12))
    return {"seconds": len(recording.samples) / recording.rate, "levels": levels.round(2).tolist()}
