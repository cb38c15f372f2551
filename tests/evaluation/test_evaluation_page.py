"""The HTML page, in real browsers."""

import threading
from dataclasses import replace
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import browsers
import numpy as np
import pytest
from evaluation_cases import AWKWARD, clips, demo_model
from selenium.webdriver.common.by import By

import recognizer
from recognizer import Utterance
from recognizer.evaluation.report import Comparison

PHONE = 390
WORDS = [f"word {number:02}" for number in range(40)]
# The page's own policy would stop a fetch before a server saw it, and no driver gives both
# browsers' consoles. So a copy of the page starts with this, which hears of both.
WATCH = """<script>faults = [];
addEventListener("error", event => faults.push(event.message || event.target.outerHTML), true);
addEventListener("securitypolicyviolation", event => faults.push(event.blockedURI), true);
</script>"""


@pytest.fixture(scope="module", params=browsers.NAMES)
def browser(request, program):
    with browsers.start(request.param, program) as started:
        yield started


@pytest.fixture
def site(tmp_path):
    """Serve the test's folder, and note what is asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", asked=asked)
        server.shutdown()


@pytest.fixture
def visit(browser, site, tmp_path):
    """Open a report's page, which must log nothing, fetch nothing and fit the window."""

    def open_page(report, width=1200):
        report.save_html(path := tmp_path / "report.html")
        watched = path.read_text("utf-8").replace("<head>", f"<head>{WATCH}", 1)
        (tmp_path / "watched.html").write_text(watched, "utf-8")
        browsers.resize(browser, width, 800)
        browser.get(f"{site.url}/watched.html")
        assert browser.execute_script("return faults") == []
        assert browser.execute_script("return document.scripts.length") == 1
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert site.asked == ["/watched.html"]
        if browser.name != "firefox":
            assert browser.get_log("browser") == []
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
        return path

    return open_page


def each(browser, selector, expression="own.textContent"):
    script = f"return [...document.querySelectorAll(arguments[0])].map(own => {expression})"
    return browser.execute_script(script, selector)


def text(browser, selector="body"):
    return " ".join(" ".join(each(browser, selector, "own.innerText")).split())


@cache
def demo_report():
    return recognizer.evaluate(demo_model(), clips("test"), jobs=1)


def made_up(*cases):
    """Return a report of (label, best, accepted). Labels that start with "word" are known."""
    real, samples = demo_report().outcomes[0], np.sin(np.arange(800) ** 1.1)
    outcomes = [
        replace(
            real,
            clip=Utterance(f"clip {at}.wav", label, samples=samples, rate=8000),
            best=best,
            word=best if accepted else None,
            reason=None if accepted else "unsure",
            known=label.startswith("word"),
        )
        for at, (label, best, accepted) in enumerate(cases)
    ]
    return replace(demo_report(), outcomes=outcomes)


def test_labels_are_text_and_mistakes_play(browser, visit):
    swapped = {**AWKWARD, "down": AWKWARD["left"], "left": AWKWARD["down"], "yes": "<b>lacking"}
    test = [replace(clip, speaker=f"<b>{clip.speaker}") for clip in clips("test", swapped)]
    report = recognizer.evaluate(demo_model(awkward=True), [*test, ("<b>.wav", "yes")], jobs=1)
    path = visit(replace(report, corpus="</title><b>"))
    assert each(browser, "b") == []
    assert {'<b>&"', "يسار"} <= set(each(browser, ".matrix th[scope=row]"))
    assert '<b>&" taken for يسار' in text(browser, ".mistakes")
    browser.get(path.as_uri())
    browser.find_element(By.TAG_NAME, "h1").click()
    play = "const a = document.querySelector('audio'); return a.play().then(() => a.duration)"
    assert browser.execute_script(play) > 0.2


def test_200_words_give_a_bounded_page(browser, visit):
    long = Utterance("long", "yes", samples=np.sin(np.arange(480_000) ** 1.1), rate=48_000)
    report = recognizer.evaluate(demo_model(), [long], jobs=1)
    names = [f"word {number} {'long ' * (number % 20)}" for number in range(200)]
    outcomes = [
        replace(report.outcomes[0], clip=replace(long, word=name), best=best, word=best)
        for at, name in enumerate(names)
        for best in (name, names[at * 7 % 200])
    ]
    assert visit(replace(report, outcomes=outcomes)).stat().st_size < 5_000_000
    assert len(each(browser, ".matrix th[scope=row]")) == 40
    assert len(each(browser, ".bar")) == 200
    assert len(each(browser, ".mistakes li")) == len(each(browser, ".pairs a")) == 198
    assert len(each(browser, "audio")) == 23
    assert "Audio is included for 23 and left out for 175" in text(browser, ".mistakes")


def test_every_mistake_is_listed_and_reached_from_its_cell(browser, visit):
    first, second = WORDS[:2]
    visit(
        made_up(
            *[(first, second, True)] * 30,
            *[(first, second, False)] * 2,
            *[(first, first, False)] * 23,
            (second, None, False),
            ("_unknown_", first, True),
            ("lacking", first, True),
            *[(first, first, True), ("_unknown_", first, False), ("lacking", first, False)],
        )
    )
    paths = [f"clip {at}.wav" for at in range(58)]
    assert sorted(each(browser, ".mistakes li small")) == sorted(paths)
    assert len(each(browser, "audio")) == 58
    assert "listed: 58 clips. Not listed: 1 rejected clip of words" in text(browser, ".mistakes")
    links = browser.find_elements(By.CSS_SELECTOR, ".matrix a, .pairs a")
    cells = paths[32:55], paths[:32], paths[55:56], paths[:32], paths[56:57], paths[57:]
    for link, listed in zip(links, cells, strict=True):
        link.click()
        assert each(browser, ":target li small") == listed
        assert 0 <= each(browser, ":target", "own.getBoundingClientRect().top")[0] < 800


