"""The microphone as a stream of blocks."""

from collections.abc import Callable, Iterator

import numpy as np

from recognizer.errors import AudioError, require

BLOCKS_A_SECOND = 20


def open_microphone(
    device: str | None = None, rate: int | None = None, on_gap: Callable[[], None] = lambda: None
) -> tuple[int, Iterator[np.ndarray]]:
    """Return the rate and endless mono blocks, as ``audio.stream`` does for a recording.

    ``device`` is a number or part of a name. ``on_gap`` is called when the device dropped audio.
    """
    try:
        sounddevice = require("sounddevice", "sounddevice", "the microphone")
    except OSError as error:
        raise AudioError(f"microphone: {error}; install it (Debian: libportaudio2)") from None
    chosen = int(device) if device and device.isdecimal() else device

    def rate_then_blocks() -> Iterator:
        try:
            with sounddevice.InputStream(rate, device=chosen, channels=1) as stream:
                yield (actual := round(stream.samplerate))
                while True:
                    block, overflowed = stream.read(actual // BLOCKS_A_SECOND)
                    if overflowed:
                        on_gap()
                    yield block[:, 0]
        except (sounddevice.PortAudioError, ValueError, OverflowError) as error:
            inputs = [d for d in sounddevice.query_devices() if d["max_input_channels"]]
            if not inputs:
                raise AudioError(
                    "microphone: none is connected; give a file or - instead"
                ) from None
            names = ", ".join(f"{d['index']} ({d['name']})" for d in inputs)
            cause = str(error).partition("\n")[0]
            raise AudioError(f"microphone: {cause}; the input devices are {names}") from None

    blocks = rate_then_blocks()
    return next(blocks), blocks
