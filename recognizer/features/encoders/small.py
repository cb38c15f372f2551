"""The built-in encoder's network. It gives a frame every 40 ms, and looks 0.24 s ahead.

Two layers slide along frequency, so that a formant may move, and residual blocks look along time.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from recognizer.features.encoders.regrid import paced, retimed
from recognizer.features.layers import splice
from recognizer.features.live import Neighbours, row_by_row
from recognizer.ragged import Ragged

HOP_SECONDS = 0.02  # Of its input.
STRIDE = 2  # Input frames in a step.
PATCH = -2, -1, 0, 1, 2  # The input frames of one step.
LEVEL_STEPS = tuple(range(-24, 1))  # The level is the peak of the last second.
FLOOR = 1e-6  # Of that level.
SLIDING = (4, 2), (3, 2)  # The places that each such layer sees, and its stride.
BLOCKS = (-1, 0, 1), (-1, 0, 1), (-2, 0, 1), (-2, -1, 0), (-3, 0, 1), (-4, -2, 0)
AHEAD_FRAMES = PATCH[-1] + STRIDE * sum(offsets[-1] for offsets in BLOCKS)


def _levelled(patches: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Turn each step's (PATCH, bands) density into (bands, PATCH) levels, which no gain changes."""
    patches *= (1 / (level + np.float32(1e-30)))[:, None, None]
    patches += np.float32(FLOOR)
    np.log(patches, out=patches)
    patches += 6
    patches *= np.float32(0.25)
    return patches.swapaxes(1, 2)


def patches(density: np.ndarray, ragged: Ragged) -> tuple[np.ndarray, Ragged]:
    """Return the network's input for whole clips, and their steps."""
    rows, steps = ragged.window(PATCH)[ragged.positions % STRIDE == 0], paced(ragged, STRIDE)
    energy = density @ np.full(density.shape[1], 1 / density.shape[1], np.float32)
    level = energy[rows.T].max(axis=0)[steps.window(LEVEL_STEPS).T].max(axis=0)
    return _levelled(density.take(rows, axis=0), level), steps


@cache
def windows(places: int, size: int, stride: int) -> np.ndarray:
    """Return the (windows, size) places along frequency that a sliding layer reads."""
    return np.arange(0, places - size + 1, stride)[:, None] + np.arange(size)


def _network(
    weights: Mapping[str, np.ndarray],
    x: np.ndarray,
    neighbours: Sequence[Callable[[np.ndarray], np.ndarray]],
    product: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Run the layers. ``neighbours`` gives each block its input at the block's offsets."""

    def layer(x: np.ndarray, name: str, rectify: bool) -> np.ndarray:
        out = product(x, weights[f"{name}.weight"])
        out += weights[f"{name}.bias"]
        return np.maximum(out, _zeros(out.shape[-1]), out=out) if rectify else out

    for index, sliding in enumerate(SLIDING):
        x = x.take(windows(x.shape[1], *sliding), axis=1)
        x = layer(x.reshape(*x.shape[:2], sliding[0] * x.shape[3]), f"sliding.{index}", True)
    x = layer(x.reshape(len(x), x.shape[1] * x.shape[2]), "joining", False)
    for index, (offsets, around) in enumerate(zip(BLOCKS, neighbours, strict=True)):
        spliced = around(x).reshape(-1, len(offsets) * (width := x.shape[1]))
        x = layer(layer(spliced, f"blocks.{index}.up", True), f"blocks.{index}.down", False)
        x += spliced[:, offsets.index(0) * width :][:, :width]
    return x


@cache
def _zeros(size: int) -> np.ndarray:
    return np.zeros(size, np.float32)  # numpy compares with a row faster than with a number.


def _flat_product(x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return (x.reshape(-1, len(matrix)) @ matrix).reshape(*x.shape[:-1], -1)


def encoded(
    weights: Mapping[str, np.ndarray], density: np.ndarray, ragged: Ragged, frame_seconds: float
) -> tuple[np.ndarray, Ragged]:
    """Return the last block's frames for whole clips, one for every step."""
    pace = HOP_SECONDS / frame_seconds
    even = paced(ragged, pace)
    x, steps = patches(retimed(density, ragged, pace, even), even)
    neighbours = [partial(splice, ragged=steps, at=offsets, repeat=False) for offsets in BLOCKS]
    return _network(weights, x, neighbours, _flat_product), steps


class Running:
    """The network on a stream, whose frames are ``HOP_SECONDS`` apart."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights, self._blocks = weights, [Neighbours(offsets) for offsets in BLOCKS]
        self._patches, self._peaks = Neighbours(PATCH, STRIDE), Neighbours(LEVEL_STEPS)

    def feed(self, density: np.ndarray) -> np.ndarray:
        """Return the last block's frames for the steps that this density completes."""
        own = self._patches(density)
        level = self._peaks(own.sum(axis=2).max(axis=1)).max(axis=1) / density.shape[1]
        return _network(self._weights, _levelled(own, level), self._blocks, row_by_row)
