"""Turn an encoder's frames away from whatever varies between takes of one word."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from recognizer import fitted
from recognizer.decoding.states import SILENCE
from recognizer.features.encoders.streams import Encoder, on_sphere
from recognizer.models.emissions.composite import Streams
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.parallel import Workers
from recognizer.recognition.acoustics import Acoustics
from recognizer.training.examples import Examples, best_paths

Matrices = Mapping[str, np.ndarray]  # By stream.


def _scatters(examples: Examples, acoustics: Acoustics) -> tuple[int, list[np.ndarray]]:
    """Return the frames of words, and each encoder's sum of squares about their states' means."""
    path = best_paths(examples, examples.features, acoustics)
    rows = np.flatnonzero(examples.ragged.spread(examples.words >= 0) & (path != SILENCE))
    sums = []
    for name in acoustics.pretrained:
        means = acoustics.means(name)[path[rows]]
        rest = examples.features[rows, acoustics.silence.columns[name]] - means
        sums.append((rest.T @ rest).astype(float))
    return len(rows), sums


def _whitening(scatter: np.ndarray, frames: float) -> np.ndarray:
    """The directions that few takes show are unsure, so the scatter is shrunk toward a sphere."""
    values, axes = np.linalg.eigh(scatter / (np.trace(scatter) / len(scatter) + 1e-9))
    prior = fitted.FOCUS_PRIOR_FRAMES / frames + fitted.FOCUS_PRIOR_SHARE
    return (axes * (values + prior) ** -0.5 @ axes.T).astype(np.float32)


def _turned(examples: Examples, matrices: Matrices, columns: Mapping[str, slice]) -> Examples:
    features = examples.features.copy()
    for name, matrix in matrices.items():
        features[:, columns[name]] = on_sphere(features[:, columns[name]] @ matrix)
    return replace(examples, features=features)


def focused(
    acoustics: Acoustics, workers: Workers, chunks: Sequence[Any], copies: float
) -> tuple[Acoustics, list]:
    """Return the model and its chunks of examples, with each encoder's stream whitened."""
    frames, sums = zip(*workers.map(_scatters, chunks, acoustics), strict=True)
    matrices = {
        name: _whitening(np.sum(own, axis=0), sum(frames) / (1 + copies) + 1)
        for name, own in zip(acoustics.pretrained, zip(*sums, strict=True), strict=True)
    }

    def moved(name: str, part: Gaussians) -> Gaussians:
        if name not in matrices:
            return part
        weights, means, variances = part.arrays
        lengths = np.sqrt((means * means).mean(axis=2, keepdims=True))
        return part.rebuilt(weights, lengths * on_sphere(means @ matrices[name]), variances)

    def all_moved(own: Streams) -> Streams:
        return own.mapped(moved)

    streams = dict(acoustics.streams)
    for name, matrix in matrices.items():
        encoder = cast(Encoder, streams[name].transform)
        streams[name] = streams[name]._replace(transform=encoder.turned(matrix))
    turned = list(workers.keep(_turned, chunks, matrices, acoustics.silence.columns))
    return replace(acoustics.emitting(all_moved), streams=streams), turned
