"""Threads and dask, behind one interface."""

from collections.abc import Iterator
from contextlib import contextmanager

from recognizer.parallel.threads import one_blas_thread
from recognizer.parallel.workers import Progress, Threads, Workers, no_progress
lazy from recognizer.parallel.cluster import connect

__all__ = ["Progress", "Threads", "Workers", "no_progress", "one_blas_thread", "open_workers"]


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """Use ``jobs`` threads (all cores by default), or the dask cluster at ``scheduler``."""
    with one_blas_thread():
        if scheduler is None:
            yield Threads(jobs)
            return

        with connect(scheduler) as cluster:
            yield cluster
