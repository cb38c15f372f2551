"""Affine layers over neighbouring frames, and their forward pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.features.settings import FrontEnd
from recognizer.ragged import Ragged

STEP_SECONDS = 0.02  # Layers look at neighbours this far apart, whatever the hop.


class Layer(NamedTuple):
    """An affine map of the frames at some offsets from each frame."""

    offsets: tuple[int, ...]
    weight: np.ndarray  # (offsets * inputs, pool * outputs)
    bias: np.ndarray  # (pool * outputs,)
    rectify: bool = False
    pool: int = 1  # Each output is the largest of this many.
    residual: bool = False  # The input is added to the output.


class Trace(NamedTuple):
    """What back-propagation needs of one layer's forward pass."""

    spliced: np.ndarray
    active: np.ndarray | None  # (pool, frames, outputs): where a rectified output came from


def offsets(front_end: FrontEnd, *steps: int) -> tuple[int, ...]:
    return tuple(step * max(round(STEP_SECONDS / front_end.hop_seconds), 1) for step in steps)


def splice(values: np.ndarray, ragged: Ragged, at: tuple[int, ...], repeat: bool) -> np.ndarray:
    """Put each frame's neighbours side by side. Past a clip's edge: that edge, or else zeros."""
    if at == (0,):
        return values
    rows = ragged.window(at, repeat)
    spliced = values.take(rows, axis=0)
    if not repeat:
        spliced[rows < 0] = 0
    return spliced.reshape(len(values), -1)


def apply(
    layers: Sequence[Layer], values: np.ndarray, ragged: Ragged, traces: list[Trace] | None = None
) -> np.ndarray:
    """Run the layers, appending to ``traces`` if it is given."""
    for index, layer in enumerate(layers):
        spliced = splice(values, ragged, layer.offsets, repeat=index == 0)
        # (pool, frames, outputs), so that pooling runs over whole planes.
        weights = layer.weight.reshape(len(layer.weight), layer.pool, -1).swapaxes(0, 1)
        sums = spliced @ weights
        sums += layer.bias.reshape(layer.pool, 1, -1)
        out = sums[0] if layer.pool == 1 else sums.max(axis=0)
        if layer.rectify:
            out = out.clip(0, np.inf)
        if traces is not None:
            traces.append(Trace(spliced, sums == out if layer.rectify else None))
        if layer.residual:
            out += values
        values = out
    return values
