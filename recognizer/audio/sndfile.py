"""Decoding by libsndfile."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO

import numpy as np
import soundfile

from recognizer.audio.completeness import check_container, check_mp3, sphere_frames
from recognizer.audio.decoder import (
    READ_FRAMES,
    Decoder,
    Unsupported,
    check_complete,
    cut_short,
    skip,
)
from recognizer.audio.samples import Refusal

UNKNOWN_FRAMES = 2**63 - 1


class RejectedFlac(Refusal):
    """libFLAC gave up on a frame, which does not prove that the file is damaged."""


class Memory(io.BytesIO):
    """Bytes whose ``seek`` cannot raise: inside a C callback that would print a traceback."""

    def seek(self, offset: int, whence: int = 0, /) -> int:
        with suppress(ValueError, OverflowError):
            super().seek(offset, whence)
        return self.tell()


class Sequential(soundfile.SoundFile):
    """Stops soundfile seeking after each read, which fails on piped FLAC and garbles MP3."""

    def seekable(self) -> bool:
        return False


def open_sndfile(file: IO[bytes], stack: ExitStack) -> Decoder:
    """Open a seekable file, until ``stack`` closes."""
    # All looking comes first: libsndfile shares the file's position, and prints its own warning
    # about a cut MP3.
    check_container(file)
    tagged = check_mp3(file)
    least_frames = sphere_frames(file)
    file.seek(0)
    # A descriptor spares the callbacks, which are slow and swallow Ctrl-C. libsndfile closes it
    # even on failure, so it gets a copy. On Windows it has another C runtime's descriptors.
    handle: IO[bytes] | int = file
    if os.name == "posix" and not isinstance(file, Memory):
        handle = os.dup(file.fileno())
        os.lseek(handle, 0, os.SEEK_SET)
    try:
        sound = stack.enter_context(Sequential(handle))
    except soundfile.LibsndfileError as error:
        raise Unsupported(error.error_string.rstrip(".")) from None
    if not sound.frames:
        raise Unsupported("it holds no samples")
    check_complete(sound.frames, least_frames)
    if sound.format == "MP3" and not tagged:
        # libsndfile would guess the length from the first frame's bit rate, and stop there.
        raise Unsupported("it does not state its length")
    frames = None if sound.frames == UNKNOWN_FRAMES else sound.frames
    return Decoder(sound.samplerate, sound.channels, frames, lambda at: _blocks(sound, frames, at))


def _blocks(sound: soundfile.SoundFile, frames: int | None, first: int) -> Iterator[np.ndarray]:
    if frames is not None and first >= frames:
        return
    try:
        # Seeking is exact only in these; the rest are decoded from their start.
        exact = frames and sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"))
        position = sound.seek(first) if first and exact else 0
        yield from skip(_read_on(sound, frames, position), first - position)
    except soundfile.LibsndfileError as error:
        refusal = RejectedFlac if sound.format == "FLAC" else Refusal
        raise refusal(f"damaged or cut short ({error.error_string.rstrip('.')})") from None


def _read_on(sound: soundfile.SoundFile, frames: int | None, position: int) -> Iterator[np.ndarray]:
    end = UNKNOWN_FRAMES if frames is None else frames
    while position < end:
        block = sound.read(min(READ_FRAMES, end - position), "float32", always_2d=True)
        if not len(block):
            break
        position += len(block)
        yield block
    if frames is not None and position < frames:
        raise cut_short(position, frames)
