"""Options and output that the subcommands share. Heavy imports wait until a command runs."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click
lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from recognizer.errors import ParameterError
lazy from recognizer.recognition.model import Recognizer, load
lazy from recognizer.recognition.results import Result

model = click.argument("model", help="A model file, or a shipped model's name.")
corpus = click.argument("corpus", help="A folder or a manifest.")
output = click.option("--output", "-o", required=True, metavar="MODEL", help="The model to write.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
jobs = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Threads to use. All cores by default."
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="One seed gives one result."
)
scheduler = click.option(
    "--scheduler", metavar="URL", help="Run on this dask.distributed scheduler."
)
split = click.option(
    "--split", metavar="PART", help="train, dev, test or all, of a corpus with an official split."
)
pattern = click.option(
    "--pattern",
    metavar="PATTERN",
    help="Where the paths below CORPUS hold the labels, as in '{speaker}/{word}_{take}'.",
)
thresholds = click.option(
    "--threshold",
    multiple=True,
    metavar="[WORD=]P",
    help="The confidence that all words, or one, need. 0 accepts any. May be repeated.",
)
rate = click.option(
    "--rate", type=int, metavar="HZ", help="The rate of raw 16-bit mono PCM on standard input."
)
any_sound = click.option(
    "--any-sound", is_flag=True, help="Let a click or a hiss be a word, as a voice can."
)


def printable(text: str) -> str:
    """Escape what would break a line or steer a terminal. Joiners in a script are kept."""
    return "".join(
        ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" or c in "\u2028\u2029" else c
        for c in text
    )


def say(message: str) -> None:
    """Print one line to standard error."""
    print(printable(message), file=sys.stderr)


def parse_thresholds(thresholds: Sequence[str]) -> list[tuple[float, str | None]]:
    """Read ``--threshold`` values: those for all words first, then those for single words."""
    parsed = []
    for text in sorted(thresholds, key=lambda text: "=" in text):
        word, equals, number = text.rpartition("=")
        try:
            value = float(number)
        except ValueError:
            value = -1
        if not 0 <= value <= 1 or (equals and not word):
            raise ParameterError(f"--threshold {text}: expected 0.5 or WORD=0.5, from 0 to 1")
        parsed.append((value, word or None))
    return parsed


def with_thresholds(model: Recognizer, thresholds: Sequence[str]) -> Recognizer:
    for value, word in parse_thresholds(thresholds):
        model = model.with_threshold(value, word)
    return model


def open_model(name: str, thresholds: Sequence[str] = ()) -> Recognizer:
    return with_thresholds(load(name), thresholds)


def describe(result: Result) -> str:
    """Return a result as a person reads it."""
    if result.word is None:
        return f"no word ({result.reason})"
    when = f"{result.start:.2f}-{result.end:.2f} s"
    return f"{printable(result.word)} (confidence {result.confidence:.2f}, {when})"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a ``progress(stage, done, total)`` function, which draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    console = Console(stderr=True)
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )
