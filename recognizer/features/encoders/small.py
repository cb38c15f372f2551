"""The built-in encoder's network. It gives a frame every 40 ms, and looks 0.24 s ahead.

Two layers slide along frequency, so that a formant may move, and residual blocks look along time.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from recognizer.features.encoders.regrid import paced, retimed
from recognizer.features.layers import splice
from recognizer.ragged import Ragged

HOP_SECONDS = 0.02  # Of its input.
STRIDE = 2  # Input frames in a step.
PATCH = -2, -1, 0, 1, 2  # The input frames of one step.
LEVEL_STEPS = tuple(range(-24, 1))  # The level is the peak of the last second.
FLOOR = 1e-6  # Of that level.
SLIDING = (4, 2), (3, 2)  # The places that each such layer sees, and its stride.
BLOCKS = (-1, 0, 1), (-1, 0, 1), (-2, 0, 1), (-2, -1, 0), (-3, 0, 1), (-4, -2, 0)


def patches(density: np.ndarray, ragged: Ragged) -> tuple[np.ndarray, Ragged]:
    """Return each step's (bands, PATCH) levels, which no gain changes."""
    rows, steps = ragged.window(PATCH)[ragged.positions % STRIDE == 0], paced(ragged, STRIDE)
    energy = density @ np.full(density.shape[1], 1 / density.shape[1], np.float32)
    level = energy[rows.T].max(axis=0)[steps.window(LEVEL_STEPS).T].max(axis=0)
    out = density.take(rows, axis=0)
    out *= (1 / (level + np.float32(1e-30)))[:, None, None]
    out += np.float32(FLOOR)
    np.log(out, out=out)
    out += 6
    out *= np.float32(0.25)
    return out.swapaxes(1, 2), steps


def windows(places: int, size: int, stride: int) -> np.ndarray:
    """Return the (windows, size) places along frequency that a sliding layer reads."""
    return np.arange(0, places - size + 1, stride)[:, None] + np.arange(size)


def _layer(x: np.ndarray, weights: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    out = x @ weights[f"{name}.weight"]
    out += weights[f"{name}.bias"]
    return out


def _rectified(x: np.ndarray) -> np.ndarray:
    return x.clip(0, np.inf, out=x)


def encoded(
    weights: Mapping[str, np.ndarray], density: np.ndarray, ragged: Ragged, frame_seconds: float
) -> tuple[np.ndarray, Ragged]:
    """Return the last block's frames, one for every step."""
    pace = HOP_SECONDS / frame_seconds
    even = paced(ragged, pace)
    x, steps = patches(retimed(density, ragged, pace, even), even)
    for index, sliding in enumerate(SLIDING):
        x = x.take(windows(x.shape[1], *sliding), axis=1)
        x = _layer(x.reshape(-1, x[0, 0].size), weights, f"sliding.{index}")
        x = _rectified(x).reshape(steps.bounds[-1], -1, x.shape[1])
    x = _layer(x.reshape(len(x), -1), weights, "joining")
    for index, offsets in enumerate(BLOCKS):
        inner = _layer(splice(x, steps, offsets, False), weights, f"blocks.{index}.up")
        x += _layer(_rectified(inner), weights, f"blocks.{index}.down")
    return x, steps
