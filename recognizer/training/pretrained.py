"""The streams that know speech beforehand: each an encoder, and what anything else is to it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from recognizer import fitted, shipped
from recognizer.features.encoders.checkpoints import HUB_MODELS, whisper_weights
from recognizer.features.encoders.regrid import band_map
from recognizer.features.encoders.streams import Encoder, SmallEncoder, WhisperEncoder, on_sphere
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import ENCODER, WHISPER, Bands
from recognizer.features.voice import VoiceFinder
from recognizer.models.emissions.composite import Streams
from recognizer.models.emissions.gaussian import GaussianMixture
from recognizer.recognition.acoustics import Acoustics, Stream
from recognizer.training.recipe import BUILT_IN, NONE

KINSHIP = 0.95  # The least cosine between the signatures of a Whisper and of its parent.
OWN_DIMENSIONS, OWN_CLIPS = 192, 64


class Knowledge(NamedTuple):
    """What scripts/build_encoder.py found out about one encoder's view of speech."""

    hz: np.ndarray  # The centres of the bands that it reads,
    tilt: np.ndarray  # and their gains.
    projection: np.ndarray  # Keeps what tells sounds apart, and little of what tells voices apart.
    centre: np.ndarray
    others: np.ndarray  # (clusters, dimensions) of other words and talk
    shares: np.ndarray  # (clusters,)
    # Likewise of quiet, noise and music. Whisper has none: its silence echoes the word beside it.
    silences: np.ndarray
    silence_shares: np.ndarray


@cache
def shipped_tensors(name: str) -> tuple[Knowledge, dict[str, np.ndarray]]:
    """Return the knowledge in a shipped file, and the rest: a network's weights."""
    tensors = load_file(shipped.folder("models") / f"{name}.safetensors")
    return Knowledge(*(tensors.pop(key).astype("f") for key in Knowledge._fields)), tensors


def voice_finder(filterbank: Filterbank) -> VoiceFinder:
    """Return the built-in encoder's finder of voices, which needs no model."""
    known, network = shipped_tensors("encoder")
    to_density = band_map(filterbank, known.hz) * known.tilt
    encoder = SmallEncoder(network, to_density, known.projection, known.centre)
    return VoiceFinder(filterbank.front_end, encoder, known.silences, known.others)


def whisper_bands(count: int = 80) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres of the bands that Whisper reads, and their gains."""
    own = Filterbank.of(replace(FrontEnd.load("whisper"), rate=16000, bands=count))
    return own.hz, own.weights.sum(axis=0)


def signature(weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return some of a Whisper's weights. Fine-tuning leaves them nearly as they were."""
    return weights["layers.0.fc2.weight"][0].astype("f")


def _hub_knowledge(weights: Mapping[str, np.ndarray]) -> Knowledge | None:
    """Return what ships for the Whisper that these weights are, or were tuned from."""
    own = signature(weights)
    for known, rest in map(shipped_tensors, HUB_MODELS):
        theirs = rest["signature"]
        if own.shape == theirs.shape and np.mean(on_sphere(own) * on_sphere(theirs)) > KINSHIP:
            return known
    return None


def _own_knowledge(
    weights: Mapping[str, np.ndarray], sample: Bands, filterbank: Filterbank
) -> Knowledge:
    """Take an unknown Whisper's main axes from some takes. They show nothing of other sounds."""
    (hz, tilt), nothing = whisper_bands(weights["conv1.weight"].shape[1]), np.zeros(0)
    to_density = band_map(filterbank, hz) * tilt
    clips = np.arange(0, len(sample.ragged), 1 + len(sample.ragged) // OWN_CLIPS)
    rows, few = sample.ragged.select(clips)
    encoder = WhisperEncoder(weights, to_density, nothing, nothing)
    frames = np.concatenate(
        [own for own, *_ in encoder.in_pieces(Bands(sample.power[rows], few, sample.front_end))]
    )
    mean, scales = frames.mean(axis=0), 1 / (frames.std(axis=0) + np.float32(1e-3))
    frames = (frames - mean) * scales
    axes = np.linalg.eigh(frames.T @ frames)[1][:, -OWN_DIMENSIONS:] * scales[:, None]
    others = np.zeros((1, axes.shape[1]), "f")
    return Knowledge(hz, tilt, axes, mean @ axes, others, np.ones(1, "f"), others[:0], nothing)


def _mixture(means: np.ndarray, shares: np.ndarray) -> GaussianMixture:
    return GaussianMixture.unchecked(
        shares[None] / shares.sum(), means[None], np.ones_like(means)[None]
    )


def with_encoders(blank: Acoustics, encoder: str, sample: Bands) -> Acoustics:
    """Add the streams that ``--encoder`` asks for to a model that has no words yet."""
    if encoder == NONE:
        return blank
    found: dict[str, tuple[type[Encoder], Knowledge, Mapping[str, np.ndarray]]] = {
        ENCODER: (SmallEncoder, *shipped_tensors("encoder"))
    }
    if encoder != BUILT_IN:
        weights = whisper_weights(encoder)
        known = _hub_knowledge(weights) or _own_knowledge(weights, sample, blank.filterbank)
        found[WHISPER] = WhisperEncoder, known, weights
    streams, silence, other = (
        dict(blank.streams),
        dict(blank.silence.parts),
        dict(blank.other.parts),
    )
    for name, (kind, known, network) in found.items():
        to_density = band_map(blank.filterbank, known.hz) * known.tilt
        ones = np.ones(len(known.centre), "f")
        streams[name] = Stream(kind(network, to_density, known.projection, known.centre), ones)
        other[name] = _mixture(known.others, known.shares)
        unlearned = GaussianMixture.about(0 * ones[None])
        silence[name] = (
            _mixture(known.silences, known.silence_shares) if name == ENCODER else unlearned
        )
    scales = {name: fitted.ENCODER_WEIGHT / len(streams[name].variance) for name in found}
    if WHISPER in scales:
        scales[ENCODER] *= fitted.BESIDE_WHISPER
    return replace(
        blank, streams=streams, silence=Streams(silence, scales), other=Streams(other, scales)
    )
