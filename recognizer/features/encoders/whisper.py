"""The encoder of OpenAI's Whisper, run on a clip as it is and not padded to 30 s."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from recognizer.features.encoders.regrid import paced, retimed
from recognizer.features.layers import splice
from recognizer.ragged import Ragged

Weights = Mapping[str, np.ndarray]  # Named and shaped as in the Hugging Face checkpoints.

HOP_SECONDS = 0.01
HEAD_SIZE = 64  # In every size of Whisper.
PAD = 5  # Output frames of silence at each end: Whisper never met a word at the very edge.
LAYERS_USED = 2
LONGEST_SECONDS = 10  # It knows 30, but attention costs the square.


def _linear(x: np.ndarray, weights: Weights, name: str) -> np.ndarray:
    out = x @ weights[f"{name}.weight"].T
    if f"{name}.bias" in weights:
        out += weights[f"{name}.bias"]
    return out


def _convolved(spliced: np.ndarray, weights: Weights, name: str) -> np.ndarray:
    kernel = weights[f"{name}.weight"]
    taps_last = spliced.reshape(len(spliced), 3, -1).swapaxes(1, 2).reshape(len(spliced), -1)
    return _gelu(taps_last @ kernel.reshape(len(kernel), -1).T + weights[f"{name}.bias"])


def _gelu(x: np.ndarray) -> np.ndarray:
    """In place, by the usual tanh formula: within 0.0005 of the exact one, which needs scipy."""
    for block in np.split(x, range(32, len(x), 32)):  # These stay in the cache.
        inner = block * block
        inner *= np.float32(0.0356774)
        inner += np.float32(0.7978846)
        inner *= block
        np.tanh(inner, out=inner)
        inner += 1
        inner *= np.float32(0.5)
        block *= inner
    return x


def standardised(x: np.ndarray) -> np.ndarray:
    """Give each frame a mean of 0 and a variance of 1."""
    x = x - x.mean(axis=1, keepdims=True)
    x *= ((np.einsum("fd,fd->f", x, x) / x.shape[1] + np.float32(1e-5)) ** -0.5)[:, None]
    return x


def _normed(x: np.ndarray, weights: Weights, name: str) -> np.ndarray:
    x = standardised(x)
    x *= weights[f"{name}.weight"]
    x += weights[f"{name}.bias"]
    return x


def _attended(x: np.ndarray, ragged: Ragged, weights: Weights, name: str) -> np.ndarray:
    heads = (
        _linear(x, weights, f"{name}.{part}_proj").reshape(len(x), -1, HEAD_SIZE) for part in "qkv"
    )
    queries, keys, values = (own.swapaxes(0, 1) for own in heads)
    queries *= np.float32(HEAD_SIZE**-0.5)
    for first, stop in pairwise(ragged.bounds.tolist()):
        scores = keys[:, first:stop] @ queries[:, first:stop].mT
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores.clip(-60, 0, out=scores), out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        queries[:, first:stop] = scores.mT @ values[:, first:stop]
    return _linear(queries.swapaxes(0, 1).reshape(x.shape), weights, f"{name}.out_proj")


def hidden_states(weights: Weights, mel: np.ndarray, ragged: Ragged) -> Iterator[np.ndarray]:
    """Yield each layer's output, with one frame for every two of Whisper's log-mel input."""
    x = _convolved(splice(mel, ragged, (-1, 0, 1), False), weights, "conv1")
    x = _convolved(
        splice(x, ragged, (-1, 0, 1), False)[ragged.positions % 2 == 0], weights, "conv2"
    )
    ragged, index = Ragged.of((ragged.lengths + 1) // 2), 0
    x += weights["embed_positions.weight"][ragged.positions]
    while f"{(name := f'layers.{index}')}.fc1.weight" in weights:
        normed = _normed(x, weights, f"{name}.self_attn_layer_norm")
        x = x + _attended(normed, ragged, weights, f"{name}.self_attn")
        normed = _normed(x, weights, f"{name}.final_layer_norm")
        x += _linear(_gelu(_linear(normed, weights, f"{name}.fc1")), weights, f"{name}.fc2")
        index += 1
        yield x


def log_mel(density: np.ndarray, ragged: Ragged) -> np.ndarray:
    """Scale as Whisper does, with each clip's peak where that of well-recorded speech lies."""
    peak = ragged.spread(ragged.max(density) + np.float32(1e-30))[:, None]
    return (np.log10(np.maximum(density / peak, np.float32(1e-8))) + 5) / 4


def encoded(
    weights: Weights, density: np.ndarray, ragged: Ragged, frame_seconds: float
) -> tuple[np.ndarray, Ragged]:
    """Return the last layers' frames side by side, each standardised, one for every 20 ms."""
    pace = HOP_SECONDS / frame_seconds
    fine = paced(ragged, pace)
    padded = Ragged.of(fine.lengths + 4 * PAD)
    mel = np.full((padded.bounds[-1], density.shape[1]), -0.75, np.float32)
    rows, _ = padded.cut(np.full(len(fine), 2 * PAD), padded.lengths - 2 * PAD)
    mel[rows] = retimed(log_mel(density, ragged), ragged, pace, fine)
    halved = Ragged.of((padded.lengths + 1) // 2)
    rows, kept = halved.cut(np.full(len(fine), PAD), halved.lengths - PAD)
    layers = list(hidden_states(weights, mel, padded))[-LAYERS_USED:]
    return np.hstack([standardised(layer[rows]) for layer in layers]), kept
