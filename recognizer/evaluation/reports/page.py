"""A report as one HTML page that needs no script, network or other file."""

lazy import jinja2

from recognizer import __version__
from recognizer.evaluation.measures import Measures
from recognizer.evaluation.reports import listening, mistakes, summary
from recognizer.evaluation.reports.matrix import Matrix
from recognizer.files import FilePath
from recognizer.outputs import REPORT, write_output
from recognizer.wording import counted

MOST_ROWS = 2_000  # Of any one list. It is over the matrix's cells, so each can lead to a clip.
MOST_MARKS = 5_000  # In the map of the whole matrix.


def _render(report: Measures, framed: bool) -> str:

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recognizer.evaluation.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(thousands="{:,}".format, counted=counted)
    environment.globals.update(
        summary=summary,
        listening=listening,
        MOST_ROWS=MOST_ROWS,
        MOST_MARKS=MOST_MARKS,
        AUDIO_BYTES=mistakes.AUDIO_BYTES,
        AUDIO_CLIPS=mistakes.AUDIO_CLIPS,
        CLIP_SECONDS=mistakes.CLIP_SECONDS,
    )
    matrix = Matrix.of(report)
    return environment.get_template("page.html").render(
        report=report,
        matrix=matrix,
        mistakes=mistakes.gather(report.outcomes, matrix, MOST_ROWS),
        thresholds=sorted({round(own, 3) for own in report.thresholds}),
        framed=framed,
        version=__version__,
    )


def framed_page(report: Measures) -> str:
    """Return the page for a frame's ``srcdoc``. It holds the audio and paths of mistakes."""
    return _render(report, framed=True)


def write_page(report: Measures, path: FilePath) -> None:
    page = _render(report, framed=False)
    write_output(path, REPORT, f"{page}\n<!-- ".encode(errors="backslashreplace"))
