"""A small network whose bottleneck becomes a feature stream.

It learns to tell the HMM states apart on endlessly varied copies of the takes. Its first layer
slides along frequency and pools, so a formant may move; the rest look ever further along time.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from recognizer.features.cepstra import cosines
from recognizer.features.layers import Layer, Trace, apply, offsets, splice
from recognizer.features.settings import FrontEnd
from recognizer.ragged import Ragged

FILTERS, PLACES, POOL = 28, 4, 4
FILTER_SHARE = 0.28  # Of the bands.
HIDDEN, BOTTLENECK = 96, 32
REACHES = (1, 2, 4)
PULL = 0.04  # The weight of plain likelihood, which keeps each mean among its own frames.


class Minibatch(NamedTuple):
    inputs: np.ndarray
    ragged: Ragged
    targets: np.ndarray  # Each frame's class, as an index into the classes in play.


@lru_cache(4)
def _patches(front_end: FrontEnd) -> np.ndarray:
    """Return the map from three frames of cepstra to each place's patch of smoothed bands.

    Its shape is (3 * cepstra * POOL * PLACES, 3 * bands in a filter).
    """
    size = max(round(FILTER_SHARE * front_end.bands), 2)
    firsts = np.linspace(0, front_end.bands - size, PLACES * POOL).round().astype(int)
    bands = firsts.reshape(PLACES, POOL).T.reshape(-1, 1) + np.arange(size)
    inverse = cosines(front_end.bands, front_end.width).T[:, bands]
    inverse[front_end.network_cepstra :] = 0
    return np.einsum("st,cpb->scptb", np.eye(3, dtype="f"), inverse).reshape(-1, 3 * size)


@dataclass
class Network:
    front_end: FrontEnd
    mean: np.ndarray  # Of the cepstra.
    scale: float  # Brings the smoothed bands to unit variance.
    log_priors: np.ndarray  # Of the classes, which are the columns of an emission matrix.
    parameters: list[np.ndarray]  # Each layer's weight and bias, then the classes' means.

    @classmethod
    def random(
        cls, front_end: FrontEnd, cepstra: np.ndarray, priors: np.ndarray, rng: np.random.Generator
    ) -> Network:
        shapes = [
            (_patches(front_end).shape[1], FILTERS, 1),
            (PLACES * FILTERS, HIDDEN, 1),
            *((3 * HIDDEN, HIDDEN, 0.6) for _ in REACHES),
            (HIDDEN, BOTTLENECK, 0.7),
        ]
        parameters = []
        for inputs, outputs, gain in shapes:
            weight = rng.standard_normal((inputs, outputs)) * gain / np.sqrt(inputs)
            parameters += [weight.astype(np.float32), np.zeros(outputs, np.float32)]
        parameters.append(0.1 * rng.standard_normal((len(priors), BOTTLENECK), np.float32))
        scale = (cepstra.var(axis=0).sum() / front_end.bands + 1) ** -0.5
        return cls(
            front_end, cepstra.mean(axis=0), float(scale), np.log(priors, dtype="f"), parameters
        )

    def layers(self) -> list[Layer]:
        """Return the layers from centred, scaled cepstra to the bottleneck."""
        pairs = list(zip(self.parameters[:-1:2], self.parameters[1::2], strict=True))
        # The sliding filters, written out as one dense matrix: a product beats gathering patches.
        dense = (_patches(self.front_end) @ pairs[0][0]).reshape(3 * self.front_end.width, -1)
        biases = np.tile(pairs[0][1], POOL * PLACES)
        return [
            Layer(offsets(self.front_end, -1, 0, 1), dense, biases, rectify=True, pool=POOL),
            Layer((0,), *pairs[1], rectify=True),
            *(
                Layer(offsets(self.front_end, -reach, 0, reach), *pair, rectify=True, residual=True)
                for reach, pair in zip(REACHES, pairs[2:], strict=False)
            ),
            Layer((0,), *pairs[-1]),
        ]

    def export(self) -> list[Layer]:
        """Return layers that take the cepstra as they come."""
        first, *rest = self.layers()
        weight = first.weight * np.float32(self.scale)
        return [
            first._replace(weight=weight, bias=first.bias - np.tile(self.mean, 3) @ weight),
            *rest,
        ]

    def inputs(self, cepstra: np.ndarray) -> np.ndarray:
        return (cepstra - self.mean) * np.float32(self.scale)

    def gradients(
        self,
        layers: list[Layer],
        batch: Minibatch,
        classes: np.ndarray | slice,
    ) -> list[np.ndarray]:
        """Return the gradient of the frames' cross-entropy, plus PULL times their distances."""
        inputs, ragged, targets = batch
        traces: list[Trace] = []
        bottleneck = apply(layers, inputs, ragged, traces)
        means, ones = self.parameters[-1][classes], np.ones(len(inputs), inputs.dtype)
        constants = self.log_priors[classes] - 0.5 * (means * means).sum(axis=1)
        extended = np.column_stack([bottleneck, ones])
        errors = np.column_stack([means, constants]) @ extended.T  # (classes, frames)
        errors -= errors.max(axis=0)
        np.exp(errors.clip(-25, 0, out=errors), out=errors)
        # The posteriors are errors / totals. Dividing the small factors spares a pass over them.
        totals = np.ones(len(means), errors.dtype) @ errors
        errors[targets, np.arange(len(targets))] -= (1 + PULL) * totals
        sums = errors @ (extended / totals[:, None])
        gradients = [sums[:, :-1] - sums[:, -1:] * means]
        slope = (errors.T @ means) / totals[:, None] + PULL * bottleneck

        for layer, (spliced, active) in zip(layers[:0:-1], traces[:0:-1], strict=True):
            inner = slope if active is None else slope * active[0]
            gradients[:0] = spliced.T @ inner, ones @ inner
            # A frame feeds its neighbours at the opposite offsets, so this too is a splice.
            taps = layer.weight.reshape(len(layer.offsets), -1, inner.shape[1]).swapaxes(1, 2)
            opposite = tuple(-offset for offset in reversed(layer.offsets))
            back = splice(inner, ragged, opposite, False) @ np.concatenate(taps[::-1])
            slope = slope + back if layer.residual else back

        spliced, active = traces[0]
        inner = slope * active
        dense = (spliced.T @ inner).swapaxes(0, 1).reshape(-1, FILTERS)
        biases = (ones @ inner).reshape(-1, FILTERS).sum(axis=0)
        return [_patches(self.front_end).T @ dense, biases, *gradients]
