import json
from dataclasses import replace

import pytest
from commands import run
from evaluation_cases import DEMO, clips, three_words

import recognizer
from recognizer import corpora
from recognizer.errors import ModelError
from recognizer.evaluation import crossvalidation


def crossval(corpus, folds=2, **options):
    return recognizer.crossval(corpus, folds, recipe="fast", jobs=1, **options)


def test_every_clip_is_tested_once_without_its_speaker():
    result = crossval(three_words(), 3)
    assert [outcome.clip for outcome in result.outcomes] == three_words()
    assert len({(o.clip.speaker, o.fold) for o in result.outcomes}) == len(result.by_speaker)
    assert (result.folds, result.speakers_apart, result.warnings) == (3, True, [])
    assert result.accuracy > 0.9


def test_a_fold_learns_nothing_from_its_test_clips():
    held = corpora.folds(three_words(), 2).tests[0]
    swap = {"left": "stop", "stop": "yes", "yes": "left"}
    lying = [
        replace(c, word=swap[c.word]) if at in held else c for at, c in enumerate(three_words())
    ]
    assert crossval(lying).accuracy < 0.1


@pytest.mark.parametrize(("speaker", "cause"), [(None, "names its speaker"), ("ann", "only one")])
def test_it_says_when_speakers_cannot_be_kept_apart(speaker, cause):
    result = crossval([replace(clip, speaker=speaker) for clip in three_words()], states=[4, 6])
    assert not result.speakers_apart
    assert "could not be kept apart" in result.warnings[0]
    assert cause in result.warnings[0]
    assert result.paired[0].p_speakers is None


def test_a_word_of_one_speaker_and_an_unreadable_word_count_as_errors():
    lone = [clip for clip in clips("train") if (clip.word, clip.speaker) == ("up", "m1")]
    result = crossval([*three_words(), *lone, ("gone.wav", "go", "m1")])
    assert result.total == len(three_words()) + 3
    assert result.missing_labels == {"up": 2, "go": 1}
    assert (result.by_word["up"].errors, len(result.unreadable)) == (2, 1)


def test_a_copy_in_another_fold_is_pointed_out():
    twice = [replace(clip, speaker=name) for clip in three_words() for name in "ab"]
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
        crossval(three_words(), encoder=[None, tmp_path])


def test_the_command_compares_and_refuses_a_wrong_setting(tmp_path, capsys):
    call = "crossval", DEMO / "test.csv", "--folds", 2, "--recipe", "fast", "--states", 4
    status, out, _ = run(capsys, *call, "--states", 6, "--json", "--csv", tmp_path / "out.csv")
    printed = json.loads(out)
    assert (status, printed["total"], printed["folds"], len(printed["paired"])) == (0, 64, 2, 1)
    assert len((tmp_path / "out.csv").read_bytes().splitlines()) == 1 + 2 * 64
    assert "p, speakers" in run(capsys, *call, "--states", 6, "--report", tmp_path / "out.html")[1]
    assert "fast, states 6" in (tmp_path / "out.html").read_text("utf-8")
    assert run(capsys, *call, "--recipe", "best")[0] == 2
