"""Maximum-likelihood training of a whole model: the library's updates, smoothed, and growing."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from recognizer import fitted
from recognizer.decoding.states import OTHER, SILENCE
from recognizer.decoding.words import MOVES, Word
from recognizer.features.encoders.streams import on_sphere
from recognizer.features.transforms import PRETRAINED
from recognizer.models.emissions.composite import Streams
from recognizer.models.emissions.gaussian import GaussianMixture, Gaussians, Prior
from recognizer.models.emissions.moments import Moments
from recognizer.models.estimation.updates import grown, pooled_variance
from recognizer.parallel import Workers
from recognizer.recognition.acoustics import Acoustics, Stream
from recognizer.training.selection import WordSize
from recognizer.training.statistics import KNOWN, Totals, accumulate, gathering_less, total

MOVES_PRIOR = fitted.PRIOR_MOVES * np.array(fitted.USUAL_MOVES)


def standard(states: int, dimensions: int) -> GaussianMixture:
    """Return a standard normal distribution for each state."""
    return GaussianMixture.about(np.zeros((states, dimensions), np.float32))


def blank_words(sizes: Sequence[WordSize], like: Streams) -> tuple[Word, ...]:
    """Return untrained words with the streams of ``like``."""

    def blank(name: str, states: int, *rest: Any) -> Word:
        emissions = like.mapped(lambda _, part: standard(states, part.dimensions))
        return Word.of_moves(name, np.zeros((states, MOVES)) + MOVES_PRIOR, emissions, *rest)

    return tuple(blank(*size) for size in sizes)


def _frames(sums: Sequence[np.ndarray]) -> np.ndarray:
    """Return how many frames each state saw."""
    return Moments(sums[0]).counts.sum(axis=(1, 2))


@dataclass
class BaumWelch:
    """Trains on chunks of examples, and records the log-likelihood a frame of each iteration."""

    workers: Workers
    chunks: Sequence[Any]
    rng: np.random.Generator
    # Of each take, for all words or by word: copies add frames, but no knowledge of how takes vary.
    copies: float | np.ndarray
    shared_parts: bool = True  # Whether the background and the pooled variances change too.
    history: list[float] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)

    def step(self, acoustics: Acoustics, with_held: bool, align: bool = True) -> Acoustics:
        """Re-estimate once: by forward-backward, or else from the chunks' labels."""
        aligner = gathering_less(acoustics)
        self.totals = total(self.workers.map(accumulate, self.chunks, aligner, with_held, align))
        if align:
            self.history.append(self.totals.log_likelihood / self.totals.frames)
        new = self._shared_parts(acoustics) if self.shared_parts else acoustics
        words = []
        for index, copies in enumerate(np.broadcast_to(self.copies, len(acoustics.words))):
            word, counts = acoustics.words[index], self.totals.words[index]
            word = word.emitting(_updated(word.emissions, counts.emissions, new.streams, copies))
            words.append(
                word.moving(acoustics.graph(index).moves(counts.transitions) + MOVES_PRIOR)
            )
        return new.with_words(words)

    def _shared_parts(self, old: Acoustics) -> Acoustics:
        counts, streams = self.totals, dict(old.streams)
        gathered = [(old.words[w].emissions, own.emissions) for w, own in counts.words.items()]
        for name, stream in old.streams.items():
            if name in PRETRAINED:
                continue
            pooled = pooled_variance((e.parts[name], e.named(sums)[name]) for e, sums in gathered)
            streams[name] = stream._replace(variance=(pooled + fitted.LEAST_VARIANCE).astype("f"))
        copies = float(np.mean(self.copies))
        silence, other = (
            _updated(own, counts.background[state], streams, copies, KNOWN[state])
            for state, own in ((SILENCE, old.silence), (OTHER, old.other))
        )
        return replace(old, streams=streams, silence=silence, other=other)

    def grow(self, acoustics: Acoustics, mixtures: int, frames_each: float) -> Acoustics:
        """Double each state's Gaussians, up to ``mixtures`` and to what its frames can carry."""
        each, counts = frames_each * (1 + float(np.mean(self.copies))), self.totals
        seen = [_frames(counts.words[w].emissions) for w in range(len(acoustics.words))]
        # A model stores every state at the largest size, so a few busy states must not set it.
        mixtures = min(mixtures, math.ceil(np.concatenate(seen).mean() / each))

        def larger(old: Streams, frames: np.ndarray, most: int, rounds: int = 1) -> Streams:
            targets = np.clip(frames // each, 1, most).astype(np.int64)

            def split(name: str, part: Gaussians) -> Gaussians:
                return part if name in PRETRAINED else grown(part, targets, self.rng)

            for _ in range(rounds if targets.max() > 1 else 0):
                old = old.mapped(split)
            return old

        silence, other = (
            larger(own, _frames(counts.background[state]), fitted.BACKGROUND_MIXTURES, 2)
            for state, own in ((SILENCE, acoustics.silence), (OTHER, acoustics.other))
        )
        words = (
            word.emitting(larger(word.emissions, frames, mixtures))
            for word, frames in zip(acoustics.words, seen, strict=True)
        )
        return replace(acoustics, silence=silence, other=other, words=tuple(words))


def _updated(
    old: Streams,
    sums: Any,
    streams: Mapping[str, Stream],
    copies: float,
    known: Container[str] = (),
) -> Streams:
    """Re-estimate, with each variance shrunk toward its stream's pooled one.

    An encoder's state is only a direction: a few takes say nothing of how other voices will vary.
    """

    def update(name: str, part: Gaussians) -> Gaussians:
        if name in known:
            return part
        if name in PRETRAINED:
            new = part.updated(old.named(sums)[name], frozenset({"covariances"}), 0)
            weights, means, variances = new.arrays
            return new.rebuilt(weights, on_sphere(means), variances)
        prior = Prior(streams[name].variance, fitted.PRIOR_FRAMES * (1 + copies))
        floor = fitted.VARIANCE_FLOOR * prior.variance
        return part.updated(old.named(sums)[name], frozenset(), floor, prior)

    return old.mapped(update)
