"""Decoding by libsndfile, with the checks for cut files that it leaves out."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO

import numpy as np
import soundfile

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
# libsndfile shortens a cut file silently, and says so only in its log.
SHORTENED = re.compile(
    r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)", re.M
)
OGG_CUT = re.compile(r"lacks an end-of-stream bit.*Junk after the last page", re.S)
# The Xing tag in an MP3's first frame: flags, the count of frames, and perhaps that of bytes.
MP3_TAG = re.compile(rb"\xff.{12,37}?(?:Xing|Info)\0\0\0(.)....(....)", re.S)
SPHERE_FRAMES = re.compile(rb"sample_count -i (\d{1,18})")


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
    file.seek(0)
    head = file.read(1024)
    tagged = _has_mp3_length(file, head)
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
    _check_header(sound, head)
    if sound.format == "MP3" and not tagged:
        # libsndfile would guess the length from the first frame's bit rate, and stop there.
        raise Unsupported("it does not state its length")
    frames = None if sound.frames == UNKNOWN_FRAMES else sound.frames
    return Decoder(sound.samplerate, sound.channels, frames, lambda at: _blocks(sound, frames, at))


def _has_mp3_length(file: IO[bytes], head: bytes) -> bool:
    """Also refuse a cut MP3, before libsndfile's decoder prints its own warning about it."""
    start = 0
    if head.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        file.seek(start)
        head = file.read(1024)
    if not (tag := MP3_TAG.match(head.lstrip(b"\0"))):
        return False
    flags, declared = tag[1][0], int.from_bytes(tag[2])
    # Encoders disagree on whether the count includes the ID3 tag, so it gets the benefit.
    if flags & 3 == 3 and (size := file.seek(0, os.SEEK_END)) < 0.99 * declared:
        raise cut_short(size, declared)
    return bool(flags & 1)


def _check_header(sound: soundfile.SoundFile, head: bytes) -> None:
    log = sound.extra_info
    if sound.format == "OGG" and OGG_CUT.search(log):
        raise Refusal("cut short: it ends in the middle of an Ogg page")
    for declared, present in SHORTENED.findall(log):
        check_complete(int(present), int(declared))
    if sound.format == "NIST" and (count := SPHERE_FRAMES.search(head)):
        check_complete(sound.frames, int(count[1]))


def _blocks(sound: soundfile.SoundFile, frames: int | None, first: int) -> Iterator[np.ndarray]:
    if frames is not None and first >= frames:
        return
    try:
        # Seeking is exact only in these; the rest are decoded from their start.
        exact = frames and sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"))
        position = sound.seek(first) if first and exact else 0
        yield from skip(_read_on(sound, frames, position), first - position)
    except soundfile.LibsndfileError as error:
        raise Refusal(f"damaged or cut short ({error.error_string.rstrip('.')})") from None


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
