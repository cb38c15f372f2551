"""A trainable word recognizer: MFCCs into one left-to-right GMM-HMM per word.

Names load when they are first used, so that recognizing one file waits for nothing else.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "Candidate": "core.results",
    "FrontEnd": "features.settings",
    "Recognizer": "core.model",
    "RecognizerError": "errors",
    "Result": "core.results",
    "Utterance": "utterance",
    "adapt": "training.adaptation",
    "add": "training.vocabulary",
    "Listener": "live.listener",
    "WordClassifier": "evaluation.classifier",
    "check": "evaluation.checking",
    "crossval": "evaluation.crossvalidation",
    "evaluate": "evaluation.evaluating",
    "load": "core.model",
    "mfcc": "core.sources",
    "remove": "training.vocabulary",
    "train": "training.fitting",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from recognizer.core.model import Recognizer as Recognizer
    from recognizer.core.model import load as load
    from recognizer.core.results import Candidate as Candidate
    from recognizer.core.results import Result as Result
    from recognizer.core.sources import mfcc as mfcc
    from recognizer.errors import RecognizerError as RecognizerError
    from recognizer.evaluation.checking import check as check
    from recognizer.evaluation.classifier import WordClassifier as WordClassifier
    from recognizer.evaluation.crossvalidation import crossval as crossval
    from recognizer.evaluation.evaluating import evaluate as evaluate
    from recognizer.features.settings import FrontEnd as FrontEnd
    from recognizer.live.listener import Listener as Listener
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
