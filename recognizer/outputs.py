"""The one guard on what we write: an output replaces only an earlier output of its own kind.

To list what must be kept would leave holes, since recordings and labels come under any name.
"""

import os
import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from recognizer.errors import ParameterError, RecognizerError
from recognizer.files import FilePath, check_writable, write_atomically

HEAD_BYTES = 256


class Kind(NamedTuple):
    """How to know a file that we wrote."""

    name: str
    start: bytes | None  # A regular expression for its first bytes. None: it is never replaced.
    # For a kind that people edit: the file ends in a checksum of what stands before, then in this.
    ending: bytes | None = None
    mark: bytes = b""  # For a format that other programs write too: it is in the metadata.

    def sealed(self, body: bytes) -> bytes:
        if self.ending is None:
            return body
        return b"%bcrc32:%08x%b" % (body, zlib.crc32(body), self.ending)


MODEL = Kind("a model", rb'.{8}\{"__metadata__":\{"word-recognizer"')
SAVED_HMM = Kind("a saved HMM", rb'.{8}\{"__metadata__":\{"word-recognizer\.hmm"')
REPORT = Kind("an unchanged report", rb"\s*<!doctype html>", b" -->\n")
RESULTS = Kind("an unchanged table of results", rb"\xef\xbb\xbfpath,", b"\r\n")
PLOT = Kind(
    "one of our plots", rb"\x89PNG|%PDF|<\?xml.*<!DOCTYPE svg", mark=b"word-recognizer plot"
)
# These have no room for a checksum, so a user's own, or a corrected one, cannot be told from ours.
FEATURES = Kind("a file of these same features", None)
LABELS = Kind("this same label track", None)


def is_ours(path: FilePath, kind: Kind, data: bytes | None = None) -> bool:
    with open(path, "rb") as file:
        head = file.read(HEAD_BYTES)
        if kind.start is None:
            return data is not None and head + file.read(len(data)) == data
        if not re.match(kind.start, head, re.S):
            return False
        if kind.ending is None:
            return not kind.mark or kind.mark in head + file.read()
        whole = head + file.read()
    return whole == kind.sealed(whole[: -len(kind.sealed(b""))])


def check_output(path: FilePath, kind: Kind, data: bytes | None = None) -> None:
    """Refuse a destination that would fail or lose something. Call it before long work too."""
    check_writable(path)
    try:
        if os.path.isfile(path) and os.path.getsize(path) and not is_ours(path, kind, data):
            raise ParameterError(
                f"{path}: exists and is not {kind.name}, so it was kept; "
                "choose another name, or remove it to overwrite it"
            )
    except OSError as error:
        raise RecognizerError(f"{path}: cannot write: {error.strerror}") from error


def check_outputs(
    outputs: Iterable[tuple[str | None, Kind]], inputs: Iterable[str | None] = ()
) -> None:
    """Check a command's outputs, which must also differ from each other and from its inputs."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path, kind in outputs:
        if path is not None:
            if os.path.realpath(path) in taken:
                raise ParameterError(f"{path}: would overwrite what is already an input or output")
            check_output(path, kind)
            taken.add(os.path.realpath(path))


def write_output(path: FilePath, kind: Kind, body: bytes) -> None:
    data = kind.sealed(body)
    check_output(path, kind, data)
    write_atomically(path, data)
