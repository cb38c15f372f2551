"""Decide what each take is for: its word, the background, calibration, or nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from recognizer import fitted
from recognizer.corpora import Corpus, Utterance
from recognizer.corpora.splits import known_speakers
from recognizer.decoding.states import States
from recognizer.errors import CorpusError
from recognizer.recognition.provenance import record
from recognizer.recognition.validation import MAX_STATES
from recognizer.training.dataset import NOISE_LABELS, Chunk, Dataset
from recognizer.training.examples import NOISE, OTHER_WORD, UNUSED, label_evenly

ROOM_CHUNKS = 4  # So many hold all the noise that is of use.
MOST_HELD = 1500
LEAST_SPEAKERS = 3  # To hold one out and still train on more than one.
REPEATS = 20
TAKES_A_VOICE = 10

OUTLIERS = {
    "short": "far shorter than the word's other takes",
    "long": "far longer than the word's other takes",
}


class WordSize(NamedTuple):
    name: str
    states: int
    takes: int
    seconds: float
    pause_seconds: float


class HeldOut(NamedTuple):
    takes: np.ndarray  # A flag for each utterance.
    by: str  # "speakers" or "takes"
    voices: float  # How many speakers they are worth.


@dataclass(frozen=True)
class Selection:
    dataset: Dataset
    corpus: Corpus
    vocabulary: list[str]
    words: np.ndarray  # By utterance: an index into the vocabulary, OTHER_WORD, NOISE or UNUSED.
    left_out: list[str]  # One line for each unusable take.
    outliers: dict[int, str]  # The takes that are too "short" or "long" for their word.

    def takes_by_word(self) -> list[np.ndarray]:
        order = np.argsort(self.words, kind="stable")
        return np.split(order, np.searchsorted(self.words[order], range(len(self.vocabulary))))[1:]

    def summary(self) -> str:
        return self.corpus.summary(self.dataset.rates.tolist())

    def word_takes(self) -> list[Utterance]:
        return [self.dataset.utterances[take] for take in np.flatnonzero(self.words >= 0).tolist()]

    def distinct_takes(self) -> int:
        """Count the takes, but only REPEATS of one word by one speaker: more add little."""
        repeats = Counter((take.speaker, take.word) for take in self.word_takes())
        return sum(n if speaker is None else min(n, REPEATS) for (speaker, _), n in repeats.items())

    def sizes(self, states: int | None = None) -> list[WordSize]:
        """Give each word the states that its length calls for, or as many of ``states`` as fit."""
        dataset, sizes = self.dataset, []
        for name, own in zip(self.vocabulary, self.takes_by_word(), strict=True):
            frames = float(np.median(dataset.frames[own]))
            seconds = frames * dataset.front_end.frame_seconds
            short = max(fitted.STATES_A_SECOND * seconds, fitted.LEAST_STATES)
            long = fitted.LEAST_STATES + fitted.LONG_STATES_A_SECOND * seconds
            usual = round(min(short, long, fitted.MOST_STATES))
            count = min(states or usual, max(int(frames * (1 if states else 0.8)), 3), MAX_STATES)
            pause = float(np.quantile(dataset.pause_seconds[own], 0.95, method="nearest"))
            sizes.append(WordSize(name, count, len(own), round(seconds, 3), round(pause, 3)))
        return sizes

    def room(self) -> np.ndarray | None:
        """Return the band power of the takes that hold only noise, if there are any."""
        dataset, noise = self.dataset, self.words == NOISE
        chunks = [
            c
            for c, takes in zip(dataset.chunks, dataset.members, strict=True)
            if noise[takes].any()
        ]
        if not chunks:
            return None
        power = np.concatenate(list(dataset.workers.map(_power_of, chunks[:ROOM_CHUNKS], noise)))
        return power if power.any() else None

    def without_noise(self) -> Selection:
        return replace(self, words=np.where(self.words == NOISE, UNUSED, self.words))

    def clips(self, states: States, held: np.ndarray | None = None) -> tuple[list, list[int]]:
        """Return handles of evenly labelled chunks, and the shard of each."""
        dataset = self.dataset
        held = np.zeros(len(self.words), bool) if held is None else held
        used = [i for i, takes in enumerate(dataset.members) if self.words[takes].max() > UNUSED]
        chunks: list[Any] = [dataset.chunks[index] for index in used]
        kept = dataset.workers.keep(label_evenly, chunks, self.words, held, states)
        return list(kept), [dataset.shards[index] for index in used]


def _power_of(chunk: Chunk, wanted: np.ndarray) -> np.ndarray:
    return chunk.speech.select(np.flatnonzero(wanted[chunk.takes])).power


def select(
    dataset: Dataset,
    corpus: Corpus,
    takes: Sequence[int],
    every_word: bool = True,
    any_word: bool = True,
) -> Selection:
    """Sort some of the dataset's takes into words, and leave out those that are unusable.

    A word with no usable take is an error, or without ``every_word`` is dropped. Without
    ``any_word``, takes of `_unknown_` alone will do.
    """
    utterances, name = dataset.utterances, corpus.name
    problems = {take: problem for take in takes if (problem := dataset.problem(take))}
    usable = [take for take in takes if take not in problems]
    named = {utterances[t].word for t in (takes if every_word else usable) if utterances[t].is_word}
    vocabulary = sorted(named.union(corpus.empty_words if every_word else ()))
    unknown = any(utterances[take].word not in NOISE_LABELS for take in usable)
    if not vocabulary and (any_word or not unknown):
        cause = f"no usable recording ({next(iter(problems.values()))})" if problems else None
        raise CorpusError(f"{name}: {cause or 'holds no takes of any word'}")
    index = {word: at for at, word in enumerate(vocabulary)} | dict.fromkeys(NOISE_LABELS, NOISE)
    words = np.full(len(utterances), UNUSED, np.int32)
    words[usable] = [index.get(utterances[take].word, OTHER_WORD) for take in usable]

    selection = Selection(dataset, corpus, vocabulary, words, [], {})
    for word, own in zip(vocabulary, selection.takes_by_word(), strict=True):
        if not len(own):
            causes = (line for take, line in problems.items() if utterances[take].word == word)
            cause = next(causes, "its folder holds no audio")
            raise CorpusError(f"{name}: the word {word!r} has no usable take ({cause})")
        lengths = dataset.frames[own]
        shares = lengths / np.quantile(lengths, 0.5, method="lower")
        for odd, cause in (
            (shares < fitted.FRAGMENT_SHARE, "short"),
            (shares > 1 / fitted.FRAGMENT_SHARE, "long"),
        ):
            words[own[odd]] = UNUSED
            for take in own[odd].tolist():
                selection.outliers[take] = cause
                problems[take] = f"{utterances[take].path}: {OUTLIERS[cause]}"
    selection.left_out.extend(problems[take] for take in sorted(problems))
    return selection


def hold_out(selection: Selection, rng: np.random.Generator) -> HeldOut:
    """Choose the takes to calibrate on: whole speakers where there are enough, else single takes.

    Every word keeps most of its takes.
    """
    words, utterances = selection.words, selection.dataset.utterances
    held = np.zeros(len(words), bool)
    speakers = Counter(take.speaker for take in selection.word_takes())
    wanted = min(fitted.HELD_SHARE * speakers.total(), MOST_HELD)
    by_speaker = len(known_speakers(selection.word_takes())) >= LEAST_SPEAKERS
    if by_speaker:
        names, chosen, count = sorted(filter(None, speakers)), set(), 0
        for name in (names[at] for at in rng.permutation(len(names))):
            if count + speakers[name] <= max(1.2 * wanted, min(speakers[n] for n in names)):
                chosen.add(name)
                count += speakers[name]
        held[:] = [utterance.speaker in chosen for utterance in utterances]
    else:
        others = np.flatnonzero(words == OTHER_WORD)
        for own in *selection.takes_by_word(), others:
            count = max(round(len(own) * wanted / speakers.total()), len(own) >= 3)
            held[rng.permutation(own)[:count]] = True
    for own in selection.takes_by_word():
        if held[own].mean() > 0.5:
            held[own] = False
    # A copy of a training take would look like an easy unseen one.
    prints = selection.dataset.fingerprints
    held &= (words != UNUSED) & ~np.isin(prints, prints[~held & (words != UNUSED)])
    if by_speaker:
        return HeldOut(held, "speakers", min(len(chosen), held.sum() / TAKES_A_VOICE))
    return HeldOut(held, "takes", held.sum() / (5 * TAKES_A_VOICE))


def provenance(selection: Selection) -> dict[str, Any]:
    """Return what an evaluation needs to tell that its speakers or clips were trained on."""
    dataset, used = selection.dataset, np.flatnonzero(selection.words != UNUSED)
    return record(
        dataset.fingerprints[used], (dataset.utterances[t].speaker for t in used.tolist())
    )


def changed(
    training: Mapping[str, Any], kind: str, words: list[str], selection: Selection | None = None
) -> dict[str, Any]:
    """Return a model's training record with one more change. The notes are the latest step's."""
    change: dict[str, Any] = {"kind": kind, "words": words, "takes": 0}
    notes: dict[str, Any] = {"read": None, "notes": [], "left_out": []}
    if selection:
        change |= {"takes": int((selection.words >= OTHER_WORD).sum()), **provenance(selection)}
        notes = {
            "read": selection.summary(),
            "notes": list(selection.corpus.notes),
            "left_out": selection.left_out,
        }
    return {**training, **notes, "changes": [*training.get("changes", []), change]}
