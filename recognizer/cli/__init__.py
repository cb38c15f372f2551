"""The `recognizer` command. Each subcommand is the function of its name in a module here."""

import importlib
import os
import sys
from typing import Annotated

import typer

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


def _show_version(asked: bool) -> None:
    if asked:
        print(f"recognizer {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Train a recognizer for your own spoken words, in any language, offline.

    \b
    Example:
      recognizer demo
    """


def build(arguments: list[str]) -> typer.Typer:
    """Register only the subcommand that is called, if one is: the others would slow its start."""
    app = typer.Typer(
        callback=_overview,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        module = importlib.import_module(f"recognizer.cli.{COMMANDS[name]}")
        app.command(name)(getattr(module, name))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 if every input was processed, 1 if one was not, and 2 for a wrong call."""
    arguments = sys.argv[1:] if arguments is None else arguments
    prepare_streams()
    try:
        try:
            build(arguments)(arguments, prog_name="recognizer")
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
