"""Mel filterbanks. librosa makes them, and a model stores its own."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
lazy import tempfile

import numpy as np
from safetensors import safe_open

from recognizer import shipped
from recognizer.features.settings import FrontEnd

# Importing librosa takes as long as training a small model, so what it gives for the presets ships.
READY_MADE = "filterbanks.safetensors"


def key_of(front_end: FrontEnd) -> str:
    """Name all that a filterbank depends on."""
    own = front_end
    return f"{own.rate} {own.window} {own.bands} {own.low_hz:g} {own.high_fraction:g} {own.slaney}"


def librosa_filters(front_end: FrontEnd) -> tuple[np.ndarray, np.ndarray]:
    """Return the (bins, bands) triangles, and their centres in Hz."""
    try:
        import librosa.filters
    except RuntimeError:  # librosa has numba cache its functions, which needs a writable folder.
        import numba

        numba.config.CACHE_DIR = _scratch().name  # type: ignore[attr-defined]
        import librosa.filters
    low, high = front_end.low_hz, front_end.high_fraction * front_end.rate / 2
    weights = librosa.filters.mel(
        sr=front_end.rate,
        n_fft=front_end.window,
        n_mels=front_end.bands,
        htk=not front_end.slaney,
        norm="slaney" if front_end.slaney else None,
        fmin=low,
        fmax=high,
    )
    corners = librosa.mel_frequencies(
        front_end.bands + 2, fmin=low, fmax=high, htk=not front_end.slaney
    )
    return np.ascontiguousarray(weights.T, np.float32), corners[1:-1].astype(np.float32)


@lru_cache
def _scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def hann(size: int) -> np.ndarray:
    """Return the periodic window, under which an offset stays in the first two bins."""
    return np.hanning(size + 1)[:-1].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Filterbank:
    """A front end whose rate is settled, with the filters that turn its spectra into bands."""

    front_end: FrontEnd
    weights: np.ndarray  # (bins, bands)
    hz: np.ndarray  # (bands,) their centres

    @classmethod
    @lru_cache(16)
    def of(cls, front_end: FrontEnd) -> Filterbank:
        names = [f"{key_of(front_end)} {part}" for part in ("weights", "hz")]
        with safe_open(shipped.folder("features") / READY_MADE, "np") as file:
            if set(names) <= set(file.keys()):
                return cls(front_end, *map(file.get_tensor, names))
        return cls(front_end, *librosa_filters(front_end))

    def emphasis(self, hz: np.ndarray) -> np.ndarray:
        """Return the power gain of the pre-emphasis filter."""
        turns = np.exp(-2j * np.pi * hz.astype(float) / self.front_end.rate)
        return np.abs(1 - self.front_end.preemphasis * turns) ** 2

    @cached_property
    def window(self) -> np.ndarray:
        return hann(self.front_end.window)

    @cached_property
    def matrix(self) -> np.ndarray:
        """The weights with pre-emphasis, for the squares of an FFT that is divided by its size."""
        size = self.front_end.window
        hz = np.arange(len(self.weights))[:, None] * self.front_end.rate / size
        return (self.weights * self.emphasis(hz) * size**2).astype(np.float32)
