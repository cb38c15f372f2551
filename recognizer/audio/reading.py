"""Read a recording as one clip, or as a stream of blocks."""

import io
import os
import stat
import wave
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from recognizer.audio.mixing import Mixer
from recognizer.audio.samples import (
    BLOCK_SAMPLES,
    MAX_RATE,
    MAX_SECONDS,
    MIN_RATE,
    Audio,
    Refusal,
    check_length,
    finite_peak,
    named,
    to_full_scale,
)
from recognizer.errors import AudioError
lazy from recognizer.audio.decoder import Decoder
lazy from recognizer.audio.sources import Source, name_of, open_source

# No 16-bit file of this size can pass the limit on length, so the short cut need not check that.
SMALL_FILE_BYTES = 2 * MIN_RATE * MAX_SECONDS
STEP = np.float32(2.0**-15)
READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read(source: Source, start: float | None = None, end: float | None = None) -> Audio:
    """Read a path, ``"-"`` (standard input) or a file's bytes, from ``start`` to ``end`` seconds.

    Raises ``AudioError`` with one line that names the source and the cause.
    """
    if start is None and end is None and (audio := _read_plain_wav(source)):
        return audio
    with _opened(source) as decoder:
        samples = _read_part(decoder, start or 0.0, end)
        peak = finite_peak(samples)
    # Some programs write float files in integer units. Lossy codecs overshoot 1 only a little.
    return Audio(to_full_scale(samples, peak) if peak > 2 else samples, decoder.rate)


def sample_rate(source: Source) -> int:
    """Return the rate that the header states. This uses up a pipe."""
    with _opened(source) as decoder:
        return decoder.rate


def seconds_up_to(source: Source, most: float) -> float:
    """Return how much of a recording can be read, but read no further than past ``most``."""
    seconds = 0.0
    with suppress(AudioError), _opened(source) as decoder:
        if decoder.frames is not None:
            return decoder.frames / decoder.rate
        for block in decoder.blocks(0):
            if (seconds := seconds + len(block) / decoder.rate) > most:
                break
    return seconds


def stream(source: Source, rate: int | None = None) -> tuple[int, Iterator[np.ndarray]]:
    """Return the rate, and mono float32 blocks of at most 0.1 s, of a recording of any length.

    WAV on a pipe is handed over as it arrives. With ``rate``, a pipe that has no header holds raw
    16-bit little-endian mono samples; a header is always obeyed. A bad header raises
    ``AudioError`` here, and later damage raises it from the iterator.
    """

    def rate_then_blocks() -> Iterator:
        with _opened(source, rate) as decoder:
            yield decoder.rate
            mix, size, loudest = Mixer(), decoder.rate // 10, 0.0
            for block in decoder.blocks(0):
                loudest = max(loudest, finite_peak(block))
                mono = mix(to_full_scale(block, loudest) if loudest > 2 else block)
                for at in range(0, len(mono), size):
                    yield mono[at : at + size]

    # A generator that has started closes the file even if it is dropped before its first block.
    blocks = rate_then_blocks()
    return next(blocks), blocks


def gathered(blocks: Iterable[np.ndarray], count: int = 100) -> Iterator[np.ndarray]:
    """Join so many of a file's blocks at a time, which is quicker to work through."""
    waiting: list[np.ndarray] = []
    try:
        for block in blocks:
            if len(waiting) == count:
                yield np.concatenate(waiting)
                waiting = []
            waiting.append(block)
    except AudioError:  # What came before the damage still counts.
        yield np.concatenate([np.zeros(0, np.float32), *waiting])
        raise
    yield np.concatenate([np.zeros(0, np.float32), *waiting])


@contextmanager
def _opened(source: Source, raw_rate: int | None = None) -> Iterator[Decoder]:
    try:
        with ExitStack() as stack:
            yield open_source(source, stack, raw_rate)
    except Refusal as cause:
        raise named(name_of(source), cause) from None
    except OSError as error:
        raise named(name_of(source), (error.strerror or str(error)).lower()) from None


def _read_plain_wav(source: Source) -> Audio | None:
    """Take the short cut for a small, complete, mono 16-bit WAV. Anything else gives None."""
    try:
        data = source if isinstance(source, bytes) else _small_file(source)
        if data[:4] != b"RIFF" or len(data) > SMALL_FILE_BYTES:
            return None
        buffer = io.BytesIO(data)
        header = wave.Wave_read(buffer)  # leaves the buffer at the first sample
        rate, frames = header.getframerate(), header.getnframes()
        if header.getnchannels() != 1 or header.getsampwidth() != 2:
            return None
        samples = np.frombuffer(data, "<i2", frames, buffer.tell()).astype(np.float32)
    except OSError, ValueError, TypeError, EOFError, RuntimeError, wave.Error:
        return None
    samples *= STEP
    return Audio(samples, rate) if frames and MIN_RATE <= rate <= MAX_RATE else None


def _small_file(path: str | os.PathLike[str]) -> bytes:
    if path == "-":
        return b""
    # Look before opening: to open and close a named pipe would cut off its writer.
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode) or status.st_size > SMALL_FILE_BYTES:
        return b""
    descriptor = os.open(path, READ_FLAGS)
    try:
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)


def _read_part(decoder: Decoder, start: float, end: float | None) -> np.ndarray:
    if not 0 <= start < 1e9 or not (end is None or start < end < 1e9):
        raise Refusal(f"cannot read from {start} s to {'the end' if end is None else f'{end} s'}")
    first = round(start * decoder.rate)
    stop = 2**62 if end is None else round(end * decoder.rate)
    if decoder.frames is not None:
        check_length(min(stop, decoder.frames) - first, decoder.rate)

    mix, position = Mixer(), first
    mixed: list[np.ndarray] = []
    waiting: list[np.ndarray] = []  # gathered, so that the channels are judged on the whole word
    waiting_samples = 0
    for block in decoder.blocks(first):
        block = block[: stop - position]
        if not len(block):
            break
        position += len(block)
        check_length(position - first, decoder.rate)
        if decoder.channels > 1:
            finite_peak(block)
        if waiting_samples >= BLOCK_SAMPLES:
            mixed.append(mix(np.concatenate(waiting)))
            waiting, waiting_samples = [], 0
        waiting.append(block)
        waiting_samples += block.size
        if position == stop:
            break
    if not waiting:
        raise Refusal(f"holds no samples after {start:g} s" if start else "holds no samples")
    mixed.append(mix(np.concatenate(waiting)))
    return mixed[0] if len(mixed) == 1 else np.concatenate(mixed)
