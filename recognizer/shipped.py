"""The presets, models and demo corpus that are installed with the package."""

from importlib import import_module
from pathlib import Path


def folder(kind: str) -> Path:
    """Return the installed place of the top-level folder "features", "models" or "corpora"."""
    return Path(import_module(f"recognizer._{kind}").__path__[0])


def names(kind: str, suffix: str) -> list[str]:
    """Return the names of the shipped files with a suffix."""
    return sorted(path.stem for path in folder(kind).glob(f"*{suffix}"))
