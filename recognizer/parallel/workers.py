"""Where chunks of work run and where their features are kept: here, on threads and on disk.

Callers fix the chunks and add the results in order, so no result depends on the workers.
"""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol
lazy import pickle
lazy import tempfile

from recognizer.errors import RecognizerError
from recognizer.parallel.threads import job_count, map_threads

RESIDENT_BYTES = 96 << 20  # Of each kept set of chunks; the rest goes to disk.

Progress = Callable[[str, int, int], None]  # stage, done, total


def no_progress(stage: str, done: int, total: int) -> None:
    """Report nothing."""


class Workers(Protocol):
    """Items may be plain values, or handles from ``keep``; functions get the values.

    For a cluster's sake, functions are module-level, everything pickles, no function changes its
    arguments, and files are named only in items: as utterances or strings, in lists or tuples.
    """

    jobs: int  # The threads that one task may use.

    def map(self, function: Callable, items: Iterable, *shared: Any) -> Iterator:
        """Yield ``function(item, *shared)`` for each item, in order."""

    def keep(self, function: Callable, items: Iterable, *shared: Any) -> Iterator:
        """Like ``map``, but leave the results where they were made and yield handles."""

    def run(self, function: Callable, items: Sequence, *shared: Any) -> Any:
        """Return ``function(items, *shared)``, run once over all the items."""


class _Scratch:
    """A file with no name, so that not even a kill leaves it behind."""

    def __init__(self) -> None:
        self.file, self.lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def put(self, value: Any) -> _Spilled:
        with self.lock:
            offset = self.file.seek(0, 2)
            pickle.dump(value, self.file, pickle.HIGHEST_PROTOCOL)
            self.file.flush()
        return _Spilled(self, offset)


class _Spilled(NamedTuple):
    scratch: _Scratch
    offset: int


def _value(item: Any) -> Any:
    if not isinstance(item, _Spilled):
        return item
    with item.scratch.lock:
        item.scratch.file.seek(item.offset)
        return pickle.load(item.scratch.file)


class Threads:
    """The workers of this machine. What they keep must say its size in ``nbytes``."""

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = job_count(jobs)

    def map(self, function: Callable, items: Iterable, *shared: Any) -> Iterator:
        return map_threads(lambda item: function(_value(item), *shared), items, self.jobs)

    def keep(self, function: Callable, items: Iterable, *shared: Any) -> Iterator:
        size, scratch = 0, None
        for value in self.map(function, items, *shared):
            size += value.nbytes
            if size > RESIDENT_BYTES:
                try:
                    scratch = scratch or _Scratch()
                    value = scratch.put(value)
                except OSError as error:
                    raise RecognizerError(
                        f"cannot keep features in the temporary folder: {error.strerror}; "
                        "set TMPDIR to a folder with room"
                    ) from error
            yield value

    def run(self, function: Callable, items: Sequence, *shared: Any) -> Any:
        return function([_value(item) for item in items], *shared)
