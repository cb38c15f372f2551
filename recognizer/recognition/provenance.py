"""A model's record of the clips and speakers it was trained on, as digests.

Models get shared, so the record holds no name or path. A digest takes 8 characters.
"""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

# With 48 bits, 100,000 clips tested against 100,000 others match falsely once in 28,000 runs.
DIGEST = np.dtype("S6")
CLIPS, SPEAKERS, ADAPTED = "clip_digests", "speaker_digests", "labelled_digests"
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # The top bits of a product with it depend on every bit.


def _clip_digests(fingerprints: np.ndarray) -> np.ndarray:
    mixed = (fingerprints.astype(np.uint64) * GOLDEN).astype(">u8")
    return mixed.view("S8").astype(DIGEST)


def _name_digest(name: str) -> bytes:
    text = name.encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=DIGEST.itemsize).digest()


def record(fingerprints: np.ndarray, speakers: Iterable[str | None]) -> dict[str, str]:
    """Return the entries for ``model.training``, or for one of its ``changes``."""
    names = np.array([_name_digest(name) for name in set(speakers) if name], DIGEST)
    digests = {CLIPS: _clip_digests(fingerprints), SPEAKERS: names}
    return {key: _text(own) for key, own in digests.items()}


def _text(digests: np.ndarray) -> str:
    return base64.b64encode(np.unique(digests).tobytes()).decode()


def _labelled_digests(fingerprints: np.ndarray, words: np.ndarray) -> np.ndarray:
    labels = np.array([int.from_bytes(_name_digest(word)) for word in words.tolist()], np.int64)
    return _clip_digests(fingerprints ^ labels)


def adapted_record(fingerprints: np.ndarray, words: np.ndarray) -> str:
    """Return the entry ``ADAPTED`` of a change."""
    return _text(_labelled_digests(fingerprints, words))


def adapted_before(
    training: Mapping[str, Any], fingerprints: np.ndarray, words: np.ndarray
) -> np.ndarray:
    """Tell for each recording whether the model was adapted to it, under the same label."""
    return np.isin(_labelled_digests(fingerprints, words), _digests(training, ADAPTED))


def changes(training: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return one record for each ``adapt``, ``add`` and ``remove``, oldest first."""
    listed = training.get("changes")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _digests(training: Mapping[str, Any], key: str) -> np.ndarray:
    parts = [np.empty(0, DIGEST)]
    for step in training, *changes(training):
        try:
            parts.append(np.frombuffer(base64.b64decode(step[key]), DIGEST))
        except KeyError, TypeError, ValueError:  # The record is optional, and only informs.
            continue
    return np.unique(np.concatenate(parts))


class Seen:
    """What a model met in its training and in every later change."""

    def __init__(self, training: Mapping[str, Any]) -> None:
        self._clips, self._speakers = _digests(training, CLIPS), _digests(training, SPEAKERS)
        self.clip_count, self.speaker_count = len(self._clips), len(self._speakers)

    def clips(self, fingerprints: np.ndarray) -> np.ndarray:
        """Tell for each fingerprint whether the model was trained on that recording."""
        return np.isin(_clip_digests(fingerprints), self._clips)

    def speakers(self, names: Iterable[str | None]) -> set[str]:
        """Return those of the names that a training speaker had."""
        named = [name for name in set(names) if name]
        found = np.isin(np.array(list(map(_name_digest, named)), DIGEST), self._speakers)
        return {name for name, known in zip(named, found, strict=True) if known}
