"""The path that gives a take another word, and keeps what else its name says."""

import os
import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from itertools import count
from pathlib import Path

from recognizer.corpora import NOT_WORDS, word_folder
from recognizer.corpora.files import stem
from recognizer.corpora.patterns import compiled, names
from recognizer.corpora.takes import folder_word, is_added_take, next_take_names
from recognizer.labels import appearance


def _in_layout(name: str, old: str, new: str, patterns: Sequence[str]) -> Iterator[str]:
    """Yield names in the corpus's own layout, with ever higher numbers."""
    for pattern in patterns:
        match = compiled(pattern).fullmatch(name)
        if not match or appearance(folder_word(match["word"])) != appearance(old):
            continue
        before, after = name[: match.start("word")], name[match.end("word") :]
        after = after.replace(f"/{match['word']}_", f"/{word_folder(new)}_")  # yes/yes_ann_0
        named, tails = before + word_folder(new), iter([after])
        if last := re.search(r"[0-9]+(?=[^0-9/]*\Z)", after):
            head, tail, digits = after[: last.start()], after[last.end() :], len(last[0])
            tails = (f"{head}{number:0{digits}d}{tail}" for number in count(int(last[0])))
        wanted = names([pattern], [name])[name]._replace(word=new)
        for each in (named + tail for tail in tails):
            if names([pattern], [each]).get(each) != wanted:
                return
            yield each
        return


def free_path(
    root: Path, path: Path, old: str, new: str, patterns: Sequence[str], taken: Container[Path]
) -> Path:
    """Return where a take of ``old``, once at ``path`` below ``root``, can lie as one of ``new``.

    No file is there yet, and it is not among the ``taken``.
    """
    name = unicodedata.normalize("NFC", stem(path.as_posix()))
    is_ours = len(path.parts) == 2 and is_added_take(name)

    def choices() -> Iterator[Path]:
        if old == new:
            yield path
        if is_ours and not (root / word_folder(new)).exists():  # A renamed word keeps its numbers.
            yield Path(word_folder(new), path.name)
        if not is_ours and NOT_WORDS.isdisjoint((old, new)):
            yield from (Path(each + path.suffix) for each in _in_layout(name, old, new, patterns))
        folder = word_folder(new)
        yield from (Path(folder, each + path.suffix) for each in next_take_names(root / folder))

    paths = (root / choice for choice in choices())
    return next(path for path in paths if path not in taken and not os.path.lexists(path))
