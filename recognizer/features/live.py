"""Band power of a stream as it arrives, and the neighbours of frames that come a few at a time.

Every frame is computed on its own, so the size of the chunks changes no bit of it.
"""

import numpy as np

from recognizer.features.filterbank import Filterbank, hann
from recognizer.features.spectra import bin_power


def row_by_row(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return ``rows @ matrix``. One product of many rows would round by how many there are."""
    return rows @ matrix if rows.ndim > 2 else (rows[:, None] @ matrix)[:, 0]


class Neighbours:
    """Gives every ``stride``-th row's neighbours once they have all come. Zeros lead the stream."""

    def __init__(self, offsets: tuple[int, ...], stride: int = 1) -> None:
        self._reach, self._stride = np.array(offsets) - offsets[0], stride
        self._lead = -offsets[0]
        self._held: np.ndarray | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Return (complete rows, offsets, ...)."""
        if self._held is None:
            self._held = np.zeros((self._lead, *rows.shape[1:]), rows.dtype)
        rows = np.concatenate([self._held, rows])
        firsts = np.arange(0, len(rows) - self._reach[-1], self._stride)
        self._held = rows[len(firsts) * self._stride :]
        return rows.take(firsts[:, None] + self._reach, axis=0)


class LiveBands:
    """Frame ``i`` is centred on sample ``i * hop``.

    A resampler would hold sound back. A window of the same duration has the same bins at any rate.
    """

    def __init__(self, filterbank: Filterbank, rate: int, hop_seconds: float) -> None:
        front_end, self.hop = filterbank.front_end, round(hop_seconds * rate)
        self._window = hann(round(front_end.window * rate / front_end.rate))
        self._matrix = filterbank.matrix[: len(self._window) // 2 + 1]
        self._held: np.ndarray | None = None
        self._skip = 0  # A hop may be longer than a window.

    def feed(self, samples: np.ndarray) -> np.ndarray:
        """Return the (frames, bands) power of the frames that these samples complete."""
        if self._held is None:  # Zeros would make a click of an offset.
            self._held = samples[:1].repeat(len(self._window) // 2)
        joined = np.concatenate([self._held, samples])
        firsts = np.arange(self._skip, len(joined) - len(self._window) + 1, self.hop)
        after = self._skip + len(firsts) * self.hop
        self._held, self._skip = joined[after:], max(after - len(joined), 0)
        bins = bin_power(joined, firsts, self._window)
        return row_by_row(bins[:, : len(self._matrix)], self._matrix)
