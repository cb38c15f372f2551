"""Compile functions with numba at their first call, so that importing them costs nothing."""

from __future__ import annotations

import functools
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

LOAD_SECONDS = 0.4  # What importing numba and loading a first cached kernel costs.
INLINED = ("simd.py", "kernels.py")  # Code that ends up inside the kernels of other files.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}

Function = TypeVar("Function", bound=Callable[..., Any])

_helpers: list[Callable[..., Any]] = []
_uncompiled_seconds = 0.0


def worth_compiling(seconds: float) -> bool:
    """Say whether to compile work that would take ``seconds`` uncompiled, and count it as done.

    Switching once the total reaches the cost of loading numba never costs over twice the best
    choice.
    """
    global _uncompiled_seconds
    _uncompiled_seconds += seconds
    return _uncompiled_seconds >= LOAD_SECONDS


def helper(function: Function) -> Function:
    """Let kernels call a plain function. Keep it in their file: numba's cache watches no other."""
    _helpers.append(function)
    return function


@functools.cache
def _prepare() -> int:
    """Teach numba the vector operations, and return a checksum of the inlined sources."""
    global _uncompiled_seconds
    from numba.core.compiler_lock import global_compiler_lock as lock

    from recognizer.models import simd

    if hasattr(os, "register_at_fork"):  # A child must not inherit the lock from another thread.
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    _uncompiled_seconds = LOAD_SECONDS
    return zlib.crc32(b"".join(Path(simd.__file__).with_name(n).read_bytes() for n in INLINED))


class Kernel:
    """A serial ``nogil`` numba function. ``uncompiled`` is the same source as plain Python."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.uncompiled = function
        self._options = OPTIONS | options
        self._compiled: Callable[..., Any] | None = None
        self.__doc__ = function.__doc__

    def __call__(self, *arguments: Any) -> Any:
        compiled = self._compiled or self._compile()
        try:
            return compiled(*arguments)
        except OSError:  # The cache is full or unreadable. Kernels do no I/O, so none has run.
            return self._compile(cache=False)(*arguments)

    def _compile(self, cache: bool = True) -> Callable[..., Any]:
        import numba
        from numba.core.compiler_lock import global_compiler_lock
        from numba.extending import register_jitable

        with global_compiler_lock:
            if self._compiled and cache:  # Another thread came first.
                return self._compiled
            # The name keys the cache, which would otherwise outlive a change to inlined code.
            self.uncompiled.__qualname__ = f"{self.uncompiled.__name__}_{_prepare():x}"
            while _helpers:
                register_jitable(forceinline=True, error_model="numpy")(_helpers.pop())
            try:
                compiled = numba.njit(cache=cache, **self._options)(self.uncompiled)
            except RuntimeError:  # No folder is writable: compile in memory.
                compiled = numba.njit(**self._options)(self.uncompiled)
            self._compiled = compiled
        return compiled


def kernel(function: Callable[..., Any]) -> Kernel:
    """Compile ``function`` at its first call. ``Kernel(function, **options)`` takes options."""
    return Kernel(function)
