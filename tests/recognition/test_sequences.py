"""Several words in one clip."""

import csv
import json

import numpy as np
import pytest
from commands import run
from common import edits
from streams import RATE, hiss, join, wav
from trained import trained

import recognizer


def test_the_edit_distance():
    assert [edits(*pair) for pair in (("kitten", "sitting"), ("", "ab"), ("ab", ""))] == [3, 2, 2]


def test_real_digit_strings(real_corpora):
    model, folder, errors = recognizer.load("digits"), real_corpora / "strings", 0
    for row in csv.DictReader((folder / "dev.csv").read_text().splitlines()):
        found = model.recognize_sequence(folder / row["path"])
        errors += edits([own.word for own in found], row["words"].split())
    assert errors <= 12


def test_other_talk_holds_no_sequence(real_corpora):
    model, paths = recognizer.load("digits"), sorted((real_corpora / "talk").iterdir())[:40]
    assert sum(bool(model.recognize_sequence(path)) for path in paths) <= 2
    assert sum(bool(model.recognize_sequence(path, threshold=0)) for path in paths) > 30


@pytest.mark.parametrize("recipe", ["fast", "accurate"])
@pytest.mark.parametrize("pause", [0.01, 0.3, 2])
def test_words_come_in_order_with_their_times(recipe, pause):
    said = ["left", "left", "yes", "down", "right"]
    samples, times = join(0.3, *(part for word in said for part in (word, pause)))
    found = trained(recipe).recognize_sequence(samples, RATE)
    assert [own.word for own in found] == said
    np.testing.assert_allclose([(own.start, own.end) for own in found], times, atol=0.15)


@pytest.mark.parametrize("samples", [np.zeros(RATE), hiss(3), hiss(0.01)])
def test_no_speech_is_no_word(samples):
    assert trained("accurate").recognize_sequence(samples, RATE) == []


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trained("accurate").save("m")
    (tmp_path / "two.wav").write_bytes(wav(join(0.3, "yes", 0.05, "left", 0.3)[0]))
    (tmp_path / "none.wav").write_bytes(wav(hiss(1)))
    command = "recognize", "m", "--sequence"
    status, out, err = run(capsys, *command, "two.wav", "gone.wav", "none.wav", "--json")
    two, gone, none = map(json.loads, out.splitlines())
    assert (status, err.count("\n"), list(gone)) == (1, 1, ["path", "error"])
    assert none == {"path": "none.wav", "words": []}
    assert [own["word"] for own in two["words"]] == ["yes", "left"]
    assert list(two["words"][0]) == ["word", "confidence", "start", "end"]
    assert run(capsys, *command, "two.wav", "--threshold", "yes=1")[1].startswith("two.wav: left (")
    assert run(capsys, *command, "two.wav", "--threshold", "1")[1] == "two.wav: no word\n"
    assert run(capsys, *command, "two.wav", "--top", "2")[0] == 2
