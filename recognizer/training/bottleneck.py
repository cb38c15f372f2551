"""Train the network, a shelf of the corpus at a time, and turn it into a stream's layers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from recognizer.core.acoustics import FIRST_STATE, Acoustics
from recognizer.core.workers import Workers
from recognizer.features.augment import Augmentation
from recognizer.features.cepstra import cepstra
from recognizer.features.frames import Layout
from recognizer.features.transforms import Layer, apply
from recognizer.training.examples import Clips, impostors, join, varied
from recognizer.training.network import Network
from recognizer.training.optimiser import Optimiser

HALF_BATCH = 16  # Clips. A batch is always two halves, so one thread and two agree to the bit.
ROUND_STEPS = 6  # Batches that are augmented together.
VISIT_STEPS = 96  # On one shelf, before the next.
ACTIVE_WORDS = 48  # A larger vocabulary is sampled, so that a step's cost does not grow with it.
SAMPLE_CLIPS = 384


@dataclass
class Learner:
    """All that travels between visits."""

    acoustics: Acoustics
    how: Augmentation
    impostor_share: float
    network: Network
    optimiser: Optimiser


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


def _columns(clips: Clips, acoustics: Acoustics) -> np.ndarray:
    """Return each frame's class: its column of the emission matrix."""
    firsts = clips.layout.spread(acoustics.columns[np.maximum(clips.words, 0)] - FIRST_STATE)
    return np.where(clips.labels < FIRST_STATE, clips.labels, clips.labels + firsts)


