"""Maximum-likelihood training: re-estimation, smoothing, and growing the mixtures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from recognizer.features.transforms import Layer
from recognizer.models.diagonal import DiagonalMixtures, Moments
from recognizer.models.updates import maximum_likelihood, scatter, split
from recognizer.parallel import Workers
from recognizer.recognition.acoustics import OTHER, SILENCE, Acoustics, Stream, Word
from recognizer.training.selection import WordSize
from recognizer.training.statistics import Statistics, accumulate, total

USUAL_MOVES = np.array([0.58, 0.38, 0.04])  # Stay, step, skip: the prior, and the start.
PRIOR_MOVES = 5
PRIOR_FRAMES = 80  # The pooled variance's weight in each Gaussian's own.
VARIANCE_FLOOR = 0.05  # Of the pooled variance.
LEAST_VARIANCE = 1e-3  # Features have about unit variance; identical takes would pool to zero.
BACKGROUND_MIXTURES = 8  # With more, silence starts to absorb weak fricatives.


def _flat(states: int, dimensions: int) -> DiagonalMixtures:
    ones = np.ones((states, 1, dimensions), np.float32)
    return DiagonalMixtures(ones[..., 0], 0 * ones, ones)


def _transitions(counts: np.ndarray) -> np.ndarray:
    counts = counts + PRIOR_MOVES * USUAL_MOVES
    counts[-1, 2] = 0
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


def blank_stream(name: str, layer: Layer) -> Stream:
    dimensions = len(layer.bias)
    flat = _flat(1, dimensions)
    return Stream(name, (layer,), 1.0, flat, flat, np.ones(dimensions, np.float32))


def blank_words(sizes: Sequence[WordSize], streams: Sequence[Stream]) -> tuple[Word, ...]:
    return tuple(
        Word(
            name,
            _transitions(np.zeros((states, 3))),
            tuple(_flat(states, len(stream.variance)) for stream in streams),
            takes,
            seconds,
            pause_seconds,
        )
        for name, states, takes, seconds, pause_seconds in sizes
    )


def _pooled_variance(statistics: Statistics, stream: int) -> np.ndarray:
    own = (m for (kind, _, s), m in statistics.moments.items() if kind == "word" and s == stream)
    states = Moments(np.concatenate([moments.table.sum(axis=1, keepdims=True) for moments in own]))
    pooled = scatter(states).sum(axis=(0, 1)) / max(states.counts.sum(), 1)
    return (pooled + LEAST_VARIANCE).astype(np.float32)


@dataclass
class BaumWelch:
    """Trains on chunks of features, and records the log-likelihood a frame of each iteration."""

    workers: Workers
    chunks: Sequence[Any]
    rng: np.random.Generator
    # Of each take, for all words or by word: copies add frames, but no knowledge of how takes vary.
    copies: float | np.ndarray
    shared_parts: bool = True  # Whether the background and the pooled variances change too.
    history: list[float] = field(default_factory=list)
    statistics: Statistics = field(default_factory=Statistics)

    def step(self, acoustics: Acoustics, with_held: bool, align: bool = True) -> Acoustics:
        """Re-estimate once: by forward-backward, or else from the chunks' labels."""
        self.statistics = total(
            self.workers.map(accumulate, self.chunks, acoustics, with_held, align)
        )
        if align:
            self.history.append(self.statistics.log_likelihood / self.statistics.frames)
        streams = acoustics.streams
        if self.shared_parts:
            streams = tuple(self._stream(index, stream) for index, stream in enumerate(streams))
        words = (self._word(index, word, streams) for index, word in enumerate(acoustics.words))
        return Acoustics(acoustics.front_end, streams, tuple(words))

    def _estimate(self, old: DiagonalMixtures, key: Any, variance: np.ndarray) -> DiagonalMixtures:
        copies = self.copies[key[1]] if isinstance(self.copies, np.ndarray) else self.copies
        moments, prior_frames = self.statistics.moments[key], PRIOR_FRAMES * (1 + copies)
        return maximum_likelihood(old, moments, variance, prior_frames, VARIANCE_FLOOR * variance)

    def _stream(self, index: int, stream: Stream) -> Stream:
        variance = _pooled_variance(self.statistics, index)
        return stream._replace(
            silence=self._estimate(stream.silence, ("background", SILENCE, index), variance),
            other=self._estimate(stream.other, ("background", OTHER, index), variance),
            variance=variance,
        )

    def _word(self, index: int, word: Word, streams: Sequence[Stream]) -> Word:
        mixtures = tuple(
            self._estimate(old, ("word", index, s), stream.variance)
            for s, (old, stream) in enumerate(zip(word.mixtures, streams, strict=True))
        )
        moves = self.statistics.moves.get(index)
        transitions = word.transitions if moves is None else _transitions(moves)
        return replace(word, transitions=transitions, mixtures=mixtures)

    def _frames(self, key: Any) -> np.ndarray:
        return self.statistics.moments[key].counts.sum(axis=(1, 2))

    def grow(self, acoustics: Acoustics, mixtures: int, frames_each: float) -> Acoustics:
        """Double each state's Gaussians, up to ``mixtures`` and to what its frames can carry."""

        each = frames_each * (1 + float(np.mean(self.copies)))
        # Scoring pads every state to the largest, so a few busy states must not set that size.
        usual = sum(self._frames(("word", w, 0)).sum() for w in range(len(acoustics.words)))
        usual /= sum(word.states for word in acoustics.words)
        mixtures = min(mixtures, math.ceil(usual / each))

        def grown(old: DiagonalMixtures, key: Any, most: int, rounds: int = 1) -> DiagonalMixtures:
            targets = np.clip(self._frames(key) // each, 1, most).astype(np.int64)
            for _ in range(rounds if targets.max() > 1 else 0):
                old = split(old, targets, self.rng)
            return old

        streams = tuple(
            stream._replace(
                silence=grown(stream.silence, ("background", SILENCE, s), BACKGROUND_MIXTURES, 2),
                other=grown(stream.other, ("background", OTHER, s), BACKGROUND_MIXTURES, 2),
            )
            for s, stream in enumerate(acoustics.streams)
        )
        words = tuple(
            replace(
                word,
                mixtures=tuple(
                    grown(old, ("word", w, s), mixtures) for s, old in enumerate(word.mixtures)
                ),
            )
            for w, word in enumerate(acoustics.words)
        )
        return Acoustics(acoustics.front_end, streams, words)
