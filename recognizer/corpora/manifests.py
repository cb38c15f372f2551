"""Tables with a header: our manifests, Common Voice's TSV and audiofolder's metadata.csv."""

import csv
import os
import re
from collections.abc import Iterator
from functools import partial

from recognizer.corpora.corpus import Listing, Parts, Utterance, counted, label
from recognizer.corpora.files import Folder, check_span, locate, read_lines, seconds
from recognizer.errors import CorpusError

# The headers of each column. The first is ours, and wins when a table has several.
HEADERS = {
    "path": ("path", "file_name", "filename", "file", "file_path", "filepath", "audio", "wav"),
    "word": ("word", "label", "sentence", "transcription", "transcript", "text"),
    "speaker": ("speaker", "speaker_id", "client_id"),
    "start": ("start",),
    "end": ("end",),
}
DELIMITERS = ",;\t|"
TITLE_LINES = 20  # how many lines of text may stand above the header
END = "\0"  # a last line that no text holds; an unclosed quote swallows it


def manifest(path: str, layout: str = "manifest") -> Listing:
    lines = read_lines(path)
    at, delimiter, header = _find_header(lines, path)
    columns = _columns(header, f"{path}, line {at + 1}")
    base, quoted = os.path.dirname(path), True
    if delimiter == "\t" and {"client_id", "path", "sentence"} <= set(header):
        layout, base, quoted = "Common Voice", os.path.join(base, "clips"), False

    utterances = []
    for where, row in _rows(lines, at + 1, delimiter, quoted, path):
        if not any(row) or (row[0].startswith("#") and not any(row[1:])):
            continue
        if any(row[len(header) :]):
            raise CorpusError(
                f"{where}: more cells than the header has; put quotes around a cell that holds "
                f"{delimiter!r}"
            )
        cells = {column: row[index] for column, index in columns.items() if index < len(row)}
        # Joined files repeat their header.
        if _header_name(cells.get("path", "")) != header[columns["path"]]:
            utterances.append(_utterance(cells, base, where))
    repeats = len(utterances) - len({(u.path, u.start, u.end) for u in utterances})
    notes = [f"{path}: an earlier row's clip is listed again in {counted(repeats, 'row')}"]
    return Listing(layout, utterances, notes if repeats else [])


def common_voice(folder: Folder) -> Parts | Listing | None:
    if "clips" not in folder.folders:
        return None
    tables = {"train": "train.tsv", "dev": "dev.tsv", "test": "test.tsv", "all": "validated.tsv"}
    found = {part: folder.join(name) for part, name in tables.items() if name in folder.others}
    if set(found) == {"all"}:
        return manifest(found["all"])
    if not found:
        return None
    return Parts("Common Voice", {part: partial(manifest, path) for part, path in found.items()})


def audiofolder(folder: Folder) -> Listing | None:
    if "metadata.csv" not in folder.others:
        return None
    path = folder.join("metadata.csv")
    try:
        _find_header(read_lines(path), path)
    except NoHeader:
        if folder.folders:
            return None  # notes beside the audio: the labels are the folders' names
    return manifest(path, "audiofolder")


class NoHeader(CorpusError):
    """The text has no line that names a path column and a word column."""


def _header_name(cell: str) -> str:
    return cell.strip().lstrip("\ufeff").casefold().replace(" ", "_")


def _find_header(lines: list[str], path: str) -> tuple[int, str, list[str]]:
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
        header = [_header_name(cell) for cell in cells]
        if all(set(HEADERS[column]) & set(header) for column in ("path", "word")):
            while not header[-1]:
                header.pop()
            return at, delimiter, header
    raise NoHeader(
        f"{path}: no header that names the columns path and word (and optionally speaker), "
        "separated by commas, semicolons or tabs"
    )


def _columns(header: list[str], where: str) -> dict[str, int]:
    columns = {}
    for column, names in HEADERS.items():
        found = [at for at, name in enumerate(header) if name == column]
        found = found or [at for at, name in enumerate(header) if name in names]
        if len(found) > 1:
            rivals = " and ".join(header[at] for at in found)
            raise CorpusError(
                f"{where}: ambiguous: the columns {rivals} could each be the {column}; "
                f"name exactly one of them {column}"
            )
        if found:
            columns[column] = found[0]
    return columns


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


def _utterance(cells: dict[str, str], base: str, where: str) -> Utterance:
    for column in ("path", "word"):
        if not cells.get(column):
            raise CorpusError(f"{where}: the {column} is missing")
    for column, cell in cells.items():
        if "\n" in cell:
            raise CorpusError(f"{where}: the {column} spans lines; is a quote left open?")
    start, end = (seconds(cells[c], where) if cells.get(c) else None for c in ("start", "end"))
    check_span(start, end, where)
    speaker = label(cells.get("speaker", "")) or None
    return Utterance(locate(base, cells["path"]), label(cells["word"]), speaker, start, end)
