"""The patterns that a corpus's names allow: the word may be any folder, or any part of a name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from statistics import median_low

from recognizer.corpora.patterns import SEPARATORS, Name, guessed_names, names
from recognizer.corpora.speakers import with_speakers
from recognizer.corpora.takes import is_added_take

FLAT = "{word}_{speaker}_{take}"
WORD_FOLDERS = "{word}/{speaker}/**/*", "{word}/*"

# A name is cut at its separators, and again also where letters meet digits.
CUTS = re.compile(f"({SEPARATORS}+)"), re.compile(rf"({SEPARATORS}+|(?<=\d)(?=\D)|(?<=\D)(?=\d))")
FILLERS = re.compile(r"take|rec|recording|sample|clip|utt|copy|nr|nohash", re.I)
SHAPES, MOST_TOKENS = 3, 8
USUAL_SHARE = 0.8  # Of the takes: what so many have in common is the layout.
LEAST_SHAPE_SHARE = 0.1
LEAST_REPEATS = 1.5  # Takes a word. Fewer, and the "words" are only the takes' own names.
MANY_REPEATS = 50  # But in a sample of a large vocabulary, few words come twice.


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read some paths."""

    pattern: str  # As it is shown, and as --pattern takes it.
    names: dict[str, Name]
    level: int | None = None  # The folder that is the word. None if that is in the file's name.

    @property
    def patterns(self) -> tuple[str, ...]:
        """The patterns that are tried in turn."""
        return (self.pattern,) if self.level is None else _folder_patterns(self.pattern)

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(name.word for name in self.names.values())

    @cached_property
    def groups(self) -> frozenset[frozenset[str]]:
        """Which paths share a word. Two readings that agree in this differ only in spelling."""
        groups = defaultdict(set)
        for path, name in self.names.items():
            groups[name.word].add(path)
        return frozenset(map(frozenset, groups.values()))

    @cached_property
    def is_lettered(self) -> bool:
        """Whether its words look like words, and not like numbers or codes."""
        return 2 * sum(not re.search(r"\d", word) for word in self.words) > len(self.words)

    @property
    def repeats(self) -> bool:
        takes, words = len(self.names), len(self.words)
        return takes >= LEAST_REPEATS * words or takes - words >= MANY_REPEATS

    @property
    def is_flat(self) -> bool:
        return self.pattern.rpartition("/")[2] == FLAT


def _folder_patterns(shown: str) -> tuple[str, ...]:
    above = shown.partition("{word}")[0]
    return tuple(above + p for p in (("{word}/**/*",) if "{speaker}" in above else WORD_FOLDERS))


def _folders(paths: Sequence[str], depth: int, wrappers: int) -> str:
    """Describe the first folders of some paths. The last that varies is the speaker."""
    columns = [set(c) for c in zip(*(path.split("/")[:depth] for path in paths), strict=False)]
    parts = [min(c) if len(c) == 1 and not set("{}*'") & set(min(c)) else "*" for c in columns]
    if varying := [at for at, column in enumerate(columns) if len(column) > 1 and at >= wrappers]:
        parts[varying[-1]] = "{speaker}"
    return "".join(f"{part}/" for part in parts)


def by_folder(paths: Sequence[str], level: int, wrappers: int) -> Reading:
    """Read one level of folders as the words. The first ``wrappers`` levels mean nothing."""
    deep = [path for path in paths if path.count("/") > level]
    above, depths = _folders(deep, level, wrappers), {path.count("/") - level for path in deep}
    speakers = depths == {2} and "{speaker}" not in above
    shown = above + "{word}/" + ("" if depths == {1} else "{speaker}/" if speakers else "**/")
    return Reading(shown + "{take}", with_speakers(names(_folder_patterns(shown), deep)), level)


def _shape(pieces: list[str]) -> tuple:
    return tuple(p if at % 2 or not p else p.isdecimal() for at, p in enumerate(pieces))


