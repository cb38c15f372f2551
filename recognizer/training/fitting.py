"""From a corpus to a model: the stages of training, in order."""

import os
from dataclasses import replace
from itertools import count, groupby

import numpy as np

from recognizer import __version__, corpora, fitted
from recognizer.decoding.states import States
from recognizer.features.encoders.checkpoints import whisper_weights
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import LEARNED, MFCC, Bands, deltas
from recognizer.models.emissions.composite import Streams
from recognizer.parallel import Progress, no_progress, open_workers
from recognizer.recognition.acoustics import Acoustics, Stream
from recognizer.recognition.decision import Decision
from recognizer.recognition.model import Recognizer
from recognizer.training.additions import with_unknown
from recognizer.training.baum_welch import BaumWelch, blank_words, standard
from recognizer.training.bottleneck import Bottleneck, learning_rates
from recognizer.training.calibration import calibrate, fitted_decision, with_own_threshold
from recognizer.training.copies import with_copies
from recognizer.training.dataset import read_dataset
from recognizer.training.examples import Clips, join, realign
from recognizer.training.focusing import focused
from recognizer.training.mmi import train_mmi
from recognizer.training.pretrained import with_encoders
from recognizer.training.recipe import MILD, NOISY, NONE, SURROUNDINGS, Recipe
from recognizer.training.selection import HeldOut, Selection, WordSize, hold_out, provenance, select

MAX_MIXTURES = 64
LEAST_FRAMES_A_GAUSSIAN = 10  # When the user asks for a number of mixtures.
SURROUNDED_SHARE = 0.1  # Copies of each take with other surroundings; more where takes are few.
NOISY_SHARE = 0.6  # Copies in a loud room, for each one in another voice.
MOST_COPIES = 16
WHISPER_COPIES = 100  # In all: each costs Whisper fifty times what it costs our own encoder.


