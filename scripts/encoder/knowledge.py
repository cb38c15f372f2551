"""What ships beside an encoder: the axes that it keeps, and clusters of anything else."""

import numpy as np

from encoder import variation
from encoder.targets import discriminants, scatter, unit
from recognizer.features.encoders import small
from recognizer.features.encoders.streams import on_sphere
from recognizer.ragged import Ragged
from recognizer.training.pretrained import Knowledge, signature, whisper_bands

CLUSTERS, ROUNDS = 256, 15
DIMENSIONS, FLATTENING = 96, 0.1
SILENCES, VARIED_CLIPS, PAD = 16, 1500, 6
PAUSE_FRAMES, FAINT = (
    tuple(range(-4, 5)),
    1e-4,
)  # So long a stretch, so far under the peak, is a pause.


def clusters(frames, rng, count=CLUSTERS):
    """Return the directions that the frames gather around, and each one's share of them."""
    frames = on_sphere(frames)
    centres = frames[rng.permutation(len(frames))[:count]]
    for _ in range(ROUNDS):
        nearest = (frames @ centres.T).argmax(axis=1)
        sums = 1e-3 * centres
        np.add.at(sums, nearest, frames)
        centres = on_sphere(sums)
    return centres, (np.bincount(nearest, minlength=count) + 1).astype("f") / (len(frames) + count)


def of_whisper(weights, speech, taught, rng):
    """Return the tensors to ship. ``taught`` has the frames of the speech, and then of the rest."""
    projection, centre, _ = discriminants(speech, taught[: len(speech)], rng)
    frames = np.concatenate([own[::4].astype("f") @ projection - centre for own in taught])
    others, shares = clusters(frames, rng)
    scale = 1 / np.abs(projection).max()
    maps = (projection * scale).astype(np.float16), centre * scale
    known = Knowledge(
        *whisper_bands(), *maps, others.astype(np.float16), shares, others[:0], shares[:0]
    )
    return known._asdict() | {"signature": signature(weights)}


def quantised(weights):
    """Store each matrix as bytes, with a scale for each column."""
    out = dict(weights)
    for name in (key.removesuffix(".weight") for key in weights if key.endswith(".weight")):
        out[f"{name}.scale"] = scale = np.abs(weights[f"{name}.weight"]).max(axis=0) / 127
        out[f"{name}.weight"] = (weights[f"{name}.weight"] / scale).round().astype(np.int8)
    return out


def of_student(weights, speech, no_speech, rng):
    """Return the tensors to ship: the network, with its head folded into the projection."""
    weights = dict(weights)
    head, bias = weights.pop("head.weight"), weights.pop("head.bias")

    def outputs(power, ragged):
        return unit(
            small.encoded(weights, power @ variation.TO_DENSITY, ragged, 0.02)[0] @ head + bias
        )

    spoken, quiet = [], []
    for sounds in speech:
        power, ragged = (
            np.concatenate(sounds.band_power(range(len(sounds)), variation.FILTERBANK)),
            sounds.ragged,
        )
        energy = power.mean(axis=1) / ragged.spread(ragged.max(power.mean(axis=1)))
        faint = (energy[ragged.window(PAUSE_FRAMES)].max(axis=1) < FAINT)[ragged.positions % 2 == 0]
        own = outputs(power, ragged)
        spoken.append(own[~faint & (own[:, -1] < 0.3)])
        quiet.append(own[faint])
    lengths = [own.ragged.lengths for own in speech]
    batches = variation.Batches(speech, lengths, no_speech, variation.QUIET, seed=0)
    for piece in batches.draw(VARIED_CLIPS):
        power, rows = batches.clip(*piece)
        power, rows = (
            np.pad(power, ((PAD, PAD), (0, 0))),
            np.pad(rows, PAD, constant_values=variation.SILENCE),
        )
        ragged = Ragged.of([len(power)])
        quiet.append(
            outputs(batches.over_a_line(power, ragged), ragged)[rows[::2] == variation.SILENCE]
        )
    for sounds in no_speech:
        quiet.append(
            outputs(
                np.concatenate(sounds.band_power(range(len(sounds)), variation.FILTERBANK)),
                sounds.ragged,
            )
        )
    spoken, quiet = np.concatenate(spoken), np.concatenate(quiet)

    sizes, axes = np.linalg.eigh(scatter(spoken[:, :-1]))
    kept = np.zeros((len(bias), DIMENSIONS), "f")  # The last axis stays that of silence.
    kept[:-1, :-1] = (axes * (sizes / sizes[-10]) ** -FLATTENING)[:, :-DIMENSIONS:-1]
    kept[-1, -1] = 1
    bands = variation.FILTERBANK.hz, variation.TILT
    known = Knowledge(
        *bands,
        head @ kept,
        -bias @ kept,
        *clusters(spoken @ kept, rng),
        *clusters(quiet @ kept, rng, SILENCES),
    )
    return known._asdict() | quantised(weights)
