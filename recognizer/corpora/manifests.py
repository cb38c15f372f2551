"""Tables of takes: our manifests, audiofolder's metadata, Common Voice and its word clips."""

import os
import re
from functools import partial

from recognizer.corpora.columns import Time, is_header, is_our_results, text_columns, time_columns
from recognizer.corpora.corpus import Listing
from recognizer.corpora.files import Folder, check_span, locate, seconds
from recognizer.corpora.parts import Parts, divide, folder_parts, part_named
from recognizer.corpora.tables import NoHeader, Table, header_name, read_table
from recognizer.errors import CorpusError
from recognizer.labels import label
from recognizer.utterance import Utterance
from recognizer.wording import counted

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
METADATA = "metadata.csv", "metadata.jsonl"
# Common Voice's tables, and those of Multilingual Spoken Words, such as en_train.csv.
CLIP_TABLE = re.compile(r"(train|dev|test|validated)\.tsv|[\w-]+_(train|dev|test|splits)\.csv")
# What starts a formula in a spreadsheet. Some programs take the full-width signs too.
FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
GUARDED_FORMULA = re.compile(rf"\A'(?={FORMULA.pattern})")
NUMBER = re.compile(r"[\d.,:]+")


def manifest(path: str, layout: str = "manifest") -> Listing | Parts:
    """List a table's rows. If a column gives them several parts, that is its official split."""
    table, base = read_table(path, is_header), os.path.dirname(path)
    columns, times = text_columns(table), time_columns(table)
    name = table.header[columns["path"]]
    # Joined files repeat their header.
    rows = [
        (where, row)
        for where, row in table.rows
        if len(cell := row[columns["path"]]) > 2 * len(name) or header_name(cell) != name
    ]
    if is_our_results(table):
        rows = [(where, [GUARDED_FORMULA.sub("", cell) for cell in row]) for where, row in rows]
        # Its paths start where the evaluation was run, which may not be where it was saved.
        if rows and not os.path.exists(locate(base, rows[0][1][columns["path"]])):
            base = ""
    if table.is_common_voice:
        layout, base = "Common Voice", os.path.join(base, "clips")
    elif name == "link" and os.path.isdir(os.path.join(base, "clips")):
        layout, base = "Multilingual Spoken Words", os.path.join(base, "clips")
    takes = [_utterance(row, columns, times, base, where) for where, row in rows]
    if is_our_results(table):  # It has a row for each setting that was tested.
        return Listing(layout, list(dict.fromkeys(takes)))

    if len(times) < 2 and 2 * len({take.path for take in takes}) <= len(takes):
        read = {*columns.values(), *(time.column for time in times.values())}
        _refuse_unread_times(table._replace(rows=rows), read)
    listing = Listing(layout, takes)
    if repeats := len(takes) - len({(take.path, take.start, take.end) for take in takes}):
        listing.notes.append(
            f"{path}: an earlier row's clip is listed again in {counted(repeats, 'row')}"
        )
    named = [row[columns["split"]] for _, row in rows] if "split" in columns else []
    parts = list(map(part_named, named))
    if len(set(parts) - {None}) < 2:
        return listing
    for (where, _), written, part in zip(rows, named, parts, strict=True):
        if written and not part:
            raise CorpusError(f"{where}: the split is {written!r}, not train, dev or test")
    return divide(listing, parts)


def _refuse_unread_times(table: Table, read: set[int]) -> None:
    """Many rows for one file must mean parts of it, so numbers that we did not read are times."""
    unread = [
        name
        for at, name in enumerate(table.header)
        if at not in read and all(NUMBER.fullmatch(row[at]) for _, row in table.rows)
    ]
    if unread and table.rows:
        raise CorpusError(
            f"{table.where}: most rows share their file with another; if the numbers under "
            f"{' and '.join(map(repr, unread))} are times, head them start and end, in seconds"
        )


def _utterance(
    row: list[str], columns: dict[str, int], times: dict[str, Time], base: str, where: str
) -> Utterance:
    cells = {role: row[at] for role, at in columns.items()}
    for role, cell in cells.items():
        if "\n" in cell:
            raise CorpusError(f"{where}: the {role} spans lines; is a quote left open?")
    word, speaker = label(cells["word"]), label(cells.get("speaker", "")) or None
    if not (cells["path"] and word):
        raise CorpusError(f"{where}: the {'word' if cells['path'] else 'path'} is missing")
    span = {
        role: seconds(row[at], f"{where}, the {role}") * unit
        for role, (at, unit) in times.items()
        if row[at]
    }
    start = span.get("start")
    end = (start or 0) + span["duration"] if "duration" in span else span.get("end")
    check_span(start, end, where)
    return Utterance(locate(base, cells["path"]), word, speaker, start, end)


def _all_rows(path: str) -> Listing:
    found = manifest(path)
    return found if isinstance(found, Listing) else found.parts["all"]()


def tables_over_clips(folder: Folder) -> Parts | Listing | None:
    """Recognise one language of Common Voice or of Multilingual Spoken Words."""
    if "clips" not in folder.folders:
        return None
    matches = filter(None, map(CLIP_TABLE.fullmatch, folder.others))
    tables = {match[1] or match[2]: folder.join(match[0]) for match in matches}
    if "splits" in tables:
        return manifest(tables["splits"])
    if not tables.keys() - {"validated"}:
        return manifest(tables["validated"]) if tables else None
    layout = (
        "Common Voice" if min(tables.values()).endswith(".tsv") else "Multilingual Spoken Words"
    )
    listers = {part_named(name) or "all": partial(_all_rows, p) for name, p in tables.items()}
    return Parts(layout, dict(listers))


def audiofolder(folder: Folder) -> Listing | Parts | None:
    """Read a folder's metadata. Its rows may lie in train/ and test/."""
    for name in METADATA:
        if name in folder.others:
            try:
                found = manifest(folder.join(name), "audiofolder")
            except NoHeader:  # Notes beside the audio: the labels are in the names.
                continue
            if isinstance(found, Parts):
                return found
            parts = folder_parts(folder.path, found.utterances)
            return divide(found, parts) if len(set(parts)) > 1 else found
    return None
