"""Write a file so that a failure or a kill leaves the earlier one whole, and no litter."""

import os
import re
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from recognizer.errors import RecognizerError

FilePath = str | os.PathLike[str]

DRAFT_NAME = re.compile(r"\.[0-9a-f]{16}\.part(ial)?")  # Hidden, so never listed as a take.
FRESH_SECONDS = 60  # A draft younger than this may belong to a writer that holds no lock on it.


def check_writable(path: FilePath) -> None:
    """Refuse a destination that is sure to fail, before long work is spent on it."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise RecognizerError(f"{path}: cannot write: it is a folder")
    if not os.path.isdir(folder):
        raise RecognizerError(f"{path}: cannot write: its folder does not exist")


def _lock(file: IO[bytes]) -> bool:
    """Try to lock a file until it closes. A kill releases the lock too."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False


def _remove_if_abandoned(path: str) -> None:
    status = os.stat(path)
    if time.time() - status.st_mtime > FRESH_SECONDS:
        os.unlink(path)
    elif status.st_size:  # Its writer locked it before the first byte.
        with open(path, "rb") as file:
            if _lock(file):
                os.unlink(path)


def remove_abandoned_drafts(folder: FilePath) -> None:
    """Remove what killed writers left."""
    with suppress(PermissionError):  # A folder may be writable and not readable.
        for name in filter(DRAFT_NAME.fullmatch, os.listdir(folder)):
            with suppress(OSError):
                _remove_if_abandoned(os.path.join(folder, name))


@contextmanager
def draft(folder: FilePath, data: bytes, mode: int = 0o666) -> Iterator[str]:
    """Yield a hidden file that holds ``data`` on disk, for the caller to give a name."""
    path = os.path.join(folder, f".{os.urandom(8).hex()}.partial")
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            locked = _lock(file)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            if not locked:  # Windows cannot rename an open file.
                file.close()
            yield path
    finally:
        with suppress(OSError):
            os.unlink(path)


def write_atomically(path: FilePath, data: bytes) -> None:
    """Write beside the file, flush to disk, then rename over it."""
    check_writable(path)
    target = os.path.realpath(path)
    try:
        remove_abandoned_drafts(os.path.dirname(target))
        if not os.path.exists(path):
            with draft(os.path.dirname(target), data) as written:
                os.replace(written, target)
        elif os.path.isfile(path):
            mode = stat.S_IMODE(os.stat(target).st_mode)
            with draft(os.path.dirname(target), data, mode) as written:
                os.chmod(written, mode)  # The umask may have taken bits away.
                os.replace(written, target)
        else:  # A device or pipe must stay one.
            with open(path, "wb") as file:
                file.write(data)
    except OSError as error:
        raise RecognizerError(f"{path}: cannot write: {error.strerror}") from error
