"""Train the network, a shard of the corpus at a time, and turn it into a stream's layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from recognizer.decoding.states import BACKGROUND, OTHER, SILENCE, States
from recognizer.features.augment import Augmentation
from recognizer.features.cepstra import cepstra
from recognizer.features.transforms import LEARNED, Layers
from recognizer.models.emissions.composite import Streams
from recognizer.models.emissions.gaussian import GaussianMixture
from recognizer.parallel import Workers
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import Acoustics, Stream
from recognizer.training.copies import impostors, noises, varied
from recognizer.training.examples import Clips, join
from recognizer.training.network import Minibatch, Network
from recognizer.training.optimiser import Optimiser
from recognizer.training.recipe import Recipe

HALF_BATCH = 16  # Clips. A batch is always two halves, so one thread and two agree to the bit.
ROUND_STEPS = 6  # Batches that are augmented together.
VISIT_STEPS = 96  # On one shard, before the next.
ACTIVE_WORDS = 2 * HALF_BATCH  # A larger vocabulary is sampled, so that a step's cost is bounded.
SAMPLE_CLIPS = 256
LEAST_STEPS = 60
EARLY_SHARE = 0.6  # Of the steps: those before calibration, which leave out the held-out takes.
PEAK_RATE = 0.025
PLENTY = 2200  # Takes past this many are drawn a third as often.


@dataclass
class Learner:
    """All that travels between visits."""

    acoustics: Acoustics
    how: Augmentation
    impostor_share: float
    network: Network
    optimiser: Optimiser


def learning_rates(takes: int, epochs: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each step's rate before and after calibration.

    The first run cools down, so that calibration sees a network much like the final one.
    """
    draws = epochs * min(takes, PLENTY + (takes - PLENTY) / 3)
    steps = max(round(draws / (2 * HALF_BATCH)), LEAST_STEPS)
    early = np.linspace(0, 1, round(EARLY_SHARE * steps), endpoint=False)
    late = np.linspace(0, 1, steps - len(early), endpoint=False)
    return (
        PEAK_RATE * np.interp(early, [0, 0.02, 0.3, 1], [0.1, 1, 1, 0.08]),
        PEAK_RATE * np.interp(late, [0, 0.1, 1], [0.1, 0.4, 0]),
    )


@contextmanager
def _pairs(jobs: int) -> Iterator[Callable]:
    """Yield a function that returns ``[task(0), task(1)]``, on two threads if it may."""
    with ThreadPoolExecutor(1) as pool:

        def both(task: Callable[[int], Any]) -> list:
            if jobs == 1:
                return [task(0), task(1)]
            second = pool.submit(task, 1)
            return [task(0), second.result()]

        yield both


