"""`recognizer adapt`, `add` and `remove`: a new model from an old one."""

from typing import Annotated

import typer

import recognizer
from recognizer.cli import common
from recognizer.cli.train import save
from recognizer.corpora.corpus import counted
from recognizer.outputs import MODEL, check_output


def adapt(
    model: common.Model,
    corpus: common.Corpus,
    output: common.Output,
    unlabelled: Annotated[
        bool,
        typer.Option(
            "--unlabelled", help="CORPUS is any folder of recordings; labels are ignored."
        ),
    ] = False,
    pattern: common.Pattern = None,
    jobs: common.Jobs = None,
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


def add(
    model: common.Model,
    corpus: common.Corpus,
    output: common.Output,
    pattern: common.Pattern = None,
    jobs: common.Jobs = None,
) -> None:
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


def remove(
    model: common.Model,
    words: Annotated[list[str], typer.Argument(metavar="WORD", help="The words to take out.")],
    output: common.Output,
) -> None:
    """Take words out of a model.

    \b
    Example:
      recognizer remove commands go stop -o fewer.model
    """
    check_output(output, MODEL)
    smaller = recognizer.remove(common.open_model(model), words)
    save(smaller, output, f"Kept {counted(len(smaller.words), 'word')}")
