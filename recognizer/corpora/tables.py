"""A table's header and rows, from text as people type it and spreadsheets save it."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from recognizer.corpora.files import read_lines
from recognizer.errors import CorpusError

DELIMITERS = ",;\t|"
TITLE_LINES = 20  # how many lines of text may stand above the header
END = "\0"  # a last line that no text holds; an unclosed quote swallows it


class NoHeader(CorpusError):
    """The text has no line that names a path column and a word column."""


class Table(NamedTuple):
    header: list[str]  # As ``header_name`` spells it.
    where: str  # The header's place, for messages.
    rows: list[tuple[str, list[str]]]  # Each row's place, and a stripped cell for each column.
    is_common_voice: bool = False


def header_name(cell: str) -> str:
    """Spell "Start (s)", "start-s" and "StartS" alike."""
    return "_".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell).casefold()))


def read_table(path: str, is_header: Callable[[list[str]], bool]) -> Table:
    """Read delimited text, or JSON lines."""
    lines = read_lines(path)
    table = (_json_lines if path.lower().endswith(".jsonl") else _delimited)(lines, path, is_header)
    if table is None:
        raise NoHeader(
            f"{path}: no header that names the columns path and word (and optionally speaker), "
            "separated by commas, semicolons or tabs"
        )
    return table


def _json_lines(lines: list[str], path: str, is_header: Callable) -> Table | None:
    records = {}
    for number, line in enumerate(lines, 1):
        where = f"{path}, line {number}"
        try:
            if line.strip():  # Numbers stay as they are written: the label 1.0 is not 1.
                records[where] = dict(json.loads(line, parse_int=str, parse_float=str).items())
        except ValueError, AttributeError, RecursionError:
            raise CorpusError(f"{where}: not a JSON object") from None
    keys = list(dict.fromkeys(key for record in records.values() for key in record))

    def cell(value: object) -> str:
        return "" if value is None else (value if isinstance(value, str) else json.dumps(value))

    rows = [(where, [cell(own.get(key)).strip() for key in keys]) for where, own in records.items()]
    header = list(map(header_name, keys))
    return Table(header, path, rows) if is_header(header) else None


def _delimited(lines: list[str], path: str, is_header: Callable) -> Table | None:
    if not (found := _find_header(lines, is_header)):
        return None
    at, delimiter, header = found
    is_common_voice = delimiter == "\t" and {"client_id", "path", "sentence"} <= set(header)
    rows = []
    for where, row in _rows(lines, at + 1, delimiter, not is_common_voice, path):
        if not any(row) or (row[0].startswith("#") and not any(row[1:])):
            continue
        if any(row[len(header) :]):
            raise CorpusError(
                f"{where}: more cells than the header has; put quotes around a cell that holds "
                f"{delimiter!r}"
            )
        rows.append((where, (row + [""] * len(header))[: len(header)]))
    return Table(header, f"{path}, line {at + 1}", rows, is_common_voice)


def _find_header(lines: list[str], is_header: Callable) -> tuple[int, str, list[str]] | None:
    """Return the header's line index, the delimiter, and the names in the header."""
    filled = (at for at, line in enumerate(lines) if line.strip(' ,;\t\n"'))
    for _, at in zip(range(TITLE_LINES), filled, strict=False):
        # The header alone tells the delimiter: in the rows, paths and labels would mislead.
        line = re.sub(r'"[^"]*"', "name", lines[at][:2000])
        sniffer = csv.Sniffer()
        sniffer.preferred = sorted(DELIMITERS, key=line.count, reverse=True)
        try:
            delimiter = sniffer.sniff(line, DELIMITERS).delimiter
            cells = next(csv.reader([lines[at]], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        if is_header(header := list(map(header_name, cells))):
            while not cells[len(header) - 1].strip():
                header.pop()
            return at, delimiter, header
    return None


def _rows(
    lines: list[str], first: int, delimiter: str, quoted: bool, path: str
) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's place, for messages, and its stripped cells."""
    reader = csv.reader(
        [*lines[first:], END],
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    while True:
        where = f"{path}, line {first + reader.line_num + 1}"
        try:
            row = next(reader)
        except csv.Error as error:
            raise CorpusError(f"{where}: {error}; is a quote left open?") from None
        if row == [END]:
            return
        if row and row[-1].endswith(END):
            raise CorpusError(f"{where}: a quote is opened and never closed")
        yield where, [cell.strip() for cell in row]
