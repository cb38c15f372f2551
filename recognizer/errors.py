"""The exception types. Each message is one line that names the input and the cause."""

import importlib
from types import ModuleType


class RecognizerError(Exception):
    """Base of every error that this package raises on purpose."""


class AudioError(RecognizerError):
    """A recording cannot be read, or is past a limit."""


class CorpusError(RecognizerError):
    """A corpus cannot be listed, or cannot train a model."""


class ModelError(RecognizerError):
    """A model file cannot be read or written."""


class ParameterError(RecognizerError, ValueError):
    """An argument is wrong. The command line exits with status 2."""


class MissingExtraError(RecognizerError, ImportError):
    """An optional dependency is not installed."""


def require(module: str, package: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which package ``purpose`` needs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(f"{purpose} needs an extra: pip install {package}") from error
