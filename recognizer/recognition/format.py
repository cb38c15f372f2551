"""A model as a JSON description and named tensors, and back. docs/model-file.md lays it out."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from recognizer.decoding.words import Word, word_hmm
from recognizer.errors import ModelError
from recognizer.features.encoders.streams import SmallEncoder, WhisperEncoder
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import Layers, Transform
from recognizer.fitted import Edges, Rules
from recognizer.models.emissions.composite import Streams
from recognizer.models.emissions.gaussian import GaussianMixture
from recognizer.recognition.acoustics import Acoustics, Stream
from recognizer.recognition.decision import Decision
from recognizer.recognition.spotting import Spotting
from recognizer.recognition.validation import MIXTURE_PARTS, validate

VERSION = 2
KINDS: dict[str, type[Transform]] = {k.KIND: k for k in (Layers, SmallEncoder, WhisperEncoder)}
UNSAVED = ("read", "notes", "left_out")  # They name files, and models get shared.
WORD_SIZES = ("takes", "seconds", "pause_seconds")

Description = dict[str, Any]
Tensors = dict[str, np.ndarray]
Parts = tuple[Acoustics, Decision, Mapping[str, Any]]


def take_apart(
    acoustics: Acoustics, decision: Decision, training: Mapping[str, Any]
) -> tuple[Description, Tensors]:
    words, streams = acoustics.words + acoustics.unknown, []
    tensors = {
        "filterbank.weights": acoustics.filterbank.weights,
        "filterbank.hz": acoustics.filterbank.hz,
        "transitions": np.concatenate([word.band for word in words]),
        "exits": np.concatenate([word.exits for word in words]),
    }
    groups = {"silence": acoustics.silence, "other": acoustics.other}
    groups["words"] = acoustics.word_emissions
    if acoustics.unknown:
        groups["unknown"] = acoustics.unknown_rivals.word_emissions
    for name, (transform, variance) in acoustics.streams.items():
        settings, own = transform.stored()
        weight = acoustics.silence.stream_weights[name]
        streams.append({"name": name, "weight": weight, "kind": transform.KIND, **settings})
        tensors |= {f"{name}.transform.{key}": array for key, array in own.items()}
        tensors[f"{name}.variance"] = variance
        for group, emissions in groups.items():
            if name in emissions.parts:
                keys = (f"{name}.{group}.{part}" for part in MIXTURE_PARTS)
                tensors.update(zip(keys, emissions.parts[name].arrays, strict=True))
    entries = [{k: getattr(word, k) for k in ("name", "states", *WORD_SIZES)} for word in words]
    spotting = decision.spotting and decision.spotting.to_dict()
    description = {
        "format": VERSION,
        "front_end": asdict(acoustics.front_end),
        "streams": streams,
        "words": entries[: len(acoustics.words)],
        "unknown": entries[len(acoustics.words) :],
        "edges": acoustics.edges._asdict(),
        "decision": vars(decision) | {"rules": decision.rules._asdict(), "spotting": spotting},
        "training": {key: value for key, value in training.items() if key not in UNSAVED},
    }
    tensors = {
        name: np.ascontiguousarray(array, array.dtype if array.itemsize < 4 else np.float32)
        for name, array in tensors.items()
    }
    validate(description, tensors)
    return description, tensors


def _stream(entry: Mapping[str, Any], tensors: Tensors, front_end: FrontEnd) -> Stream:
    if entry["kind"] not in KINDS:
        raise ModelError(f"has a stream of the kind {entry['kind']!r}; upgrade word-recognizer")
    prefix, variance = f"{entry['name']}.transform.", tensors[f"{entry['name']}.variance"]
    own = {key.removeprefix(prefix): a for key, a in tensors.items() if key.startswith(prefix)}
    transform = KINDS[entry["kind"]].restored(entry, own)
    if transform.dimensions(front_end) != len(variance):
        raise ValueError("a stream's features do not fit its Gaussians")
    return Stream(transform, variance)


def assemble(description: Description, tensors: Tensors) -> Parts:
    validate(description, tensors)
    weights = {entry["name"]: entry["weight"] for entry in description["streams"]}

    def emissions(group: str, states: slice = slice(None)) -> Streams:
        names = [name for name in weights if f"{name}.{group}.means" in tensors]
        arrays = {n: [tensors[f"{n}.{group}.{p}"][states] for p in MIXTURE_PARTS] for n in names}
        return Streams({n: GaussianMixture.unchecked(*own) for n, own in arrays.items()}, weights)

    def words(group: str, before: int) -> Iterator[Word]:
        bands, exits, first = tensors["transitions"][before:], tensors["exits"][before:], 0
        for entry in description[group]:
            own = slice(first, first := first + entry["states"])
            hmm = word_hmm(bands[own], emissions(group, own))
            yield Word(entry["name"], hmm, exits[own], *map(entry.get, WORD_SIZES))

    front_end = FrontEnd.from_dict(description["front_end"])
    acoustics = Acoustics(
        Filterbank(front_end, tensors["filterbank.weights"], tensors["filterbank.hz"]),
        {entry["name"]: _stream(entry, tensors, front_end) for entry in description["streams"]},
        emissions("silence"),
        emissions("other"),
        tuple(words("words", 0)),
        Edges(**description["edges"]),
        tuple(words("unknown", sum(entry["states"] for entry in description["words"]))),
    )
    stored = description["decision"]
    spotting = stored.get("spotting") and Spotting.from_dict(stored["spotting"])
    decision = Decision(**stored | {"rules": Rules(**stored["rules"]), "spotting": spotting})
    return acoustics, decision, dict(description["training"])
