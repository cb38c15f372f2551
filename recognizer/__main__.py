"""The entry of the console script and of `python -m recognizer`."""

import gc
import os
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From malloc.h.


def _unraisable(unraisable: sys.UnraisableHookArgs) -> None:
    """Ctrl-C in a callback, of which every import runs one, would be printed and then ignored."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        os._exit(130)
    sys.__unraisablehook__(unraisable)


def _keep_memory() -> None:
    """Have glibc reuse large arrays' memory. Getting it anew each time is a tenth of the work."""
    if sys.platform == "linux":
        import ctypes

        mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: 0)  # musl has none.
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 128 << 20)


def main() -> None:
    """Import the command here, where Ctrl-C during the import can be caught."""
    sys.unraisablehook = _unraisable
    # The work holds BLAS to one thread. Its spare ones would only spin while numpy and scipy load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # Imports make many objects, and the work makes few cycles.
    try:
        _keep_memory()
        from recognizer import cli

        cli.main()
    except (KeyboardInterrupt, Exception) as error:
        # An interrupted import may come out as an ImportError or a RuntimeError.
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__
        if cause is None:
            raise
        sys.exit(130)
    finally:
        gc.freeze()  # Collecting numba's objects on the way out would take a quarter of a second.


if __name__ == "__main__":
    main()
