"""A chunk's statistics under a model: the library's E step, over each word's decoding graph."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from recognizer.decoding.states import OTHER, SILENCE
from recognizer.features.transforms import ENCODER, PRETRAINED
from recognizer.models.emissions.base import Scored
from recognizer.models.emissions.composite import Streams
from recognizer.models.emissions.gaussian import GaussianMixture, Gaussians
from recognizer.models.emissions.moments import Moments
from recognizer.models.estimation.steps import Statistics, expect_over
from recognizer.models.sequences import Batch
from recognizer.recognition.acoustics import Acoustics
from recognizer.training.examples import Examples

PIECE_FRAMES = 4096  # So many at a time stay in the cache.
OTHER_STRIDE = 4  # The model of any speech is broad: every fourth frame is plenty.
# These streams' backgrounds ship with an encoder, and know more than any user's takes.
KNOWN = {SILENCE: (ENCODER,), OTHER: PRETRAINED}


@dataclass
class Totals:
    """Holds only the words that were seen, so a chunk's size ignores the vocabulary's."""

    words: dict[int, Statistics] = field(default_factory=dict)
    background: dict[int, Any] = field(default_factory=dict)  # Of SILENCE and OTHER: emissions.
    frames: int = 0

    def __iadd__(self, other: Totals) -> Totals:
        for mine, theirs in (self.words, other.words), (self.background, other.background):
            for key, value in theirs.items():
                mine[key] = mine[key] + value if key in mine else value
        self.frames += other.frames
        return self

    @property
    def log_likelihood(self) -> float:
        return sum(own.log_likelihood for own in self.words.values())


class _Unchanging(GaussianMixture):
    """Gathers nothing, and so costs little."""

    def scored(self, x: np.ndarray) -> Scored:
        return Scored(self.score(x), partial(self.gather, x))

    def gather(self, x: np.ndarray, occupancy: np.ndarray) -> np.ndarray:
        return np.zeros((self.states, self.mixtures, 2 * self.dimensions + 1))


class _Directions(_Unchanging):
    """An encoder's single Gaussians keep their variances, so no squares are gathered."""

    def gather(self, x: np.ndarray, occupancy: np.ndarray) -> np.ndarray:
        table, weights = super().gather(x, occupancy), occupancy.astype(np.float32, copy=False)
        moments = Moments(table)
        moments.counts[:, 0, 0] = weights.T @ np.ones(len(x), np.float32)
        moments.sums[:, 0] = weights.T @ x - moments.counts[:, 0] * self.means[:, 0]
        return table


def gathering_less(acoustics: Acoustics) -> Acoustics:
    """Return the same model, whose encoders' streams gather only what they learn from."""

    def less(own: Streams, known: Container[str] = ()) -> Streams:
        def kind(name: str, part: Gaussians) -> Gaussians:
            if name not in PRETRAINED:
                return part
            return (_Unchanging if name in known else _Directions).unchecked(*part.arrays)

        return own.mapped(kind)

    return replace(
        acoustics,
        silence=less(acoustics.silence, KNOWN[SILENCE]),
        other=less(acoustics.other, KNOWN[OTHER]),
        words=tuple(word.emitting(less(word.emissions)) for word in acoustics.words),
    )


def total(parts: Iterable[Totals]) -> Totals:
    """Add in the order given."""
    summed = Totals()
    for part in parts:
        summed += part
    return summed


def _expected(
    examples: Examples, acoustics: Acoustics, word: int, weights: np.ndarray | None
) -> tuple[Totals, np.ndarray]:
    """Sum over all the paths through a word. Also return how much of each frame is speech."""
    graph, emissions = acoustics.graph(word).graph, acoustics.graph_emissions(word)
    batch = Batch(examples.features, examples.ragged)
    counts, occupancy = expect_over(graph, emissions, batch, weights)
    silence, own = counts.emissions
    counts = Statistics(counts.log_likelihood, counts.start, counts.transitions, own)
    return Totals({word: counts}, {SILENCE: silence}, len(occupancy)), 1 - occupancy[:, 0]


def _counted(examples: Examples, acoustics: Acoustics, word: int) -> tuple[Totals, np.ndarray]:
    """As ``_expected``, but along the frames' labels. Those tell nothing of the transitions."""
    occupancy = (examples.states[:, None] == acoustics.states.with_silence(word)).astype("f")
    silence, own = acoustics.graph_emissions(word).scored(examples.features).gather(occupancy)
    nodes = np.zeros_like(acoustics.graph(word).graph.start)
    counts = Statistics(0.0, nodes, np.outer(nodes, nodes), own)
    return Totals({word: counts}, {SILENCE: silence}, len(occupancy)), 1 - occupancy[:, 0]


def weighted(examples: Examples, acoustics: Acoustics, word: int, weights: np.ndarray) -> Totals:
    """Count each clip toward a word by its weight. Those of no weight are not scored."""
    if not len(chosen := np.flatnonzero(weights)):
        return Totals()
    return _expected(examples.select(chosen), acoustics, word, weights[chosen])[0]


def accumulate(
    examples: Examples, acoustics: Acoustics, with_held: bool, align: bool = True
) -> Totals:
    """Return a chunk's statistics, with each clip under its own word's model."""
    used, totals, ragged = ~examples.held | with_held, Totals(), examples.ragged
    no_word = ragged.spread(used & (examples.words < 0))
    quiet, other = (no_word & (examples.states == state) for state in (SILENCE, OTHER))
    spoken = other.astype(np.float32)
    for word, own in examples.by_word():
        own = own[used[own]]
        pieces = -(-ragged.lengths[own].sum() // PIECE_FRAMES)
        for piece in np.array_split(own, min(pieces, len(own))) if pieces else ():
            step = (examples.select(piece), acoustics, word)
            counts, speech = _expected(*step, None) if align else _counted(*step)
            spoken[ragged.select(piece)[0]] = speech
            totals += counts
    sampled = other | (np.arange(len(other)) % OTHER_STRIDE == 0)
    for state, emissions, rows, weights in (
        (SILENCE, acoustics.silence, quiet, quiet),
        (OTHER, acoustics.other, sampled, spoken),
    ):
        if rows.any():
            sums = emissions.gather(examples.features[rows], weights[rows, None].astype("f"))
            totals += Totals(background={state: sums})
    return totals
