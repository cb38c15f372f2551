"""The recognizer as a scikit-learn classifier."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from recognizer.corpora import Utterance
from recognizer.errors import AudioError, ParameterError, require
from recognizer.features.settings import FrontEnd
from recognizer.recognition.results import Result
from recognizer.training.fitting import train
from recognizer.training.recipe import Recipe

if not TYPE_CHECKING:
    require("sklearn", "scikit-learn", "WordClassifier")

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d


class WordClassifier(ClassifierMixin, BaseEstimator):
    """Classify paths, ``(samples, rate)`` pairs, or sample arrays at ``rate``.

    Every label is a class, and no clip is rejected. The other parameters are those of ``train``.
    After ``fit``, ``model_`` is the recognizer; its words are the places in ``classes_``.
    """

    def __init__(
        self,
        recipe: str | Recipe = "accurate",
        *,
        rate: int | None = None,
        features: FrontEnd | str = "default",
        states: int | None = None,
        mixtures: int | None = None,
        mmi: bool | None = None,
        encoder: str | None = None,
        seed: int = 0,
        jobs: int | None = None,
    ) -> None:
        self.recipe = recipe
        self.rate = rate
        self.features = features
        self.states = states
        self.mixtures = mixtures
        self.mmi = mmi
        self.encoder = encoder
        self.seed = seed
        self.jobs = jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags

    def _clips(self, X: Any) -> list[tuple[str, Any, int | None]]:
        """Return each clip's name, samples and rate."""
        if isinstance(X, str | os.PathLike):
            raise ParameterError("X must be a list of clips, not a single path")
        if getattr(X, "ndim", 1) == 2:  # A frame would iterate over its names.
            X = np.asarray(X)[:, 0] if X.shape[1] == 1 else np.asarray(X)
        clips: list[tuple[str, Any, int | None]] = []
        for number, clip in enumerate(X):
            if isinstance(clip, str | os.PathLike):
                clips.append((os.fspath(clip), None, None))
                continue
            paired = isinstance(clip, tuple) and len(clip) == 2
            samples, rate = clip if paired else (clip, self.rate)
            if rate is None:
                raise ParameterError("samples need their rate, as in WordClassifier(rate=16000)")
            clips.append((f"X[{number}]", np.asarray(samples), rate))
        return clips

    def fit(self, X: Any, y: Any, speakers: Any = None) -> WordClassifier:
        """Train. Without an encoder, the confidence is calibrated on held-out ``speakers``."""
        clips, y = self._clips(X), column_or_1d(y)
        check_consistent_length(clips, y, speakers)
        check_classification_targets(y)
        classes, places = np.unique(y, return_inverse=True)
        speakers = [None] * len(clips) if speakers is None else speakers
        width = len(str(len(classes) - 1))  # Padded, so that the words sort as the classes do.
        takes = [
            Utterance(name, f"{place:0{width}}", speaker, samples=samples, rate=rate)
            for (name, samples, rate), place, speaker in zip(clips, places, speakers, strict=True)
        ]
        sizes: dict[str, Any] = {
            k: getattr(self, k) for k in ("states", "mixtures", "mmi", "encoder", "seed")
        }
        self.model_ = train(takes, self.recipe, features=self.features, jobs=self.jobs, **sizes)
        self.classes_ = classes
        return self

    def _log_posteriors(self, result: Result) -> np.ndarray:
        if result.error:
            raise AudioError(result.error)
        if result.log_free is None:  # Silence favours no class.
            return np.full(len(self.classes_), -np.log(len(self.classes_)))
        return (
            np.array([each.log_likelihood for each in sorted(result.candidates)]) - result.log_free
        )

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return (clips, classes) log posteriors. Raises ``AudioError`` for an unreadable clip."""
        check_is_fitted(self)
        clips = (Utterance(name, "", samples=own, rate=rate) for name, own, rate in self._clips(X))
        results = self.model_.recognize_each(clips, jobs=self.jobs)
        return np.reshape(list(map(self._log_posteriors, results)), (-1, len(self.classes_)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the posteriors within the vocabulary, which are sharper than the confidence."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return each clip's best class, in the type that ``fit`` was given."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]
