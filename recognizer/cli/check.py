"""`recognizer check`."""

import json

import typer

from recognizer.cli import common
lazy import recognizer


def check(
    corpus: common.Corpus,
    as_json: common.Json = False,
    split: common.Split = None,
    pattern: common.Pattern = None,
    jobs: common.Jobs = None,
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
    raise typer.Exit(int(any(finding.kind == "unreadable" for finding in report.findings)))
