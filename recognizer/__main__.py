"""The entry of the console script and of `python -m recognizer`."""

import os
import sys


def _unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    """Ctrl-C in a callback, of which every import runs one, would be printed and then ignored."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        os._exit(130)
    sys.__unraisablehook__(unraisable)


def main() -> None:
    """Import the command here, where Ctrl-C during the import can be caught."""
    sys.unraisablehook = _unraisable
    try:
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


if __name__ == "__main__":
    main()
