"""From a corpus to a model: the fast and the accurate recipe."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from recognizer import __version__, corpora
from recognizer.core.acoustics import Acoustics
from recognizer.core.decision import Decision
from recognizer.core.model import Recognizer
from recognizer.core.workers import Progress, no_progress, open_workers
from recognizer.errors import ParameterError
from recognizer.features.augment import Augmentation
from recognizer.features.cepstra import cepstra
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import deltas
from recognizer.training.baum_welch import BaumWelch, blank_mixtures, blank_stream
from recognizer.training.bottleneck import Bottleneck
from recognizer.training.calibration import calibrate
from recognizer.training.examples import Clips, realign, with_copies
from recognizer.training.material import read_material
from recognizer.training.mmi import train_mmi
from recognizer.training.selection import Selection, blank_words, hold_out, provenance, select

FRAMES_A_GAUSSIAN = 40
LEAST_FRAMES_A_GAUSSIAN = 10  # When the user asks for a number of mixtures.
MAX_MIXTURES = 64

# Only what a recording's ends and surroundings do: it gives tightly trimmed corpora some silence.
SURROUNDINGS = Augmentation(0, 0, 0, 0, 0, 0, 0, 0.7, (20, 50), 0, 0, 0, 0, padded_share=1)
# Gaussians cannot learn to ignore a change as the network does, so theirs are smaller.
MILD = Augmentation(0.06, 0.03, 0.2, 0.3, 3, 1, 0.15, 0.5, (10, 40))


@dataclass(frozen=True)
class Recipe:
    """Every setting of training. The defaults are the accurate recipe."""

    name: str = "accurate"
    states: int | None = None
    mixtures: int | None = None
    seed: int = 0
    network_epochs: float = 10  # Zero leaves out the learned stream.
    augmentation: Augmentation = field(default_factory=Augmentation)
    impostor_share: float = 0.12
    copies: float = 1
    mmi_passes: int = 2
    delta_weight: float = 0.3
    X: Any = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in ("states", self.states), ("mixtures", self.mixtures):
            if value is not None and value < 1:
                raise ParameterError(f"{name} must be at least 1, not {value}")
        if self.seed < 0:
            raise ParameterError(f"the seed must not be negative, but is {self.seed}")

    @classmethod
    def named(cls, recipe: str | Recipe, **changes: Any) -> Recipe:
        if isinstance(recipe, str) and recipe not in RECIPES:
            raise ParameterError(f"no recipe {recipe!r}; there are {' and '.join(RECIPES)}")
        given = {name: value for name, value in changes.items() if value is not None}
        return replace(RECIPES[recipe] if isinstance(recipe, str) else recipe, **given)


RECIPES = {"fast": Recipe("fast", network_epochs=0, copies=0, mmi_passes=0), "accurate": Recipe()}


def _cepstral_sums(clips: Clips, front_end: FrontEnd) -> np.ndarray:
    sample = clips.select(np.arange(0, len(clips.words), 1 + len(clips.words) // 32))
    values = cepstra(sample.values, sample.layout, front_end).astype(float)
    return np.array([values**power for power in range(3)]).sum(axis=1)


class _Training:
    """One run. Held-out takes join only after the confidence has been calibrated without them."""

    def __init__(self, selection: Selection, recipe: Recipe, progress: Progress) -> None:
        self.selection, self.recipe, self.progress = selection, recipe, progress
        self.workers, self.rng = selection.material.workers, np.random.default_rng(recipe.seed)
        self.takes = int((selection.words >= 0).sum())
        self.held, self.held_by = hold_out(selection, self.rng)
        self.objectives: dict[str, list[float]] = {}

        words, front_end = blank_words(selection, [], recipe.states), selection.material.front_end
        self.clips, self.shelves = selection.clips(words, self.held)
        count, sums, squares = sum(self.workers.map(_cepstral_sums, self.clips[:32], front_end))
        mean = sums / count
        layer = deltas(front_end, mean, np.sqrt(squares / count - mean**2 + 1))
        self.acoustics = Acoustics(front_end, (), tuple(words))
        self._restart(blank_stream("deltas", [layer], 1.0))

    def _restart(self, *streams: Any) -> None:
        words = (
            replace(w, mixtures=blank_mixtures(w.states, streams)) for w in self.acoustics.words
        )
        self.acoustics = Acoustics(self.acoustics.front_end, streams, tuple(words))

    def _examples(self, *copies: tuple[Augmentation, float]) -> list:
        seed = int(self.rng.integers(1 << 32))
        return list(self.workers.keep(with_copies, self.clips, self.acoustics, copies, seed))

    def _grow(self, trainer: BaumWelch, mixtures: list[int], copies: float, steps: int) -> None:
        """From the labels to full-sized mixtures, with ``steps`` iterations at each size."""
        each = LEAST_FRAMES_A_GAUSSIAN if self.recipe.mixtures else FRAMES_A_GAUSSIAN
        self.acoustics = trainer.step(self.acoustics, with_held=False, align=False)
        sizes = max(math.ceil(math.log2(max(mixtures))), 1) + (steps > 1)
        for size in range(sizes):
            limit = [min(most, 2 ** (size + (steps == 1))) for most in mixtures]
            self.acoustics = trainer.grow(self.acoustics, limit, each * (1 + copies))
            for _ in range(steps if size == 0 else 1):
                self.acoustics = trainer.step(self.acoustics, with_held=False)
            self.progress("Baum-Welch", size + 1, sizes)

    def _finish(self, trainer: BaumWelch, steps: int) -> None:
        for _ in range(steps):
            self.acoustics = trainer.step(self.acoustics, with_held=True)
        self.objectives["ml"] = trainer.history
        if self.recipe.mmi_passes and len(self.acoustics.words) > 1:
            self.progress("MMI", 0, 1)
            self.acoustics, self.objectives["mmi"] = train_mmi(
                self.acoustics, self.workers, trainer.chunks, self.recipe.mmi_passes
            )
            self.progress("MMI", 1, 1)

    def _mixtures(self, usual: int) -> int:
        return min(self.recipe.mixtures or usual, MAX_MIXTURES)

    def plain(self) -> Decision:
        """Train the stream of deltas alone."""
        X = self.recipe.X
        padded = min(X.get("pad", 40) / self.takes, 0.5) + X.get("pad2", 0.03)
        examples = self._examples((SURROUNDINGS, padded), (MILD, self.recipe.copies))
        trainer = BaumWelch(self.workers, examples, self.rng, [X.get("prior", 80)])
        self._grow(trainer, [self._mixtures(8)], self.recipe.copies, steps=2)
        decision = calibrate(self.acoustics, self.workers, self.clips)
        self._finish(trainer, steps=2)
        return decision

    def learned(self) -> Decision:
        """Align with a plain model, learn features from that, and train both streams."""
        recipe, X = self.recipe, self.recipe.X
        aligner = BaumWelch(self.workers, self._examples(), self.rng, [80])
        self._grow(aligner, [2], 0, steps=2)
        self.acoustics = aligner.step(self.acoustics, with_held=True)
        del aligner
        self.clips = list(self.workers.keep(realign, self.clips, self.acoustics))

        shelved = groupby(zip(self.shelves, self.clips, strict=True), lambda pair: pair[0])
        shelves = [[chunk for _, chunk in own] for _, own in shelved]
        network = Bottleneck(
            self.workers,
            shelves,
            self.acoustics,
            recipe.augmentation,
            recipe.impostor_share,
            self.rng,
        )
        steps = max(round(recipe.network_epochs * self.takes / 32), X.get("least", 120))
        lr, split = X.get("lr", 0.02), X.get("split", 0.75)
        n = round(split * steps)
        rates = lr * np.interp(np.arange(n) / n, [0, 0.02, 0.3, 1], [0.1, 1, 1, X.get("low", 0.08)])
        network.train(rates, 0, lambda done, _: self.progress("Learning features", done, steps))

        plain = self.acoustics.streams[0]
        self._restart(
            blank_stream(plain.name, plain.layers, recipe.delta_weight),
            blank_stream("bottleneck", network.layers(), X.get("bw", 1.0)),
        )
        copies = max(recipe.copies, min(X.get("few", 600) / self.takes, 20 * recipe.copies))
        plan = (
            (MILD, copies * X.get("mild", 0.5)),
            (recipe.augmentation, copies * (1 - X.get("mild", 0.5))),
        )
        trainer = BaumWelch(
            self.workers,
            self._examples(*plan),
            self.rng,
            [80 * (1 + copies), X.get("bp", 80) * (1 + copies)],
        )
        self._grow(
            trainer,
            [self._mixtures(X.get("dm", 4)), self._mixtures(X.get("bm", 2))],
            copies,
            steps=1,
        )
        decision = calibrate(self.acoustics, self.workers, self.clips)

        rates = lr * np.interp(
            np.arange(steps - n) / (steps - n), [0, 0.1, 1], [0.1, X.get("re", 0.4), 0]
        )
        network.train(
            rates,
            X.get("hw", 2),
            lambda done, _: self.progress("Learning features", n + done, steps),
        )
        first, second = self.acoustics.streams
        streams = first, second._replace(layers=tuple(network.layers()))
        self.acoustics, trainer.chunks = replace(self.acoustics, streams=streams), []
        trainer.chunks = self._examples(*plan)
        self._finish(trainer, steps=X.get("fs", 1))
        return decision

    def notes(self) -> list[str]:
        """Say where the data could not carry what was asked for."""
        words, recipe, notes = self.acoustics.words, self.recipe, []
        states = min(word.states for word in words)
        if recipe.states and states < recipe.states:
            notes.append(
                f"the takes are too short for {recipe.states} states: using as few as {states}"
            )
        mixtures = min(word.mixtures[0].weights.shape[1] for word in words)
        if recipe.mixtures and mixtures < recipe.mixtures:
            notes.append(
                f"too few takes for {recipe.mixtures} mixtures: using as few as {mixtures}"
            )
        return notes


def fit(selection: Selection, recipe: Recipe, progress: Progress = no_progress) -> Recognizer:
    """Train on takes that have been read and selected."""
    run = _Training(selection, recipe, progress)
    decision = run.learned() if recipe.network_epochs else run.plain()
    summary = {
        "version": __version__,
        "recipe": recipe.name,
        "seed": recipe.seed,
        "takes": run.takes,
        "held_out": int(run.held.sum()),
        "held_out_by": run.held_by,
        "objectives": run.objectives,
        "notes": [*selection.corpus.notes, *run.notes()],
        "left_out": selection.left_out,
        **provenance(selection),
    }
    return Recognizer(run.acoustics, decision, summary)


def train(
    corpus: corpora.CorpusSource,
    recipe: str | Recipe = "accurate",
    *,
    features: FrontEnd | str | os.PathLike[str] = "default",
    states: int | None = None,
    mixtures: int | None = None,
    seed: int | None = None,
    split: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Recognizer:
    """Train a model on a folder, a manifest, or ``(path, word[, speaker])`` tuples.

    One seed gives one model, whatever ``jobs`` and ``scheduler`` are.
    """
    recipe = Recipe.named(recipe, states=states, mixtures=mixtures, seed=seed)
    front_end, listed = FrontEnd.load(features), corpora.load(corpus, split, purpose="train")
    with open_workers(jobs, scheduler) as workers:
        material = read_material(listed.utterances, front_end, workers, progress)
        takes = range(len(listed.utterances))
        return fit(select(material, listed, takes), recipe, progress)
