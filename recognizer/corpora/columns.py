"""Which column of a table holds what."""

import re
from typing import NamedTuple

from recognizer.corpora.parts import part_named
from recognizer.corpora.tables import Table
from recognizer.errors import CorpusError

# The headers of each column. The first is ours, and wins when a table has several.
HEADERS = {
    "path": ("path", "file_name", "filename", "file", "file_path", "filepath", "audio", "wav"),
    "word": ("word", "label", "sentence", "transcription", "transcript", "text"),
    "speaker": ("speaker", "speaker_id", "client_id"),
    "split": ("split", "set", "subset", "partition"),
}
# These often stand beside a better column, so they count only where there is none.
WEAK_HEADERS = {
    "path": ("link", "audio_filepath", "audio_path", "audio_file", "wav_filename"),
    "word": ("class", "keyword", "command", "category"),
}
TIMES = {
    "start": ("start", "begin", "beginning", "onset", "tmin", "xmin"),
    "end": ("end", "stop", "finish", "tmax", "xmax"),
    "duration": ("duration", "dur", "length", "len"),
    "offset": ("offset",),
}
SECONDS_A_UNIT = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
}
COUNTED_UNITS = re.compile(r"(sample|frame|index|idx|pos|position|min|minute|u|microsecond)s?")
FILLER = ("time", "t", "in", "at", "seg", "segment", "clip", "word", "audio")


class Time(NamedTuple):
    column: int
    seconds: float  # In one unit of the column.


def is_header(header: list[str]) -> bool:
    return all({*HEADERS[role], *weak} & set(header) for role, weak in WEAK_HEADERS.items())


def is_our_results(table: Table) -> bool:
    return {"label", "best"} <= set(table.header)


def _only(table: Table, role: str, found: list[int]) -> int | None:
    """Return the column that ``found`` holds. Of several, one must have the role's own name."""
    found = [at for at in found if table.header[at] == role] or found
    if len(found) > 1:
        rivals = " and ".join(table.header[at] for at in found)
        raise CorpusError(
            f"{table.where}: ambiguous: the columns {rivals} could each be the {role}; "
            f"name exactly one of them {role}"
        )
    return found[0] if found else None


def text_columns(table: Table) -> dict[str, int]:
    """Find the path, the word, and perhaps the speaker and the split."""
    header, columns = table.header, {}
    for role, names in HEADERS.items():
        if set(names).isdisjoint(header):
            names = WEAK_HEADERS.get(role, ())
        found = [at for at, name in enumerate(header) if name in names]
        if role == "split":
            found = [at for at in found if any(part_named(row[at]) for _, row in table.rows)]
        if (at := _only(table, role, found)) is not None:
            columns[role] = at
    if is_our_results(table):  # There, `word` is what the model heard.
        columns["word"] = header.index("label")
    elif {"word", "label"} <= set(header):
        pairs = {(row[columns["word"]], row[header.index("label")]) for _, row in table.rows}
        if {word == label for word, label in pairs} == {True, False}:
            raise CorpusError(
                f"{table.where}: ambiguous: the columns word and label agree in some rows and not "
                "in others, as results and labels do; remove the one that is not what was said"
            )
    return columns


def time_columns(table: Table) -> dict[str, Time]:
    """Find the start, and the end or the duration."""
    found: dict[str, dict[int, str]] = {role: {} for role in TIMES}
    for at, name in enumerate(table.header):
        parts = [part for part in re.sub("time$", "_", name).split("_") if part not in FILLER]
        for role, names in TIMES.items():
            unit = "".join(part for part in parts if part not in names)
            is_unit = unit in SECONDS_A_UNIT or COUNTED_UNITS.fullmatch(unit)
            if is_unit and set(parts) & set(names):
                found[role][at] = unit
    # An offset follows an onset, but in NeMo's manifests it leads a duration.
    if offsets := found.pop("offset"):
        if found["start"] or found["duration"]:
            role = "end" if found["start"] else "start"
            found[role] = found[role] or offsets
        else:
            name = table.header[min(offsets)]
            raise CorpusError(f"{table.where}: ambiguous: name the column {name} start or end")
    if found["end"] or not found["start"]:  # A duration alone only describes the file.
        del found["duration"]
    times = {}
    for role, units in found.items():
        readable = [at for at, unit in units.items() if unit in SECONDS_A_UNIT]
        if (column := _only(table, role, readable)) is not None:
            times[role] = Time(column, SECONDS_A_UNIT[units[column]])
        elif units:
            raise CorpusError(
                f"{table.where}: the column {table.header[min(units)]} is not in seconds or "
                "milliseconds; give start and end in seconds"
            )
    return times