def _half_batches(
    shelf: Clips, chosen: np.ndarray, learner: Learner, rngs: list[np.random.Generator], half: int
) -> list[tuple[np.ndarray, Layout, np.ndarray]]:
    """Return the inputs, layout and classes of one half of each batch in a round."""
    clips, rng = shelf.select(chosen[half]), rngs[half]
    count = len(clips.words)
    if fakes := round(learner.impostor_share * count):
        made = impostors(clips.select(np.arange(fakes)), rng)
        clips = join([clips, made]).select(rng.permutation(count + fakes))
    clips = varied(clips, learner.acoustics, learner.how, rng)
    inputs = learner.network.inputs(
        cepstra(clips.values, clips.layout, learner.acoustics.front_end)
    )
    classes, batches = _columns(clips, learner.acoustics), []
    for part in np.array_split(np.arange(count + fakes), count // HALF_BATCH):
        bounds = clips.layout.bounds[part[0] : part[-1] + 2]
        rows = slice(bounds[0], bounds[-1])
        batches.append((inputs[rows], Layout(bounds - bounds[0]), classes[rows]))
    return batches


def _active(targets: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the background's classes, those of the batch's words, and some other words'."""
    words = Layout(columns - FIRST_STATE)
    chances = rng.random(len(words))
    chances[np.searchsorted(columns, targets[targets >= FIRST_STATE], "right") - 1] = -1
    states = words.select(np.sort(np.argsort(chances)[:ACTIVE_WORDS]))[0]
    return np.concatenate([np.arange(FIRST_STATE), FIRST_STATE + states])


def _step(
    learner: Learner, halves: Sequence, rate: float, rng: np.random.Generator, both: Callable
) -> None:
    network, optimiser, layers = learner.network, learner.optimiser, learner.network.layers()
    classes: np.ndarray | slice = slice(None)
    if len(learner.acoustics.words) > ACTIVE_WORDS:
        classes = _active(
            np.concatenate([half[2] for half in halves]), learner.acoustics.columns, rng
        )
        halves = [(*half[:2], np.searchsorted(classes, half[2])) for half in halves]
    first, second = both(lambda half: network.gradients(layers, *halves[half], classes))
    optimiser.steps += 1

    def update(half: int) -> None:
        for index in range(len(first)):
            if (index // 2) % 2 != half:
                continue
            gradient, classifier = first[index] + second[index], index >= len(first) - 2
            if gradient.ndim == 2 and not classifier:
                optimiser.muon(index, gradient, rate)
            else:
                optimiser.adam(index, gradient, rate, classes if classifier else slice(None))

    both(update)


def _visit(
    chunks: list[Clips],
    learner: Learner,
    rates: list[float],
    held_weight: int,
    seed: int,
    jobs: int,
) -> Learner:
    """Take one step for each rate. Held-out clips are drawn ``held_weight`` times as often."""
    shelf, learner, rng = join(chunks), deepcopy(learner), np.random.default_rng(seed)
    pool = np.arange(len(shelf.words)).repeat(np.where(shelf.held, held_weight, 1))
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
            batches = both(partial(_half_batches, shelf, chosen, learner, rng.spawn(2)))
            for rate, *halves in zip(own, *batches, strict=True):
                _step(learner, halves, rate, rng, both)
    return learner


def _sample(chunks: list[Clips], acoustics: Acoustics, how: Augmentation) -> Clips:
    """Return the cepstra of changed copies of some training clips."""
    shelf, rng = join(chunks), np.random.default_rng(0)
    chosen = np.resize(rng.permutation(np.flatnonzero(~shelf.held)), SAMPLE_CLIPS)
    clips = varied(shelf.select(chosen), acoustics, how, rng)
    return clips._replace(values=cepstra(clips.values, clips.layout, acoustics.front_end))


def _start(chunks: list[Clips], acoustics: Acoustics, how: Augmentation, seed: int) -> Network:
    values, classes = _sample(chunks, acoustics, how).values, int(acoustics.columns[-1])
    return Network.random(acoustics.front_end, values, classes, np.random.default_rng(seed))


def _discriminants(chunks: list[Clips], learner: Learner) -> tuple[np.ndarray, np.ndarray]:
    """Return the rotation and centre that suit diagonal Gaussians: linear discriminant analysis."""
    clips, network = _sample(chunks, learner.acoustics, learner.how), learner.network
    spoken = clips.labels >= FIRST_STATE
    values = apply(network.layers(), network.inputs(clips.values), clips.layout)[spoken]
    centre = values.mean(axis=0, dtype=float)
    values, states = values - centre, _columns(clips, learner.acoustics)[spoken]
    sums = np.zeros((states.max() + 1, values.shape[1]))
    np.add.at(sums, states, values)
    residues = values - sums[states] / np.bincount(states)[states, None]
    spread, axes = np.linalg.eigh(residues.T @ residues / len(values))
    whiten = axes / np.sqrt(spread + 1e-3 * spread.mean() + 1e-6)
    return whiten @ np.linalg.eigh(whiten.T @ values.T @ values @ whiten)[1], centre


class Bottleneck:
    """Drives the learner over the shelves. The model travels; the features stay where they are."""

    def __init__(
        self,
        workers: Workers,
        shelves: Sequence[Sequence[Any]],
        acoustics: Acoustics,
        how: Augmentation,
        impostor_share: float,
        rng: np.random.Generator,
    ) -> None:
        self.workers, self.shelves, self.rng = workers, shelves, rng
        network = workers.run(_start, shelves[0], acoustics, how, rng.integers(1 << 32))
        self.learner = Learner(
            acoustics, how, impostor_share, network, Optimiser(network.parameters)
        )
        self.visits = 0
        self.discriminants: tuple[np.ndarray, np.ndarray] | None = None

    def train(
        self, rates: np.ndarray, held_weight: int, report: Callable[[int, int], None]
    ) -> None:
        for first in range(0, len(rates), VISIT_STEPS):
            shelf, own = self.shelves[self.visits % len(self.shelves)], rates[first:][:VISIT_STEPS]
            rest = held_weight, self.rng.integers(1 << 32), self.workers.jobs
            self.learner = self.workers.run(_visit, shelf, self.learner, own.tolist(), *rest)
            self.visits += 1
            report(first + len(own), len(rates))

    def layers(self) -> list[Layer]:
        """Return the stream's layers. The first call fixes the axes, so Gaussians stay valid."""
        if self.discriminants is None:
            self.discriminants = self.workers.run(_discriminants, self.shelves[0], self.learner)
        return self.learner.network.export(*self.discriminants)
