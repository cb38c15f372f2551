"""A report as one HTML page that needs no script, network or other file."""

import base64
import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from recognizer import __version__, audio
from recognizer.errors import AudioError
from recognizer.evaluation.measures import Measures
from recognizer.evaluation.outcomes import Outcome
from recognizer.evaluation.reports import listening, summary
from recognizer.features.settings import HIGHEST_CHOSEN_RATE
from recognizer.outputs import REPORT, write_output
from recognizer.recognition.clips import read_clip

MATRIX_WORDS = 40  # More cannot be labelled on one screen.
MISTAKES = 24
MISTAKE_SECONDS = 4
LEAD_SECONDS = 0.5


class Matrix(NamedTuple):
    """Labels against argmaxes, for the clips of known words."""

    words: list[str]
    shown: list[str]  # All the words, or the most confused of them.
    counts: Counter[tuple[str, str]]
    totals: Counter[str]

    def elsewhere(self, label: str) -> int:
        """Count a row's clips that had no argmax, or one that is not shown."""
        return self.totals[label] - sum(self.counts[label, word] for word in self.shown)


def _matrix(report: Measures) -> Matrix:
    known = [outcome for outcome in report.outcomes if outcome.known]
    counts = Counter((o.label, o.best) for o in known if o.best is not None)
    totals = Counter(outcome.label for outcome in known)
    words = sorted({*totals, *(best for _, best in counts)})
    mistaken = (pair for pair, _ in counts.most_common() if pair[0] != pair[1])
    ranked = list(dict.fromkeys([*(word for pair in mistaken for word in pair), *words]))
    return Matrix(words, sorted(ranked[:MATRIX_WORDS]), counts, totals)


def _recording(outcome: Outcome) -> str | None:
    """Return a clip, or the seconds from just before its word, as base64 WAV."""
    try:
        samples, rate = read_clip(outcome.clip)
    except AudioError:  # It was moved since the test.
        return None
    size = MISTAKE_SECONDS * rate
    first = max(min(round(((outcome.start or 0) - LEAD_SECONDS) * rate), len(samples) - size), 0)
    part = audio.Audio(samples[first : first + size], rate)
    wav = audio.wav_bytes(audio.resample(part, min(rate, HIGHEST_CHOSEN_RATE)))
    return base64.b64encode(wav).decode()


def _worst(outcomes: Iterable[Outcome]) -> list[tuple[Outcome, str | None]]:
    """Return the most confident mistakes. Rejecting a word that the model lacks is not one."""
    wrong = (o for o in outcomes if not (o.correct or o.error) and (o.known or not o.rejected))
    ranked = sorted(wrong, key=lambda outcome: (outcome.rejected, -outcome.confidence))
    return [(outcome, _recording(outcome)) for outcome in ranked[:MISTAKES]]


def render_page(report: Measures) -> str:
    """Return the page. It holds the audio and paths of the worst mistakes."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recognizer.evaluation.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.globals.update(summary=summary, listening=listening)
    return environment.get_template("page.html").render(
        report=report,
        matrix=_matrix(report),
        mistakes=_worst(report.outcomes),
        version=__version__,
    )


def write_page(report: Measures, path: str | os.PathLike[str]) -> None:
    write_output(path, REPORT, f"{render_page(report)}\n<!-- ".encode(errors="backslashreplace"))
