"""Models saved by earlier releases must open, and score as they did."""

import numpy as np
import pytest
from conftest import ROOT
from trained import RATE, said, takes

import recognizer
from recognizer import shipped


def test_a_format_1_model_scores_as_it_did_when_it_was_written():
    model = recognizer.load(ROOT / "tests" / "data" / "format-1.model")
    result = model.recognize(ROOT / "corpora/demo/yes_Denis_0.flac")
    assert [candidate.word for candidate in result.candidates] == ["yes", "no"]
    scores = [candidate.log_likelihood for candidate in result.candidates]
    assert scores == pytest.approx([-2196.29, -3129.86], abs=0.1)


# What release 0.1.0 gave: word, confidence, log_free, start and end.
ANSWERS = {
    "go_Denis_0": ("go", 1.0, -1601.47, 0.05, 0.41),
    "left_Denis_1": ("left", 1.0, -1737.26, 0.05, 0.47),
    "stop_Denis_0": (None, 0.0014, -2358.36, 0.051, 0.391),
}


def test_an_adapted_format_1_model_gives_its_answers_also_once_saved_again(tmp_path):
    old = recognizer.load(ROOT / "tests/data/format-1-accurate.model")
    old.save(tmp_path / "m")
    for model in old, recognizer.load(tmp_path / "m"):
        assert model.decision.threshold_for("go") == 0.25
        assert model.training["changes"][0]["kind"] == "adapt"
        for name, (word, confidence, *rest) in ANSWERS.items():
            result = model.recognize(ROOT / f"corpora/demo/{name}.flac")
            assert (result.word, round(result.confidence, 4)) == (word, confidence)
            assert [result.log_free, result.start, result.end] == pytest.approx(rest, abs=0.01)


@pytest.mark.parametrize("name", ["format-1", "format-1-accurate"])
def test_a_format_1_model_can_be_adapted_added_to_and_listened_with(name):
    model = recognizer.load(ROOT / f"tests/data/{name}.model")
    model = recognizer.add(recognizer.adapt(model, takes(["yes"], 3)), takes(["stop"], 6))
    stream = np.concatenate([np.pad(said(word), RATE) for word in ("yes", "stop")])
    heard = recognizer.Listener(model, RATE).listen([stream])
    assert [result.word for result in heard] == ["yes", "stop"]


@pytest.mark.parametrize("name", ["commands", "digits"])
def test_a_shipped_model_is_small_and_has_a_card(name):
    folder = shipped.folder("models")
    assert len(recognizer.load(name).words) == 10
    assert (folder / f"{name}.model").stat().st_size <= 3_000_000
    assert "CC BY" in (folder / f"{name}.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "test", "most"), [("commands", "dev.csv", 12), ("digits", "test.csv", 1)]
)
def test_a_shipped_model_keeps_its_accuracy(real_corpora, name, test, most):
    assert recognizer.evaluate(recognizer.load(name), real_corpora / name / test).errors <= most
