import json
from dataclasses import replace

import numpy as np
import pytest
from evaluation_cases import DEMO, clips, run
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

import recognizer
from recognizer import audio, corpora
from recognizer.errors import AudioError, ModelError, ParameterError
from recognizer.evaluation import crossvalidation


def few():
    return [clip for clip in clips("train") if clip.word in ("left", "stop", "yes")]


def crossval(corpus, folds=2, **options):
    return recognizer.crossval(corpus, folds, recipe="fast", jobs=1, **options)


def test_every_clip_is_tested_once_without_its_speaker():
    result = crossval(few(), 3)
    assert [outcome.clip for outcome in result.outcomes] == few()
    assert len({(o.clip.speaker, o.fold) for o in result.outcomes}) == len(result.by_speaker)
    assert (result.folds, result.speakers_apart, result.warnings) == (3, True, [])
    assert result.accuracy > 0.9


def test_a_fold_learns_nothing_from_its_test_clips():
    held = corpora.folds(few(), 2).tests[0]
    swap = {"left": "stop", "stop": "yes", "yes": "left"}
    lying = [replace(c, word=swap[c.word]) if at in held else c for at, c in enumerate(few())]
    assert crossval(lying).accuracy < 0.1


@pytest.mark.parametrize(("speaker", "cause"), [(None, "names its speaker"), ("ann", "only one")])
def test_it_says_when_speakers_cannot_be_kept_apart(speaker, cause):
    result = crossval([replace(clip, speaker=speaker) for clip in few()], states=[4, 6])
    assert not result.speakers_apart
    assert "could not be kept apart" in result.warnings[0]
    assert cause in result.warnings[0]
    assert result.paired[0].p_speakers is None


def test_a_word_of_one_speaker_and_an_unreadable_word_count_as_errors():
    lone = [clip for clip in clips("train") if (clip.word, clip.speaker) == ("up", "m1")]
    result = crossval([*few(), *lone, ("gone.wav", "go", "m1")])
    assert result.total == len(few()) + 3
    assert result.missing_labels == {"up": 2, "go": 1}
    assert (result.by_word["up"].errors, len(result.unreadable)) == (2, 1)


def test_a_copy_in_another_fold_is_pointed_out():
    twice = [replace(clip, speaker=name) for clip in few() for name in "ab"]
    result = crossval(twice, 5)
    assert result.clips_in_training == result.total
    assert "using 2 folds, not 5: there are only 2 speakers" in result.notes


def test_settings_share_folds_and_features(monkeypatch):
    reads, read = [], crossvalidation.read_dataset
    monkeypatch.setattr(crossvalidation, "read_dataset", lambda *a: reads.append(a) or read(*a))
    result = crossval(clips("train"), states=[1, 8, 8], mixtures=1, features=["default", "classic"])
    assert (len(reads), len(result.reports)) == (2, 4)
    assert len({tuple(o.fold for o in report.outcomes) for report in result.reports}) == 1
    for report, paired in zip(result.reports[1:], result.paired, strict=True):
        assert paired.wins - paired.losses == result.errors - report.errors
    assert result.paired[1].setting == "fast, states 8, mixtures 1"
    assert result.paired[1].wins > result.paired[1].losses
    assert result.reports[2].errors == crossval(clips("train"), states=8, mixtures=1).errors


def test_an_unusable_whisper_is_refused_before_any_audio_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(crossvalidation, "read_dataset", lambda *_: pytest.fail("audio was read"))
    with pytest.raises(ModelError, match="not a usable Whisper checkpoint"):
        crossval(few(), encoder=[None, tmp_path])


def test_the_command_compares_and_refuses_a_wrong_setting(tmp_path, capsys):
    call = "crossval", DEMO / "test.csv", "--folds", 2, "--recipe", "fast", "--states", 4
    status, out, _ = run(capsys, *call, "--states", 6, "--json", "--csv", tmp_path / "out.csv")
    printed = json.loads(out)
    assert (status, printed["total"], printed["folds"], len(printed["paired"])) == (0, 64, 2, 1)
    assert len((tmp_path / "out.csv").read_bytes().splitlines()) == 1 + 2 * 64
    assert "p, speakers" in run(capsys, *call, "--states", 6, "--report", tmp_path / "out.html")[1]
    assert "fast, states 6" in (tmp_path / "out.html").read_text("utf-8")
    assert run(capsys, *call, "--recipe", "best")[0] == 2


def test_the_classifier_works_in_scikit_learn():
    paths, words, speakers = zip(*((c.path, c.word, c.speaker) for c in few()), strict=True)
    classifier, folds = recognizer.WordClassifier("fast", jobs=1), GroupKFold(2)
    scores = cross_val_score(classifier, paths, words, groups=speakers, cv=folds)
    assert scores.min() > 0.85
    search = GridSearchCV(classifier, {"states": np.array([4, 7])}, cv=folds, error_score="raise")
    search.fit(np.array(paths)[:, None], words, groups=speakers)
    assert search.best_estimator_.model_.acoustics.words[0].states == search.best_params_["states"]


@pytest.mark.parametrize("labels", [(10, 2, -1), (3.0, 1.0, 2.0), ("_unknown_", " a", "a")])
def test_the_classifier_keeps_label_types_and_takes_samples(labels):
    recordings = [audio.read(clip.path) for clip in few()]
    samples, y = [each.samples for each in recordings], np.repeat(labels, len(recordings) // 3)
    fitted = recognizer.WordClassifier("fast", rate=recordings[0].rate).fit(samples, y)
    predicted = fitted.predict(samples)
    assert (predicted.dtype, predicted.tolist()) == (y.dtype, y.tolist())
    chances = fitted.predict_proba([recordings[0], few()[0].path, np.zeros(4000)])
    assert fitted.classes_[chances[:2].argmax(axis=1)].tolist() == [labels[0]] * 2
    assert chances[2] == pytest.approx(1 / 3)
    with pytest.raises(AudioError, match=r"gone\.wav"):
        fitted.predict(["gone.wav"])


def test_the_classifier_refuses_wrong_calls():
    with pytest.raises(NotFittedError):
        recognizer.WordClassifier().predict(["a.wav"])
    with pytest.raises(ParameterError, match="rate"):
        recognizer.WordClassifier().fit(np.zeros((2, 800)), [0, 1])
