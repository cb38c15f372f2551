"""`recognizer demo`."""

import os
import shlex
import subprocess
import time

import click

import recognizer
from recognizer import corpora, shipped
from recognizer.cli import common


def _quoted(path: os.PathLike[str]) -> str:
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(os.fspath(path))


@click.command
def demo() -> None:
    """Train on a small synthetic corpus, test on unseen voices, and recognize a file.

    \b
    Example:
      recognizer demo
    """
    folder, began = shipped.folder("corpora") / "demo", time.perf_counter()
    with common.progress_bar() as progress:
        model = recognizer.train(folder / "train.csv", progress=progress)
    print(f"Trained on {model.training['takes']} takes of synthetic speech", end=" ")
    print(f"in {time.perf_counter() - began:.1f} s: {', '.join(model.words)}")
    report = recognizer.evaluate(model, folder / "test.csv")
    right = f"{report.total - report.errors} of {report.total}"
    print(f"Unseen voices: {right} right ({report.accuracy:.1%})")
    clip = corpora.load(folder / "test.csv").utterances[0].path
    print(f"{os.path.basename(clip)}: {common.describe(model.recognize(clip))}")
    print(
        "\nTry next:",
        f"  recognizer train {_quoted(folder / 'train.csv')} -o demo.model",
        f"  recognizer evaluate demo.model {_quoted(folder / 'test.csv')} --report demo.html",
        f"  recognizer recognize demo.model {_quoted(folder / clip)} --top 3",
        "  recognizer studio my-words    # record words of your own",
        sep="\n",
    )
