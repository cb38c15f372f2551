"""Write a file so that a failure or a kill leaves the earlier one whole."""

import os
import secrets
import stat
from contextlib import suppress

from recognizer.errors import RecognizerError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a destination that is sure to fail, before long work is spent on it."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise RecognizerError(f"{path}: cannot write: it is a folder")
    if not os.path.isdir(folder):
        raise RecognizerError(f"{path}: cannot write: its folder does not exist")


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Write beside the file, flush to disk, then rename over it."""
    check_writable(path)
    target = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(target), f".{secrets.token_hex(8)}.partial")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A device or pipe must stay one.
            with open(path, "wb") as file:
                file.write(data)
            return
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(partial, stat.S_IMODE(os.stat(target).st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise RecognizerError(f"{path}: cannot write: {error.strerror}") from error
    finally:
        with suppress(OSError):
            os.unlink(partial)
