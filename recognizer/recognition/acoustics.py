"""Everything that turns band power into word likelihoods."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recognizer.audio import Audio
from recognizer.decoding.graph import VocabularyGraph, WordGraph
from recognizer.decoding.states import States
from recognizer.decoding.words import Word
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import FrontEnd
from recognizer.features.spectra import Spectrum, spectra
from recognizer.features.transforms import ENCODER, PRETRAINED, Bands, Transform, surest
from recognizer.features.voice import VoiceFinder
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
    unknown: tuple[Word, ...] = ()  # One for each `_unknown_` take, in the surest stream alone.
    _graphs: dict[int, WordGraph] = field(default_factory=dict, init=False, repr=False)

    @property
    def front_end(self) -> FrontEnd:
        return self.filterbank.front_end

    def with_words(self, words: Iterable[Word]) -> Acoustics:
        return replace(self, words=tuple(words))

    def emitting(self, change: Callable[[Streams], Streams]) -> Acoustics:
        """Return the model with a change to the emissions of all its states."""
        words = tuple(word.emitting(change(word.emissions)) for word in self.words)
        return replace(self, silence=change(self.silence), other=change(self.other), words=words)

    def weighted(self, weights: Mapping[str, float]) -> Acoustics:
        """Return the model with other weights for some of its streams."""
        return self.emitting(lambda own: Streams(own.parts, own.stream_weights | dict(weights)))

    def only(self, name: str) -> Acoustics:
        """Return the model with one of its streams."""
        weight = {name: self.silence.stream_weights[name]} if name in PRETRAINED else None
        alone = self.emitting(lambda own: Streams({name: own.parts[name]}, weight))
        return replace(alone, streams={name: self.streams[name]})

    @property
    def pretrained(self) -> list[str]:
        """The names of the streams that have an encoder."""
        return [name for name in self.streams if name in PRETRAINED]

    @cached_property
    def unknown_rivals(self) -> Acoustics:
        """The surest stream's model of the `_unknown_` takes."""
        return self.with_words(()).only(surest(self.streams)).with_words(self.unknown)

    def means(self, name: str) -> np.ndarray:
        """Return each state's mean in one stream."""
        groups = self.silence, self.other, self.word_emissions
        return np.concatenate([group.parts[name].expected() for group in groups])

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

    def backgrounds(self, name: str) -> list[np.ndarray]:
        """Return the (clusters, dimensions) means of silence and of other speech, in one stream."""
        return [own.parts[name].arrays[1][0] for own in (self.silence, self.other)]

    @cached_property
    def _voice_finder(self) -> VoiceFinder:
        encoder = self.streams[ENCODER].transform
        return VoiceFinder(self.front_end, encoder, *self.backgrounds(ENCODER))

    def cropped(self, whole: Spectrum) -> Spectrum:
        """With an encoder, keep only the voice of a long recording."""
        return self._voice_finder.cropped(whole) if ENCODER in self.streams else whole

    def spectra(self, recordings: Iterable[Audio]) -> Iterator[Spectrum]:
        return map(self.cropped, spectra(recordings, self.filterbank))

    def features(self, power: np.ndarray, ragged: Ragged) -> np.ndarray:
        """Return (frames, dimensions): the features of all the streams, side by side."""
        bands = Bands(power, ragged, self.front_end)
        first, *rest = (stream.transform(bands) for stream in self.streams.values())
        return np.concatenate([first, *rest], axis=1) if rest else first

    def stream_emissions(self, features: np.ndarray) -> dict[str, np.ndarray]:
        """Return each stream's (frames, ``states``) log-likelihoods."""
        groups = self.silence, self.other, self.word_emissions
        return {
            name: Stack(*(group.parts[name] for group in groups)).score(features[:, columns])
            for name, columns in self.silence.columns.items()
        }

    def emissions(self, features: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the streams' log-likelihoods."""
        return self.silence.weighed(self.stream_emissions(features).values())

    def batches(self, ragged: Ragged) -> Iterator[tuple[slice, Ragged]]:
        """Yield the rows and bounds of so few clips that their emissions stay small."""
        for _, rows, part in ragged.batches(BATCH_SCORES // len(self.states)):
            yield rows, part

    def emission_batches(
        self, features: np.ndarray, ragged: Ragged
    ) -> Iterator[tuple[np.ndarray, Ragged]]:
        return ((self.emissions(features[rows]), part) for rows, part in self.batches(ragged))

    def align(self, emissions: np.ndarray, ragged: Ragged, words: np.ndarray) -> np.ndarray:
        """Return each frame's state on the best path through its clip's word."""
        path = np.empty(len(emissions), np.int64)
        for word in set(words.tolist()):
            rows, part = ragged.select(np.flatnonzero(words == word))
            own = self.states.with_silence(word)
            path[rows] = own[self.graph(word).best_columns(emissions[rows[:, None], own], part)]
        return path