def _name_patterns(rows: list[list[str]], has_speaker: bool) -> Iterator[str]:
    """Try each run of tokens as the word. A row is a name's tokens, with separators between."""
    values, first = [set(column) for column in zip(*rows, strict=True)], rows[0]
    tokens = [at for at in range(0, len(first), 2) if first[at]]
    for start, end in combinations_with_replacement(tokens[:MOST_TOKENS], 2):
        parts, rest = list(first), [at for at in tokens if not start <= at <= end]
        numbers = [at for at in rest if first[at].isdecimal()]
        people = [at for at in rest if at not in numbers[-1:] and 1 < len(values[at]) < len(rows)]
        for at in rest:
            touches = "" in first[max(at - 1, 0) : at + 2]
            if at in numbers[-1:]:
                parts[at] = "{take}"
            elif at in people[:1] and not has_speaker and not _touches(first, at, start, end):
                parts[at] = "{speaker}"
            elif not (touches and len(values[at]) == 1 and first[at].isalpha()):
                parts[at] = "*"
        if not any(parts[at] == "*" and _touches(first, at, start, end) for at in rest):
            yield "".join([*parts[:start], "{word}", *parts[end + 1 :]])


def _touches(row: list[str], at: int, start: int, end: int) -> bool:
    """Whether nothing parts a token from the word, so that no pattern could find the border."""
    return at in (start - 2, end + 2) and not row[at + 1 if at < start else at - 1]


def _pieces(cut: re.Pattern[str], name: str) -> list[str]:
    pieces = cut.split(name)
    # A cut between a digit and a separator gives an empty token, which is no field.
    for at in range(len(pieces) - 3, 0, -2):
        if not pieces[at]:
            pieces[at - 1 : at + 2] = [pieces[at - 1] + pieces[at + 1]]
    return pieces


def by_name(paths: Sequence[str], wrappers: int) -> list[Reading]:
    """Return the readings that find the word in the files' names, in their usual shapes."""
    paths = [path for path in paths if not is_added_take(path)]
    depth = median_low([path.count("/") for path in paths] or [0])
    usual = [path for path in paths if path.count("/") == depth]
    above = _folders(usual, depth, wrappers) if len(usual) >= USUAL_SHARE * len(paths) else "**/"
    stems, patterns = [path.rpartition("/")[2] for path in paths], {FLAT: None}
    for cut in CUTS:
        shapes = defaultdict(list)
        for stem in stems[:: 1 + len(stems) // 500]:
            pieces = _pieces(cut, stem)
            shapes[_shape(pieces)].append(pieces)
        least = LEAST_SHAPE_SHARE * sum(map(len, shapes.values()))
        for rows in sorted(shapes.values(), key=len, reverse=True)[:SHAPES]:
            if len(rows) >= least:
                patterns |= dict.fromkeys(_name_patterns(rows, "{speaker}" in above))
    readings = []
    for pattern in patterns:
        whole = (above.replace("{speaker}", "*") if "{speaker}" in pattern else above) + pattern
        reading = Reading(whole, guessed_names(whole, paths))
        is_marked = any("nohash" in f"{word} {speaker}" for word, speaker in reading.names.values())
        if 2 * len(reading.names) > len(paths) and not is_marked:
            readings.append(reading)
    return _best_spellings(readings)


def _has_filler(reading: Reading) -> bool:
    """Whether every word ends as yes_take does."""
    ends = {tuple(CUTS[0].split(word)[2:][-1:]) for word in reading.words}
    return len(ends) == 1 and any(map(FILLERS.fullmatch, ends.pop()))


def _best_spellings(readings: list[Reading]) -> list[Reading]:
    """Of readings that group the paths alike, keep those whose words look most like words."""

    def flaws(reading: Reading) -> tuple:
        ragged = any(re.fullmatch(SEPARATORS, word[-1]) for word in reading.words)
        return not reading.is_lettered, ragged, _has_filler(reading)

    def adds_nothing(reading: Reading, other: Reading) -> bool:
        within = all(other.names.get(p, ("",))[0] == n.word for p, n in reading.names.items())
        return within or (reading.groups == other.groups and flaws(other) < flaws(reading))

    kept: list[Reading] = []
    for reading in sorted(readings, key=lambda r: (not r.is_flat, -len(r.names), flaws(r))):
        if not any(adds_nothing(reading, other) for other in kept):
            kept.append(reading)
    return kept
