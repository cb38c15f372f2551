"""What every model must satisfy, checked before it is written and after it is read."""

import numpy as np

from recognizer.errors import ModelError
from recognizer.models.diagonal import DiagonalMixtures
from recognizer.recognition.acoustics import FIRST_STATE, Acoustics, Stream
from recognizer.recognition.decision import Decision

MAX_STATES = 100  # In one word.
LARGEST = 1e9  # Bounds every parameter, so that no score overflows.


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ModelError(f"is not a valid model: {fault}")


def _array(array: np.ndarray, shape: tuple[int, ...], name: str, least: float = -LARGEST) -> None:
    _require(array.shape == shape and array.size, f"the {name} have the wrong shape")
    _require(least <= array.min() and array.max() <= LARGEST, f"the {name} are out of range")


def _distributions(rows: np.ndarray, shape: tuple[int, ...], name: str) -> None:
    _array(rows, shape, name, least=0)
    _require(np.abs(rows.sum(axis=1) - 1).max() < 1e-3, f"the {name} do not sum to 1")


def _mixtures(mixtures: DiagonalMixtures, states: int, dimensions: int) -> None:
    shape = (states, mixtures.weights.shape[-1], dimensions)
    _distributions(mixtures.weights, shape[:2], "mixture weights")
    _array(mixtures.means, shape, "means")
    _array(mixtures.variances, shape, "variances", least=1 / LARGEST)


def _outputs(stream: Stream, width: int) -> int:
    for layer in stream.layers:
        whole = all(type(n) is int and abs(n) <= 1000 for n in (layer.pool, *layer.offsets))
        _require(whole and layer.pool > 0 and len(layer.bias) % layer.pool == 0, "a bad layer")
        _array(layer.weight, (len(layer.offsets) * width, len(layer.bias)), "layer weights")
        _array(layer.bias, layer.weight.shape[1:], "layer biases")
        _require(not layer.residual or len(layer.bias) == width * layer.pool, "a bad layer")
        width = len(layer.bias) // layer.pool
    return width


def validate(acoustics: Acoustics, decision: Decision) -> None:
    """Raise ``ModelError`` unless every part fits the others and every number is usable."""
    words = acoustics.words
    _require(acoustics.front_end.rate and words and acoustics.streams, "a part is missing")
    _require(all(isinstance(word.name, str) for word in words), "a word is not text")
    _require(len({word.name for word in words}) == len(words), "a word appears twice")
    _require(all(0 < word.states <= MAX_STATES for word in words), "a word has too many states")
    states = int(acoustics.columns[-1]) - FIRST_STATE
    transitions = np.concatenate([word.transitions for word in words])
    _distributions(transitions, (states, 3), "transitions")
    _require(transitions[:, :2].min() > 0, "a state cannot be held or left")
    _require(not any(word.transitions[-1, 2] for word in words), "a skip leads past the end")
    sizes = np.array([(word.takes, word.seconds, word.pause_seconds) for word in words])
    _array(sizes, (len(words), 3), "words' counts and lengths", least=0)
    for stream, table in zip(acoustics.streams, acoustics.tables, strict=True):
        dimensions = _outputs(stream, acoustics.front_end.width)
        _require(0 < stream.weight <= 100, "a stream's weight is out of range")
        _array(stream.variance, (dimensions,), "pooled variances", least=1 / LARGEST)
        _mixtures(stream.silence, 1, dimensions)
        _mixtures(stream.other, 1, dimensions)
        _mixtures(table, states, dimensions)
    _array(np.array([decision.slope, decision.offset]), (2,), "confidence weights")
    thresholds = [decision.threshold, *decision.word_thresholds.values()]
    _require(all(0 <= value <= 1 for value in thresholds), "a threshold is not from 0 to 1")