def _half_batches(
    shard: Clips, chosen: np.ndarray, learner: Learner, rngs: list[np.random.Generator], half: int
) -> list[Minibatch]:
    """Return one half of each batch in a round."""
    clips, rng = shard.select(chosen[half]), rngs[half]
    count = len(clips.words)
    if fakes := round(learner.impostor_share * count):
        made = impostors(clips.select(np.arange(fakes)), rng)
        noise = noises(clips.select(np.arange(fakes // 6 + 1)), rng)
        clips = join([clips, made, noise])
        clips = clips.select(rng.permutation(len(clips.words)))
    clips = varied(clips, learner.acoustics, learner.how, rng)
    inputs = learner.network.inputs(cepstra(clips.power, clips.ragged, learner.acoustics.front_end))
    classes, batches = clips.states, []
    for part in np.array_split(np.arange(len(clips.words)), count // HALF_BATCH):
        bounds = clips.ragged.bounds[part[0] : part[-1] + 2]
        rows = slice(bounds[0], bounds[-1])
        batches.append(Minibatch(inputs[rows], Ragged(bounds - bounds[0]), classes[rows]))
    return batches


def _active(targets: np.ndarray, states: States, rng: np.random.Generator) -> np.ndarray:
    """Return the background's classes, those of the batch's words, and some other words'."""
    chances, words = rng.random(len(states.sizes)), states.words(targets)
    chances[words[words >= 0]] = -1
    count = max(ACTIVE_WORDS, np.count_nonzero(chances < 0))
    return states.with_background(np.sort(np.argsort(chances)[:count]))


def _step(
    learner: Learner, halves: list[Minibatch], rate: float, rng: np.random.Generator, both: Callable
) -> None:
    network, optimiser, layers = learner.network, learner.optimiser, learner.network.layers()
    classes: np.ndarray | slice = slice(None)
    if len(learner.acoustics.words) > ACTIVE_WORDS:
        classes = _active(
            np.concatenate([half.targets for half in halves]), learner.acoustics.states, rng
        )
        halves = [h._replace(targets=np.searchsorted(classes, h.targets)) for h in halves]
    first, second = both(lambda half: network.gradients(layers, halves[half], classes))
    optimiser.steps += 1

    def update(half: int) -> None:
        for index in range(len(first)):
            if (index // 2) % 2 != half:
                continue
            gradient, classifier = first[index] + second[index], index == len(first) - 1
            if gradient.ndim == 2 and not classifier:
                optimiser.muon(index, gradient, rate)
            else:
                optimiser.adam(index, gradient, rate, classes if classifier else slice(None))

    both(update)


def _visit(
    chunks: list[Clips],
    learner: Learner,
    rates: list[float],
    with_held: bool,
    seed: int,
    jobs: int,
) -> Learner:
    """Take one step for each rate. Held-out clips, once they join, are drawn twice as often."""
    shard, learner, rng = join(chunks), deepcopy(learner), np.random.default_rng(seed)
    pool = np.arange(len(shard.words)).repeat(np.where(shard.held, 2 * with_held, 1))
    if not len(pool):
        return learner
    size = 2 * HALF_BATCH
    order = np.concatenate(
        [rng.permutation(pool) for _ in range(size * len(rates) // len(pool) + 1)]
    )
    with _pairs(jobs) as both:
        for first in range(0, len(rates), ROUND_STEPS):
            own = rates[first : first + ROUND_STEPS]
            chosen = order[size * first :][: size * len(own)].reshape(2, -1)
            batches = both(partial(_half_batches, shard, chosen, learner, rng.spawn(2)))
            for rate, *halves in zip(own, *batches, strict=True):
                _step(learner, halves, rate, rng, both)
    return learner


def _start(
    chunks: list[Clips], acoustics: Acoustics, how: Augmentation, impostor_share: float, seed: int
) -> Learner:
    shard, rng = join(chunks), np.random.default_rng(seed)
    chosen = np.resize(rng.permutation(len(shard.words)), SAMPLE_CLIPS)
    clips = varied(shard.select(chosen), acoustics, how, rng)
    counts = np.bincount(np.minimum(clips.states, BACKGROUND), minlength=BACKGROUND + 1) + 1.0
    background, spoken, states = counts[:-1], counts[-1], acoustics.states.sizes.sum()
    background[OTHER] += impostor_share * spoken
    met = states * min(ACTIVE_WORDS / len(acoustics.words), 1)
    priors = np.append(background, np.full(states, spoken / met))
    values = cepstra(clips.power, clips.ragged, acoustics.front_end)
    network = Network.random(acoustics.front_end, values, priors / counts.sum(), rng)
    return Learner(acoustics, how, impostor_share, network, Optimiser(network.parameters))


class Bottleneck:
    """Drives the learner over the shards. The model travels; the features stay where they are."""

    def __init__(
        self,
        workers: Workers,
        shards: Sequence[Sequence[Any]],
        acoustics: Acoustics,
        recipe: Recipe,
        weights: Mapping[str, float],
        rng: np.random.Generator,
    ) -> None:
        self.workers, self.shards, self.rng = workers, shards, rng
        self.weights = dict(weights)
        rest = recipe.augmentation, recipe.impostor_share, rng.integers(1 << 32)
        self.learner = workers.run(_start, shards[0], acoustics, *rest)
        self.visits = 0

    def train(self, rates: np.ndarray, with_held: bool, report: Callable[[int], None]) -> None:
        """Take a step for each rate, and report the number of steps so far."""
        for first in range(0, len(rates), VISIT_STEPS):
            shard, own = self.shards[self.visits % len(self.shards)], rates[first:][:VISIT_STEPS]
            rest = with_held, self.rng.integers(1 << 32), self.workers.jobs
            self.learner = self.workers.run(_visit, shard, self.learner, own.tolist(), *rest)
            self.visits += 1
            report(self.learner.optimiser.steps)

    def joined(self, acoustics: Acoustics) -> Acoustics:
        """Return the model with the learned stream, and its Gaussians, beside the MFCCs."""
        network = self.learner.network
        means = network.parameters[-1].copy()
        weights = acoustics.silence.stream_weights | self.weights

        def both(own: Streams, states: slice | list[int]) -> Streams:
            return Streams(own.parts | {LEARNED: GaussianMixture.about(means[states])}, weights)

        stream = Stream(Layers(network.export()), np.ones_like(means[0]))
        words = enumerate(acoustics.words)
        return replace(
            acoustics,
            streams={**acoustics.streams, LEARNED: stream},
            silence=both(acoustics.silence, [SILENCE]),
            other=both(acoustics.other, [OTHER]),
            words=tuple(w.emitting(both(w.emissions, acoustics.states.of(at))) for at, w in words),
        )
