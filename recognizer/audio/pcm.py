"""Uncompressed samples taken as they arrive: from a pipe, or after a header with no length."""

import io
from collections.abc import Iterator

import numpy as np
import soundfile

from recognizer.audio.decoder import PLACEHOLDER_BYTES, Decoder, Unsupported, check_complete, skip
from recognizer.audio.sndfile import Memory

SAMPLE_BYTES = {
    "PCM_U8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}
MAX_HEADER_BYTES = 1 << 20
READ_BYTES = 1 << 16


def read_wav_header(file: io.BufferedIOBase, head: bytes) -> bytes:
    """Read on from a WAV's first 12 bytes up to its samples, and not a byte further."""
    header = bytearray(head)
    while True:
        header += (chunk := file.read(8))
        size = int.from_bytes(chunk[4:], "little")
        if len(chunk) < 8 or chunk[:4] == b"data" or len(header) + size > MAX_HEADER_BYTES:
            return bytes(header)
        header += file.read(size + size % 2)


def open_wav(file: io.BufferedIOBase, header: bytes) -> Decoder:
    """Open the samples that follow ``header``."""
    if header[-8:-4] != b"data":
        raise Unsupported("its header is incomplete")
    try:
        # libsndfile interprets the header. Its lengths may be zero, so they are set to "unknown".
        unknown = b"\xff" * 4
        info = soundfile.info(Memory(b"RIFF" + unknown + header[8:-4] + unknown + bytes(64)))
    except soundfile.LibsndfileError as error:
        raise Unsupported(error.error_string.rstrip(".")) from None
    if info.subtype not in SAMPLE_BYTES:
        raise Unsupported("it is compressed")
    size = int.from_bytes(header[-4:], "little")
    declared = size if 0 < size < PLACEHOLDER_BYTES else None
    return open_raw(file, info.samplerate, info.channels, info.subtype, declared)


def open_raw(
    file: io.BufferedIOBase,
    rate: int,
    channels: int = 1,
    subtype: str = "PCM_16",
    declared_bytes: int | None = None,
    head: bytes = b"",
) -> Decoder:
    """Open little-endian samples that run for ``declared_bytes``, or else to the end.

    ``head`` is what has already been read of them.
    """
    frame_bytes = channels * SAMPLE_BYTES[subtype]

    def blocks() -> Iterator[np.ndarray]:
        pending, total, unread = b"", 0, head
        limit = declared_bytes or 2**63
        while total < limit and (arrived := unread or file.read1(min(READ_BYTES, limit - total))):
            total, unread = total + len(arrived), b""
            pending += arrived
            if whole := len(pending) - len(pending) % frame_bytes:
                yield soundfile.read(
                    Memory(pending[:whole]),
                    dtype="float32",
                    always_2d=True,
                    samplerate=rate,
                    channels=channels,
                    format="RAW",
                    subtype=subtype,
                    endian="LITTLE",
                )[0]
                pending = pending[whole:]
        check_complete(total, declared_bytes or 0)

    return Decoder(rate, channels, None, lambda first: skip(blocks(), first))