def test_what_is_left_out_is_counted(browser, visit):
    flood = [(WORDS[0], WORDS[1], True)] * 2100
    others = [(f"other {number}", WORDS[0], True) for number in range(2050)]
    report = made_up(*flood, *others, (WORDS[1], WORDS[0], False), (WORDS[1], WORDS[1], False))
    named = [replace(o, clip=replace(o.clip, speaker=o.clip.path)) for o in report.outcomes[1:]]
    unread = [replace(named[0], best=None, word=None, error=f"{at}: gone") for at in range(2001)]
    path = visit(replace(report, outcomes=[report.outcomes[0], *named, *unread]))
    assert path.stat().st_size < 5_000_000
    said = text(browser)
    for line in (
        "2,000 of 4,152 mistakes are listed and 2,152 left out",
        "Audio is included for 200 and left out for 1,800",
        "2,000 of 2,052 pairs are listed and 52 left out",
        "2,000 of 4,151 speakers are listed and 2,151 left out",
        "2,000 of 2,001 clips are listed and 1 left out",
        "Left out: 2,050 clips of other words or no word",
        "Left out: 2,050 clips of words that the model lacks",
        "Left out: 1 clip with no speaker",
        "Left out: 2,001 clips with no best word",
    ):
        assert line in said
    for rows in ".mistakes li", ".pairs td.number", "#unreadable li":
        assert len(each(browser, rows)) == 2000
    # Rare cells keep a clip, however many more confident mistakes there are.
    led_to = each(browser, ".matrix a", "document.querySelector(own.hash + ' h4').innerText")
    assert [" ".join(heading.split()) for heading in led_to] == [
        "word 00 taken for word 01 999 of 2,100 clips",
        "word 01 taken for word 00",
        "word 01",
    ]


def test_links_stay_within_a_notebooks_frame(browser, site, tmp_path):
    frame = made_up((WORDS[0], WORDS[1], True))._repr_html_()
    notebook = f'<!doctype html><link rel="icon" href="data:,">{frame}'
    (tmp_path / "notebook.html").write_text(notebook, "utf-8")
    browsers.resize(browser, 1200, 800)
    browser.get(f"{site.url}/notebook.html")
    browser.switch_to.frame(0)
    browser.find_element(By.CSS_SELECTOR, ".matrix a").click()
    assert browser.find_element(By.CSS_SELECTOR, ":target small").text == "clip 0.wav"
    assert site.asked == ["/notebook.html"]


def test_labels_stay_in_view_on_a_phone(browser, visit):
    report = made_up(*[(word, word, True) for word in WORDS])
    visit(Comparison.of([report, report]), PHONE)
    on_top = """{
        const {x, y, width, height} = own.getBoundingClientRect();
        return own.contains(document.elementFromPoint(x + width / 2, y + height / 2))
    }"""
    show = "own.scrollIntoView({block: 'end', inline: 'end'})"
    each(browser, ".matrix tr:last-child td.right", show)
    assert each(browser, ".matrix th[scope=row]", on_top)[-1]
    assert each(browser, ".matrix th[scope=col]", on_top)[-1]
    each(browser, ".list tr:last-child td:last-child", show)
    assert each(browser, ".list tr:last-child td:first-child", on_top) == [True]


def test_no_text_is_tiny_on_a_phone(browser, visit):
    visit(made_up(*[(word, WORDS[0], True) for word in WORDS]), PHONE)
    size = """{
        const {c, d} = own.getScreenCTM?.() ?? new DOMMatrix();
        return parseFloat(getComputedStyle(own).fontSize) * Math.hypot(c, d)
    }"""
    assert len(each(browser, ".chart text")) > 20
    assert min(each(browser, "body :is(text, span, td, th, p, small, bdi)", size)) >= 12


@pytest.mark.parametrize("label", ["ابدأ تشغيل الأضواء في غرفة الجلوس " * 2, "turn on the " * 6])
def test_a_long_label_keeps_its_beginning(browser, visit, label):
    report = made_up((label, label, False), (WORDS[0], label, True))
    visit(replace(report, outcomes=[replace(o, known=True) for o in report.outcomes]), PHONE)
    begins_inside = """{
        const range = new Range(), box = own.getBoundingClientRect();
        const node = document.createTreeWalker(own, NodeFilter.SHOW_TEXT).nextNode();
        range.setStart(node, 0), range.setEnd(node, 1);
        const letter = range.getBoundingClientRect();
        return letter.left >= box.left - 1 && letter.right <= box.right + 1
            && letter.top >= box.top - 1 && letter.bottom <= box.bottom + 1
    }"""
    assert each(browser, ".matrix th span, .bar .name", begins_inside) == [True] * 6


@pytest.mark.parametrize("own, legend", [({}, "0.999"), ({"no": 0}, "0 to 0.999")])
def test_the_thresholds_in_use_are_marked(browser, visit, own, legend):
    model = demo_model().with_threshold(0.999)
    for word, threshold in own.items():
        model = model.with_threshold(threshold, word)
    visit(recognizer.evaluate(model, clips("test"), jobs=1))
    share = "own.x1.baseVal.value / own.ownerSVGElement.getBoundingClientRect().width"
    assert each(browser, "line.in-use", share) == pytest.approx([*own.values(), 0.999], abs=2e-4)
    assert text(browser, ".legend .in-use") == f"in use: {legend}"
