"""Compile functions with numba at their first call, so that importing them costs nothing."""

import functools
import os
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

LOAD_SECONDS = 0.55  # What importing numba and loading a first cached kernel costs.
# Code and constants that end up inside the kernels of other files. numba watches only their own.
INLINED = ("simd.py", "lanes.py", "elementary.py", "graph.py", "kernels.py")

# Every kernel's first parameter, which ``Kernel`` supplies. Its type holds a checksum of INLINED,
# and numba caches a kernel by its arguments' types, so an upgrade never loads stale code.
Stamp = np.ndarray

_helpers: list[Callable[..., Any]] = []
_uncompiled_seconds = 0.0
_hurried = ContextVar("hurried", default=False)
_creating, _entering = threading.Lock(), threading.RLock()
_inside: set[int] = set()  # The threads that are in a kernel, and so may be compiling it


def worth_compiling(seconds: float) -> bool:
    """Say whether to compile work that would take ``seconds`` uncompiled, and count it as done.

    Both forms give the same bits, so this decides only speed. Switching once the total reaches the
    cost of loading numba never costs over twice the best choice.
    """
    global _uncompiled_seconds
    if _hurried.get():
        return False
    _uncompiled_seconds += seconds
    return _uncompiled_seconds >= LOAD_SECONDS


@contextmanager
def without_compiling() -> Iterator[None]:
    """Keep this thread's work uncompiled where it can be, so that it never waits for numba."""
    token = _hurried.set(True)
    try:
        yield
    finally:
        _hurried.reset(token)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call a plain function. It belongs in their file, or in one of INLINED."""
    _helpers.append(function)
    return function


def _wait_for_kernels() -> None:
    """A child that is forked while another thread compiles would inherit numba's locks, held."""
    _entering.acquire()
    while _inside - {threading.get_ident()}:
        time.sleep(0.001)


@functools.cache
def _prepare() -> Stamp:
    """Teach numba the vector operations, and return the stamp."""
    global _uncompiled_seconds
    # Compiling takes logging's lock, and so does its fork hook. Later hooks run first.
    import logging  # noqa: F401

    if hasattr(os, "register_at_fork"):
        release = _entering.release
        os.register_at_fork(
            before=_wait_for_kernels, after_in_parent=release, after_in_child=release
        )
    from recognizer.models._engine import simd

    _uncompiled_seconds = LOAD_SECONDS
    sources = b"".join(Path(simd.__file__).with_name(name).read_bytes() for name in INLINED)
    return np.empty(0, [(f"sources_{zlib.crc32(sources):x}", np.uint8)])


class Kernel:
    """A serial ``nogil`` numba function. ``uncompiled`` is the same source as plain Python."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.uncompiled = functools.partial(function, None)
        self._compiled: Callable[..., Any] | None = None
        self.__doc__ = function.__doc__

    def __call__(self, *arguments: Any) -> Any:
        thread = threading.get_ident()
        try:
            with _entering:
                _inside.add(thread)
            compiled = self._compiled or self._compile()
            try:
                return compiled(*arguments)
            except OSError:  # The cache is full or unreadable. Kernels do no I/O, so none has run.
                return self._compile(cache=False)(*arguments)
        finally:
            _inside.discard(thread)

    def _compile(self, cache: bool = True) -> Callable[..., Any]:
        with _creating:
            if self._compiled and cache:  # Another thread came first.
                return self._compiled
            stamp = _prepare()
            from numba import njit
            from numba.extending import register_jitable

            while _helpers:
                register_jitable(forceinline=True, error_model="numpy")(_helpers.pop())
            build: Any = functools.partial(
                njit, self.uncompiled.func, nogil=True, error_model="numpy"
            )
            try:
                compiled = build(cache=cache)
            except RuntimeError:  # No folder is writable: compile in memory.
                compiled = build()
            self._compiled = functools.partial(compiled, stamp)
            return self._compiled


def kernel(function: Callable[..., Any]) -> Kernel:
    """Compile ``function`` at its first call. Callers leave out its first parameter, the stamp."""
    return Kernel(function)
