"""From a corpus to a model: the fast and the accurate recipe."""

from __future__ import annotations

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
    copies: float = 0.5
    mmi_passes: int = 2
    delta_weight: float = 0.35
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
        self.held, self.held_by, self.voices = hold_out(selection, self.rng)
        self.objectives: dict[str, list[float]] = {}

        words, front_end = blank_words(selection, [], recipe.states), selection.material.front_end
        self.clips, self.shelves = selection.clips(words, self.held)
        count, sums, squares = sum(self.workers.map(_cepstral_sums, self.clips[:32], front_end))
        mean = sums / count
        layer = deltas(front_end, mean, np.sqrt(squares / count - mean**2 + 1))
        streams = (blank_stream("deltas", [layer], 1.0),)
        words = [replace(word, mixtures=blank_mixtures(word.states, streams)) for word in words]
        self.acoustics = Acoustics(front_end, streams, tuple(words))

    def _draw_seed(self) -> int:
        return int(self.rng.integers(1 << 32))

    def _start_hmms(self) -> BaumWelch:
        """From the even labels to full-sized mixtures, without the held-out takes."""
        recipe, X = self.recipe, self.recipe.X
        copies = min(recipe.copies + X.get("few", 150 if recipe.name == "fast" else 400) / self.takes, X.get("most", 8))
        padded = min(X.get("pad", 40) / self.takes, 0.5) + X.get("pad2", 0.03)
        plan = (SURROUNDINGS, padded), (MILD, copies)
        examples = self.workers.keep(with_copies, self.clips, self.acoustics, plan, self._draw_seed())
        trainer = BaumWelch(self.workers, list(examples), self.rng, [X.get("prior", 80) * (1 + copies) ** X.get("pp", 1)])
        most = min(recipe.mixtures or X.get("dm", 8), MAX_MIXTURES)
        each = (LEAST_FRAMES_A_GAUSSIAN if recipe.mixtures else X.get("fpg", FRAMES_A_GAUSSIAN)) * (1 + copies)
        sizes = [1, 1, *(min(2**step, most) for step in range(1, (most - 1).bit_length() + 1))]
        self.acoustics = trainer.step(self.acoustics, with_held=False, align=False)
        for done, size in enumerate(sizes, 1):
            if done == 3 and recipe.network_epochs:
                aligner = BaumWelch(self.workers, trainer.chunks, self.rng, trainer.prior_frames)
                simple = self.acoustics
                for _ in range(X.get("ai", 2)):
                    simple = aligner.step(simple, with_held=True)
                self.clips = list(self.workers.keep(realign, self.clips, simple))
            grown = trainer.grow(self.acoustics, [size], each)
            self.acoustics = trainer.step(grown, with_held=False)
            self.progress("Baum-Welch", done, len(sizes))
        return trainer

    def _finish_hmms(self, trainer: BaumWelch) -> None:
        for _ in range(2):
            self.acoustics = trainer.step(self.acoustics, with_held=True)
        self.objectives["ml"] = trainer.history
        if self.recipe.mmi_passes and len(self.acoustics.words) > 1:
            self.progress("MMI", 0, 1)
            self.acoustics, self.objectives["mmi"] = train_mmi(
                self.acoustics, self.workers, trainer.chunks, self.recipe.mmi_passes
            )

    def plain(self) -> Decision:
        """Train the stream of deltas alone."""
        trainer = self._start_hmms()
        decision = calibrate(self.acoustics, self.workers, self.clips, self.voices)
        self._finish_hmms(trainer)
        return decision

    def learned(self) -> Decision:
        """Train the stream of deltas, and learn a second stream from its alignments."""
        recipe, X = self.recipe, self.recipe.X
        trainer = self._start_hmms()
        unseen = self.acoustics
        self._finish_hmms(trainer)
        del trainer
        shelved = groupby(zip(self.shelves, self.clips, strict=True), lambda pair: pair[0])
        shelves = [[chunk for _, chunk in own] for _, own in shelved]
        network = Bottleneck(
            self.workers, shelves, unseen, recipe.augmentation, recipe.impostor_share, self.rng
        )
        steps = max(round(recipe.network_epochs * self.takes / 32), X.get("least", 120))
        lr, split = X.get("lr", 0.02), X.get("split", 0.75)
        n = round(split * steps)
        rates = lr * np.interp(np.arange(n) / n, [0, 0.02, 0.3, 1], [0.1, 1, 1, X.get("low", 0.08)])
        network.train(rates, 0, lambda done, _: self.progress("Learning features", done, steps))
        weight = recipe.delta_weight + X.get("dwf", 1.5) * len(unseen.words) / self.takes
        decision = calibrate(network.joined(unseen, weight), self.workers, self.clips, self.voices)
        rates = lr * np.interp(np.arange(steps - n) / (steps - n), [0, 0.1, 1], [0.1, X.get("re", 0.4), 0])
        network.train(rates, X.get("hw", 2), lambda done, _: self.progress("Learning features", n + done, steps))
        self.acoustics = network.joined(self.acoustics, weight)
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
