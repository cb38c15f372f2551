"""From any front end's bands and frames to those that an encoder was trained on, and back."""

import numpy as np

from recognizer.features.filterbank import Filterbank
from recognizer.ragged import Ragged


def band_map(filterbank: Filterbank, hz: np.ndarray) -> np.ndarray:
    """Return the (bands, len(hz)) map from band power to spectral density around ``hz``.

    What lies past the filterbank's ends is silent, as it is in a narrow-band recording.
    """
    outer = np.r_[2 * hz[0] - hz[1], hz, 2 * hz[-1] - hz[-2], 1e9].astype(float)
    places = np.interp(filterbank.hz, outer, np.r_[-1 : len(hz) + 1, 1e6])
    # Triangles as wide as the coarser of the two scales both interpolate and average.
    widths = np.clip(np.gradient(places), 1, 4)[:, None]
    gains = filterbank.matrix.sum(axis=0, dtype=float)[:, None]
    shares = np.maximum(1 - np.abs(places[:, None] - np.arange(len(hz))) / widths, 0) * (gains > 0)
    shares /= np.maximum(shares.sum(axis=0), 0.5) * np.where(gains > 0, gains, 1)
    return (shares * (shares > 1e-4 * shares.max(axis=1, keepdims=True)) * gains.max()).astype("f")


def retimed(values: np.ndarray, ragged: Ragged, pace: float, new: Ragged) -> np.ndarray:
    """Interpolate each clip's frames, so that new frame ``i`` lies at old frame ``pace * i``."""
    if pace == 1:
        return values
    last = new.spread(ragged.lengths - 1)
    along = np.minimum(new.positions * pace, last)
    lower, starts = along.astype(np.int64), new.spread(ragged.starts)
    out = values.take(starts + lower, axis=0)
    step = values.take(starts + np.minimum(lower + 1, last), axis=0) - out
    step *= (along - lower).astype(np.float32)[:, None]
    return np.add(out, step, out=out)


def paced(ragged: Ragged, pace: float) -> Ragged:
    """Return the frames that cover the same clips, ``pace`` times as far apart."""
    return ragged if pace == 1 else Ragged.of(((ragged.lengths - 1) / pace).astype(np.int64) + 1)
