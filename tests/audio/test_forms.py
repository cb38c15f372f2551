"""Every way of saving a clip, from the file to the word, through the command and the API."""

import io
import json
import sys
from functools import cache

import numpy as np
import pytest
import soundfile
from audio_forms import REFUSED, SAME, write_forms
from commands import run
from trained import RATE, said, takes, trained

import recognizer
from recognizer import corpora
from recognizer.errors import AudioError


@cache
def real(folder):
    """Return a model, and the unseen clip of median confidence among those that it gets right."""
    model = recognizer.train(folder / "train.csv", "fast")
    tests = corpora.load(folder / ("test.csv" if folder.name == "digits" else "dev.csv"))
    tests = tests.utterances[::7]
    pairs = zip(model.recognize_many(tests), tests, strict=True)
    right = [result for result, take in pairs if result.word == take.word]
    return model, sorted(right, key=lambda result: result.confidence)[len(right) // 2].path


@pytest.mark.parametrize("source", ["fast", "accurate", "digits", "commands", "arabic"])
def test_every_form_gives_the_plain_word_or_one_line(
    source, request, program, tmp_path, capsys, monkeypatch
):
    program("sox"), program("ffmpeg")
    if source in ("fast", "accurate"):
        model, clip = trained(source), takes(["right"], part="test")[0].path
    else:
        model, clip = real(request.getfixturevalue("real_corpora") / source)
    same, refused = write_forms(clip, tmp_path)
    good, bad = [same / name for name in SAME], [refused / name for name in REFUSED]
    word = model.recognize(clip).word
    assert word
    assert {path.name: model.recognize(path).word for path in good} == dict.fromkeys(SAME, word)
    for path in bad:
        with pytest.raises(AudioError, match=path.name):
            model.recognize(path)

    model.save(file := tmp_path / "m.model")
    status, out, err = run(capsys, "recognize", file, *bad, *good, "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 1 and [line["path"] for line in lines] == list(map(str, bad + good))
    assert [line.get("word") for line in lines] == [None] * len(bad) + [word] * len(good)
    for path, line in zip(bad, err.splitlines(), strict=True):
        assert line.startswith(f"error: {path}: ")

    for path in good if source == "fast" else ():
        with open(path, "rb") as stream:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
            status, out, _ = run(capsys, "recognize", file, "-", "--json")
        assert (status, json.loads(out)) == (0, model.recognize(path).to_dict() | {"path": "-"})


def test_bad_samples_and_clips_past_a_limit_are_refused_and_the_rest_recognized(tmp_path, capsys):
    files = {
        "nan.wav": (np.r_[said("go"), np.nan], RATE, "FLOAT"),
        "long.flac": (np.zeros(8000 * 900, np.int16), 8000),
        "fast.wav": (said("go"), 1_000_000),
        "wide.wav": (np.zeros((800, 200)), RATE),
        "fine.wav": (said("go"), RATE),
    }
    for name, arguments in files.items():
        soundfile.write(tmp_path / name, *arguments)
    trained().save(tmp_path / "m.model")
    *bad, fine = (tmp_path / name for name in files)
    status, out, err = run(capsys, "recognize", tmp_path / "m.model", *bad, fine)
    assert status == 1 and out.startswith(f"{fine}: go (")
    for path, line in zip(bad, err.splitlines(), strict=True):
        assert line.startswith(f"error: {path}: ")
