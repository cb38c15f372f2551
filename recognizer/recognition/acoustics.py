"""Everything that turns band power into word likelihoods."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recognizer.decoding.graph import VocabularyGraph, WordGraph
from recognizer.decoding.states import States
from recognizer.decoding.words import Word
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import Bands, Transform
from recognizer.fitted import Edges
from recognizer.models.emissions.composite import Stack, Streams
from recognizer.models.emissions.gaussian import GaussianMixture
from recognizer.ragged import Ragged

BATCH_SCORES = 1 << 20


class Stream(NamedTuple):
    """One view of the sound. Every state has Gaussians for it, under its name."""

    transform: Transform
    variance: np.ndarray  # Pooled within the word states: the prior for every Gaussian.


@dataclass(frozen=True, eq=False)
class Acoustics:
    filterbank: Filterbank
    streams: Mapping[str, Stream]
    silence: Streams  # One state, which all the words share.
    other: Streams  # One broad state for any speech: the background for rejection.
    words: tuple[Word, ...]
    edges: Edges = field(default_factory=Edges)
    _graphs: dict[int, WordGraph] = field(default_factory=dict, init=False, repr=False)

    @property
    def front_end(self) -> FrontEnd:
        return self.filterbank.front_end

    def with_words(self, words: Iterable[Word]) -> Acoustics:
        return replace(self, words=tuple(words))

    def weighted(self, weights: Mapping[str, float]) -> Acoustics:
        """Return the model with other weights for some of its streams."""

        def changed(own: Streams) -> Streams:
            return Streams(own.parts, own.stream_weights | dict(weights))

        words = tuple(word.emitting(changed(word.emissions)) for word in self.words)
        return replace(self, silence=changed(self.silence), other=changed(self.other), words=words)

    @cached_property
    def states(self) -> States:
        return States(word.states for word in self.words)

    @cached_property
    def word_emissions(self) -> Streams:
        """The states of all the words, end to end."""
        return self.silence.mapped(
            lambda name, _: GaussianMixture.joined([w.emissions.parts[name] for w in self.words])
        )

    def graph(self, word: int) -> WordGraph:
        if word not in self._graphs:
            self._graphs[word] = WordGraph.of(self.words[word], self.edges)
        return self._graphs[word]

    def graph_emissions(self, word: int) -> Stack:
        """Return what a word's graph reads, for scoring it without the other words."""
        return Stack(self.silence, self.words[word].emissions)

    @cached_property
    def vocabulary(self) -> VocabularyGraph:
        return VocabularyGraph(list(map(self.graph, range(len(self.words)))), self.states)

    def features(self, power: np.ndarray, ragged: Ragged) -> np.ndarray:
        """Return (frames, dimensions): the features of all the streams, side by side."""
        bands = Bands(power, ragged, self.front_end)
        first, *rest = (stream.transform(bands) for stream in self.streams.values())
        return np.concatenate([first, *rest], axis=1) if rest else first

    def emissions(self, features: np.ndarray) -> np.ndarray:
        """Return (frames, ``states``) log-likelihoods."""
        return Stack(self.silence, self.other, self.word_emissions).score(features)

    def emission_batches(
        self, features: np.ndarray, ragged: Ragged
    ) -> Iterator[tuple[np.ndarray, Ragged]]:
        """Yield the emissions of a few clips at a time, however large the vocabulary."""
        for _, rows, part in ragged.batches(BATCH_SCORES // len(self.states)):
            yield self.emissions(features[rows]), part

    def align(self, emissions: np.ndarray, ragged: Ragged, words: np.ndarray) -> np.ndarray:
        """Return each frame's state on the best path through its clip's word."""
        path = np.empty(len(emissions), np.int64)
        for word in set(words.tolist()):
            rows, part = ragged.select(np.flatnonzero(words == word))
            own = self.states.with_silence(word)
            path[rows] = own[self.graph(word).best_columns(emissions[rows[:, None], own], part)]
        return path
