"""Run chunks of work on a dask.distributed cluster, and keep their features there.

Whatever a worker holds is the result of a task, never scattered data, so the scheduler can make
it again when the worker dies. Everything travels as our own pickles, because dask would look
inside collections and hand back read-only or unaligned arrays.
"""

import logging
import pickle
import pkgutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import cycle, zip_longest
from typing import Any, NamedTuple

lazy import dask
lazy from distributed import KilledWorker
lazy from distributed.client import ClosedClientError

from recognizer import __version__
from recognizer.errors import ParameterError, RecognizerError, require
from recognizer.parallel.threads import in_order, one_blas_thread
from recognizer.parallel.worker_paths import Parcel
from recognizer.parallel.workers import Workers

CONNECT_SECONDS = 3  # For the scheduler to answer, and again for its first worker.
REPLACEMENT_SECONDS = 30  # For a new worker, once the last one is lost in mid-run.
AHEAD = 3  # Unfinished or unfetched tasks for each thread of the cluster.


class _Box:
    """A value on a worker, which dask can weigh, move and spill but not open."""

    def __init__(self, value: Any, nbytes: int) -> None:
        self.value, self.nbytes = value, nbytes

    def __sizeof__(self) -> int:
        return self.nbytes

    def __reduce__(self) -> tuple:
        return _box, (pickle.dumps(self.value),)


def _box(data: bytes) -> _Box:
    return _Box(pickle.loads(data), len(data))


def _call(work: _Box, sent: _Box | bytes | list) -> Any:
    def value(item: Any) -> Any:
        return item.value if isinstance(item, _Box) else pickle.loads(item).unpack()

    function, shared = work.value
    argument = [value(item) for item in sent] if isinstance(sent, list) else value(sent)
    with one_blas_thread():
        return function(argument, *shared)


def _returning(work: _Box, sent: Any) -> bytes:
    return pickle.dumps(_call(work, sent))


def _keeping(work: _Box, sent: Any) -> _Box:
    value = _call(work, sent)
    return _Box(value, value.nbytes)


class _Handle(NamedTuple):
    future: Any
    home: str  # The worker that was asked to make it.


class _Pending(NamedTuple):
    """The part of a future that ``in_order`` uses."""

    result: Callable[[], Any]
    cancel: Callable[[], None]


def _sent(item: Any) -> Any:
    return item.future if isinstance(item, _Handle) else pickle.dumps(Parcel.pack(item))


