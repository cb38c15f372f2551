"""Models that were written before today must open, and score as they did."""

import pytest
from conftest import ROOT

import recognizer
from recognizer import shipped


def test_a_format_1_model_scores_as_it_did_when_it_was_written():
    model = recognizer.load(ROOT / "tests" / "data" / "format-1.model")
    result = model.recognize(ROOT / "corpora/demo/yes_Denis_0.flac")
    assert [candidate.word for candidate in result.candidates] == ["yes", "no"]
    scores = [candidate.log_likelihood for candidate in result.candidates]
    assert scores == pytest.approx([-2196.29, -3129.86], abs=0.1)


@pytest.mark.parametrize("name", ["commands", "digits"])
def test_a_shipped_model_is_small_and_has_a_card(name):
    folder = shipped.folder("models")
    assert len(recognizer.load(name).words) == 10
    assert (folder / f"{name}.model").stat().st_size <= 3_000_000
    assert "CC BY" in (folder / f"{name}.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "test", "most"), [("commands", "dev.csv", 21), ("digits", "test.csv", 1)]
)
def test_a_shipped_model_keeps_its_accuracy(real_corpora, name, test, most):
    assert recognizer.evaluate(recognizer.load(name), real_corpora / name / test).errors <= most
