"""What the student aims at: the teacher's frames, less what tells of the voice or the place."""

from collections import defaultdict

import numpy as np
from librosa.sequence import dtw
from scipy.linalg import eigh

from encoder.sounds import MARGIN

COMPONENTS, DIMENSIONS = 384, 192
SAMPLE_FRAMES = 8000  # Of each source.
EDGE = MARGIN - 2  # Frames at a piece's ends that count as silence.
PARTNERS = 4


def unit(x):
    return x / (np.linalg.norm(x, axis=-1, keepdims=True) + np.float32(1e-9))


def scatter(x):
    return x.T @ x / len(x)


def _places(positions):
    """Return smooth functions of the place in a clip, which Whisper's frames never forget."""
    along = np.log(np.minimum(positions, 150) + 3.0)[:, None]
    return np.exp(-5 * (along - np.linspace(1.8, 5, 12)) ** 2).astype("f")


def alike(speech, rng):
    """Yield each piece whose text other voices also say, with some of those: (source, index)."""
    groups = defaultdict(list)
    for source, sounds in enumerate(speech):
        for index, text in enumerate(sounds.texts):
            groups[text].append((source, index))
    for group in (own for text, own in groups.items() if text and len(own) > 1):
        for piece in group:
            others = [group[at] for at in rng.permutation(len(group))[: PARTNERS + 1]]
            yield piece, [other for other in others if other != piece][:PARTNERS]


def aligned(own, other):
    """Return the frame of ``other`` that matches each frame of ``own``."""
    _, path = dtw(C=1 - unit(own) @ unit(other).T)
    matches = np.empty(len(own), np.int64)
    matches[path[:, 0]] = path[:, 1]
    return other[matches]


def _same_text(speech, frames, rng):
    """Return how frames differ between voices that say the same, half from real ones."""
    differences = defaultdict(list)
    for (source, index), ((other, at), *_) in alike(speech, rng):
        if len(own := differences[speech[source].name == "phrases"]) < 1200:
            a, b = frames[source][speech[source].rows[index]], frames[other][speech[other].rows[at]]
            own.append((a - aligned(a, b))[EDGE:-EDGE])
    return sum(scatter(np.concatenate(own)) for own in differences.values()) / 2


def _nearest_by_others(x, voices, rng):
    """Return how frames differ from the likest stretch in another voice: any language has those."""
    z = unit(x / np.sqrt(x.std(axis=0)))[:, :128]
    z, differences, likeness = np.hstack([np.roll(z, 3, 0), z, np.roll(z, -3, 0)]), [], []
    for chosen in np.array_split(rng.permutation(len(z))[:12000], 24):
        scores = z[chosen] @ z.T
        scores[voices[chosen, None] == voices] = -9
        differences.append(x[chosen] - x[scores.argmax(axis=1)])
        likeness.append(scores.max(axis=1))
    likeness = np.concatenate(likeness)
    return scatter(np.concatenate(differences)[likeness > np.median(likeness)]) / 2


def discriminants(speech, taught, rng):
    """Return a projection to the axes on which sounds differ most and voices least, and its centre.

    Also return each source's projected unit frames, less what their place in the clip adds.
    """
    sample = []
    for sounds, frames in zip(speech, taught, strict=True):
        chosen = rng.permutation(len(sounds))[: len(sounds) * SAMPLE_FRAMES // len(frames)]
        rows, ragged = sounds.ragged.select(chosen)
        kept = (ragged.positions > EDGE) & (ragged.positions < ragged.spread(ragged.lengths) - EDGE)
        voices = ragged.spread(np.array([sounds.name + sounds.voices[at] for at in chosen]))
        sample.append((frames[rows[kept]].astype("f"), ragged.positions[kept], voices[kept]))
    x, positions, voices = map(np.concatenate, zip(*sample, strict=True))
    mean, deviation, places = x.mean(axis=0), x.std(axis=0), _places(positions)
    x = (x - mean) / deviation
    by_place = np.linalg.solve(places.T @ places + 10 * np.eye(12, dtype="f"), places.T @ x)
    x -= places @ by_place
    axes = np.linalg.eigh(scatter(x))[1][:, ::-1][:, :COMPONENTS]
    x, voices = x @ axes, np.unique(voices, return_inverse=True)[1]
    reduced = [
        frames.astype("f") @ (axes / deviation[:, None])
        - (mean / deviation) @ axes
        - _places(sounds.ragged.positions) @ (by_place @ axes)
        for sounds, frames in zip(speech, taught, strict=True)
    ]

    means = np.array(
        [x[voices == v].mean(axis=0) for v in np.flatnonzero(np.bincount(voices) > 400)]
    )
    nuisance = _same_text(speech, reduced, rng) + _nearest_by_others(x, voices, rng)
    nuisance += 3 * scatter(means) + 0.1 * x.var(axis=0).mean() * np.eye(COMPONENTS, dtype="f")
    best = eigh(scatter(x), nuisance)[1][:, ::-1][:, :DIMENSIONS].astype("f")
    projection = (axes / deviation[:, None]) @ best
    return projection, mean @ projection, [unit(reduced.pop(0) @ best) for _ in speech]


def targets(speech, taught, rng):
    """Return unit (frames, DIMENSIONS + 1) targets for each source. The last axis is silence."""
    *_, single = discriminants(speech, taught, rng)
    # One text has one target, whoever says it.
    out = [np.pad(own, ((0, 0), (0, 1))).astype(np.float16) for own in single]
    for (source, index), others in alike(speech, rng):
        own = single[source][rows := speech[source].rows[index]]
        theirs = (aligned(own, single[at][speech[at].rows[other]]) for at, other in others)
        out[source][rows, :-1] = unit(own + sum(theirs))
    for sounds, own in zip(speech, out, strict=True):
        ragged = sounds.ragged
        own[
            (ragged.positions < EDGE) | (ragged.spread(ragged.lengths) - ragged.positions < EDGE)
        ] = np.eye(DIMENSIONS + 1)[-1]
    return out
