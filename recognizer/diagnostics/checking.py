"""Find what is wrong with a corpus before a model is trained on it."""

import hashlib
import html
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from recognizer import corpora
from recognizer.audio.samples import clipped_seconds
from recognizer.corpora import Utterance
from recognizer.diagnostics.checking_scores import Verdicts, compare_takes
from recognizer.features.endpoints import BRIEF, FAULTS
from recognizer.features.settings import FrontEnd
from recognizer.parallel import Progress, no_progress, open_workers
from recognizer.recognition.clips import read_clip
from recognizer.training.dataset import TOO_LONG, Dataset, read_dataset
from recognizer.training.selection import OUTLIERS, Selection, select
from recognizer.wording import counted

# The most harmful first.
FAULT_KINDS = {FAULTS[BRIEF]: "short", TOO_LONG: "long"}
KINDS = (
    *("unreadable", "silent", "short", "long", "mislabelled", "odd", "duplicate", "clipped"),
    *("alike", "few"),  # Of words, and not of takes.
)
BATCH_TAKES = 128
CLIPPED_SECONDS = 0.005  # A few samples at the ceiling cannot be heard and do no harm.
LEAST_TAKES = 3
PLENTY_OF_TAKES = 20


@dataclass(frozen=True)
class Finding:
    """One problem, of a take or, where ``path`` is None, of a word."""

    kind: str
    word: str
    message: str
    path: str | None = None
    start: float | None = None  # Set when the take is a part of its file.
    end: float | None = None
    other: str | None = None  # The word that it sounds like, or the take that it copies.

    def __str__(self) -> str:
        where = _name(self.path, self.start) if self.path else f"'{self.word}'"
        return f"{self.kind}: {where}: {self.message}"


@dataclass(frozen=True)
class CheckReport:
    """The attributes are the keys of ``check --json``."""

    takes: int
    words: dict[str, int]  # Each word's usable takes, not counting copies.
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    read: str  # The corpus's layout, words, takes, speakers and sample rates.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        found = counted(len(self.findings), "finding") if self.findings else "nothing to fix"
        size = f"{counted(self.takes, 'take')} of {counted(len(self.words), 'word')}"
        return [*map(str, self.findings), f"Checked {size}: {found}."]

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def _name(path: str, start: float | None) -> str:
    return path if start is None else f"{path} at {start:g} s"


def _about(take: Utterance, kind: str, message: str, other: str | None = None) -> Finding:
    return Finding(kind, take.word, message, take.path, take.start, take.end, other)


def _digests_and_clipping(takes: list[Utterance]) -> list[tuple[bytes, float]]:
    """Return a digest of each take's samples, and the seconds that they spend at the ceiling."""
    heard = []
    for take in takes:
        samples = (recording := read_clip(take)).samples
        sounding = np.flatnonzero(samples)
        digest = hashlib.sha256(samples[sounding[0] : sounding[-1] + 1].tobytes()).digest()
        heard.append((digest, clipped_seconds(recording)))
    return heard


def _check_each(dataset: Dataset, progress: Progress) -> tuple[list[Finding], list[int]]:
    """Judge each recording alone. Also return the takes of words that are worth comparing."""
    utterances, findings, sound = dataset.utterances, [], []
    for index, take in enumerate(utterances):
        if error := dataset.errors.get(index):
            findings.append(_about(take, "unreadable", error.removeprefix(f"{take.path}: ")))
        elif take.is_word and (fault := dataset.faults.get(index)):
            findings.append(_about(take, FAULT_KINDS.get(fault, "silent"), fault))
        elif take.is_word:
            sound.append(index)

    starts = range(0, len(sound), BATCH_TAKES)
    batches = ([utterances[t] for t in sound[at : at + BATCH_TAKES]] for at in starts)
    heard = (one for batch in dataset.workers.map(_digests_and_clipping, batches) for one in batch)
    originals: dict[bytes, Utterance] = {}
    distinct: dict[tuple[bytes, str], int] = {}
    for done, (index, (digest, clipped)) in enumerate(zip(sound, heard, strict=True), 1):
        take = utterances[index]
        distinct.setdefault((digest, take.word), index)
        if first := originals.get(digest):
            label = "" if first.word == take.word else f", which is labelled '{first.word}'"
            message = f"the same recording as {_name(first.path, first.start)}{label}"
            findings.append(_about(take, "duplicate", message, first.path))
        originals.setdefault(digest, take)
        if clipped >= CLIPPED_SECONDS:
            message = f"too loud for {1000 * clipped:.0f} ms; move back or lower the input level"
            findings.append(_about(take, "clipped", message))
        if done % BATCH_TAKES == 0:
            progress("Checking levels", done, len(sound))
    return findings, list(distinct.values())


def _comparisons(selection: Selection, verdicts: Verdicts) -> Iterator[Finding]:
    utterances, names = selection.dataset.utterances, selection.vocabulary
    for take, rival in verdicts.mislabelled.items():
        message = f"sounds like '{names[rival]}', not '{utterances[take].word}'"
        yield _about(utterances[take], "mislabelled", message, names[rival])
    for take in verdicts.odd:
        message = f"sounds unlike the other takes of '{utterances[take].word}'"
        yield _about(utterances[take], "odd", message)
    for word, other, close, total in verdicts.alike:
        message = (
            f"hard to tell from '{names[other]}' in {close:,} of their {total:,} takes; "
            "change one of them, or make it longer"
        )
        yield Finding("alike", names[word], message, other=names[other])


def _needing_takes(words: dict[str, int], missed: dict[str, int]) -> Iterator[Finding]:
    usual = int(np.median(list(words.values()) or 0))
    for word, count in words.items():
        if count < LEAST_TAKES:
            advice = f"record at least {LEAST_TAKES - count} more"
        elif count < min(usual / 4, PLENTY_OF_TAKES):
            advice = f"other words have about {usual:,}, so record more"
        elif count < PLENTY_OF_TAKES and missed.get(word, 0) >= max(count / 3, 2):
            advice = f"{missed[word]} are heard as other words, so record more"
        else:
            continue
        yield Finding("few", word, f"has {counted(count, 'usable take')}; {advice}")


def check(
    corpus: corpora.CorpusSource,
    *,
    split: str | None = None,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> CheckReport:
    """Name the takes to listen to again, and the words that are alike or need more takes.

    Nothing is changed. A corpus with an official split is checked in the part that trains.
    """
    listed = corpora.load(corpus, split, purpose="train", pattern=pattern)
    utterances = listed.utterances
    usable: Counter[str] = Counter()
    missed: dict[str, int] = {}
    with open_workers(jobs) as workers:
        dataset = read_dataset(utterances, FrontEnd.load("default"), workers, progress)
        findings, takes = _check_each(dataset, progress)
        if takes:
            selection = select(dataset, replace(listed, empty_words=()), takes)
            for take in takes:
                if selection.words[take] >= 0:
                    usable[utterances[take].word] += 1
                else:
                    kind = selection.outliers[take]
                    findings.append(_about(utterances[take], kind, OUTLIERS[kind]))
            verdicts = compare_takes(selection, progress)
            findings += _comparisons(selection, verdicts)
            missed = dict(zip(selection.vocabulary, verdicts.missed, strict=True))

    names = sorted({*listed.empty_words, *(take.word for take in utterances if take.is_word)})
    words = {name: usable[name] for name in names}
    findings += _needing_takes(words, missed)
    findings.sort(key=lambda finding: KINDS.index(finding.kind))
    return CheckReport(
        len(utterances),
        words,
        tuple(findings),
        listed.notes,
        listed.summary(dataset.rates.tolist()),
    )
