"""Several channels to one."""

import numpy as np

DEAD_POWER = 1e-4  # 40 dB below the strongest channel
INVERTED_CORRELATION = -0.3


class Mixer:
    """Average the channels of successive blocks, judging them on all that was heard so far.

    A plain mean would cancel a pair wired in opposite phase and dilute one live channel with dead
    ones, so inverted channels are flipped and dead ones left out.
    """

    def __init__(self) -> None:
        self._scatter: np.ndarray | float = 0.0
        self._weights: np.ndarray | None = None

    def __call__(self, block: np.ndarray) -> np.ndarray:
        """Turn frames x channels into float32 frames."""
        if block.shape[1] == 1:
            return block[:, 0]
        channels = np.array(block.T, np.float64, order="C")
        centred = channels - channels.mean(axis=1, keepdims=True)
        self._scatter = scatter = self._scatter + centred @ centred.T
        power = scatter.diagonal()
        strongest = power.argmax()
        live = power >= DEAD_POWER * power[strongest]
        inverted = scatter[strongest] < INVERTED_CORRELATION * np.sqrt(power * power[strongest])
        weights = np.where(inverted, -1.0, 1.0) * live / live.sum()
        # Keep the polarity when another channel becomes the strongest.
        if self._weights is not None and weights @ self._weights < 0:
            weights = -weights
        self._weights = weights
        return (weights @ channels).astype(np.float32)
