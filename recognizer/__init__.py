"""A trainable word recognizer: MFCCs into one left-to-right GMM-HMM per word.

Names load when they are first used, so that recognizing one file waits for nothing else.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "Candidate": "recognition.results",
    "FrontEnd": "features.settings",
    "Recognizer": "recognition.model",
    "RecognizerError": "errors",
    "Result": "recognition.results",
    "Utterance": "utterance",
    "adapt": "training.adaptation",
    "add": "training.vocabulary",
    "Listener": "listening.listener",
    "WordClassifier": "integrations.classifier",
    "check": "diagnostics.checking",
    "compare": "evaluation.evaluating",
    "explain": "diagnostics.explanation",
    "crossval": "evaluation.crossvalidation",
    "evaluate": "evaluation.evaluating",
    "load": "recognition.model",
    "mfcc": "recognition.clips",
    "remove": "training.vocabulary",
    "train": "training.fitting",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from recognizer.diagnostics.checking import check as check
    from recognizer.diagnostics.explanation import explain as explain
    from recognizer.errors import RecognizerError as RecognizerError
    from recognizer.evaluation.crossvalidation import crossval as crossval
    from recognizer.evaluation.evaluating import compare as compare
    from recognizer.evaluation.evaluating import evaluate as evaluate
    from recognizer.features.settings import FrontEnd as FrontEnd
    from recognizer.integrations.classifier import WordClassifier as WordClassifier
    from recognizer.listening.listener import Listener as Listener
    from recognizer.recognition.clips import mfcc as mfcc
    from recognizer.recognition.model import Recognizer as Recognizer
    from recognizer.recognition.model import load as load
    from recognizer.recognition.results import Candidate as Candidate
    from recognizer.recognition.results import Result as Result
    from recognizer.training.adaptation import adapt as adapt
    from recognizer.training.fitting import train as train
    from recognizer.training.vocabulary import add as add
    from recognizer.training.vocabulary import remove as remove
    from recognizer.utterance import Utterance as Utterance


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'recognizer' has no attribute {name!r}")
    return getattr(importlib.import_module(f"recognizer.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
