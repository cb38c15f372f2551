"""A report in words and tables, for the terminal and the page alike."""

from typing import Any, NamedTuple

from recognizer.evaluation.comparison import ComparedMeasures
from recognizer.evaluation.measures import Measures
from recognizer.evaluation.outcomes import Tally
from recognizer.wording import counted

LISTED_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)


class Figure(NamedTuple):
    name: str
    value: str
    detail: str


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # The rest are numbers.


def percent(share: float | None) -> str:
    """Never round to 0% or 100% what is not."""
    if share is None:
        return "-"
    return f"{share if share in (0, 1) else min(max(share, 0.0001), 0.9999):.2%}"


def span(interval: tuple[float, float]) -> str:
    return " to ".join(map(percent, interval))


def _share(name: str, count: int, total: int, detail: str) -> Figure:
    return Figure(name, percent(count / total), f"{count:,} of {counted(total, 'clip')} {detail}")


def figures(report: Measures) -> list[Figure]:
    """Return the headline figures that these clips can give."""
    known, rejection = report.in_vocabulary, report.rejection
    listed: list[Figure] = []
    for name, tally in ("Accuracy", report.tally), ("Accuracy on known words", known):
        if tally.total and (not listed or tally.total < report.total):
            counts = f"{counted(tally.errors, 'error')} in {counted(tally.total, 'clip')}"
            detail = f"{counts}; 95% interval {span(tally.interval)}"
            if not listed and known.total and (wide := report.speaker_interval):
                detail += f", or {span(wide)} over speakers"
            listed.append(Figure(name, percent(tally.accuracy), detail))
    if words := rejection.words:
        listed += [
            _share("Words rejected", rejection.words_rejected, words, "of known words"),
            _share("Wrong word accepted", rejection.words_wrong, words, "of known words"),
        ]
    if others := rejection.others:
        accepted = rejection.others_accepted
        figure = _share("Others accepted", accepted, others, "of other words or no word")
        listed.insert(len(listed) if words else 0, figure)
    if rejection.equal_error_rate is not None:
        detail = "where words rejected equals others accepted"
        listed.append(Figure("Equal error rate", percent(rejection.equal_error_rate), detail))
    if words and report.calibration_error is not None:
        detail = "the mean gap between confidence and accuracy"
        listed.append(Figure("Calibration error", f"{report.calibration_error:.3f}", detail))
    return listed


def breakdowns(report: Measures) -> dict[str, list[tuple[Any, Tally]]]:
    """Return tallies by word and by speaker, worst first, and by fold."""
    # A label that no clip could get right would only crowd out the others.
    missing = report.missing_labels
    words = {w: tally for w, tally in report.by_word.items() if missing.get(w) != tally.total}
    listed: dict[str, list[tuple[Any, Tally]]] = {
        kind: sorted(own.items(), key=lambda item: (item[1].accuracy, -item[1].rejected))
        for kind, own in (("word", words), ("speaker", report.by_speaker))
        if words
    }
    listed["fold"] = list(report.by_fold.items())
    return {kind: own for kind, own in listed.items() if own}


def _counts(tally: Tally) -> list[str]:
    return [*(f"{count:,}" for count in tally), percent(tally.accuracy), span(tally.interval)]


def tallies(kind: str, listed: list[tuple[Any, Tally]]) -> Table:
    header = [kind, "clips", "errors", "rejected", "accuracy", "95% interval"]
    return Table(f"By {kind}", header, [[str(name), *_counts(tally)] for name, tally in listed])


def confusions(report: Measures) -> Table:
    rows = [[label, best, f"{clips:,}"] for label, best, clips in report.confusions]
    return Table("Most confused", ["label", "taken for", "clips"], rows, 2)


def thresholds(report: Measures) -> Table:
    header = ["threshold", "words rejected", "wrong word accepted", "others accepted"]
    points = (point for point in report.rejection.curve if point.threshold in LISTED_THRESHOLDS)
    rows = [[f"{point.threshold:g}", *map(percent, point[1:])] for point in points]
    return Table("At other thresholds", header, rows if report.total else [])


def _size(report: Measures, name: str) -> str:
    return "-".join(map(str, dict.fromkeys(report.sizes.get(name, ()))))


def settings(report: Measures) -> Table | None:
    """Return the table that compares several settings or models, if there are several."""
    if not isinstance(report, ComparedMeasures) or not report.paired:
        return None
    kind = "setting" if report.folds else "model"
    header = [kind, "states", "mixtures", "errors", "rejected", "accuracy", "95% interval"]
    rows = [
        [own.model, _size(own, "states"), _size(own, "mixtures"), *_counts(own.tally)[1:]]
        for own in report.reports
    ]
    rows[0] += [""] * 4
    for row, (_, wins, losses, *p_values) in zip(rows[1:], report.paired, strict=True):
        row += f"{wins:,}", f"{losses:,}", *("-" if p is None else f"{p:.2g}" for p in p_values)
    header += ["wins", "losses", "p, clips", "p, speakers"]
    return Table(f"Each {kind} against the first", header, rows)


def subject(report: Measures) -> str:
    """Say what was tested on what."""
    count = len(report.each())
    what = f"{count} {'settings' if report.by_fold else 'models'}" if count > 1 else report.model
    if not isinstance(report, ComparedMeasures) or not report.folds:
        return f"{what} on {report.corpus}"
    if count == 1:
        what += f" ({_size(report, 'states')} states, {_size(report, 'mixtures')} mixtures)"
    apart = "speakers kept apart" if report.speakers_apart else "speakers not kept apart"
    return f"{what} on {report.corpus}, {report.folds} folds, {apart}"


def warnings(report: Measures) -> list[str]:
    """Return the warnings of every setting once, naming the setting unless all share it."""
    shared = [line for line in report.warnings if all(line in o.warnings for o in report.each())]
    rest = ((own.model, line) for own in report.each() for line in own.warnings)
    return shared + [f"{name}: {line}" for name, line in rest if line not in shared]


def notes(report: Measures) -> list[str]:
    return list(dict.fromkeys(line for own in report.each() for line in own.notes))
