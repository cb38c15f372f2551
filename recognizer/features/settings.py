"""The front end's settings, and the presets and TOML files that hold them."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, cast
lazy import tomllib

from recognizer import shipped
from recognizer.audio import MAX_RATE, MIN_RATE
from recognizer.errors import ParameterError

HIGHEST_CHOSEN_RATE = 16000  # Speech above 8 kHz adds cost and no accuracy.
RANGES = {
    "window_seconds": (0.005, 0.1),
    "hop_seconds": (0.004, 0.05),
    "preemphasis": (0, 1),
    "bands": (8, 128),
    "low_hz": (0, 1000),
    "high_fraction": (0.5, 1),
    "cepstra": (2, 40),
    "deltas": (0, 2),
    "network_cepstra": (2, 40),
    "compression": (0, 0.5),
    "dynamic_range_db": (10, 120),
    "masking_db": (10, 200),
    "noise_subtraction": (0, 10),
    "mean_subtraction": (0, 1),
    "trim_db": (10, 120),
    "margin_seconds": (0, 2),
    "pause_seconds": (0, 120),
}


@dataclass(frozen=True)
class FrontEnd:
    """How samples become cepstra. A model file carries the one it was trained with."""

    rate: int = 0  # 0: the rate that the training takes share, at most 16 kHz.
    window_seconds: float = 0.032
    hop_seconds: float = 0.02
    preemphasis: float = 0.7
    bands: int = 32
    low_hz: float = 60
    high_fraction: float = 0.95  # Of the Nyquist frequency: resamplers roll off above it.
    slaney: bool = False  # Slaney's mel scale and equal-area filters, in place of HTK's.
    cepstra: int = 13
    deltas: int = 2  # 2: with their deltas and accelerations. 1: with deltas. 0: alone.
    network_cepstra: int = 20  # Fed to the learned stream of the accurate recipe.
    compression: float = 0.07  # The Box-Cox exponent on band power; 0 gives decibels.
    dynamic_range_db: float = 70
    masking_db: float = 30  # The floor under each frame's mean: it fills a codec's holes.
    normalize: bool = True  # Remove the offset, outer digital zeros and the level.
    noise_subtraction: float = 2  # Times each band's quietest level.
    mean_subtraction: float = 0.2  # Subtracting the whole mean would remove the word itself.
    trim_db: float = 35
    margin_seconds: float = 0.14
    pause_seconds: float = 0  # A longer pause within the speech is shortened to this; 0: never.

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            kinds = (int, float) if field.type is float else (field.type,)
            if type(value) not in kinds:
                kind = cast(type, field.type).__name__
                raise ParameterError(f"{field.name} must be of type {kind}, not {value!r}")
        for name, (low, high) in {**RANGES, "rate": (MIN_RATE * bool(self.rate), MAX_RATE)}.items():
            if not low <= getattr(self, name) <= high:
                raise ParameterError(f"{name} must be {low} to {high}, not {getattr(self, name)}")
        if self.cepstra > self.bands:
            raise ParameterError(f"{self.cepstra} cepstra need at least as many bands")

    @property
    def window(self) -> int:
        """Samples in a frame."""
        return round(self.window_seconds * self.rate)

    @property
    def hop(self) -> int:
        """Samples from one frame to the next."""
        return round(self.hop_seconds * self.rate)

    @property
    def frame_seconds(self) -> float:
        """The hop, as rounded to whole samples."""
        return self.hop / self.rate

    @property
    def width(self) -> int:
        """The number of cepstra that are computed."""
        return min(max(self.cepstra, self.network_cepstra), self.bands)

    @classmethod
    def from_dict(cls, settings: dict[str, Any]) -> FrontEnd:
        known = [field.name for field in fields(cls)]
        if unknown := sorted(settings.keys() - set(known)):
            raise ParameterError(f"no setting {unknown[0]!r}; there are {', '.join(known)}")
        return cls(**settings)

    @classmethod
    def load(cls, source: FrontEnd | str | os.PathLike[str]) -> FrontEnd:
        """Return a preset by name, or the settings in a TOML file."""

        if isinstance(source, FrontEnd):
            return source
        presets = shipped.names("features", ".toml")
        path = shipped.folder("features") / f"{source}.toml" if source in presets else Path(source)
        try:
            return cls.from_dict(tomllib.loads(path.read_text("utf-8-sig")))
        except OSError as error:
            raise ParameterError(
                f"{source}: {error.strerror}; the presets are {', '.join(presets)}"
            ) from error
        except ValueError as error:
            raise ParameterError(f"{source}: {error}") from error
