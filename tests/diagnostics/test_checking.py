import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from commands import run
from one_voice import DEMO_TAKES, one_voice, wav

import recognizer
from recognizer import audio, corpora


def found(takes):
    return [(f.kind, f.path or f.word, f.other) for f in recognizer.check(takes).findings]


@pytest.fixture
def folder(tmp_path):
    for word in "yes", "stop", "left":
        for take in one_voice(word, 4):
            corpora.add_take(tmp_path, word, wav(take))
    return tmp_path


@pytest.mark.parametrize("words", [["yes"], ["yes", "stop"], ["yes", "stop", "left", "down", "up"]])
def test_three_clean_takes_a_word_raise_nothing(words):
    assert found([take for word in words for take in one_voice(word, 3)]) == []


def test_a_wrong_label_among_three_takes_is_named_with_the_right_word():
    takes = [take for word in ("yes", "stop", "left") for take in one_voice(word, 3)]
    takes += one_voice("stop", 1, "yes", seed=1)
    assert found(takes) == [("mislabelled", "stop-1-0", "stop")]


@pytest.mark.parametrize("words", [["yes"], ["yes", "stop"]])
def test_a_word_from_outside_the_vocabulary_is_odd(words):
    takes = [take for word in words for take in one_voice(word, 4)]
    assert found(takes + one_voice("go", 1, "yes")) == [("odd", "go-0-0", None)]


@pytest.mark.parametrize("step", [61, 56], ids=["several voices", "one voice"])
def test_swapped_labels_are_found_among_many_voices(step):
    takes = list(DEMO_TAKES)
    swapped = {takes[at].path: takes[at].word for at in range(5, len(takes), step)}
    for at in range(5, len(takes), step):
        takes[at] = replace(takes[at], word=takes[at - 84].word)
    report = recognizer.check(takes, jobs=1)
    named = {f.path: f.other for f in report.findings if f.path in swapped}
    assert named.keys() == swapped.keys()
    assert len(named.items() & swapped.items()) >= 3
    assert len(report.findings) <= len(swapped) + 0.02 * len(takes)
    assert recognizer.check(takes, jobs=2) == report


def test_two_labels_for_one_sound_are_alike_and_not_mislabelled():
    takes = one_voice("right", 4) + one_voice("right", 4, "write", seed=1) + one_voice("yes", 4)
    assert found(takes) == [("alike", "right", "write")]


def test_words_with_few_takes_beside_a_rich_one_need_more():
    takes = one_voice("yes", 24) + one_voice("left", 24) + one_voice("stop", 24)
    takes += one_voice("down", 3) + one_voice("right", 1)
    assert found(takes) == [("few", "down", None), ("few", "right", None)]


def test_each_kind_of_bad_recording_is_named(folder):
    samples, rate = audio.read(folder / "yes" / "take-0001.wav")
    loud = np.clip(8 * audio.read(folder / "stop" / "take-0001.wav").samples, -1, 1)
    soundfile.write(folder / "stop" / "take-0001.wav", 0.5 * loud, rate)
    soundfile.write(folder / "yes" / "z-copy.flac", np.pad(samples, 100), rate)
    soundfile.write(folder / "yes" / "zeros.wav", np.zeros(rate), rate)
    (folder / "left" / "text.wav").write_text("not audio")
    (folder / "later").mkdir()
    (folder / "_silence_").mkdir()
    shutil.copy(folder / "yes" / "zeros.wav", folder / "_silence_")

    report = recognizer.check(folder)
    assert [(f.kind, f.path) for f in report.findings if f.kind != "odd"] == [
        ("unreadable", str(folder / "left" / "text.wav")),
        ("silent", str(folder / "yes" / "zeros.wav")),
        ("duplicate", str(folder / "yes" / "z-copy.flac")),
        ("clipped", str(folder / "stop" / "take-0001.wav")),
        ("few", None),
    ]
    assert report.words == {"later": 0, "left": 4, "stop": 4, "yes": 4}


def test_a_corpus_of_nothing_usable_still_gets_a_report():
    silent = corpora.Utterance("hush", "yes", samples=np.zeros(8000), rate=8000)
    assert found([silent]) == [("silent", "hush", None), ("few", "yes", None)]


def test_the_command_fails_only_for_a_take_that_cannot_be_read(folder, capsys):
    assert run(capsys, "check", folder)[:2] == (0, "Checked 12 takes of 3 words: nothing to fix.\n")
    moved = (folder / "stop" / "take-0001.wav").rename(folder / "yes" / "moved.wav")
    status, text, _ = run(capsys, "check", folder)
    assert status == 0
    assert text.startswith(f"mislabelled: {moved}: sounds like 'stop', not 'yes'\n")
    (folder / "yes" / "empty.wav").touch()
    status, text, _ = run(capsys, "check", folder, "--json")
    assert status == 1
    assert [f["kind"] for f in json.loads(text)["findings"]] == ["unreadable", "mislabelled"]


def test_a_take_that_is_far_too_long_is_called_long():
    takes = [*one_voice("go", 5), *one_voice("yes", 5)]
    takes[0] = replace(takes[0], samples=np.tile(takes[0].samples, 12))
    (finding,) = recognizer.check(takes).findings
    assert (finding.kind, finding.path) == ("long", takes[0].path) and "longer" in finding.message
