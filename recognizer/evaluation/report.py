"""What an evaluation returns: its figures, and the ways to show them."""

import html
from dataclasses import dataclass, fields

from recognizer.evaluation.comparison import ComparedMeasures
from recognizer.evaluation.measures import Measures
from recognizer.evaluation.reports.page import framed_page, write_page
from recognizer.evaluation.reports.sheet import write_sheet
from recognizer.files import FilePath


@dataclass(frozen=True, eq=False, repr=False)
class Report(Measures):
    def save_csv(self, path: FilePath) -> None:
        """Write each clip's result, safe to open in a spreadsheet."""
        write_sheet(self, path)

    def save_html(self, path: FilePath) -> None:
        """Write a self-contained page. It holds the audio and paths of the worst mistakes."""
        write_page(self, path)

    def _repr_html_(self) -> str:
        """Show the page in a notebook, in a frame that keeps their styles apart."""
        style = "width: 100%; height: 48rem; border: 0"
        page = html.escape(framed_page(self))
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ComparedMeasures, Report):
    @classmethod
    def of(cls, reports: list[Report], speakers_apart: bool = False) -> Comparison:
        first = {own.name: getattr(reports[0], own.name) for own in fields(Report)}
        return cls(**first, reports=reports, speakers_apart=speakers_apart)
