"""Saving and loading an HMM."""

import os

import numpy as np
import pytest
import safetensors.numpy
from hmm_cases import KINDS, parameters, random_hmm
from numpy.testing import assert_array_equal

from recognizer.errors import ModelError
from recognizer.models import HMM, left_to_right

FOREIGN = [b"my notes", b"\xff" * 99, safetensors.numpy.save({"start": np.ones(1)}, {"a": "b"})]


@pytest.fixture
def path(tmp_path):
    random_hmm("categorical").save(tmp_path / "saved.hmm")
    return tmp_path / "saved.hmm"


def refusal(call, path):
    with pytest.raises(ModelError) as caught:
        call(path)
    assert str(caught.value).startswith(f"{path}: ") and "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("topology", [None, left_to_right(4, 1)], ids=["any", "bakis"])
def test_a_saved_model_comes_back_exactly(path, kind, topology):
    hmm = random_hmm(kind, seed=1, topology=topology)
    hmm.save(path)
    loaded, tensors = HMM.load(str(path)), safetensors.numpy.load_file(path)
    assert repr(loaded) == repr(hmm)
    assert_array_equal(loaded.final, hmm.final)
    for name, array in parameters(hmm).items():
        assert_array_equal(parameters(loaded)[name], array)
        assert_array_equal(tensors[name], array)


def test_every_cut_and_every_changed_byte_is_refused(path):
    whole = path.read_bytes()
    for at, byte in enumerate(whole):
        for damaged in whole[:at], whole[:at] + bytes([byte ^ 1]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            refusal(HMM.load, path)


def test_a_later_format_asks_for_an_upgrade(path):
    path.write_bytes(path.read_bytes().replace(rb"format\": 1", rb"format\": 2"))
    assert "upgrade" in refusal(HMM.load, path)


@pytest.mark.parametrize("content", FOREIGN, ids=["text", "binary", "safetensors"])
def test_a_foreign_file_is_neither_read_nor_replaced(path, content):
    path.write_bytes(content)
    for call in HMM.load, random_hmm("gaussian").save:
        assert "is not a saved HMM" in refusal(call, path)
    assert path.read_bytes() == content


def test_paths_that_hold_no_file_are_named(tmp_path):
    assert "no such file" in refusal(HMM.load, tmp_path / "missing")
    assert "not a file" in refusal(HMM.load, tmp_path)
    for place in tmp_path, tmp_path / "missing" / "hmm":
        assert "cannot write" in refusal(random_hmm("gaussian").save, place)


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    assert "No space left" in refusal(random_hmm("gaussian").save, path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
