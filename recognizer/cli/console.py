"""What differs between terminals, pipes and shells, evened out for every command."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TextIO
lazy from glob import glob

WINDOWS = os.name == "nt"


class _Forgiving:
    """A stream that drops what it cannot write. Messages that nobody reads must stop no work."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()


def prepare_streams() -> None:
    """Let any text be printed, and let standard error close at any time."""
    for name in "stdout", "stderr":
        stream = getattr(sys, name)
        if stream is None:  # Closed by the caller, as with `>&-`.
            setattr(sys, name, open(os.devnull, "w", errors="backslashreplace"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe or a file the ANSI code page, which holds few scripts.
            legacy = WINDOWS and not stream.isatty() and not os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding="utf-8" if legacy else None, errors="backslashreplace")
    if not isinstance(sys.stderr, _Forgiving):
        sys.stderr = _Forgiving(sys.stderr)


def expand_wildcards(paths: Sequence[str]) -> list[str]:
    """Expand `*` and `?` on Windows, whose shells leave that to the program.

    Click's own expansion would also rewrite words and patterns, `~` and `%NAME%`. No Windows name
    holds `*` or `?`, but brackets are common, so they stand for themselves.
    """
    if not WINDOWS:
        return list(paths)
    return [
        match
        for path in paths
        for match in sorted(glob(path.replace("[", "[[]"), recursive=True)) or [path]
    ]
