"""What a corpus is, whatever its layout."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from recognizer.labels import differing_in_case, spellings
from recognizer.utterance import Utterance
from recognizer.wording import counted, some

ANY_WORD = "_any_word_"  # Stands for the label of a recording that has none.


@dataclass(frozen=True)
class Corpus:
    """Utterances in canonical order, and what to tell the user about how they were found."""

    utterances: tuple[Utterance, ...]
    name: str
    layout: str
    split: str | None = None  # the official part that was used; None if the corpus has no parts
    notes: tuple[str, ...] = ()
    empty_words: tuple[str, ...] = ()  # word folders that hold no audio
    patterns: tuple[str, ...] = ()  # what the names were read by

    def spelled(self, known: Sequence[str] = ()) -> Corpus:
        """Give labels that look alike one spelling: that of a model's ``known`` word, if any."""
        counts = Counter(take.word for take in self.utterances)
        counts.update(dict.fromkeys(self.empty_words, 0))
        words = spellings(counts, known)
        takes = (
            take if words[take.word] == take.word else replace(take, word=words[take.word])
            for take in self.utterances
        )
        used = {words[word] for word, count in counts.items() if count}
        empty = sorted({words[word] for word in self.empty_words} - used)
        return replace(self, utterances=tuple(takes), empty_words=tuple(empty))

    def case_clash(self, known: Sequence[str]) -> str | None:
        """Name a label that only its case tells from one of a model's words."""
        new = {take.word for take in self.utterances}.difference(known)
        for group in differing_in_case([*known, *new]):
            if (ours := new.intersection(group)) and (theirs := set(group) - new):
                return (
                    f"{self.name}: the label '{min(ours)}' differs only in case from the model's "
                    f"word '{min(theirs)}'"
                )
        return None

    def summary(self, rates: Iterable[int]) -> str:
        """Say in one line what was read. ``rates`` are those of the takes; 0 is none."""
        words = Counter(take.word for take in self.utterances if take.is_word)
        speakers = Counter(take.speaker for take in self.utterances if take.is_word)
        unnamed, others = speakers.pop(None, 0), len(self.utterances) - words.total()
        by_rate = Counter(filter(None, rates)).most_common()
        named = f" ({some(words)})" if words else ""
        parts = [
            "" if ANY_WORD in words else counted(len(words), "word") + named,
            counted(words.total(), "take") + f" and {others:,} of no word" * bool(others),
            counted(len(speakers), "speaker") if speakers else "no speakers named",
            f"{counted(unnamed, 'take')} with no speaker" if speakers and unnamed else "",
            " and ".join(f"{hz} Hz" + f" ({n:,})" * (len(by_rate) > 1) for hz, n in by_rate),
        ]
        layout = " ".join([self.layout, *(f"'{pattern}'" for pattern in self.patterns)])
        return f"Read {self.name} as {layout}: {', '.join(filter(None, parts))}"


@dataclass
class Listing:
    """What a layout found, in any order."""

    layout: str
    utterances: list[Utterance]
    notes: list[str] = field(default_factory=list)
    empty_words: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)

    def __add__(self, other: Listing) -> Listing:
        layouts = (own.layout.split(" and ") for own in (self, other) if own.utterances)
        return Listing(
            " and ".join(dict.fromkeys(name for own in layouts for name in own)) or self.layout,
            self.utterances + other.utterances,
            self.notes + other.notes,
            self.empty_words + other.empty_words,
            self.patterns + other.patterns,
        )

    def leave_out(self, root: str, files: Sequence[str], cause: str) -> None:
        """Count audio that is not used."""
        if files:
            count, first = counted(len(files), "audio file"), os.path.relpath(files[0], root)
            self.notes.append(f"{root}: left out {count} {cause}, such as {first}")
