"""The HTML page, in a real browser, and `inspect`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from evaluation_cases import AWKWARD, clips, demo_model, run
from playwright.sync_api import sync_playwright

import recognizer
from recognizer import Utterance, audio
from recognizer.diagnostics.explanation import explain
from recognizer.diagnostics.fonts import Fonts
from recognizer.diagnostics.plot import draw, write_plot
from recognizer.evaluation.reports import page


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def visit(browser, report, path):
    """Open the page, which must log nothing, fetch nothing and fit the window."""
    report.save_html(path)
    tab, logged, fetched = browser.new_page(viewport={"width": 1200, "height": 800}), [], []
    tab.on("console", lambda message: logged.append(message.text))
    tab.on("pageerror", lambda error: logged.append(error))
    tab.on("request", lambda request: fetched.append(request.url))
    tab.goto(path.as_uri())
    assert logged == []
    assert [url for url in fetched if not url.startswith("data:")] == [path.as_uri()]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 1200
    return tab


def test_labels_are_text_and_mistakes_play(browser, tmp_path):
    swapped = {**AWKWARD, "down": AWKWARD["left"], "left": AWKWARD["down"], "yes": "<b>lacking"}
    test = [replace(clip, speaker=f"<b>{clip.speaker}") for clip in clips("test", swapped)]
    report = recognizer.evaluate(demo_model(awkward=True), [*test, ("<b>.wav", "yes")])
    tab = visit(browser, replace(report, corpus="</title><b>"), tmp_path / "report.html")
    assert tab.locator("b").count() == 0
    assert {'<b>&"', "يسار"} <= set(tab.locator(".matrix th[scope=row]").all_inner_texts())
    assert '<b>&" taken for يسار' in tab.locator(".mistakes").inner_text()
    tab.locator("h1").click()
    assert tab.locator("audio").first.evaluate("a => a.play().then(() => a.duration)") > 0.2


def test_200_words_give_a_bounded_page(browser, tmp_path):
    long = Utterance("long", "yes", samples=np.sin(np.arange(480_000) ** 1.1), rate=48_000)
    report = recognizer.evaluate(demo_model(), [long])
    names = [f"word {number} {'long ' * (number % 20)}" for number in range(200)]
    outcomes = [
        replace(report.outcomes[0], clip=replace(long, word=name), best=best, word=best)
        for at, name in enumerate(names)
        for best in (name, names[at * 7 % 200])
    ]
    tab = visit(browser, replace(report, outcomes=outcomes), tmp_path / "report.html")
    assert tab.locator(".matrix th[scope=row]").count() == page.MATRIX_WORDS
    assert tab.locator(".bar").count() == 200
    assert tab.locator("audio").count() == page.MISTAKES
    assert (tmp_path / "report.html").stat().st_size < 5_000_000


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
