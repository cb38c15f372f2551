"""More to learn from than was recorded: changed copies of the takes, noises and impostors."""

from collections.abc import Sequence

import numpy as np

from recognizer.decoding.states import OTHER, SILENCE
from recognizer.features.augment import Augmentation, coloured_noise, vary
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import Acoustics
from recognizer.training.examples import OTHER_WORD, UNUSED, Clips, Examples, featured, join

NOISE_EVERY = 20  # Clips for each made-up noise that the background model learns.


def varied(
    clips: Clips, acoustics: Acoustics, how: Augmentation, rng: np.random.Generator
) -> Clips:
    """Return a changed copy of each clip, with its states carried along."""
    spoken = clips.states != SILENCE
    power, ragged, sources = vary(clips.power, clips.ragged, spoken, acoustics.filterbank, how, rng)
    states = np.where(sources < 0, SILENCE, clips.states[sources])
    return Clips(ragged, clips.words, clips.held, states, power)


def with_copies(
    clips: Clips,
    acoustics: Acoustics,
    copies: Sequence[tuple[Augmentation, float | np.ndarray]],
    seed: int,
) -> Examples:
    """Return the features of the clips and of so many changed copies, by word or for all."""
    rng = np.random.default_rng([seed, len(clips.states), int(clips.words.max()) - UNUSED])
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
    ragged, bands = clips.ragged, clips.power.shape[1]
    swell = clips.power.mean(axis=1) ** ragged.spread(rng.uniform(0, 0.8, len(ragged)))
    power = coloured_noise(ragged, bands, rng) * swell.astype(np.float32)[:, None]
    words = np.full(len(ragged), OTHER_WORD)
    return Clips(ragged, words, np.zeros_like(clips.held), np.full(len(power), OTHER), power)


def impostors(clips: Clips, rng: np.random.Generator) -> Clips:
    """Make speech that is none of the words.

    A clip is reversed, or gets another word's end or middle, or runs on into another word.
    """
    ragged, count = clips.ragged, len(clips.words)
    first, stop = ragged.span(clips.states != SILENCE)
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
    states = np.where(clips.states[rows] == SILENCE, SILENCE, OTHER)
    ragged = Ragged.of([len(piece) for piece in pieces])
    return Clips(ragged, np.full(count, OTHER_WORD), clips.held, states, clips.power[rows])
