"""A trainable word recognizer: MFCCs into one left-to-right GMM-HMM per word.

Names load when they are first used, so that recognizing one file waits for nothing else.
"""

lazy from recognizer.diagnostics.checking import check
lazy from recognizer.diagnostics.explanation import explain
lazy from recognizer.errors import RecognizerError
lazy from recognizer.evaluation.crossvalidation import crossval
lazy from recognizer.evaluation.evaluating import compare, evaluate
lazy from recognizer.features.settings import FrontEnd
lazy from recognizer.integrations.classifier import WordClassifier
lazy from recognizer.listening.listener import Listener
lazy from recognizer.recognition.clips import mfcc
lazy from recognizer.recognition.model import Recognizer, load
lazy from recognizer.recognition.results import Candidate, Result
lazy from recognizer.training.adaptation import adapt
lazy from recognizer.training.fitting import train
lazy from recognizer.training.vocabulary import add, remove
lazy from recognizer.utterance import Utterance

__version__ = "0.1.0"
__all__ = [
    "Candidate",
    "FrontEnd",
    "Listener",
    "Recognizer",
    "RecognizerError",
    "Result",
    "Utterance",
    "WordClassifier",
    "adapt",
    "add",
    "check",
    "compare",
    "crossval",
    "evaluate",
    "explain",
    "load",
    "mfcc",
    "remove",
    "train",
]
