"""One spelling for each word, however it was typed."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

JOINERS = "\u200c\u200d"  # Invisible, but part of Persian, Indic and emoji spelling.


@lru_cache(4096)
def label(text: str) -> str:
    """Return a word or speaker in NFC, with single spaces and without invisible characters."""
    shown = "".join(c for c in text if c in JOINERS or unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFC", re.sub(r"[^\S\n\r]+", " ", shown.strip()))


@lru_cache(4096)
def appearance(word: str) -> str:
    """Return what is equal for two spellings of one word."""
    kept = (
        c for c in word if c not in JOINERS and "VARIATION SELECTOR" not in unicodedata.name(c, "")
    )
    return label(" ".join("".join(kept).split())) or word


def spellings(counts: Counter[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Map each label to its word: as a ``known`` word is spelled, or else as most takes are."""
    known = list(known)
    words: dict[str, str] = {}
    for word in *known, *sorted(counts, key=lambda word: (-counts[word], word)):
        words.setdefault(appearance(word), word)
    return {word: word if word in known else words[appearance(word)] for word in counts}


def differing_in_case(words: Iterable[str]) -> list[list[str]]:
    """Return the groups of words that only their case tells apart."""
    groups = defaultdict(list)
    for word in sorted(set(words)):
        groups[appearance(word).casefold()].append(word)
    return [group for group in groups.values() if len(group) > 1]
