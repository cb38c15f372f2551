"""What every model file must satisfy, checked before it is written and after it is read."""

from typing import Any

import numpy as np

from recognizer.decoding.words import MOVES
from recognizer.errors import ModelError
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import ENCODER, MFCC, surest
from recognizer.recognition.scoring import cue_names

MAX_STATES = 100  # In one word.
LARGEST = 1e9  # Bounds every parameter, so that no score overflows.
MIXTURE_PARTS = ("weights", "means", "variances")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ModelError(f"is not a valid model: {fault}")


def _within(values: Any, name: str, least: float = -LARGEST, most: float = LARGEST) -> None:
    array = np.asarray(values)
    _require(least <= array.min() and array.max() <= most, f"the {name} are out of range")


def _array(array: np.ndarray, shape: tuple[int, ...], name: str, least: float = -LARGEST) -> None:
    fits = array.shape == shape and array.size and array.dtype == np.float32
    _require(fits, f"the {name} have the wrong shape")
    _within(array, name, least)


def _distributions(rows: np.ndarray, shape: tuple[int, ...], name: str) -> None:
    _array(rows, shape, name, least=0)
    _require(np.abs(rows.sum(axis=1) - 1).max() < 1e-3, f"the {name} do not sum to 1")


def _words(words: list[dict], transitions: np.ndarray, exits: np.ndarray) -> None:
    sizes = [word["states"] for word in words]
    _require(all(isinstance(word["name"], str) for word in words), "a word is not text")
    _require(all(0 < size <= MAX_STATES for size in sizes), "a word has too many states")
    _within([(w["takes"], w["seconds"], w["pause_seconds"]) for w in words], "words' sizes", 0)
    _distributions(transitions, (sum(sizes), MOVES), "transitions")
    _array(exits, (sum(sizes),), "exits", least=0)
    ahead = np.concatenate([np.arange(size)[::-1] for size in sizes])  # States after each one.
    _require(not transitions[np.arange(MOVES) > ahead[:, None]].any(), "a move leads past the end")
    onward = np.where(ahead > 0, transitions[:, 1], exits)
    held = transitions[:, 0].min() > 0 and exits.max() < 1
    _require(held and onward.min() > 0, "a state cannot be held or left")
    _require(not exits[ahead >= MOVES - 1].any(), "a word can end early")


def _stream(entry: dict, groups: dict[str, int], tensors: dict[str, np.ndarray]) -> None:
    name = entry["name"]
    size = tensors[f"{name}.variance"].size
    _require(0 < entry["weight"] <= 100, "a stream's weight is out of range")
    _array(tensors[f"{name}.variance"], (size,), "pooled variances", least=1 / LARGEST)
    for group, states in groups.items():
        weights, means, variances = (tensors[f"{name}.{group}.{part}"] for part in MIXTURE_PARTS)
        shape = states, weights.shape[-1], size
        _distributions(weights, shape[:2], "mixture weights")
        _array(means, shape, "means")
        _array(variances, shape, "variances", least=1 / LARGEST)
    for key, array in tensors.items():
        if not key.startswith(f"{name}.transform."):
            continue
        if array.dtype == np.float16:  # By the exponent's bits: numpy is slow at half precision.
            finite = (array.view(np.uint16) & 0x7C00).max() < 0x7C00
            _require(finite, "the transform's weights are out of range")
        elif array.dtype != np.int8:
            _array(array, array.shape, "transform's weights")


def validate(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> None:
    """Raise ``ModelError`` unless every part fits the others and every number is usable."""
    front_end, streams = FrontEnd.from_dict(description["front_end"]), description["streams"]
    names, decision = [entry["name"] for entry in streams], description["decision"]
    _require(front_end.rate and description["words"] and MFCC in names, "a part is missing")
    _require(len(set(names)) == len(names), "a stream appears twice")
    bins, bands = front_end.window // 2 + 1, front_end.bands
    _array(tensors["filterbank.weights"], (bins, bands), "filters", least=0)
    _array(tensors["filterbank.hz"], (bands,), "filters' centres", least=1 / LARGEST)
    words, unknown = description["words"], description["unknown"]
    _words(words + unknown, tensors["transitions"], tensors["exits"])
    _require(len({word["name"] for word in words}) == len(words), "a word appears twice")
    groups = {"silence": 1, "other": 1, "words": sum(word["states"] for word in words)}
    rivals = {"unknown": len(tensors["exits"]) - groups["words"]} if unknown else {}
    for entry in streams:
        _stream(entry, groups | (rivals if entry["name"] == surest(names) else {}), tensors)
    _require(decision["weights"].keys() <= cue_names(names), "a cue is unknown")
    _within(list(description["edges"].values()), "chances of the edges", 1 / LARGEST, 1)
    _within(list(decision["rules"].values()), "rules' constants", 1 / LARGEST)
    _within(
        [decision["slope"], decision["offset"], *decision["weights"].values()], "confidence weights"
    )
    _within([decision["threshold"], *decision["word_thresholds"].values()], "thresholds", 0, 1)
    if spotting := decision.get("spotting"):
        _require(ENCODER in names, "it has a decoder's constants, and no encoder")
        _within(list(spotting["search"].values()), "decoder's constants", 1 / LARGEST, 100)
