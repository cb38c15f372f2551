"""Chunks of labelled clips, and the features that the HMMs are trained on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.features.augment import Augmentation, coloured_noise, vary
from recognizer.models.diagonal import expand
from recognizer.models.recursions import viterbi
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import FIRST_STATE, OTHER, SILENCE, Acoustics
from recognizer.training.dataset import Chunk

# What a take is, when it is not the word of that index.
OTHER_WORD, NOISE, UNUSED = -1, -2, -3
NOISE_EVERY = 20  # Clips for each made-up noise that the background model learns.


class Clips(NamedTuple):
    values: np.ndarray  # (frames, ...): band power, or all the streams' features side by side
    ragged: Ragged
    words: np.ndarray  # (clips,)
    held: np.ndarray  # (clips,) kept out of training until the confidence is calibrated
    labels: np.ndarray  # (frames,) SILENCE, OTHER, or FIRST_STATE plus a state of the clip's word

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + 3 * self.labels.nbytes  # The ragged caches two such arrays.

    def select(self, clips: np.ndarray) -> Clips:
        rows, ragged = self.ragged.select(clips)
        values = self.values.take(rows, axis=0)
        return Clips(values, ragged, self.words[clips], self.held[clips], self.labels[rows])

    def by_word(self) -> list[tuple[int, np.ndarray]]:
        """Return each word that is here, with its clips."""
        present = np.unique(self.words[self.words >= 0]).tolist()
        return [(word, np.flatnonzero(self.words == word)) for word in present]

    def streams(self, acoustics: Acoustics) -> list[np.ndarray]:
        widths = np.cumsum([len(stream.variance) for stream in acoustics.streams])
        return np.split(self.values, widths[:-1], axis=1)


def join(parts: Sequence[Clips]) -> Clips:
    values, raggeds, *rest = zip(*parts, strict=True)
    ragged = Ragged.of(np.concatenate([ragged.lengths for ragged in raggeds]))
    return Clips(np.concatenate(values), ragged, *map(np.concatenate, rest))


def label_evenly(chunk: Chunk, words: np.ndarray, held: np.ndarray, states: np.ndarray) -> Clips:
    """Start an alignment: the word's states share the loud part, and the rest is silence."""
    used = np.flatnonzero(words[chunk.takes] != UNUSED)
    speech, takes = chunk.speech.select(used), chunk.takes[used]
    ragged, words = speech.ragged, words[takes]
    along = ragged.positions - ragged.spread(speech.first) + 0.5
    along /= ragged.spread(speech.stop - speech.first)
    owners = ragged.spread(words)
    labels = FIRST_STATE + (along * states[np.maximum(owners, 0)]).astype(np.int64)
    labels[owners == OTHER_WORD] = OTHER
    labels[(along < 0) | (along > 1) | (owners == NOISE)] = SILENCE
    return Clips(speech.power, ragged, words, held[takes], labels)


def word_emissions(acoustics: Acoustics, word: int, features: list[np.ndarray]) -> np.ndarray:
    """Return the columns of silence and one word, without scoring the other words."""
    total = np.zeros((len(features[0]), 1 + acoustics.words[word].states), np.float32)
    own = zip(acoustics.streams, acoustics.words[word].mixtures, features, strict=True)
    for stream, mixtures, values in own:
        expanded, weight = expand(values), np.float32(stream.weight)
        total[:, :1] += weight * stream.silence.log_likelihoods(expanded)
        total[:, 1:] += weight * mixtures.log_likelihoods(expanded)
    return total


def realign(clips: Clips, acoustics: Acoustics) -> Clips:
    """Label the band power of each word's clips with their best paths."""
    features, labels = acoustics.features(clips.values, clips.ragged), clips.labels.copy()
    for word, own in clips.by_word():
        rows, ragged = clips.ragged.select(own)
        emissions = word_emissions(acoustics, word, [values[rows] for values in features])
        graph = acoustics.words[word].graph
        columns = graph.columns[viterbi(graph, emissions, ragged.bounds).states]
        labels[rows] = np.where(columns == 0, SILENCE, columns + FIRST_STATE - 1)
    return clips._replace(labels=labels)


