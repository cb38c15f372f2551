"""What turns band power into a stream's frames, and how a model file holds it."""

from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from recognizer.features.cepstra import cepstra
from recognizer.features.layers import Layer, apply, offsets
from recognizer.features.settings import FrontEnd
from recognizer.ragged import Ragged

# The names of streams. Every model has the first, and one with Whisper also has our own encoder.
MFCC, ENCODER, WHISPER, LEARNED = "mfcc", "encoder", "whisper", "learned"
PRETRAINED = ENCODER, WHISPER
MOST_REACH = 1000  # Frames
DELTA_STEPS = -2, -1, 0, 1, 2


def surest(streams: Container[str]) -> str:
    """Return the stream that knows most of sounds that are none of a model's words."""
    return next(name for name in (WHISPER, ENCODER, MFCC) if name in streams)


@dataclass(frozen=True, eq=False)
class Bands:
    """The mel band power of some clips: what every transform starts from."""

    power: np.ndarray  # (frames, bands)
    ragged: Ragged
    front_end: FrontEnd

    @cached_property
    def cepstra(self) -> np.ndarray:
        return cepstra(self.power, self.ragged, self.front_end)


class Transform(ABC):
    """A model file names a transform by its ``KIND``, and holds its settings and tensors."""

    KIND: ClassVar[str]

    @abstractmethod
    def __call__(self, bands: Bands) -> np.ndarray:
        """Return (frames, dimensions) float32 features."""

    @abstractmethod
    def dimensions(self, front_end: FrontEnd) -> int:
        """Return the size of a frame. Raises ``ValueError`` if the parts do not fit each other."""

    @abstractmethod
    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return settings, as JSON values, and tensors."""

    @classmethod
    @abstractmethod
    def restored(cls, settings: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> Self:
        """Undo ``stored``."""


@dataclass(frozen=True, eq=False)
class Layers(Transform):
    """A stack of layers over the cepstra. Deltas are one such layer, and a network is several."""

    KIND = "layers"
    layers: Sequence[Layer]

    def __call__(self, bands: Bands) -> np.ndarray:
        return apply(self.layers, bands.cepstra, bands.ragged)

    def dimensions(self, front_end: FrontEnd) -> int:
        width = front_end.width
        for at, weight, bias, _, pool, residual in self.layers:
            whole = all(type(n) is int and abs(n) <= MOST_REACH for n in (pool, *at)) and pool > 0
            fits = bias.ndim == 1 and weight.shape == (len(at) * width, len(bias))
            if not (whole and fits) or len(bias) % pool or (residual and len(bias) != width * pool):
                raise ValueError("a layer does not fit the one before it")
            width = len(bias) // pool
        return width

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        entries = [layer._asdict() for layer in self.layers]
        tensors: dict[str, np.ndarray] = {}
        for index, entry in enumerate(entries):
            tensors |= {f"{index}.{name}": entry.pop(name) for name in ("weight", "bias")}
        return {"layers": entries}, tensors

    @classmethod
    def restored(cls, settings: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> Self:
        layers = []
        for index, entry in enumerate(settings["layers"]):
            arrays = {name: tensors[f"{index}.{name}"] for name in ("weight", "bias")}
            layers.append(Layer(**entry | arrays | {"offsets": tuple(entry["offsets"])}))
        return cls(layers)


def deltas(front_end: FrontEnd, mean: np.ndarray, deviation: np.ndarray) -> Layers:
    """Return what gives standardised cepstra, and then their deltas and accelerations if asked."""
    taps = np.array([[0, 0, 1, 0, 0], [0, -1, 0, 1, 0], [1, 0, -2, 0, 1]])[: 1 + front_end.deltas].T
    weight = np.kron(taps, np.diag(1 / deviation)[:, : front_end.cepstra])
    bias = -np.tile(mean, len(taps)) @ weight
    at = offsets(front_end, *DELTA_STEPS)
    return Layers([Layer(at, weight.astype(np.float32), bias.astype(np.float32))])
