"""Deleted takes. Each deletion has a bin, which holds its files under their former paths."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from recognizer.corpora import Utterance
from recognizer.corpora.folders import word_folders
from recognizer.files import write_atomically
from recognizer.studio.catalogue import Take

LABELS = ".labels.json"  # By path, the word and the speaker. Release 0.1.0 left them to the paths.


def move_all(moves: Mapping[Path, Path]) -> None:
    """Move every file or folder to its new path, or else none."""
    done: list[Path] = []
    made: list[Path] = []
    try:
        for source, target in moves.items():
            for folder in reversed(target.parents):
                if not folder.exists():
                    folder.mkdir()
                    made.append(folder)
            source.rename(target)
            done.append(source)
    except OSError:
        for source in reversed(done):
            moves[source].rename(source)
        for folder in reversed(made):
            folder.rmdir()
        raise


def with_emptied_folders(root: Path, paths: Sequence[Path], audio: Iterable[str]) -> list[Path]:
    """Put in place of the paths the folders that hold no other audio: one would stop `train`."""
    left = Counter(folder for file in audio for folder in Path(file).parents)
    left.subtract(folder for path in paths for folder in path.parents)
    chains = ((path, *path.parents[: len(path.parts) - len(root.parts) - 1]) for path in paths)
    return list(dict.fromkeys([own for own in chain if not left[own]][-1] for chain in chains))


class Bin:
    def __init__(self, folder: Path, root: Path) -> None:
        self.folder, self.root = folder, root

    @classmethod
    def filled(cls, folder: Path, root: Path, takes: Sequence[Take], paths: list[Path]) -> Bin:
        """Return a new bin in ``folder``, with the ``paths`` that hold the takes moved into it."""
        last = max((int(own.folder.name) for own in cls.all_in(folder, root)), default=0)
        new = cls(folder / str(max(time.time_ns(), last + 1)), root)
        new.folder.mkdir()
        labels = {
            take.path.relative_to(root).as_posix(): (take.word, take.utterance.speaker)
            for take in takes
        }
        try:
            write_atomically(new.folder / LABELS, json.dumps(labels).encode())
            move_all({path: new.folder / path.relative_to(root) for path in paths})
        finally:
            new.tidy()
        return new

    @classmethod
    def all_in(cls, folder: Path, root: Path) -> list[Bin]:
        """Return the bins, the latest first."""
        found = (cls(path, root) for path in folder.glob("*/") if path.name.isdecimal())
        return sorted(found, key=lambda own: -int(own.folder.name))

    @property
    def seconds(self) -> float:
        """When the deletion was made, since the epoch."""
        return int(self.folder.name) / 1e9

    def files(self) -> list[Path]:
        found = (path for path in self.folder.rglob("*") if path.is_symlink() or not path.is_dir())
        return sorted(path for path in found if path != self.folder / LABELS)

    def takes(self) -> list[Take]:
        try:
            labels, files = json.loads((self.folder / LABELS).read_bytes()), set(self.files())
            found = [
                Utterance(str(path), *label)
                for name, label in labels.items()
                if (path := self.folder / name) in files
            ]
        except FileNotFoundError, ValueError:
            found = word_folders(str(self.folder)).utterances
        return [Take.of(utterance, self.root) for utterance in found]

    def tidy(self) -> None:
        """Remove the folders that are empty, and the bin itself if it is."""
        if not self.files():
            (self.folder / LABELS).unlink(missing_ok=True)
        for folder in sorted([self.folder, *self.folder.rglob("*/")], reverse=True):
            with suppress(OSError):
                folder.rmdir()
