"""`recognizer check`."""

import json
import sys

import click

from recognizer.cli import common
lazy import recognizer


@click.command
@common.corpus
@common.as_json
@common.split
@common.pattern
@common.jobs
def check(
    corpus: str, as_json: bool, split: str | None, pattern: str | None, jobs: int | None
) -> None:
    """Name bad or mislabelled takes, words that sound alike, and words that need more takes.

    Nothing is changed. The exit status is 1 only if a take cannot be read.

    \b
    Example:
      recognizer check my-words/
    """
    with common.progress_bar() as progress:
        report = recognizer.check(
            corpus, split=split, pattern=pattern, jobs=jobs, progress=progress
        )
    common.say(report.read)
    for note in report.notes:
        common.say(f"note: {note}")
    if as_json:
        print(json.dumps(report.to_dict()))
    else:
        print(*map(common.printable, report.lines()), sep="\n")
    sys.exit(int(any(finding.kind == "unreadable" for finding in report.findings)))
