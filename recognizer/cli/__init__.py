"""The `recognizer` command. Each subcommand is the function of its name in a module here."""

import importlib
import os
import sys

import click

from recognizer import __version__
from recognizer.cli.common import say
from recognizer.cli.console import prepare_streams
from recognizer.errors import ParameterError, RecognizerError

COMMANDS = {
    "demo": "demo",
    "train": "train",
    "recognize": "recognize",
    "evaluate": "evaluate",
    "compare": "evaluate",
    "crossval": "evaluate",
    "inspect": "inspect",
    "features": "features",
    "adapt": "change",
    "add": "change",
    "remove": "change",
    "check": "check",
    "split": "split",
    "listen": "listen",
    "studio": "studio",
    "serve": "serve",
}


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of use, and not of the alphabet.


@click.group(
    cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(__version__, message="recognizer %(version)s", help="Print the version.")
def _overview() -> None:
    """Train a recognizer for your own spoken words, in any language, offline.

    \b
    Example:
      recognizer demo
    """


def _run(arguments: list[str]) -> None:
    """Click's own `main` would expand wildcards in words on Windows, and exit with 1 on Ctrl-C."""
    # Only the subcommand that is called is imported, if one is: the others would slow its start.
    names = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
    _overview.commands = {
        name: getattr(importlib.import_module(f"recognizer.cli.{COMMANDS[name]}"), name)
        for name in names
    }
    try:
        with _overview.make_context("recognizer", arguments) as context:
            _overview.invoke(context)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.exceptions.Exit as ending:
        sys.exit(ending.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 if every input was processed, 1 if one was not, and 2 for a wrong call."""
    arguments = sys.argv[1:] if arguments is None else arguments
    prepare_streams()
    try:
        try:
            _run(list(arguments))
        finally:
            sys.stdout.flush()
    except RecognizerError as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, ParameterError) else 1)
    except OSError as error:
        # Standard output is closed or full. Python would try it again on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            say(f"error: {error}")
        sys.exit(1)
