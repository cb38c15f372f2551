"""An HMM as a safetensors file: its arrays, with the kind of emissions and a checksum."""

from __future__ import annotations

import json
import os
import zlib
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from recognizer.errors import ModelError, ParameterError, RecognizerError
from recognizer.files import FilePath, write_atomically
from recognizer.models.emissions import Categorical, Emissions
from recognizer.models.gaussian import Gaussian, GaussianMixture
from recognizer.models.topology import Topology

KEY, FORMAT = "word-recognizer.hmm", 1
KINDS = {kind.__name__: kind for kind in (Categorical, Gaussian, GaussianMixture)}
MARK = f'{{"__metadata__":{{"{KEY}":'.encode()  # How the header begins, after its length


def write(path: FilePath, topology: Topology, emissions: Emissions) -> None:
    """Equal models give equal bytes."""
    kind = type(emissions).__name__
    if KINDS.get(kind) is not type(emissions):
        raise ModelError(f"{path}: cannot write: only {', '.join(KINDS)} emissions can be saved")
    parts = {name: getattr(topology, name) for name in ("start", "transitions", "final")}
    parts |= {name: getattr(emissions, name) for name in emissions.PARAMETERS}
    arrays = {name: np.ascontiguousarray(part) for name, part in parts.items() if part is not None}
    text = json.dumps({"format": FORMAT, "emissions": kind, "checksum": _checksum(arrays)})
    try:
        if os.path.isfile(path) and os.path.getsize(path) and not _is_hmm(path):
            raise ModelError(f"{path}: is not a saved HMM, so it is not replaced")
        write_atomically(path, safetensors.numpy.save(arrays, {KEY: text}))
    except OSError as error:
        raise ModelError(f"{path}: cannot write: {error.strerror}") from error
    except RecognizerError as error:
        raise ModelError(str(error)) from error.__cause__


def read(path: FilePath) -> tuple[Topology, Emissions]:
    try:
        if not os.path.isfile(path):
            raise ModelError(f"{path}: {'not a file' if os.path.exists(path) else 'no such file'}")
        if not _is_hmm(path):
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
        kind = KINDS[description["emissions"]]
        emissions = kind(*(arrays[name] for name in kind.PARAMETERS))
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


def _is_hmm(path: FilePath) -> bool:
    """Look only at how the file begins, so that a damaged HMM still counts as one."""
    with open(path, "rb") as file:
        return file.read(8 + len(MARK))[8:] == MARK


def _checksum(arrays: dict[str, np.ndarray]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(
            f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes(), checksum
        )
    return checksum
