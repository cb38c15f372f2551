"""Chunks of labelled clips: first as band power, and then as the features that HMMs learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from recognizer.decoding.states import OTHER, SILENCE, States
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import Acoustics
from recognizer.training.dataset import Chunk

# What a take is, when it is not the word of that index.
OTHER_WORD, NOISE, UNUSED = -1, -2, -3
CACHED_FRAMES = 2048  # Features are made so many at a time, which stay in the cache.


@dataclass(frozen=True, eq=False)
class Labelled:
    """Which word each clip holds, and which of the model's states each frame."""

    FRAMES: ClassVar[str]  # The field that holds a row for each frame.
    ragged: Ragged
    words: np.ndarray  # (clips,)
    held: np.ndarray  # (clips,) kept out of training until the confidence is calibrated
    states: np.ndarray  # (frames,)

    @property
    def nbytes(self) -> int:
        return getattr(self, self.FRAMES).nbytes + 3 * self.states.nbytes  # Ragged caches two.

    def select(self, clips: np.ndarray) -> Self:
        rows, ragged = self.ragged.select(clips)
        frames = {self.FRAMES: getattr(self, self.FRAMES).take(rows, axis=0)}
        return type(self)(ragged, self.words[clips], self.held[clips], self.states[rows], **frames)

    def by_word(self) -> list[tuple[int, np.ndarray]]:
        """Return each word that is here, with its clips."""
        present = np.unique(self.words[self.words >= 0]).tolist()
        return [(word, np.flatnonzero(self.words == word)) for word in present]


@dataclass(frozen=True, eq=False)
class Clips(Labelled):
    FRAMES = "power"
    power: np.ndarray  # (frames, bands)


@dataclass(frozen=True, eq=False)
class Examples(Labelled):
    FRAMES = "features"
    features: np.ndarray  # (frames, dimensions)


def join(parts: Sequence[Clips]) -> Clips:
    ragged = Ragged.of(np.concatenate([part.ragged.lengths for part in parts]))
    columns = ((part.words, part.held, part.states, part.power) for part in parts)
    return Clips(ragged, *map(np.concatenate, zip(*columns, strict=True)))


def label_evenly(chunk: Chunk, words: np.ndarray, held: np.ndarray, states: States) -> Clips:
    """Start an alignment: the word's states share the loud part, and the rest is silence."""
    used = np.flatnonzero(words[chunk.takes] != UNUSED)
    speech, takes = chunk.speech.select(used), chunk.takes[used]
    ragged, words = speech.ragged, words[takes]
    along = ragged.positions - ragged.spread(speech.first) + 0.5
    along /= ragged.spread(speech.stop - speech.first)
    owners = ragged.spread(words)
    path = states.along(np.maximum(owners, 0), along)
    path[owners == OTHER_WORD] = OTHER
    path[(along < 0) | (along > 1) | (owners == NOISE)] = SILENCE
    return Clips(ragged, words, held[takes], path, speech.power)


def best_paths(clips: Labelled, features: np.ndarray, acoustics: Acoustics) -> np.ndarray:
    """Return the frames' labels, with those of each word's clips replaced by their best paths."""
    path = clips.states.copy()
    for word, own in clips.by_word():
        rows, ragged = clips.ragged.select(own)
        emissions = acoustics.graph_emissions(word).score(features[rows])
        columns = acoustics.graph(word).best_columns(emissions, ragged)
        path[rows] = acoustics.states.with_silence(word)[columns]
    return path


def realign(clips: Clips, acoustics: Acoustics) -> Clips:
    features = acoustics.features(clips.power, clips.ragged)
    return replace(clips, states=best_paths(clips, features, acoustics))


def featured(clips: Clips, acoustics: Acoustics) -> Examples:
    batches = clips.ragged.batches(CACHED_FRAMES)
    parts = [acoustics.features(clips.power[rows], ragged) for _, rows, ragged in batches]
    return Examples(clips.ragged, clips.words, clips.held, clips.states, np.concatenate(parts))
