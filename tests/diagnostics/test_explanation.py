"""`inspect`, and the explanation that it plots."""

import json

import numpy as np
import pytest
from commands import run
from evaluation_cases import AWKWARD, clips, demo_model

from recognizer import audio
from recognizer.diagnostics.explanation import explain
from recognizer.diagnostics.fonts import Fonts
from recognizer.diagnostics.plot import draw, write_plot


def test_an_explanation_agrees_with_recognition():
    path = clips("test")[0].path
    shown, result = explain(demo_model(), path), demo_model().recognize(path)
    assert shown.result == result
    assert shown.posteriors.sum(axis=1) == pytest.approx(1, abs=1e-3)
    assert np.mean(shown.posteriors.argmax(axis=1) == shown.path) > 0.8
    spoken = np.flatnonzero((shown.path > 0) & (shown.path < shown.posteriors.shape[1] - 1))
    edges = shown.seconds[[spoken[0], spoken[-1] + 1]]
    assert edges == pytest.approx([result.start, result.end], abs=0.021)
    assert shown.lead.sum() > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_any_label_plots_as_text(suffix, tmp_path, caplog):
    shown = explain(demo_model(awkward=True), clips("test", AWKWARD)[0].path)
    write_plot(shown, tmp_path / f"why.{suffix}")
    assert suffix.encode() in (tmp_path / f"why.{suffix}").read_bytes()[:200].lower()
    assert [r.message for r in caplog.records if "font cache" not in r.message] == []
    labels = {text.get_text() for axes in draw(shown).axes for text in axes.get_yticklabels()}
    assert {"$x^$", "يسار", '<b>&"'} <= labels


def test_what_no_font_draws_is_escaped():
    assert Fonts(["a\n\U0010fffd"])("a\n\U0010fffd") == r"a\n\U0010fffd"


def test_inspect_describes_and_explains(tmp_path, capsys):
    demo_model(awkward=True).save(model := tmp_path / "demo.model")
    status, out, _ = run(capsys, "inspect", model)
    assert (status, "8 words" in out, "recipe: fast" in out) == (0, True, True)
    assert "\x1b" not in out
    assert "digests" not in out
    assert json.loads(run(capsys, "inspect", model, "--json")[1])["training"]["speakers"] == 14

    (tmp_path / "quiet.wav").write_bytes(audio.wav_bytes(audio.Audio(np.zeros(8000), 8000)))
    for clip, said in (clips("test")[0].path, "Candidates"), (tmp_path / "quiet.wav", "silent"):
        status, out, _ = run(capsys, "inspect", model, clip, "--plot", tmp_path / "why.png")
        assert (status, said in out) == (0, True)
        (tmp_path / "why.png").unlink()
    assert run(capsys, "inspect", model, "--plot", tmp_path / "why.png")[0] == 2
    assert run(capsys, "inspect", model, clip, "--plot", tmp_path / "why.wav")[0] == 2
    assert run(capsys, "inspect", model, tmp_path / "gone.wav")[0] == 1
