"""Open a path, bytes or standard input, and choose its decoder by content, never by suffix."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO, cast
lazy import tempfile

import numpy as np

from recognizer.audio import pcm
from recognizer.audio.decoder import Decoder, Unsupported
from recognizer.audio.pyav import open_pyav, rest_of_flac
from recognizer.audio.samples import Refusal, check_format
from recognizer.audio.signatures import HEAD_BYTES, is_riff_wav, kind_of, sniff
from recognizer.audio.sndfile import Memory, RejectedFlac, open_sndfile

Source = str | os.PathLike[str] | bytes

# Compressed audio on a pipe is copied aside before it is decoded, because its decoders seek.
MAX_PIPE_BYTES = 512 << 20
IN_MEMORY_BYTES = 8 << 20


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fsdecode(source)
    return "audio data"


def open_source(source: Source, stack: ExitStack, raw_rate: int | None = None) -> Decoder:
    """Open ``source`` until ``stack`` closes. ``raw_rate`` is that of a pipe with no header."""
    file, seekable = _open_bytes(source, stack)
    if seekable:
        decoder = _open_seekable(cast(IO[bytes], file), stack)
    else:
        decoder = _open_pipe(file, stack, raw_rate)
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


def _not_audio(head: bytes, advice: str = "") -> Refusal:
    if not head:
        return Refusal("is empty")
    if head.lstrip().startswith(b"<"):
        return Refusal("not audio: it looks like a web page")
    if head.startswith(b"version http"):
        return Refusal("not audio: it is a Git LFS pointer; run `git lfs pull`")
    return Refusal(f"not audio in any known format{advice}")


def _rewind(file: IO[bytes]) -> None:
    # The end first: libsndfile may have moved the descriptor behind the buffer's back.
    file.seek(0, os.SEEK_END)
    file.seek(0)


def _open_seekable(file: IO[bytes], stack: ExitStack) -> Decoder:
    with suppress(Unsupported):
        return _with_flac_rescue(open_sndfile(file, stack), file, stack)
    _rewind(file)
    head = file.read(HEAD_BYTES)
    if is_riff_wav(head):
        buffered = cast(io.BufferedIOBase, file)
        header = pcm.read_wav_header(buffered, head)
        with suppress(Unsupported):
            return pcm.open_wav(buffered, header)
        if not file.read(1):
            raise Refusal("damaged or cut short: it ends before any audio")
    if kind := kind_of(head):
        return open_pyav(file, stack, kind)
    raise _not_audio(head)


def _with_flac_rescue(decoder: Decoder, file: IO[bytes], stack: ExitStack) -> Decoder:
    """Let PyAV go on where libsndfile gives up on a FLAC file, as it does on some whole ones."""

    def blocks(position: int) -> Iterator[np.ndarray]:
        try:
            for block in decoder.blocks(position):
                position += len(block)
                yield block
        except RejectedFlac as damage:
            _rewind(file)
            yield from rest_of_flac(file, stack, position, decoder.frames, damage)

    return decoder._replace(blocks=blocks)


def _open_pipe(pipe: io.BufferedIOBase, stack: ExitStack, raw_rate: int | None) -> Decoder:
    if raw_rate is None:
        if not kind_of(head := pipe.read(HEAD_BYTES)):
            raise _not_audio(head, "; raw samples need `listen` and their rate")
    else:
        head, has_header = sniff(pipe)
        if not has_header:
            return pcm.open_raw(pipe, raw_rate, head=head)
    if is_riff_wav(head):
        head = pcm.read_wav_header(pipe, head)
        with suppress(Unsupported):
            return pcm.open_wav(pipe, head)
    head += pipe.read(IN_MEMORY_BYTES)
    if len(head) < IN_MEMORY_BYTES:
        return _open_seekable(Memory(head), stack)

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while head:
        copy.write(head)
        if copy.tell() > MAX_PIPE_BYTES:
            raise Refusal(f"too long: only WAV may pass {MAX_PIPE_BYTES >> 20} MB on a pipe")
        head = pipe.read(IN_MEMORY_BYTES)
    copy.flush()
    return _open_seekable(copy, stack)
