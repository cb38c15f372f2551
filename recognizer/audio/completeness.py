"""Refuse a file that is shorter than its header says. libsndfile would shorten it silently."""

import os
import re
import struct
from typing import IO, NamedTuple

from recognizer.audio.decoder import check_complete, cut_short
from recognizer.audio.samples import Refusal


class Chunks(NamedTuple):
    """How a container lays out its chunks."""

    first: int  # Offset of the first chunk.
    header: str  # A chunk's name and size, for `struct`.
    alignment: int = 2
    counted: int = 0  # Bytes of its own header that a chunk's size includes.


CHUNKED = {
    b"RIFF": Chunks(12, "<4sI"),
    b"RIFX": Chunks(12, ">4sI"),
    b"FORM": Chunks(12, ">4sI"),
    b"caff": Chunks(8, ">4sQ", alignment=1),
    b"riff": Chunks(40, "<4s12xQ", alignment=8, counted=24),  # Wave64
}
MOST_CHUNKS = 1000
HEAD_BYTES = 1024
LARGEST_OGG_PAGE = 27 + 255 + 255 * 255
OGG_LAST_PAGE_FLAG = 4
# The Xing tag in an MP3's first frame: flags, the count of frames, and perhaps that of bytes.
MP3_TAG = re.compile(rb"\xff.{12,37}?(?:Xing|Info)\0\0\0(.)....(....)", re.S)
SPHERE_FRAMES = re.compile(rb"sample_count -i (\d{1,18})")


def check_container(file: IO[bytes]) -> None:
    """Check the kinds of WAV, and AIFF, CAF, AU and Ogg."""
    start, head = _after_id3(file)
    size, magic = file.seek(0, os.SEEK_END), head[:4]
    if magic in CHUNKED:
        _check_chunks(file, start, size, CHUNKED[magic])
    elif magic == b"RF64" and head[12:16] == b"ds64":
        check_complete(size - start - 8, int.from_bytes(head[20:28], "little"))
    elif magic in (b".snd", b"dns.") and len(head) >= 12:
        offset, declared = struct.unpack_from(">II" if magic == b".snd" else "<II", head, 4)
        check_complete(max(0, size - start - offset), declared)
    elif magic == b"OggS":
        _check_ogg(file, size)


def sphere_frames(file: IO[bytes]) -> int:
    """Return the frames that a SPHERE header announces, or 0 for any other file."""
    head = _after_id3(file)[1]
    count = head.startswith(b"NIST_1A") and SPHERE_FRAMES.search(head)
    return int(count[1]) if count else 0


def check_mp3(file: IO[bytes]) -> bool:
    """Check an MP3 against its Xing tag. Return whether there is one that counts the frames."""
    if not (tag := MP3_TAG.match(_after_id3(file)[1].lstrip(b"\0"))):
        return False
    flags, declared = tag[1][0], int.from_bytes(tag[2])
    # Encoders disagree on whether the count includes the ID3 tag, so it gets the benefit.
    if flags & 3 == 3 and (size := file.seek(0, os.SEEK_END)) < 0.99 * declared:
        raise cut_short(size, declared)
    return bool(flags & 1)


def _after_id3(file: IO[bytes]) -> tuple[int, bytes]:
    """Return the offset and the first bytes of what follows an ID3 tag, if there is one."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if not head.startswith(b"ID3"):
        return 0, head
    start = 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
    file.seek(start)
    return start, file.read(HEAD_BYTES)


def _check_chunks(file: IO[bytes], start: int, size: int, chunks: Chunks) -> None:
    """Only the chunk of samples counts: a cut in the tags after it loses no audio."""
    at, header_bytes = start + chunks.first, struct.calcsize(chunks.header)
    for _ in range(MOST_CHUNKS):
        if at + header_bytes > size:
            return
        file.seek(at)
        name, length = struct.unpack(chunks.header, file.read(header_bytes))
        at, length = at + header_bytes, max(0, length - chunks.counted)
        if name in (b"data", b"SSND"):
            return check_complete(size - at, length)
        at += length + -length % chunks.alignment


def _check_ogg(file: IO[bytes], size: int) -> None:
    """A recorder may stop after any whole page, and a tagger may write after the last one."""
    file.seek(max(0, size - LARGEST_OGG_PAGE - 4))
    tail = file.read()
    if (at := tail.rfind(b"OggS\0")) < 0:
        return
    page = tail[at:]
    if len(page) >= 27:
        length = 27 + page[26] + sum(page[27 : 27 + page[26]])
        if len(page) == length or (len(page) > length and page[5] & OGG_LAST_PAGE_FLAG):
            return
    raise Refusal("cut short: it ends in the middle of an Ogg page")
