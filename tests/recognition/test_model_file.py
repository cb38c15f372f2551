"""Saving and loading. test_model_bytes.py damages files at random."""

import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open
from trained import RATE, both_recipes, said, trained

import recognizer
from recognizer.errors import ModelError, RecognizerError
from recognizer.recognition import storage


@both_recipes
def test_a_loaded_model_is_the_saved_one(recipe, tmp_path):
    model = trained(recipe).with_threshold(0.25, "go")
    model.save(tmp_path / "m")
    loaded = recognizer.load(tmp_path / "m")
    assert loaded.to_bytes() == (tmp_path / "m").read_bytes()
    assert (loaded.front_end, loaded.decision) == (model.front_end, model.decision)
    assert loaded.recognize(said("go"), RATE) == model.recognize(said("go"), RATE)
    assert b".flac" not in model.to_bytes()


def rewritten(path, change):
    """Change a saved model, and give it a checksum that fits."""
    with safe_open(path, "np") as file:
        description = json.loads(file.metadata()[storage.KEY])
    tensors = safetensors.numpy.load_file(path)
    del description["checksum"]
    change(description, tensors)
    description["checksum"] = storage._checksum(description, tensors)
    return safetensors.numpy.save(tensors, {storage.KEY: json.dumps(description)})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d, t: d.update(format=999), "format 999.*upgrade"),
        (lambda d, t: t["mfcc.words.means"].fill(np.nan), "means are out of range"),
        (lambda d, t: t["mfcc.words.variances"].fill(0), "variances are out of range"),
        (lambda d, t: t["transitions"].fill(0.5), "do not sum to 1"),
        (lambda d, t: t.pop("mfcc.variance"), "damaged"),
        (lambda d, t: d["words"][0].update(name="go"), "appears twice"),
        (lambda d, t: d["words"][0].update(states=10**9), "valid|damaged"),
        (lambda d, t: d["front_end"].update(rate=10**9), "rate"),
        (lambda d, t: d["decision"].update(threshold=2), "threshold"),
        (lambda d, t: d["streams"][0].update(kind="future"), "kind 'future'.*upgrade"),
        (lambda d, t: d["streams"][0]["layers"][0].update(pool=2), "damaged"),
        (lambda d, t: d["decision"]["weights"].update({"whisper lead": 1}), "cue is unknown"),
        (lambda d, t: t["exits"].fill(0.5), "can end early"),
        (lambda d, t: t["filterbank.weights"].fill(np.inf), "filters are out of range"),
    ],
)
def test_an_invalid_model_is_refused_with_its_cause(tmp_path, change, cause):
    trained().save(path := tmp_path / "m")
    path.write_bytes(rewritten(path, change))
    with pytest.raises(ModelError) as refused:
        recognizer.load(path)
    message = str(refused.value).replace(str(path), "")  # tmp_path has "invalid" in its name.
    assert re.search(cause, message)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda data: b"", "cut short"),
        (lambda data: data[:100], "cut short"),
        (lambda data: data[:-1], "is cut short"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: pickle.dumps({"words": []}), "not a model"),
        (lambda data: safetensors.numpy.save({"w": np.ones(3)}), "another program"),
    ],
)
def test_a_cut_or_foreign_file_is_refused_with_its_cause(tmp_path, make, cause):
    (path := tmp_path / "m").write_bytes(make(trained().to_bytes()))
    with pytest.raises(ModelError, match=cause) as caught:
        recognizer.load(path)
    assert str(caught.value).startswith(f"{path}: ")


@pytest.mark.parametrize(
    "change",
    [
        lambda d, t: t["filterbank.weights"][:40].fill(0),
        lambda d, t: d["edges"].update(silence_stay=0.5),
        lambda d, t: d["decision"]["weights"].update(margin=9),
    ],
)
def test_recognition_follows_the_file_and_not_the_defaults(tmp_path, change):
    trained().save(path := tmp_path / "m")
    path.write_bytes(rewritten(path, change))
    clip = np.pad(said("go"), 4000) + np.random.default_rng(0).normal(
        0, 1e-3, len(said("go")) + 8000
    )
    assert recognizer.load(path).recognize(clip, RATE) != trained().recognize(clip, RATE)


def test_what_is_no_file_or_too_large_is_refused(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(storage.MAX_BYTES + 1)
    for name, cause in ("none", "no such file"), ("", "not a file"), ("huge", "past the limit"):
        with pytest.raises(ModelError, match=cause):
            recognizer.load(tmp_path / name)


def test_a_model_holding_nan_is_never_written(tmp_path):
    model = replace(trained(), decision=replace(trained().decision, slope=np.nan))
    with pytest.raises(RecognizerError):
        model.save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_saving_keeps_a_link_and_the_files_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    trained().save(link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert target.read_bytes() == trained().to_bytes()
