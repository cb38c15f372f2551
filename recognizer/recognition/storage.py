"""The model file: one safetensors file with a JSON description and a checksum."""

import json
import os
import zlib
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from recognizer import shipped
from recognizer.errors import ModelError
from recognizer.recognition.format import VERSION, Parts, assemble, take_apart
lazy from recognizer.outputs import MODEL, write_output
lazy from recognizer.recognition.migration import from_format_1

KEY = "word-recognizer"
MAX_BYTES = 512 << 20


def _checksum(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> int:
    checksum = zlib.crc32(json.dumps(description).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).data, checksum)
    return checksum


def to_bytes(*parts: Any) -> bytes:
    """Return the file's content. Equal models give equal bytes."""
    description, tensors = take_apart(*parts)
    text = json.dumps({**description, "checksum": _checksum(description, tensors)}, allow_nan=False)
    return safetensors.numpy.save(tensors, {KEY: text})


def write(path: str | os.PathLike[str], data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise ModelError(f"{path}: the model is past the limit of {MAX_BYTES >> 20} MB")
    write_output(path, MODEL, data)


def _locate(model: str | os.PathLike[str]) -> str:
    """A file wins over a shipped model of the same name; a folder, such as a corpus, does not."""
    if os.path.isfile(model):
        return os.fspath(model)
    names = shipped.names("models", ".model")
    if model in names:
        return str(shipped.folder("models") / f"{model}.model")
    cause = "not a file" if os.path.exists(model) else "no such file"
    raise ModelError(f"{model}: {cause}; the shipped models are {', '.join(names)}")


def read(model: str | os.PathLike[str]) -> Parts:
    """Open and validate a model file, or a shipped model."""
    path = _locate(model)
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise ModelError(f"is past the limit of {MAX_BYTES >> 20} MB for a model")
        open(path, "rb").close()  # safetensors reports any failure to open as a missing file.
        with safe_open(path, "np") as file:
            text = (file.metadata() or {}).get(KEY)
            if text is None:
                raise ModelError("is a safetensors file from another program")
            description = json.loads(text)
            if description["format"] not in (1, VERSION):
                raise ModelError(
                    f"has format {description['format']!r}, and this version reads formats up to "
                    f"{VERSION}; upgrade word-recognizer"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if description.pop("checksum") != _checksum(description, tensors):
            raise ModelError("is damaged: its checksum does not match")
        if description["format"] == 1:
            description, tensors = from_format_1(description, tensors)
        return assemble(description, tensors)
    except ModelError as error:
        raise ModelError(f"{model}: {error}") from None
    except OSError as error:
        raise ModelError(f"{model}: {error.strerror or error}") from error
    except SafetensorError as error:
        cause = "is cut short" if "incomplete" in str(error) else "is not a model, or is cut short"
        raise ModelError(f"{model}: {cause}") from error
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise ModelError(f"{model}: is damaged: {type(error).__name__} {error}") from error