def _sample(clips: Clips) -> Clips:
    return clips.select(np.arange(0, len(clips.words), 1 + len(clips.words) // 32))


def _blank(selection: Selection, sizes: list[WordSize], chunks: list, encoder: str) -> Acoustics:
    """Return an untrained model, whose MFCC stream standardises the cepstra of some chunks."""
    dataset = selection.dataset
    clips = join(list(dataset.workers.map(_sample, chunks[:32])))
    sample = Bands(clips.power, clips.ragged, dataset.front_end)
    mean, variance = (
        sample.cepstra.mean(axis=0, dtype=float),
        sample.cepstra.var(axis=0, dtype=float),
    )
    transform = deltas(dataset.front_end, mean, np.sqrt(variance + 1))
    size = transform.dimensions(dataset.front_end)
    streams, state = (
        {MFCC: Stream(transform, np.ones(size, "f"))},
        Streams({MFCC: standard(1, size)}),
    )
    blank = with_encoders(Acoustics(dataset.filterbank, streams, state, state, ()), encoder, sample)
    return blank.with_words(blank_words(sizes, blank.silence))


def _stream_weights(recipe: Recipe, takes_a_word: float) -> dict[str, float]:
    """Return the weights of the streams that learn everything from the takes."""
    if recipe.encoder == NONE:
        return {MFCC: fitted.MFCC_WEIGHT + fitted.FEW_TAKES_WEIGHT / takes_a_word, LEARNED: 1.0}
    share = fitted.BESIDE_WHISPER if recipe.has_whisper else 1.0
    mfcc = float(np.interp(takes_a_word, *fitted.MFCC_WEIGHTS_BY_TAKES))
    return {MFCC: share * mfcc, LEARNED: share}


def _copies(recipe: Recipe, takes: int, room: np.ndarray | None) -> tuple[float, list]:
    """Return how many copies of each take have another voice, and all the kinds of copy."""
    copies = min(recipe.copies + recipe.extra_copies / takes, MOST_COPIES)
    if recipe.has_whisper:
        copies = min(copies, WHISPER_COPIES / takes)
    plan = [(SURROUNDINGS, min(40 / takes, 0.5) + SURROUNDED_SHARE), (MILD, copies)]
    if recipe.encoder != NONE:
        plan.append((NOISY, NOISY_SHARE * copies))
    if room is not None:
        plan.append((replace(NOISY, room=room), NOISY_SHARE * copies))
    return copies, plan


class _Training:
    """One run.

    With an encoder, the confidence is known beforehand. Without one it is calibrated on held-out
    takes, which join the training only afterwards.
    """

    def __init__(self, selection: Selection, recipe: Recipe, progress: Progress) -> None:
        self.selection, self.recipe, self.progress = selection, recipe, progress
        self.workers, self.rng = selection.dataset.workers, np.random.default_rng(recipe.seed)
        self.takes = int((selection.words >= 0).sum())
        self.calibrates = recipe.encoder == NONE
        nothing = HeldOut(np.zeros(len(selection.words), bool), "takes", 0)
        self.held = hold_out(selection, self.rng) if self.calibrates else nothing

        room = None
        if not self.calibrates:  # An encoder needs no examples of noise, and MFCCs are misled.
            room, selection = selection.room(), selection.without_noise()

        sizes = selection.sizes(recipe.states)
        states = States(size.states for size in sizes)
        self.clips, self.shards = selection.clips(states, self.held.takes)
        self.blank = _blank(selection, sizes, self.clips, recipe.encoder)
        self.weights = _stream_weights(recipe, self.takes / len(sizes))
        if not self.calibrates:
            self.blank = self.blank.weighted(self.weights)

        copies, plan = _copies(recipe, self.takes, room)
        seed = int(self.rng.integers(1 << 32))
        examples = list(self.workers.keep(with_copies, self.clips, self.blank, plan, seed))
        self.trainer = BaumWelch(self.workers, examples, self.rng, copies)
        most = min(recipe.mixtures or fitted.USUAL_MIXTURES, MAX_MIXTURES)
        self.mixtures = [min(2 << n, most) for n in range((most - 1).bit_length())]
        self.steps, self.steps_done = 4 + (not self.calibrates) + len(self.mixtures), count(1)

    def grow(self, acoustics: Acoustics, sizes: list[int]) -> Acoustics:
        """Iterate once at each number of mixtures, without the held-out takes."""
        frames = LEAST_FRAMES_A_GAUSSIAN if self.recipe.mixtures else fitted.FRAMES_A_GAUSSIAN
        for size in sizes:
            acoustics = self.step(self.trainer.grow(acoustics, size, frames), with_held=False)
        return acoustics

    def step(self, acoustics: Acoustics, with_held: bool) -> Acoustics:
        acoustics = self.trainer.step(acoustics, with_held=with_held)
        self.progress("Baum-Welch", next(self.steps_done), self.steps)
        return acoustics

    def decision(self, acoustics: Acoustics) -> Decision:
        if self.calibrates:
            return calibrate(acoustics, self.workers, self.clips, self.held)
        return fitted_decision(acoustics, self.selection)

    def learn_features(self, simple: Acoustics, full: Acoustics) -> tuple[Bottleneck, Decision]:
        """Train the learned stream, and calibrate on the way.

        Its targets come from single Gaussians: mixtures would let each speaker use a word's
        states for different sounds.
        """
        recipe, aligner = self.recipe, replace(self.trainer, history=[])
        simple = aligner.step(simple, with_held=True).only(MFCC)
        self.clips = list(self.workers.keep(realign, self.clips, simple))
        sharded = groupby(zip(self.shards, self.clips, strict=True), lambda pair: pair[0])
        network = Bottleneck(
            self.workers,
            [[chunk for _, chunk in own] for _, own in sharded],
            simple,
            recipe,
            self.weights,
            self.rng,
        )
        early, late = learning_rates(self.selection.distinct_takes(), recipe.epochs)

        def report(done: int) -> None:
            self.progress("Learning features", done, len(early) + len(late))

        network.train(early, False, report)
        decision = self.decision(network.joined(full))
        network.train(late, True, report)
        return network, decision

    def run(self) -> tuple[Acoustics, Decision, dict[str, list[float]]]:
        recipe, trainer, network = self.recipe, self.trainer, None
        simple = self.grow(trainer.step(self.blank, with_held=False, align=False), [1, 1])
        if simple.pretrained:
            simple, trainer.chunks = focused(
                simple, self.workers, trainer.chunks, float(trainer.copies)
            )
            simple = self.grow(simple, [1])
        acoustics = self.grow(simple, self.mixtures)
        if recipe.epochs:
            network, decision = self.learn_features(simple, acoustics)
        else:
            decision = self.decision(acoustics)
        for _ in range(2):
            acoustics = self.step(acoustics, with_held=True)
        objectives = {"ml": trainer.history}
        if recipe.mmi and len(acoustics.words) > 1:
            self.progress("MMI", 0, 1)
            acoustics, objectives["mmi"] = train_mmi(
                acoustics,
                self.workers,
                trainer.chunks,
                fitted.MMI_PASSES,
                float(np.mean(trainer.copies)),
                only_hardest=bool(acoustics.pretrained),  # MFCCs alone misjudge which those are.
            )
        return network.joined(acoustics) if network else acoustics, decision, objectives


def _shortfalls(acoustics: Acoustics, recipe: Recipe) -> list[str]:
    """Say where the data could not carry what was asked for."""
    reached = {
        "states": min(word.states for word in acoustics.words),
        "mixtures": min(word.emissions.parts[MFCC].mixtures for word in acoustics.words),
    }
    return [
        f"the takes cannot carry {asked} {name}: using fewer, as few as {least}"
        for name, least in reached.items()
        if least < (asked := getattr(recipe, name) or 0)
    ]


def fit(selection: Selection, recipe: Recipe, progress: Progress = no_progress) -> Recognizer:
    """Train on takes that have been read and selected."""
    training = _Training(selection, recipe, progress)
    acoustics, decision, objectives = training.run()
    summary = {
        "version": __version__,
        "recipe": recipe.name,
        "encoder": "a folder" if os.path.isabs(recipe.encoder) else recipe.encoder,
        "mmi": recipe.mmi,
        "seed": recipe.seed,
        "takes": training.takes,
        "held_out": int(training.held.takes.sum()),
        "held_out_by": training.held.by,
        "objectives": objectives,
        "read": selection.summary(),
        "notes": [
            *selection.corpus.notes,
            *selection.dataset.notes(),
            *_shortfalls(acoustics, recipe),
        ],
        "left_out": selection.left_out,
        **provenance(selection),
    }
    model = with_own_threshold(Recognizer(acoustics, decision, summary), selection)
    return with_unknown(model, selection)


def train(
    corpus: corpora.CorpusSource,
    recipe: str | Recipe = "accurate",
    *,
    features: FrontEnd | str | os.PathLike[str] = "default",
    states: int | None = None,
    mixtures: int | None = None,
    mmi: bool | None = None,
    encoder: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    split: str | None = None,
    pattern: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Recognizer:
    """Train a model on a folder, a manifest, or ``(path, word[, speaker])`` tuples.

    One seed gives one model, whatever ``jobs`` and ``scheduler`` are.
    """
    recipe = Recipe.named(
        recipe, states=states, mixtures=mixtures, mmi=mmi, encoder=encoder, seed=seed
    )
    front_end = recipe.front_end(features)
    listed = corpora.load(corpus, split, purpose="train", pattern=pattern)
    if recipe.has_whisper:  # Fail before the corpus is read.
        whisper_weights(recipe.encoder)
    with open_workers(jobs, scheduler) as workers:
        dataset = read_dataset(listed.utterances, front_end, workers, progress)
        takes = range(len(listed.utterances))
        return fit(select(dataset, listed, takes), recipe, progress)
