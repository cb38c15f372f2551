"""Open a path, bytes or standard input, and choose its decoder by content, never by suffix."""

import io
import os
import re
import stat
import sys
from contextlib import ExitStack, suppress
from typing import IO, cast

from recognizer.audio import pcm
from recognizer.audio.decoder import Decoder, Unsupported
from recognizer.audio.pyav import open_pyav
from recognizer.audio.samples import Refusal, check_format
from recognizer.audio.sndfile import Memory, open_sndfile

Source = str | os.PathLike[str] | bytes

# Compressed audio on a pipe is copied aside before it is decoded, because its decoders seek.
MAX_PIPE_BYTES = 512 << 20
IN_MEMORY_BYTES = 8 << 20

SIGNATURES = {
    "WAV": rb"(RIFF|RIFX|RF64|BW64)....WAVE|riff",
    "FLAC": rb"fLaC",
    "Ogg": rb"OggS",
    "MP3": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb\xfc\xfd]",
    "MP4": rb"....(ftyp|moov|mdat|wide)",
    "WebM": rb"\x1a\x45\xdf\xa3",
    "AAC": rb"\xff[\xf0\xf1\xf8\xf9]",
    "AIFF": rb"FORM",
    "AMR": rb"#!AMR",
    "AU": rb"\.snd",
    "AVI": rb"RIFF....AVI ",
    "CAF": rb"caff",
    "SPHERE": rb"NIST_1A",
    "WavPack": rb"wvpk",
    "WMA": rb"\x30\x26\xb2\x75",
}


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fsdecode(source)
    return "audio data"


def open_source(source: Source, stack: ExitStack, raw_rate: int | None = None) -> Decoder:
    """Open ``source`` until ``stack`` closes. With ``raw_rate``, a pipe holds bare samples."""
    file, seekable = _open_bytes(source, stack)
    if seekable:
        decoder = _open_seekable(cast(IO[bytes], file), stack)
    elif raw_rate is not None:
        decoder = pcm.open_raw(file, raw_rate)
    else:
        decoder = _open_pipe(file, stack)
    check_format(decoder.rate, decoder.channels)
    return decoder


def _open_bytes(source: Source, stack: ExitStack) -> tuple[io.BufferedIOBase, bool]:
    if isinstance(source, bytes | bytearray | memoryview):
        return Memory(source), True
    if not isinstance(source, str | os.PathLike):
        raise Refusal(f"expected a path or bytes, not {type(source).__name__}")
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise Refusal("nothing is piped in")
        return cast(io.BufferedIOBase, sys.stdin.buffer), False
    try:
        file = stack.enter_context(open(source, "rb"))  # noqa: SIM115
    except ValueError:
        raise Refusal("not a possible file name") from None
    return file, stat.S_ISREG(os.fstat(file.fileno()).st_mode)


def _kind(head: bytes) -> str | None:
    return next((kind for kind, start in SIGNATURES.items() if re.match(start, head, re.S)), None)


def _is_riff_wav(head: bytes) -> bool:
    return head[:4] == b"RIFF" and head[8:12] == b"WAVE"


def _not_audio(head: bytes, advice: str = "") -> Refusal:
    if not head:
        return Refusal("is empty")
    if head.lstrip().startswith(b"<"):
        return Refusal("not audio: it looks like a web page")
    if head.startswith(b"version http"):
        return Refusal("not audio: it is a Git LFS pointer; run `git lfs pull`")
    return Refusal(f"not audio in any known format{advice}")


def _open_seekable(file: IO[bytes], stack: ExitStack) -> Decoder:
    try:
        return open_sndfile(file, stack)
    except Unsupported:
        # The end first: libsndfile has moved the descriptor behind the buffer's back.
        file.seek(0, os.SEEK_END)
        file.seek(0)
    head = file.read(12)
    if _is_riff_wav(head):
        buffered = cast(io.BufferedIOBase, file)
        header = pcm.read_wav_header(buffered, head)
        with suppress(Unsupported):
            return pcm.open_wav(buffered, header)
        if not file.read(1):
            raise Refusal("damaged or cut short: it ends before any audio")
    if kind := _kind(head):
        return open_pyav(file, stack, kind)
    raise _not_audio(head)


def _open_pipe(pipe: io.BufferedIOBase, stack: ExitStack) -> Decoder:
    head = pipe.read(12)
    if not _kind(head):
        raise _not_audio(head, "; raw samples need `listen` and their rate")
    if _is_riff_wav(head):
        head = pcm.read_wav_header(pipe, head)
        with suppress(Unsupported):
            return pcm.open_wav(pipe, head)
    head += pipe.read(IN_MEMORY_BYTES)
    if len(head) < IN_MEMORY_BYTES:
        return _open_seekable(Memory(head), stack)

    import tempfile  # slow to import, and seldom needed

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while head:
        copy.write(head)
        if copy.tell() > MAX_PIPE_BYTES:
            raise Refusal(f"too long: only WAV may pass {MAX_PIPE_BYTES >> 20} MB on a pipe")
        head = pipe.read(IN_MEMORY_BYTES)
    copy.flush()
    return _open_seekable(copy, stack)
