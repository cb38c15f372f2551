"""The figures of long recordings in words, a table and a plot."""

import math
from typing import NamedTuple

from recognizer.evaluation.recordings import Counts, Listening
from recognizer.evaluation.reports.summary import Figure, Table, percent
from recognizer.wording import counted

LISTED_THRESHOLDS = 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999
FALSE = "false words an hour"


class Dot(NamedTuple):
    x: float  # Shares of the axes.
    y: float
    title: str


class Plot(NamedTuple):
    title: str
    across: str
    up: str
    most_across: float
    most_up: float
    unit: str
    dots: list[Dot]
    in_use: Dot


def title(heard: Listening) -> str:
    count = counted(len(heard.recordings), "recording")
    return f"Listening to {count}, {heard.seconds / 60:.1f} minutes"


def figures(heard: Listening) -> list[Figure]:
    counts, listed = heard.counts, []
    for name, count, how in (
        ("Words heard", counts.heard, "reported once, as themselves"),
        ("Words missed", counts.missed, "not reported"),
        ("Wrong words", counts.wrong, "reported as another word, or twice"),
    ):
        if heard.words:
            detail = f"{count:,} of {counted(heard.words, 'word')} {how}"
            listed.append(Figure(name, percent(count / heard.words), detail))
    detail = f"{counts.false:,} in all; at most {heard.most_false_an_hour:,.1f}, at 95% confidence"
    listed.append(Figure(FALSE.capitalize(), f"{heard.an_hour(counts.false):,.1f}", detail))
    if heard.delays:
        median, late = heard.delays
        detail = f"the median after a label's end; 95% within {late:.2f} s"
        listed.append(Figure("Delay", f"{median:.2f} s", detail))
    return listed


def thresholds(heard: Listening) -> Table:
    def row(threshold: float, counts: Counts) -> list[str]:
        shares = (percent(count / heard.words) for count in counts[:3] if heard.words)
        return [f"{threshold:g}", *shares, f"{heard.an_hour(counts.false):,.1f}"]

    header = ["threshold", *(Counts._fields[:3] if heard.words else ()), FALSE]
    rows = [row(threshold, heard.curve[threshold]) for threshold in LISTED_THRESHOLDS]
    return Table("Listening at other thresholds", header, rows)


def _round_above(value: float) -> float:
    """Return an axis's end whose fifths are round."""
    power = 10 ** math.floor(math.log10(max(value, 1)))
    return next(step * power for step in (1, 2.5, 5, 10) if step * power >= value)


def plot(heard: Listening) -> Plot:
    """Set the words that are lost against false words; with no words, those against thresholds."""
    points = []
    for threshold, counts in (*heard.curve.items(), (heard.threshold, heard.counts)):
        rate, lost = heard.an_hour(counts.false), 100 - 100 * counts.heard / max(heard.words, 1)
        label = f"threshold {threshold:g}: {rate:,.1f} {FALSE}"
        points.append(
            (rate, lost, f"{label}, {lost:.1f}% not heard")
            if heard.words
            else (threshold, rate, label)
        )
    xs, ys, _ = zip(*points, strict=True)
    across, up = _round_above(max(xs)), _round_above(max(ys))
    *dots, in_use = (Dot(x / across, y / up, label) for x, y, label in points)
    if heard.words:
        names = "Misses against false words", FALSE, "words not heard"
        return Plot(*names, across, up, "%", dots, in_use)
    return Plot("False words", "threshold", FALSE, across, up, "", dots, in_use)
