"""The model file: one safetensors file with a JSON description. docs/model-file.md lays it out."""

import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from recognizer import shipped
from recognizer.errors import ModelError
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import Layer
from recognizer.models.diagonal import DiagonalMixtures
from recognizer.outputs import MODEL, write_output
from recognizer.recognition.acoustics import Acoustics, Stream, Word
from recognizer.recognition.decision import Decision
from recognizer.recognition.validation import validate

FORMAT_VERSION = 1
KEY = "word-recognizer"
MAX_BYTES = 512 << 20
UNSAVED = ("read", "notes", "left_out")  # They name files, and models get shared.
MIXTURE_PARTS = ("weights", "means", "variances")

Parts = tuple[Acoustics, Decision, Mapping[str, Any]]


def _checksum(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> int:
    checksum = zlib.crc32(json.dumps(description).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).data, checksum)
    return checksum


def to_bytes(acoustics: Acoustics, decision: Decision, training: Mapping[str, Any]) -> bytes:
    """Return the file's content. Equal models give equal bytes."""
    validate(acoustics, decision)
    tensors = {"transitions": np.concatenate([word.transitions for word in acoustics.words])}
    for s, (stream, table) in enumerate(zip(acoustics.streams, acoustics.tables, strict=True)):
        tensors[f"{s}.variance"] = stream.variance
        for part in MIXTURE_PARTS:
            tensors[f"{s}.silence.{part}"] = getattr(stream.silence, part)
            tensors[f"{s}.other.{part}"] = getattr(stream.other, part)
            tensors[f"{s}.words.{part}"] = getattr(table, part)
        for index, layer in enumerate(stream.layers):
            tensors[f"{s}.{index}.weight"], tensors[f"{s}.{index}.bias"] = layer.weight, layer.bias
    tensors = {name: np.ascontiguousarray(array, np.float32) for name, array in tensors.items()}
    description = {
        "format": FORMAT_VERSION,
        "front_end": asdict(acoustics.front_end),
        "streams": [
            {
                "name": stream.name,
                "weight": stream.weight,
                "layers": [
                    {k: v for k, v in layer._asdict().items() if k not in ("weight", "bias")}
                    for layer in stream.layers
                ],
            }
            for stream in acoustics.streams
        ],
        "words": [
            {
                key: getattr(word, key)
                for key in ("name", "states", "takes", "seconds", "pause_seconds")
            }
            for word in acoustics.words
        ],
        "decision": asdict(decision),
        "training": {key: value for key, value in training.items() if key not in UNSAVED},
    }
    text = json.dumps({**description, "checksum": _checksum(description, tensors)}, allow_nan=False)
    return safetensors.numpy.save(tensors, {KEY: text})


def write(path: str | os.PathLike[str], *parts: Any) -> None:
    data = to_bytes(*parts)
    if len(data) > MAX_BYTES:
        raise ModelError(f"{path}: the model is past the limit of {MAX_BYTES >> 20} MB")
    write_output(path, MODEL, data)


def _assemble(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> Parts:
    def mixtures(prefix: str) -> DiagonalMixtures:
        return DiagonalMixtures(*(tensors[f"{prefix}.{part}"] for part in MIXTURE_PARTS))

    streams = []
    for s, entry in enumerate(description["streams"]):
        layers = tuple(
            Layer(
                weight=tensors[f"{s}.{index}.weight"],
                bias=tensors[f"{s}.{index}.bias"],
                **{**layer, "offsets": tuple(layer["offsets"])},
            )
            for index, layer in enumerate(entry["layers"])
        )
        shared = mixtures(f"{s}.silence"), mixtures(f"{s}.other"), tensors[f"{s}.variance"]
        streams.append(Stream(entry["name"], layers, entry["weight"], *shared))
    tables = [mixtures(f"{s}.words") for s in range(len(streams))]
    words, first = [], 0
    for entry in description["words"]:
        own = slice(first, first := first + entry["states"])
        words.append(
            Word(
                entry["name"],
                tensors["transitions"][own],
                tuple(table[own] for table in tables),
                entry["takes"],
                entry["seconds"],
                entry["pause_seconds"],
            )
        )
    front_end = FrontEnd.from_dict(description["front_end"])
    acoustics = Acoustics(front_end, tuple(streams), tuple(words))
    decision = Decision(**description["decision"])
    validate(acoustics, decision)
    return acoustics, decision, dict(description["training"])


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
            if description["format"] != FORMAT_VERSION:
                raise ModelError(
                    f"has format {description['format']!r}, and this version reads format "
                    f"{FORMAT_VERSION}; upgrade word-recognizer"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if description.pop("checksum") != _checksum(description, tensors):
            raise ModelError("is damaged: its checksum does not match")
        return _assemble(description, tensors)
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
