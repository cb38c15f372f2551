"""What a corpus is, whatever its layout."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

NOT_WORDS = frozenset({"_unknown_", "_silence_", "_background_noise_"})


@dataclass(frozen=True, slots=True)
class Utterance:
    """One take: a file, the part of it from ``start`` to ``end`` seconds, or samples in memory.

    With ``samples`` and ``rate``, ``path`` is only a name.
    """

    path: str
    word: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None
    samples: np.ndarray | None = field(default=None, compare=False, repr=False)
    rate: int | None = None

    @property
    def is_word(self) -> bool:
        return self.word not in NOT_WORDS


@dataclass(frozen=True)
class Corpus:
    """Utterances in canonical order, and what to tell the user about how they were found."""

    utterances: tuple[Utterance, ...]
    name: str
    layout: str
    split: str | None = None  # the official part that was used; None if the corpus has no parts
    notes: tuple[str, ...] = ()
    empty_words: tuple[str, ...] = ()  # word folders that hold no audio


@dataclass
class Listing:
    """What a layout found, in any order."""

    layout: str
    utterances: list[Utterance]
    notes: list[str] = field(default_factory=list)
    empty_words: list[str] = field(default_factory=list)


@dataclass
class Parts:
    """A corpus with an official split. Only the part that is asked for gets listed."""

    layout: str
    parts: dict[str, Callable[[], Listing]]  # by train, dev, test, and perhaps all


def label(text: str) -> str:
    """Return the one spelling of a word or speaker."""
    return unicodedata.normalize("NFC", text.strip())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
