"""Writing new takes into a folder-per-word corpus."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from recognizer.corpora.files import CLUTTER
from recognizer.errors import CorpusError
from recognizer.files import draft, remove_abandoned_drafts
from recognizer.labels import label

# What a system forbids or hides, and a percent sign that would read as an escape.
UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|]|%(?=[0-9A-Fa-f]{2})|\A\.|\.\Z')
WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|\Z)", re.I)
MAX_NAME_BYTES = 255
TAKE_NAME = re.compile(r"take-([0-9]+)\.\w+")
ADDED_TAKE = re.compile(r"/take-[0-9]{4,}\Z")


def word_folder(word: str) -> str:
    """Return a folder name that is safe on every system, and that loads as ``word`` again."""
    name = UNSAFE.sub(lambda match: _escape(match[0]), label(word))
    if not name:
        raise CorpusError("a word cannot be empty")
    if WINDOWS_DEVICE.match(name) or name in CLUTTER:
        name = _escape(name[0]) + name[1:]
    try:
        size = len(name.encode())
    except UnicodeEncodeError:
        raise CorpusError(f"the word {word!r} is not valid text") from None
    if size > MAX_NAME_BYTES:
        raise CorpusError(f"the word {word[:20]!r}... is too long for a folder's name")
    return name


@lru_cache(4096)
def folder_word(name: str) -> str:
    """Undo ``word_folder``."""
    try:
        return label(unquote(name, errors="strict")) or name
    except UnicodeDecodeError:
        return label(name)


def is_added_take(path: str) -> bool:
    """Whether a path without its suffix is named as ``add_take`` names one."""
    return ADDED_TAKE.search(path) is not None


def next_take_names(folder: Path) -> Iterator[str]:
    """Yield names, without a suffix, that count on from the takes in a word's folder."""
    matches = filter(None, (TAKE_NAME.fullmatch(path.name) for path in folder.glob("take-*")))
    last = max((int(match[1]) for match in matches), default=0)
    return (f"take-{number:04d}" for number in itertools.count(last + 1))


def _escape(text: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode())


def add_take(corpus_folder: str | os.PathLike[str], word: str, wav: bytes) -> Path:
    """Save ``wav`` as the word's next take. It appears whole or not at all, and replaces none."""
    (path,) = add_takes(corpus_folder, word, [wav])
    return path


def add_takes(
    corpus_folder: str | os.PathLike[str], word: str, wavs: Iterable[bytes]
) -> Iterator[Path]:
    """As ``add_take``, yielding each path once it is saved. The folder is listed only once."""
    corpus = Path(corpus_folder)
    folder = corpus / word_folder(word)
    try:
        is_new = not folder.is_symlink() and not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        if not folder.resolve().is_relative_to(corpus.resolve()):
            raise CorpusError(f"{folder}: a link that leads out of the corpus; nothing was saved")
        try:
            remove_abandoned_drafts(folder)
            names = next_take_names(folder)
            for wav in wavs:
                with draft(folder, wav) as written:
                    path = _publish(Path(written), names)
                yield path
        finally:
            # A word folder with no take in it would stop training.
            if is_new and not os.listdir(folder):
                folder.rmdir()
    except OSError as error:
        raise CorpusError(f"{folder}: cannot save the take: {error.strerror}") from None


def _publish(written: Path, names: Iterator[str]) -> Path:
    while True:
        path = written.with_name(f"{next(names)}.wav")
        try:
            try:
                os.link(written, path)  # unlike a rename, it fails if the name is taken
            except FileExistsError:
                raise
            except OSError:  # a memory card has no hard links: claim the name, then fill it
                path.touch(exist_ok=False)
                os.replace(written, path)
        except FileExistsError:
            continue
        return path
