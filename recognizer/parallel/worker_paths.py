"""Let a worker open the client's files, whatever its working directory, under their given names."""

import os
import socket
import stat
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from recognizer.errors import RecognizerError
from recognizer.utterance import Utterance


class _Located(str):
    """A path that opens as its absolute form, but prints and travels back as it was given."""

    given: str

    def __str__(self) -> str:
        return self.given

    def __format__(self, spec: str) -> str:
        return format(self.given, spec)

    def __reduce__(self) -> tuple:
        return str, (self.given,)


def _with_paths(item: Any, change: Callable[[str], str]) -> Any:
    if isinstance(item, str | os.PathLike):
        return change(os.fsdecode(item))
    if isinstance(item, Utterance) and item.samples is None:
        return replace(item, path=change(item.path))
    if type(item) in (list, tuple):
        return type(item)(_with_paths(part, change) for part in item)
    return item


def _size(path: str) -> int | None:
    """Return None unless this is a file: reading it will then say what is wrong."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return None
    if stat.S_ISFIFO(status.st_mode):
        raise RecognizerError(f"{path}: a pipe, which a cluster's workers cannot read")
    return status.st_size if stat.S_ISREG(status.st_mode) else None


class Parcel(NamedTuple):
    """An item, with the absolute path and the size that the client sees for each of its files."""

    item: Any
    files: dict[str, tuple[str, int | None]]

    @classmethod
    def pack(cls, item: Any) -> Parcel:
        files = {}

        def note(path: str) -> str:
            if path == "-":
                raise RecognizerError("a cluster's workers cannot read standard input")
            # Not abspath: it folds `link/..`, which the system would follow.
            whole = path if os.path.isabs(path) or not path else os.path.join(os.getcwd(), path)
            files[path] = whole, _size(path)
            return path

        return cls(_with_paths(item, note), files)

    def unpack(self) -> Any:
        """Stop if the worker lacks a file: to leave it out would quietly give another model."""

        def locate(given: str) -> str:
            whole, size = self.files[given]
            if size is not None and (seen := _size(whole)) != size:
                sees = "no file" if seen is None else "another file"
                raise RecognizerError(
                    f"{given}: the worker on {socket.gethostname()} sees {sees} at {whole}; "
                    "every worker needs the audio at the same path as this machine"
                )
            path = _Located(whole)
            path.given = given
            return path

        return _with_paths(self.item, locate)
