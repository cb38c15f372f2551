"""The real command and a real Chromium, whose microphone is a WAV file. Only keys are used."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from one_voice import one_voice, wav
from playwright.sync_api import expect, sync_playwright

import recognizer
from recognizer import audio, corpora

expect.set_options(timeout=120_000)  # A first training waits for numba to compile.


class User:
    def __init__(self, page, microphone):
        self.page, self.microphone, self.turn = page, microphone, 0

    def will_say(self, *script):
        """Set what the microphone hears when it next opens: words, and pauses in seconds."""
        self.turn += 1
        rate, parts = one_voice("yes", 1)[0].rate, []
        for at, item in enumerate([0.4, *script, 20]):
            if isinstance(item, str):
                parts.append(one_voice(item, 1, seed=100 * self.turn + at)[0].samples)
            else:
                parts.append(np.random.default_rng(at).normal(0, 0.002, round(item * rate)))
        self.microphone.write_bytes(audio.wav_bytes(audio.Audio(np.concatenate(parts), rate)))

    def press(self, name):
        """Tab to the button of that name, which proves that it can be reached, and press it."""
        button = self.page.get_by_role("button", name=re.compile(f"^{name}")).first
        expect(button).to_be_enabled()
        for _ in range(100):
            if button.evaluate("button => button === document.activeElement"):
                return self.page.keyboard.press("Enter")
            self.page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {name}")

    def add_word(self, word):
        self.page.get_by_label("New word").press_sequentially(f"{word}\n")
        expect(self.page.get_by_role("radio", name=word)).to_be_checked()

    def is_told(self, text):
        expect(self.page.locator("footer")).to_contain_text(re.compile(text))


@contextmanager
def studio(chromium, folder, allowed=True):
    command = [sys.executable, "-m", "recognizer", "studio", folder, "--port", "0", "--no-browser"]
    microphone = folder.parent / "microphone.wav"
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-fake-ui-for-media-stream{'' if allowed else '=deny'}",
        f"--use-file-for-fake-audio-capture={microphone}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium, args=flags)
                page, requests = browser.new_page(), []
                page.on("request", lambda request: requests.append(request.url))
                page.goto(address)
                yield User(page, microphone)
                assert all(url.removeprefix("blob:").startswith(address) for url in requests)
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my-words"


def test_record_train_recognize_and_correct(program, folder):
    markup = "<b>قف</b>"
    for word, said in ("yes", "yes"), (markup, "stop"):
        for take in one_voice(said, 3):
            corpora.add_take(folder, word, wav(take))
    with studio(program("chromium"), folder) as user:
        page = user.page
        user.add_word("left")
        page.get_by_label("A take ends").select_option("0.5")
        for count in 1, 2, 3:
            user.will_say("left")
            user.press("Record a take")
            user.is_told(f"has {count} take")
        user.add_word("later")
        user.press("Check and train")
        user.is_told("Trained 3 words on 9 takes. Not yet learned: .*later")

        for said, word in ("left", "left"), ("stop", markup):
            user.will_say(said)
            user.press("Say a word")
            expect(page.locator("#candidates li").first).to_contain_text(word)
        expect(page.locator("#candidates li")).to_have_count(3)
        assert page.locator("b").count() == 0

        user.will_say("down")
        with page.expect_response("**/api/recognize*"):
            user.press("Say a word")
        expect(page.locator("#try")).to_have_text("Say a word")
        page.get_by_label("Wrong? I said").select_option("later")
        user.press("Save as a take")
        user.is_told("Saved as a take of .*later")
        user.press("Check and train")
        user.is_told("Trained 4 words on 10 takes")
        expect(page.locator("#findings")).to_contain_text("Needs more takes")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download model").press("Enter")
        model = recognizer.load(download.value.path())
    assert model.recognize(one_voice("down", 1)[0]).best == "later"
    assert model.recognize(one_voice("left", 1)[0]).best == "left"


def test_slow_speech_stop_cancel_redo_delete_and_restore(program, folder):
    with studio(program("chromium"), folder) as user:
        page = user.page
        user.add_word("go left")
        page.get_by_label("A take ends").select_option("2")
        user.will_say("go", 0.7, "left")
        user.press("Record a take")
        user.is_told("has 1 take")
        samples, rate = audio.read(folder / "go left" / "take-0001.wav")
        loud = np.flatnonzero(np.abs(samples) > 0.1) / rate
        assert loud[-1] - loud[0] > 1.4  # Both parts,
        assert loud[0] > 0.2 and 0.2 < len(samples) / rate - loud[-1] < 1  # and short margins.

        user.press("Redo Take 1")
        user.is_told("Say")
        page.keyboard.press("Escape")
        user.is_told("Stopped")
        page.get_by_label("A take ends").select_option("0")
        user.will_say("go", "left", "go", "left")
        user.press("Redo Take 1")
        for level in ">", "<":
            page.wait_for_function(f"() => document.querySelector('.bar').ariaValueNow {level} 65")
        user.press("Stop")
        user.is_told("has 1 take")
        with page.expect_response(lambda response: "/api/takes/" in response.url and response.ok):
            user.press("Play Take 2")
        user.press("Delete Take 2")
        user.is_told("Take deleted")
        expect(page.get_by_role("heading", name="Record")).to_be_focused()
        page.get_by_text("Deleted (2)").press("Enter")
        user.press("Restore .*Take 1")
        user.is_told("Restored")
    (kept,) = corpora.load(folder).utterances
    assert np.array_equal(audio.read(kept.path).samples, samples)


def test_prompted_rounds_moving_a_wrong_take_and_hands_free_trying(program, folder):
    for word in "stop", "yes":
        for take in one_voice(word, 4):
            corpora.add_take(folder, word, wav(take))
    with studio(program("chromium"), folder) as user:
        page = user.page
        page.get_by_label("A take ends").select_option("0.5")
        user.will_say("stop", 2, "stop")  # The second prompt is "yes".
        user.press("Record all words")
        user.is_told("Every word has 5 takes")
        user.press("Check and train")
        expect(page.locator("#findings")).to_contain_text(re.compile("Take 5 of .*like ..stop"))
        user.press("Move to")
        expect(page.get_by_role("radio", name="stop 6 takes")).to_be_visible()

        page.get_by_label("Keep listening").press("Space")
        user.will_say("yes", 2, "stop")
        user.press("Say a word")
        for word in "yes", "stop":
            expect(page.locator("#candidates li").first).to_contain_text(word)
        user.press("Stop")
        expect(page.locator("#try")).to_have_text("Say a word")


def test_a_refused_microphone_is_explained(program, folder):
    with studio(program("chromium"), folder, allowed=False) as user:
        user.add_word("yes")
        user.press("Record a take")
        expect(user.page.get_by_role("alert")).to_contain_text("Allow it beside the address bar")
        expect(user.page.locator("#record")).to_have_text("Record a take")
