"""`recognizer evaluate`, `compare` and `crossval`."""

import json
from dataclasses import replace
from typing import Annotated

import typer

from recognizer.cli import common
from recognizer.cli.tables import print_table
from recognizer.outputs import REPORT, RESULTS, check_outputs
lazy import recognizer
lazy from recognizer.evaluation.report import Report
lazy from recognizer.evaluation.reports import listening, summary

LISTED = 12  # Rows of a table on the terminal.

Page = Annotated[
    str | None, typer.Option("--report", metavar="FILE.html", help="Write a page with charts.")
]
Sheet = Annotated[
    str | None, typer.Option("--csv", metavar="FILE.csv", help="Write each clip's result.")
]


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
    raise typer.Exit(int(bool(report.unreadable)))


def evaluate(
    model: common.Model,
    corpus: common.Corpus,
    as_json: common.Json = False,
    page: Page = None,
    sheet: Sheet = None,
    threshold: common.Thresholds = None,
    split: common.Split = None,
    pattern: common.Pattern = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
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
    name = " ".join([model, *(f"--threshold {text}" for text in threshold or [])])
    _deliver(replace(report, model=name), as_json, page, sheet)


def compare(
    first: Annotated[str, typer.Argument(metavar="FIRST", help="A model.")],
    second: Annotated[str, typer.Argument(metavar="SECOND", help="The model to set against it.")],
    corpus: common.Corpus,
    as_json: common.Json = False,
    page: Page = None,
    sheet: Sheet = None,
    split: common.Split = None,
    pattern: common.Pattern = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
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


def crossval(
    corpus: common.Corpus,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="The number of folds.")] = 5,
    recipe: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="accurate (the default) or fast.")
    ] = None,
    states: Annotated[
        list[int] | None, typer.Option(min=1, metavar="N", help="States a word.")
    ] = None,
    mixtures: Annotated[
        list[int] | None, typer.Option(min=1, metavar="N", help="Gaussians a state.")
    ] = None,
    mmi: Annotated[
        list[bool] | None, typer.Option("--mmi/--no-mmi", help="End with MMI training, or do not.")
    ] = None,
    encoder: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An encoder, as for train.")
    ] = None,
    features: Annotated[
        list[str] | None, typer.Option(metavar="PRESET", help="A front end, as for train.")
    ] = None,
    as_json: common.Json = False,
    page: Page = None,
    sheet: Sheet = None,
    split: common.Split = None,
    pattern: common.Pattern = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
) -> None:
    """Train and test on folds of one corpus, keeping speakers apart.

    Repeat --recipe, --states, --mixtures, --encoder or --features, or give --mmi and --no-mmi, to
    compare every combination with the first, on the same folds.

    \b
    Example:
      recognizer crossval my-words/ --recipe fast --recipe accurate
    """

    check_outputs([(page, REPORT), (sheet, RESULTS)], [corpus, *(features or [])])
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
