"""Two pretrained embeddings, each with a small classifier, as peers on the few-takes tasks.

`openwakeword` needs what onnx_models.py says, and `whisper` the `whisper` extra. Both need
scikit-learn. Each is tried with a nearest class mean and with logistic regressions, and the best
on each task is reported.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from onnx_models import call, embeddings

from recognizer import FrontEnd, audio
from recognizer.features.encoders import whisper
from recognizer.features.encoders.checkpoints import whisper_weights
from recognizer.features.encoders.regrid import band_map
from recognizer.features.endpoints import speech_in
from recognizer.features.filterbank import Filterbank
from recognizer.recognition.clips import read_clip

RATE = 16000
CLASSIFIERS = "nearest mean", 0.01, 1.0  # Numbers are a logistic regression's C.


class Answer(NamedTuple):
    best: str
    word: str  # The peers have no threshold of their own.
    confidence: float


def _openwakeword(sound):
    return call(embeddings, [audio.resample(sound, RATE).samples])[0]


@cache
def _whisper_parts():
    weights = {name: own.astype("f") for name, own in whisper_weights("whisper-base").items()}
    bands = Filterbank.of(FrontEnd.from_dict(vars(FrontEnd.load("whisper")) | {"rate": RATE}))
    return weights, bands, band_map(bands, bands.hz)


def _whisper(sound):
    """Return the mean of layer 5 over the word."""
    weights, bands, to_density = _whisper_parts()
    speech = speech_in([sound], bands)
    frames, _ = whisper.encoded(weights, speech.power @ to_density, speech.ragged, 0.01)
    return np.hsplit(frames[speech.first[0] // 2 : speech.stop[0] // 2 + 1], 2)[1].mean(axis=0)


EMBEDDINGS = {"openwakeword": _openwakeword, "whisper": _whisper}


@cache
def _embedded(name, take):
    return EMBEDDINGS[name](read_clip(take))


def _unit(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


class Peer:
    def __init__(self, name, classifier, takes):
        from sklearn.linear_model import LogisticRegression

        x, labels = np.array([_embedded(name, take) for take in takes]), [t.word for t in takes]
        self.name, self.words, self.mean = name, np.unique(labels), x.mean(axis=0)
        x, self.scale = x - self.mean, 1 / (x.std(axis=0) + 0.5 * x.std(axis=0).mean())
        self.centres = _unit(np.array([_unit(x)[np.equal(labels, w)].mean(0) for w in self.words]))
        self.regression = None
        if classifier != "nearest mean":
            self.regression = LogisticRegression(C=classifier, max_iter=300).fit(
                x * self.scale, labels
            )

    def recognize_many(self, takes):
        if not takes:
            return []
        x = np.array([_embedded(self.name, take) for take in takes]) - self.mean
        table = (
            self.regression.predict_proba(x * self.scale)
            if self.regression
            else _unit(x) @ self.centres.T
        )
        return [Answer(*[self.words[row.argmax()]] * 2, row.max()) for row in table]
