"""An HMM as a safetensors file: its arrays, with the kind of emissions and a checksum."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from recognizer.errors import ModelError, ParameterError, RecognizerError
from recognizer.files import FilePath
from recognizer.models.emissions.base import Categorical, Emissions
from recognizer.models.emissions.composite import Streams
from recognizer.models.emissions.gaussian import Gaussian, GaussianMixture
from recognizer.models.topology import Topology
from recognizer.outputs import SAVED_HMM, is_ours, write_output

KEY, FORMAT = "word-recognizer.hmm", 1
KINDS = {kind.__name__: kind for kind in (Categorical, Gaussian, GaussianMixture)}


def _described(emissions: Emissions, prefix: str = "") -> tuple[Any, dict[str, np.ndarray]]:
    """Return the kind of emissions, or for streams each one's weight and kind, and the arrays."""
    if isinstance(emissions, Streams):
        parts = {name: _described(part, f"{name}.") for name, part in emissions.parts.items()}
        kinds = {name: [emissions.stream_weights[name], own[0]] for name, own in parts.items()}
        return kinds, {key: array for _, own in parts.values() for key, array in own.items()}
    if KINDS.get(kind := type(emissions).__name__) is not type(emissions):
        raise ModelError(f"cannot write: only {', '.join(KINDS)} and Streams can be saved")
    return kind, {prefix + name: getattr(emissions, name) for name in emissions.PARAMETERS}


def _emissions(kind: Any, arrays: dict[str, np.ndarray], prefix: str = "") -> Any:
    if isinstance(kind, str):
        return KINDS[kind](*(arrays[prefix + name] for name in KINDS[kind].PARAMETERS))
    parts = {name: _emissions(own, arrays, f"{name}.") for name, (_, own) in dict(kind).items()}
    return Streams(parts, {name: weight for name, (weight, _) in kind.items()})


def write(path: FilePath, topology: Topology, emissions: Emissions) -> None:
    """Equal models give equal bytes."""
    try:
        kind, parts = _described(emissions)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    parts |= {name: getattr(topology, name) for name in ("start", "transitions", "final")}
    arrays = {name: np.ascontiguousarray(part) for name, part in parts.items() if part is not None}
    text = json.dumps({"format": FORMAT, "emissions": kind, "checksum": _checksum(arrays)})
    try:
        write_output(path, SAVED_HMM, safetensors.numpy.save(arrays, {KEY: text}))
    except RecognizerError as error:
        raise ModelError(str(error)) from error.__cause__


def read(path: FilePath) -> tuple[Topology, Emissions]:
    try:
        if not os.path.isfile(path):
            raise ModelError(f"{path}: {'not a file' if os.path.exists(path) else 'no such file'}")
        if not is_ours(path, SAVED_HMM):
            raise ModelError(f"{path}: is not a saved HMM")
        data = Path(path).read_bytes()
        arrays = safetensors.numpy.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        description = json.loads(header["__metadata__"][KEY])
        if description["format"] != FORMAT:
            raise ModelError(
                f"{path}: has format {description['format']!r}, and this version reads format"
                f" {FORMAT}; upgrade word-recognizer"
            )
        if description["checksum"] != _checksum(arrays):
            raise ModelError(f"{path}: is damaged: its checksum does not match")
        emissions = _emissions(description["emissions"], arrays)
        topology = Topology(arrays["start"], arrays["transitions"], arrays.get("final"))
        if emissions.states != topology.states:
            raise ModelError(f"{path}: is damaged: its parts differ in their numbers of states")
        return topology, emissions
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    except ParameterError as error:
        raise ModelError(f"{path}: is damaged: {error}") from error
    except (SafetensorError, ValueError, TypeError, LookupError) as error:
        raise ModelError(f"{path}: is damaged or cut short") from error


def _checksum(arrays: dict[str, np.ndarray]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(
            f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes(), checksum
        )
    return checksum