def varied(
    clips: Clips, acoustics: Acoustics, how: Augmentation, rng: np.random.Generator
) -> Clips:
    """Return a changed copy of each clip's band power, with its labels carried along."""
    spoken = clips.labels != SILENCE
    power, ragged, sources = vary(clips.values, clips.ragged, spoken, acoustics.front_end, how, rng)
    labels = np.where(sources < 0, SILENCE, clips.labels[sources])
    return Clips(power, ragged, clips.words, clips.held, labels)


def featured(clips: Clips, acoustics: Acoustics) -> Clips:
    """Replace band power with the streams' features."""
    parts = [
        np.hstack(acoustics.features(clips.values[rows], ragged))
        for rows, ragged in clips.ragged.batches(2048)  # Small batches stay in the cache.
    ]
    return clips._replace(values=np.concatenate(parts))


def with_copies(
    clips: Clips,
    acoustics: Acoustics,
    copies: Sequence[tuple[Augmentation, float | np.ndarray]],
    seed: int,
) -> Clips:
    """Return the features of the clips and of so many changed copies, by word or for all."""
    rng = np.random.default_rng([seed, len(clips.labels), int(clips.words.max()) - UNUSED])
    parts, count = [clips], len(clips.words)
    for how, each in copies:
        order = rng.permutation(count)
        if isinstance(each, np.ndarray):
            ends = np.cumsum(each[clips.words[order]] * (clips.words[order] >= 0)).round()
            chosen = order.repeat(np.diff(ends, prepend=0).astype(int))
        else:
            chosen = np.resize(order, round(each * count))
        if len(chosen):
            parts.append(varied(clips.select(chosen), acoustics, how, rng))
    parts.append(noises(clips.select(rng.permutation(count)[: 4 + count // NOISE_EVERY]), rng))
    return featured(join(parts), acoustics)


def noises(clips: Clips, rng: np.random.Generator) -> Clips:
    """Make hisses, rumbles and breaths that swell and fade more or less as the clips do."""
    ragged, bands = clips.ragged, clips.values.shape[1]
    swell = clips.values.mean(axis=1) ** ragged.spread(rng.uniform(0, 0.8, len(ragged)))
    power = coloured_noise(ragged, bands, rng) * swell.astype(np.float32)[:, None]
    words = np.full(len(ragged), OTHER_WORD)
    return Clips(power, ragged, words, np.zeros_like(clips.held), np.full(len(power), OTHER))


def impostors(clips: Clips, rng: np.random.Generator) -> Clips:
    """Make speech that is none of the words.

    A clip is reversed, or gets another word's end or middle, or runs on into another word.
    """
    ragged, count = clips.ragged, len(clips.words)
    first, stop = ragged.span(clips.labels != SILENCE)
    partners = rng.permutation(count)
    kinds = rng.integers(4, size=count) * (clips.words != clips.words[partners])
    early, late = (
        ragged.starts + (first + (stop - first) * rng.uniform(*shares, count)).astype(np.int64)
        for shares in ((0.2, 0.45), (0.55, 0.8))
    )
    pieces = []
    for own, other, kind, cut in zip(
        range(count), partners, kinds, rng.integers(2, size=count), strict=True
    ):
        start, end, turn = ragged.bounds[own], ragged.bounds[own + 1], (early, late)[cut]
        if kind == 0:
            pieces.append(np.arange(end - 1, start - 1, -1))
        elif kind == 1:
            pieces.append(np.r_[start : turn[own], turn[other] : ragged.bounds[other + 1]])
        elif kind == 2:
            pieces.append(np.r_[start : early[own], early[other] : late[other], late[own] : end])
        else:
            pieces.append(np.r_[start : late[own], early[other] : ragged.bounds[other + 1]])
    rows = np.concatenate(pieces)
    labels = np.where(clips.labels[rows] == SILENCE, SILENCE, OTHER)
    ragged = Ragged.of([len(piece) for piece in pieces])
    return Clips(clips.values[rows], ragged, np.full(count, OTHER_WORD), clips.held, labels)