class Cluster:
    """The workers of one scheduler. What they keep must say its size in ``nbytes``."""

    def __init__(self, client: Any, url: str) -> None:
        self.client, self.url = client, url
        self.jobs = min(self._threads(CONNECT_SECONDS).values())

    def map(self, function: Callable, items: Iterable, *shared: Any) -> Iterator:
        return self._each(_returning, self._fetched, function, items, shared)

    def keep(self, function: Callable, items: Iterable, *shared: Any) -> Iterator:
        return self._each(_keeping, self._made, function, items, shared)

    def run(self, function: Callable, items: Sequence, *shared: Any) -> Any:
        # With no worker named, dask picks the one that already holds most of the items.
        work, sent = self._share(function, shared), [_sent(item) for item in items]
        return self._fetched(_Handle(self._submit(_returning, function, work, sent), ""))

    def _submit(self, task: Callable, function: Callable, *arguments: Any, **options: Any) -> Any:
        key = f"{getattr(function, '__name__', 'task').strip('_')}-{uuid.uuid4().hex}"
        with _reaching(self.url):
            return self.client.submit(task, *arguments, key=key, **options)

    def _share(self, function: Callable, shared: tuple) -> Any:
        """Send what all the chunks need once. The workers pass it on to each other."""
        return self._submit(_box, _box, pickle.dumps((function, shared)))

    def _each(
        self, task: Callable, finish: Callable, function: Callable, items: Iterable, shared: tuple
    ) -> Iterator:
        threads, work = self._threads(REPLACEMENT_SECONDS), self._share(function, shared)
        turns = zip_longest(*([worker] * count for worker, count in threads.items()))
        homes = cycle([worker for turn in turns for worker in turn if worker])

        def submit(item: Any) -> _Pending:
            # Left to itself, dask would send every chunk to the one worker that holds `work`.
            home = item.home if isinstance(item, _Handle) else next(homes)
            place = {"workers": home, "allow_other_workers": True}
            future = self._submit(task, function, work, _sent(item), **place)
            return _Pending(partial(finish, _Handle(future, home)), future.release)

        yield from in_order(submit, items, AHEAD * sum(threads.values()))

    def _fetched(self, handle: _Handle) -> Any:
        return pickle.loads(self._wait(handle.future, handle.future.result))

    def _made(self, handle: _Handle) -> _Handle:
        self._wait(handle.future, handle.future.exception)
        if handle.future.status in ("error", "cancelled"):
            self._fetched(handle)  # Raises the cause.
        return handle

    def _wait(self, future: Any, call: Callable[[float], Any]) -> Any:
        """Wait for a task for as long as the cluster has a worker. dask would wait for ever."""

        seconds = 2.0
        while True:
            try:
                return call(seconds)
            except TimeoutError:
                if future.status == "error":
                    raise
            except KilledWorker:
                raise RecognizerError(
                    f"{self.url}: one task was running on several workers as they died; "
                    "their logs say why, and a common cause is too little memory"
                ) from None
            except CancelledError:
                raise RecognizerError(f"{self.url}: lost the scheduler") from None
            self._threads(REPLACEMENT_SECONDS)
            seconds *= 2  # A slow transfer starts again at each try, so it must get longer.

    def _threads(self, seconds: float) -> dict[str, int]:
        """Return each worker's threads, after waiting this long for there to be a worker."""
        with _reaching(self.url):
            while not (threads := self.client.nthreads()):
                try:
                    self.client.wait_for_workers(1, seconds)
                except TimeoutError:
                    raise RecognizerError(
                        f"{self.url}: the scheduler has no workers; "
                        f"start some with `dask worker {self.url}`"
                    ) from None
        return threads


@contextmanager
def _reaching(url: str) -> Iterator[None]:

    try:
        yield
    except (OSError, ClosedClientError) as error:
        raise RecognizerError(f"{url}: lost the scheduler") from error


def _check_versions(client: Any, url: str) -> None:
    """Ask with a function of the standard library, which a worker without ours can run too."""
    with _reaching(url):
        found = client.run(pkgutil.resolve_name, "recognizer:__version__", on_error="return")
    for worker, version in found.items():
        if isinstance(version, ImportError | str) and version != __version__:
            has = f"version {version}" if isinstance(version, str) else "none"
            raise RecognizerError(
                f"{url}: workers need word-recognizer {__version__}, but {worker} has {has}"
            )


@contextmanager
def connect(url: str) -> Iterator[Workers]:
    """Use the workers of the scheduler at ``url``. On leaving, they drop all that they kept."""
    distributed = require("distributed", "distributed", "--scheduler")

    if not url.strip():
        raise ParameterError("the scheduler's address is empty; expected tcp://HOST:PORT")
    try:
        client = distributed.Client(url, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise ParameterError(f"{url}: expected an address like tcp://HOST:PORT ({error})") from None
    except OSError as error:
        raise RecognizerError(
            f"{url}: no dask scheduler answered within {CONNECT_SECONDS} s"
        ) from error

    def is_one_line(record: logging.LogRecord) -> bool:
        return not record.exc_info

    log = logging.getLogger("distributed.client")
    log.addFilter(is_one_line)  # It logs a traceback for a lost scheduler, which we report.
    try:
        # dask warns of large tasks and advises scattering, but that would not survive a death.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4 GB"}):
            cluster = Cluster(client, url)
            _check_versions(client, url)
            yield cluster
    finally:
        client.close()
        log.removeFilter(is_one_line)
