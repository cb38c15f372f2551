"""Run chunks of work on threads, with BLAS held to one thread so that the two do not fight."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any
lazy from concurrent.futures import Future, ThreadPoolExecutor

from threadpoolctl import ThreadpoolController

from recognizer.errors import ParameterError

_lock = threading.Lock()
_holders = 0
_limit: Any = None

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def job_count(jobs: int | None) -> int:
    """Return the number of threads to use: all the cores for None or -1."""
    if jobs is None or jobs == -1:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if jobs < 1:
        raise ParameterError(f"jobs must be at least 1, not {jobs}")
    return jobs


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so the first thread in sets it and the last one out lifts it."""
    global _holders, _limit
    with _lock:
        if not _holders:
            _limit = _blas().limit(limits=1)
            with _blas().limit(limits=1):  # Only leaving a block lets other threads set limits.
                pass
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                with _limit:
                    pass  # Leaving the block restores the earlier limits.


def in_order[Item](
    submit: Callable[[Item], Any], items: Iterable[Item], ahead: int
) -> Iterator[Any]:
    """Yield the results of futures in the items' order, with at most ``ahead`` outstanding."""
    pending: deque[Future] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def map_threads[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], jobs: int
) -> Iterator[Output]:
    """Like ``map``, on ``jobs`` threads and in bounded memory. A lone item needs none."""
    with one_blas_thread():
        rest = iter(items)
        first = list(islice(rest, 2)) if jobs > 1 else []
        items = chain(first, rest)
        if len(first) < 2:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(jobs) as pool:
            yield from in_order(lambda item: pool.submit(function, item), items, 3 * jobs)
