"""An encoder as a stream's transform: its network, and the maps into and out of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from recognizer.features.encoders import small, whisper
from recognizer.features.encoders.regrid import retimed
from recognizer.features.live import row_by_row
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import Bands, Transform
from recognizer.ragged import Ragged

MAPS = "to_density", "projection", "centre"
BATCH_FRAMES = 2048  # So many at a time keep a network's layers in the cache.


def on_sphere(x: np.ndarray) -> np.ndarray:
    """Scale each row to a mean square of 1. Only its direction tells what was said."""
    squares = np.einsum("...d,...d->...", x, x)[..., None] / x.shape[-1]
    return x * (squares + np.float32(1e-12)) ** -0.5


@dataclass(frozen=True, eq=False)
class Encoder(Transform):
    NETWORK: ClassVar[Callable[..., tuple[np.ndarray, Ragged]]]
    STEP_SECONDS: ClassVar[float]  # Between the network's outputs.
    LONGEST_SECONDS: ClassVar[float]  # A longer clip is encoded in pieces.

    weights: Mapping[str, np.ndarray]  # In half precision, or as bytes with a ``scale`` a column.
    to_density: np.ndarray  # (the front end's bands, the network's)
    projection: np.ndarray  # (the network's outputs, dimensions)
    centre: np.ndarray  # (dimensions,) of speech, after the projection

    def __reduce__(self) -> tuple:
        return type(self), (self.weights, self.to_density, self.projection, self.centre)

    @cached_property
    def _single(self) -> dict[str, np.ndarray]:
        single = {name: array.astype(np.float32) for name, array in self.weights.items()}
        for name in [name for name in single if name.endswith(".scale")]:
            single[name.removesuffix("scale") + "weight"] *= single.pop(name)
        return single

    def outputs(self, bands: Bands) -> tuple[np.ndarray, Ragged]:
        """Return the network's own frames."""
        density, seconds = bands.power @ self.to_density, bands.front_end.frame_seconds
        return type(self).NETWORK(self._single, density, bands.ragged, seconds)

    def in_pieces(self, bands: Bands) -> Iterator[tuple[np.ndarray, Ragged, Ragged]]:
        """Yield ``outputs`` for a few clips or pieces at a time, and those pieces' bounds."""
        longest = int(self.LONGEST_SECONDS / bands.front_end.frame_seconds)
        starts = bands.ragged.positions % longest == 0
        pieces = Ragged(np.append(np.flatnonzero(starts), len(starts)))
        for _, rows, ragged in pieces.batches(BATCH_FRAMES):
            yield *self.outputs(Bands(bands.power[rows], ragged, bands.front_end)), ragged

    def __call__(self, bands: Bands) -> np.ndarray:
        pace = bands.front_end.frame_seconds / self.STEP_SECONDS
        parts = [
            retimed(on_sphere(values @ self.projection - self.centre), steps, pace, ragged)
            for values, steps, ragged in self.in_pieces(bands)
        ]
        return on_sphere(np.concatenate(parts))

    def turned(self, matrix: np.ndarray) -> Self:
        """Return the encoder whose frames are these times a matrix."""
        return type(self)(
            self.weights, self.to_density, self.projection @ matrix, self.centre @ matrix
        )

    def dimensions(self, front_end: FrontEnd) -> int:
        return self(Bands(np.ones((1, front_end.bands), "f"), Ragged.of([1]), front_end)).shape[1]

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {**self.weights, **{name: getattr(self, name) for name in MAPS}}

    @classmethod
    def restored(cls, settings: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> Self:
        weights = {name: array for name, array in tensors.items() if name not in MAPS}
        return cls(weights, *(tensors[name] for name in MAPS))


class SmallEncoder(Encoder):
    KIND, NETWORK = "small encoder", small.encoded
    STEP_SECONDS, LONGEST_SECONDS = small.STRIDE * small.HOP_SECONDS, 3600

    def running(self) -> Callable[[np.ndarray], np.ndarray]:
        """Return what turns one stream's band power, as it comes, into a frame for every step."""
        network = small.Running(self._single)

        def feed(power: np.ndarray) -> np.ndarray:
            outputs = network.feed(row_by_row(power, self.to_density))
            return on_sphere(row_by_row(outputs, self.projection) - self.centre)

        return feed


class WhisperEncoder(Encoder):
    KIND, NETWORK = "whisper", whisper.encoded
    STEP_SECONDS, LONGEST_SECONDS = 2 * whisper.HOP_SECONDS, whisper.LONGEST_SECONDS
