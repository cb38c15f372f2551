"""Looking at folders and text files, as every layout does."""

import io
import math
import os
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from recognizer.errors import CorpusError

AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".w64", ".rf64"),
    *(".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".aac", ".webm", ".weba", ".mka"),
    *(".amr", ".3gp", ".wma", ".wv", ".m4b", ".m4r", ".mp2", ".mpga", ".snd", ".awb", ".3ga"),
    *(".mov", ".mkv", ".avi", ".m4v", ".ogv", ".wmv", ".asf", ".3g2", ".3gpp"),
)
# Audio with no header, or in a container that no decoder here opens. It is only counted.
UNREADABLE_SUFFIXES = (".raw", ".pcm", ".gsm", ".g722", ".ape", ".ac3", ".shn", ".flv", ".mpg")
# What archivers, file servers and Python leave among a user's folders.
CLUTTER = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "lost+found"})
MAX_TEXT_BYTES = 1 << 30


class Folder(NamedTuple):
    """The visible names in a folder, sorted."""

    path: str
    folders: list[str]
    audio: list[str]
    others: list[str]

    def join(self, *names: str) -> str:
        return os.path.join(self.path, *names)


def scan(path: str) -> Folder:
    found = Folder(path, [], [], [])
    with os.scandir(path) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in CLUTTER:
                continue
            if entry.is_dir():
                found.folders.append(entry.name)
            elif entry.name.lower().endswith(AUDIO_SUFFIXES):
                found.audio.append(entry.name)
            else:
                found.others.append(entry.name)
    return found


def walk(path: str, above: frozenset[str] = frozenset()) -> Iterator[Folder]:
    """Yield a folder and those below it. Links are followed, but not back into ``above``.

    To skip what lies below a folder, empty its ``folders``.
    """
    real = os.path.realpath(path)
    if real not in above:
        yield (folder := scan(path))
        for name in folder.folders:
            yield from walk(folder.join(name), above | {real})


def stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def read_lines(path: str) -> list[str]:
    """Return the lines of a UTF-8 file, each ending in at most a line feed."""
    with open(path, "rb") as file:
        data = file.read(1 << 16)
        # Binary files show themselves at once, and may be endless.
        while b"\0" not in data and len(data) <= MAX_TEXT_BYTES and (more := file.read(len(data))):
            data += more
    if len(data) > MAX_TEXT_BYTES:
        raise CorpusError(f"{path}: larger than {MAX_TEXT_BYTES >> 30} GB")
    advice = 'save it as UTF-8 ("CSV UTF-8" in a spreadsheet)'
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CorpusError(f"{path}, line {line}: not UTF-8 text; {advice}") from None
    if "\0" in text:
        raise CorpusError(f"{path}: not UTF-8 text; {advice}")
    return io.StringIO(text, newline=None).readlines()


def locate(base: str, written: str) -> str:
    """Return the path that a list means, which may have been written on another system."""
    path = os.path.join(base, written)
    if ("\\" in written or not written.isascii()) and not os.path.exists(path):
        written = written.replace("\\", "/")
        path = os.path.join(base, written)
        for form in ("NFC", "NFD"):
            if os.path.exists(other := os.path.join(base, unicodedata.normalize(form, written))):
                return other
    # A file named "-" is not standard input.
    return os.path.join(os.curdir, path) if path == "-" else path


def seconds(text: str, where: str) -> float:
    """Parse a time. Audacity and spreadsheets write the decimal comma of the user's locale."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise CorpusError(f"{where}: {text!r} is not a time in seconds")
    return value


def check_span(start: float | None, end: float | None, where: str) -> None:
    if (start or 0) < 0:
        raise CorpusError(f"{where}: the start, {start} s, is negative")
    if end is not None and end <= (start or 0):
        raise CorpusError(f"{where}: the end, {end} s, is not after the start")
