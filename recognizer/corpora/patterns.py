"""A pattern says where a take's path holds its word, its speaker and its number."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from recognizer.corpora.files import AUDIO_SUFFIXES, stem
from recognizer.corpora.takes import folder_word
from recognizer.errors import ParameterError
from recognizer.labels import label

FIELDS = ("{word}", "{speaker}", "{take}")
TOKEN = re.compile(r"(\{[^{}]*\}|(?:\A|(?<=/))\*\*/|\*+)")
SEPARATORS = r"[\s_\-.,#()\[\]]"
LEAST_LOOSE_TAKES = 3


class Name(NamedTuple):
    """What a path says."""

    word: str
    speaker: str | None = None


def _tokens(pattern: str) -> list[str]:
    tokens = list(filter(None, TOKEN.split(unicodedata.normalize("NFC", pattern))))

    def refuse(cause: str) -> None:
        raise ParameterError(f"the pattern '{pattern}' {cause}")

    for token, after in zip(tokens, [*tokens[1:], ""], strict=False):
        if token not in FIELDS and {"{", "}"} & set(token):
            refuse(f"holds {token}, but its fields are {', '.join(FIELDS)}")
        if token in FIELDS and after in FIELDS and "{take}" not in (token, after):
            refuse(f"cannot tell where {token} ends and {after} begins")
    if "{word}" not in tokens:
        refuse("has no {word}")
    return tokens


def checked(pattern: str) -> str:
    """Return a pattern as a user typed it, in the form that paths have here, or refuse it."""
    pattern = pattern.replace("\\", "/").removeprefix("./")
    if pattern.lower().endswith((*AUDIO_SUFFIXES, ".*")):
        pattern = stem(pattern)
    compiled(pattern)
    return pattern


@lru_cache(256)
def compiled(pattern: str, numbered: bool = False, loose: bool = False) -> re.Pattern[str]:
    """Return the regular expression for a pattern. The word takes what the other fields leave.

    With ``numbered``, a take is a number. With ``loose``, any separator stands for any other.
    """
    tokens, parts = _tokens(pattern), []
    for at, token in enumerate(tokens):
        touches = set(FIELDS[:2]).intersection(tokens[max(at - 1, 0) : at + 2])
        if token == "{take}":
            parts.append(f"{SEPARATORS}*" * loose)
            parts.append(r"(?<!\d)\d+(?!\d)" if numbered or touches else "[^/]+?")
        elif token in FIELDS and token in tokens[:at]:
            parts.append(f"(?P={token[1:-1]})")
        elif token in FIELDS:
            word = f"(?P<word>[^/]+(?<!{SEPARATORS}))" if loose else "(?P<word>[^/]+)"
            parts.append(word if token == "{word}" else "(?P<speaker>[^/]+?)")
        elif token.startswith("*"):
            parts.append("(?:[^/]+/)*" if token == "**/" else "[^/]+?" if loose else "[^/]*?")
        elif loose:
            gap = SEPARATORS + ("*" if "{take}" in tokens[max(at - 1, 0) : at + 2] else "+")
            parts.append(gap.join(map(re.escape, re.split(f"{SEPARATORS}+", token))))
        else:
            parts.append(re.escape(token))
    return re.compile("".join(parts) + f"{SEPARATORS}*" * loose)


def names(
    patterns: Sequence[str], paths: Iterable[str], numbered: bool = False, loose: bool = False
) -> dict[str, Name]:
    """Return what the first pattern that fits says of each path. Paths have no suffix."""
    expressions, found = [compiled(pattern, numbered, loose) for pattern in patterns], {}
    for path in paths:
        for expression in expressions:
            if (match := expression.fullmatch(path)) and (word := folder_word(match["word"])):
                speaker = match["speaker"] if "speaker" in expression.groupindex else ""
                found[path] = Name(word, label(speaker) or None)
                break
    return found


def with_variants(pattern: str, paths: Sequence[str], found: dict[str, Name]) -> dict[str, Name]:
    """Add the paths that nearly fit: yes-2 beside yes_1, and the first copy, plain yes."""
    rest, words = [path for path in paths if path not in found], {n.word for n in found.values()}
    near = names([pattern], rest, numbered=True, loose=True)
    counts = Counter(name.word for name in near.values())
    near = {p: n for p, n in near.items() if n.word in words or counts[n.word] >= LEAST_LOOSE_TAKES}
    folders, slash, name = pattern.rpartition("/")
    plain = names([folders + slash + "{word}"], rest) if "{word}" in name else {}
    return near | {path: own for path, own in plain.items() if own.word in words} | found


def guessed_names(pattern: str, paths: Sequence[str]) -> dict[str, Name]:
    """Read paths by a pattern that nobody stated, so that a stray file must not fit by chance."""
    found = names([pattern], paths, numbered=True)
    return with_variants(pattern, paths, found) if 10 * len(found) >= len(paths) else found
