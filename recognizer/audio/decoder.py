"""What every way of decoding has in common."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from recognizer.audio.samples import Refusal

# Writers that cannot seek back put about 2 or 4 GB in the length field, each a number of its own.
PLACEHOLDER_BYTES = 0x7E00_0000
# Some writers count the header into the length of the data.
SLACK_BYTES = 64
READ_FRAMES = 1 << 15


class Decoder(NamedTuple):
    """An open recording. ``blocks(first)`` yields float32 frames x channels from that frame on."""

    rate: int
    channels: int
    frames: int | None  # None unless the header can be trusted
    blocks: Callable[[int], Iterator[np.ndarray]]


class Unsupported(Refusal):
    """This decoder cannot open the recording, though another may."""


def cut_short(present: float, declared: float) -> Refusal:
    share = int(100 * present / declared)
    return Refusal(f"cut short: it holds {share}% of the audio that its header announces")


def check_complete(present_bytes: int, declared_bytes: int) -> None:
    if present_bytes + SLACK_BYTES < declared_bytes < PLACEHOLDER_BYTES:
        raise cut_short(present_bytes, declared_bytes)


def skip(blocks: Iterator[np.ndarray], frames: int) -> Iterator[np.ndarray]:
    """Drop the first frames, where seeking is not possible."""
    for block in blocks:
        if frames < len(block):
            yield block[frames:]
        frames = max(0, frames - len(block))
