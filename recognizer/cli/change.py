"""`recognizer adapt`, `add` and `remove`: a new model from an old one."""

from collections.abc import Sequence

import click

import recognizer
from recognizer.cli import common
from recognizer.cli.train import save
from recognizer.outputs import MODEL, check_output
from recognizer.wording import counted


@click.command
@common.model
@common.corpus
@common.output
@click.option(
    "--unlabelled", is_flag=True, help="CORPUS is any folder of recordings; labels are ignored."
)
@common.pattern
@common.jobs
def adapt(
    model: str, corpus: str, output: str, unlabelled: bool, pattern: str | None, jobs: int | None
) -> None:
    """Fit a model to one speaker, from a take or more of some or all of its words.

    \b
    Example:
      recognizer adapt commands my-takes/ -o mine.model
    """
    check_output(output, MODEL)
    with common.progress_bar() as progress:
        adapted = recognizer.adapt(
            common.open_model(model),
            corpus,
            unlabelled=unlabelled,
            pattern=pattern,
            jobs=jobs,
            progress=progress,
        )
    takes = adapted.training["changes"][-1]["takes"]
    save(adapted, output, f"Adapted to {counted(takes, 'take')}")


@click.command
@common.model
@common.corpus
@common.output
@common.pattern
@common.jobs
def add(model: str, corpus: str, output: str, pattern: str | None, jobs: int | None) -> None:
    """Add the words of a corpus to a model, without the corpus that it was trained on.

    \b
    Example:
      recognizer add commands new-words/ -o more.model
    """
    check_output(output, MODEL)
    with common.progress_bar() as progress:
        larger = recognizer.add(
            common.open_model(model), corpus, pattern=pattern, jobs=jobs, progress=progress
        )
    added = ", ".join(larger.training["changes"][-1]["words"]) or "`_unknown_` takes"
    save(larger, output, f"Added {common.printable(added)}")


@click.command
@common.model
@click.argument("words", nargs=-1, required=True, help="The words to take out.")
@common.output
def remove(model: str, words: Sequence[str], output: str) -> None:
    """Take words out of a model.

    \b
    Example:
      recognizer remove commands go stop -o fewer.model
    """
    check_output(output, MODEL)
    smaller = recognizer.remove(common.open_model(model), words)
    save(smaller, output, f"Kept {counted(len(smaller.words), 'word')}")
