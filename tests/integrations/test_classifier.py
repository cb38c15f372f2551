"""WordClassifier, the scikit-learn estimator."""

import numpy as np
import pytest
from evaluation_cases import three_words
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

import recognizer
from recognizer import audio
from recognizer.errors import AudioError, ParameterError


def test_the_classifier_works_in_scikit_learn():
    paths, words, speakers = zip(*((c.path, c.word, c.speaker) for c in three_words()), strict=True)
    classifier, folds = recognizer.WordClassifier("fast", jobs=1), GroupKFold(2)
    scores = cross_val_score(classifier, paths, words, groups=speakers, cv=folds)
    assert scores.min() > 0.85
    search = GridSearchCV(classifier, {"states": np.array([4, 7])}, cv=folds, error_score="raise")
    search.fit(np.array(paths)[:, None], words, groups=speakers)
    assert search.best_estimator_.model_.acoustics.words[0].states == search.best_params_["states"]


@pytest.mark.parametrize("labels", [(10, 2, -1), (3.0, 1.0, 2.0), ("_unknown_", " a", "a")])
def test_the_classifier_keeps_label_types_and_takes_samples(labels):
    recordings = [audio.read(clip.path) for clip in three_words()]
    samples, y = [each.samples for each in recordings], np.repeat(labels, len(recordings) // 3)
    fitted = recognizer.WordClassifier("fast", rate=recordings[0].rate).fit(samples, y)
    predicted = fitted.predict(samples)
    assert (predicted.dtype, predicted.tolist()) == (y.dtype, y.tolist())
    chances = fitted.predict_proba([recordings[0], three_words()[0].path, np.zeros(4000)])
    assert fitted.classes_[chances[:2].argmax(axis=1)].tolist() == [labels[0]] * 2
    assert chances[2] == pytest.approx(1 / 3)
    with pytest.raises(AudioError, match=r"gone\.wav"):
        fitted.predict(["gone.wav"])


def test_the_classifier_refuses_wrong_calls():
    with pytest.raises(NotFittedError):
        recognizer.WordClassifier().predict(["a.wav"])
    with pytest.raises(ParameterError, match="rate"):
        recognizer.WordClassifier().fit(np.zeros((2, 800)), [0, 1])
