"""Decoding by PyAV, for the phone and browser formats that libsndfile lacks."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from recognizer.audio.decoder import Decoder, cut_short, skip
from recognizer.audio.samples import Refusal, check_format
from recognizer.errors import MissingExtraError, require

# Only self-contained containers, and no protocol: a playlist or a reference inside a file can
# then open neither a URL nor another file.
OPTIONS = {
    "format_whitelist": "aac,aiff,amr,asf,au,avi,caf,flac,matroska,mov,mp3,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# Codec delay and padding make a stated duration differ from the decoded one by less than this.
SLACK_SECONDS = 0.25


class _Nameless:
    """A file without its name, which FFmpeg would take as a hint to the format."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._seek(offset, whence)
        except OSError, ValueError:
            return -1


def open_pyav(file: IO[bytes], stack: ExitStack, kind: str) -> Decoder:
    """Open the first audio track of a seekable file, until ``stack`` closes."""
    try:
        av = require("av", "av", f"reading this {kind} file")
    except MissingExtraError as error:
        raise Refusal(error) from None
    frames = _decode(av, file, stack, kind)
    opening = next(frames, None)
    if opening is None:
        raise Refusal("holds no samples")
    rate, channels = opening.sample_rate, len(opening.layout.channels)
    check_format(rate, channels)

    def blocks() -> Iterator[np.ndarray]:
        # Interleaved, because PyAV miscounts the planes of a frame with eight or more channels.
        convert = av.AudioResampler(format="flt")
        try:
            for frame in itertools.chain([opening], frames):
                for converted in convert.resample(frame):
                    yield converted.to_ndarray().reshape(-1, channels)
        except av.FFmpegError, ValueError:
            raise Refusal("its sample rate or channels change part of the way through") from None

    return Decoder(rate, channels, None, lambda first: skip(blocks(), first))


def rest_of_flac(
    file: IO[bytes], stack: ExitStack, position: int, frames: int | None, damage: Refusal
) -> Iterator[np.ndarray]:
    """Decode from ``position`` on, unless FFmpeg confirms the ``damage`` that libsndfile found.

    libFLAC rejects a frame whose samples wrap around their bit depth, as clipped ones may.
    """
    # FFmpeg drops a broken last frame without a word, so only a stated length shows it whole.
    if frames is None:
        raise damage
    try:
        require("av", "av", "reading this FLAC file")
    except MissingExtraError:
        advice = "if other programs play it, it needs the `formats` extra: pip install av"
        raise Refusal(f"{damage}; {advice}") from None
    for block in open_pyav(file, stack, "FLAC").blocks(position):
        position += len(block)
        yield block
    if position != frames:
        raise damage


def _decode(av: Any, file: IO[bytes], stack: ExitStack, kind: str) -> Iterator[Any]:
    file.seek(0)
    try:
        container = stack.enter_context(av.open(_Nameless(file), "r", container_options=OPTIONS))
        if not container.streams.audio:
            raise Refusal(f"this {kind} file has no audio track")
        track = container.streams.audio[0]
        if track.codec_context is None:
            raise Refusal(f"this {kind} file uses an unknown codec")
        if kind == "FLAC":
            track.codec_context.options = {"err_detect": "crccheck+explode"}
        seconds, due = 0.0, None
        for frame in container.decode(track):
            # FFmpeg skips a FLAC frame that it cannot find, and the next one's time shows it.
            if kind == "FLAC" and due not in (None, frame.pts):
                raise ValueError("a frame is missing")
            due = (frame.pts or 0) + frame.samples
            seconds = (frame.time or seconds) + frame.samples / max(frame.sample_rate, 1)
            yield frame
    except (av.FFmpegError, ValueError, IndexError) as error:
        cause = getattr(error, "strerror", error)
        raise Refusal(f"this {kind} file is damaged or cut short ({cause})") from None
    # Other containers may only estimate their duration, and a video's is not its sound's.
    if kind in ("MP4", "WebM") and len(container.streams) == 1 and container.duration:
        declared = container.duration / av.time_base
        if seconds + SLACK_SECONDS < declared:
            raise cut_short(max(seconds, 0), declared)
