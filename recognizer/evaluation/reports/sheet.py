"""Each clip's result as CSV that is safe to open in a spreadsheet."""

import csv
import io
from typing import Any

from recognizer.corpora.manifests import FORMULA
from recognizer.evaluation.measures import Measures
from recognizer.files import FilePath
from recognizer.outputs import RESULTS, write_output

COLUMNS = (
    *("path", "start", "end", "speaker", "label", "best", "word", "confidence", "correct"),
    *("reason", "error", "clip_in_training", "speaker_in_training", "model", "fold", "checksum"),
)


def _cell(value: Any) -> Any:
    if isinstance(value, str) and FORMULA.match(value):
        return f"'{value}"
    return int(value) if isinstance(value, bool) else value


def write_sheet(report: Measures, path: FilePath) -> None:
    """Write one row for each clip and setting."""
    text = io.StringIO()
    # Quoting all text keeps a cell whole in a spreadsheet that also splits at semicolons or tabs.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(text).writerow(COLUMNS)
    for setting in report.each():
        for o in setting.outcomes:
            clip = o.clip.path, o.clip.start, o.clip.end, o.clip.speaker, o.label
            answer = o.best, o.word, o.confidence, o.correct, o.reason, o.error
            context = o.clip_seen, o.speaker_seen, setting.model, o.fold
            writer.writerow(map(_cell, (*clip, *answer, *context, "")))
    body = text.getvalue().removesuffix('""\r\n')  # The checksum fills the last cell.
    # Excel reads UTF-8 only after a byte-order mark.
    write_output(path, RESULTS, body.encode("utf-8-sig", "backslashreplace"))
