"""`recognizer evaluate`, `compare` and `crossval`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace

import click

from recognizer.cli import common
from recognizer.cli.tables import print_table
from recognizer.outputs import REPORT, RESULTS, check_outputs
lazy import recognizer
lazy from recognizer.evaluation.report import Report
lazy from recognizer.evaluation.reports import listening, summary

LISTED = 12  # Rows of a table on the terminal.

_page = click.option("--report", "page", metavar="FILE.html", help="Write a page with charts.")
_sheet = click.option("--csv", "sheet", metavar="FILE.csv", help="Write each clip's result.")


def _print_text(report: Report) -> None:
    print(common.printable(summary.subject(report)))
    for line in summary.warnings(report):
        print(f"Warning: {common.printable(line)}")
    if settings := summary.settings(report):
        print_table(*settings)
        print(f"\nThe first in detail: {common.printable(report.model)}")
    for name, value, detail in summary.figures(report):
        print(f"{name}: {value} ({detail})")
    for kind, tallies in summary.breakdowns(report).items():
        print_table(*summary.tallies(kind, tallies), limit=LISTED)
    print_table(*summary.confusions(report), limit=LISTED)
    print_table(*summary.thresholds(report))
    if report.listening:
        print(f"\n{listening.title(report.listening)}")
        for name, value, detail in listening.figures(report.listening):
            print(f"{name}: {value} ({detail})")
        print_table(*listening.thresholds(report.listening))


def _deliver(report: Report, as_json: bool, page: str | None, sheet: str | None) -> None:
    common.say(report.read)
    for line in summary.notes(report):
        common.say(f"note: {line}")
    for line in report.unreadable:
        common.say(f"error: {line}")
    try:  # The files come first, as a closed pipe must not lose them.
        if sheet:
            report.save_csv(sheet)
        if page:
            report.save_html(page)
    finally:
        if as_json:
            for line in summary.warnings(report):
                common.say(f"warning: {line}")
            print(json.dumps(report.to_dict(), allow_nan=False))
        else:
            _print_text(report)
    sys.exit(int(bool(report.unreadable)))


@click.command
@common.model
@common.corpus
@common.as_json
@_page
@_sheet
@common.thresholds
@common.split
@common.pattern
@common.jobs
@common.scheduler
def evaluate(
    model: str,
    corpus: str,
    as_json: bool,
    page: str | None,
    sheet: str | None,
    threshold: Sequence[str],
    split: str | None,
    pattern: str | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Measure a model's accuracy and rejection on labelled recordings.

    \b
    Example:
      recognizer evaluate words.model test.csv --report report.html
      recognizer evaluate words.model kitchen.flac
    """
    check_outputs([(page, REPORT), (sheet, RESULTS)], [model, corpus])
    opened = common.open_model(model, threshold)
    with common.progress_bar() as progress:
        report = recognizer.evaluate(
            opened,
            corpus,
            split=split,
            pattern=pattern,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    name = " ".join([model, *(f"--threshold {text}" for text in threshold)])
    _deliver(replace(report, model=name), as_json, page, sheet)


@click.command
@click.argument("first", help="A model.")
@click.argument("second", help="The model to set against it.")
@common.corpus
@common.as_json
@_page
@_sheet
@common.split
@common.pattern
@common.jobs
@common.scheduler
def compare(
    first: str,
    second: str,
    corpus: str,
    as_json: bool,
    page: str | None,
    sheet: str | None,
    split: str | None,
    pattern: str | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Test two models on the same clips, and whether their errors differ by more than chance.

    \b
    Example:
      recognizer compare ml.model mmi.model test.csv
    """
    check_outputs([(page, REPORT), (sheet, RESULTS)], [first, second, corpus])
    with common.progress_bar() as progress:
        options = {"split": split, "pattern": pattern, "scheduler": scheduler}
        comparison = recognizer.compare(
            first, second, corpus, jobs=jobs, progress=progress, **options
        )
    _deliver(comparison, as_json, page, sheet)


@click.command
@common.corpus
@click.option(
    "--folds", type=click.IntRange(2), default=5, metavar="N", help="The number of folds."
)
@click.option("--recipe", multiple=True, metavar="NAME", help="accurate (the default) or fast.")
@click.option("--states", type=click.IntRange(1), multiple=True, metavar="N", help="States a word.")
@click.option(
    "--mixtures", type=click.IntRange(1), multiple=True, metavar="N", help="Gaussians a state."
)
@click.option("--mmi/--no-mmi", multiple=True, help="End with MMI training, or do not.")
@click.option("--encoder", multiple=True, metavar="NAME", help="An encoder, as for train.")
@click.option("--features", multiple=True, metavar="PRESET", help="A front end, as for train.")
@common.as_json
@_page
@_sheet
@common.split
@common.pattern
@common.seed
@common.jobs
@common.scheduler
def crossval(
    corpus: str,
    folds: int,
    recipe: Sequence[str],
    states: Sequence[int],
    mixtures: Sequence[int],
    mmi: Sequence[bool],
    encoder: Sequence[str],
    features: Sequence[str],
    as_json: bool,
    page: str | None,
    sheet: str | None,
    split: str | None,
    pattern: str | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Train and test on folds of one corpus, keeping speakers apart.

    Repeat --recipe, --states, --mixtures, --encoder or --features, or give --mmi and --no-mmi, to
    compare every combination with the first, on the same folds.

    \b
    Example:
      recognizer crossval my-words/ --recipe fast --recipe accurate
    """
    check_outputs([(page, REPORT), (sheet, RESULTS)], [corpus, *features])
    with common.progress_bar() as progress:
        comparison = recognizer.crossval(
            corpus,
            folds,
            recipe=recipe or "accurate",
            states=states or None,
            mixtures=mixtures or None,
            mmi=mmi or None,
            encoder=encoder or None,
            features=features or "default",
            seed=seed,
            split=split,
            pattern=pattern,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    _deliver(comparison, as_json, page, sheet)
