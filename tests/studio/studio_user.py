"""A person at the studio: a real browser, whose microphone stands in a room with a boiler.

PulseAudio carries the room's sound to the browser, in real time.
"""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import contextmanager

import numpy as np
from browsers import until
from rooms import RATE, samples_of, trimmed
from selenium.common.exceptions import TimeoutException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

BLOCK = RATE // 50
VOICE_DB, ROOM_DB = -35, -60  # The voice's peak and the room's RMS, under full scale.


def voice(clip, peak_db=VOICE_DB):
    samples = trimmed(samples_of(clip))
    return samples * (10 ** (peak_db / 20) / np.abs(samples).max())


def thump(peak_db=-20):
    seconds = np.arange(RATE // 8) / RATE
    ring = np.sin(2 * np.pi * 140 * seconds) + np.random.default_rng(0).normal(0, 0.4, len(seconds))
    return ring * np.exp(-seconds / 0.02) * 10 ** (peak_db / 20) / 2


def quiet(seconds):
    return np.zeros(round(seconds * RATE))


class Room:
    def __init__(self, noise, player):
        self.noise, self.player = noise * (10 ** (ROOM_DB / 20) / noise.std()), player
        self.waiting, self.is_open = deque(), True

    def run(self):
        """Stay a little ahead of the clock, so that the sound has no gaps and little delay."""
        began, blocks = time.monotonic(), 0
        while self.is_open:
            block = self.noise.take(blocks * BLOCK + np.arange(BLOCK), mode="wrap")
            if self.waiting:
                said = self.waiting.popleft()
                block[: len(said)] += said
            self.player.stdin.write(block.astype("<f4").tobytes())
            blocks += 1
            time.sleep(max(began + blocks * BLOCK / RATE - 0.2 - time.monotonic(), 0))

    def play(self, *sounds):
        """Return once the browser has had time to hear them."""
        whole = np.concatenate([*sounds, quiet(0.4)])
        self.waiting.extend(np.split(whole, range(BLOCK, len(whole), BLOCK)))
        while self.waiting:
            time.sleep(0.01)


@contextmanager
def room(program, folder, noise):
    """Yield a room, and the environment in which a browser's microphone is in it."""
    socket = folder / "socket"
    environment = {"PULSE_SERVER": f"unix:{socket}"}
    modules = (
        "module-null-sink sink_name=speakers",
        f"module-null-sink sink_name=room channels=1 rate={RATE} format=float32le norewinds=1",
        "module-remap-source master=room.monitor source_name=microphone",
        f"module-native-protocol-unix socket={socket} auth-anonymous=1",
    )
    command = [program("pulseaudio"), "-n", "--exit-idle-time=-1", "--log-target=null"]
    command += [f"--load={module}" for module in modules]
    home = {**os.environ, "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder), **environment}
    playing = [program("pacat"), "--device=room", "--format=float32le", "--channels=1"]
    playing += [f"--rate={RATE}", "--latency-msec=150"]
    with subprocess.Popen(command, env=home) as server:
        try:
            until(None, socket.exists, "PulseAudio did not start")
            with subprocess.Popen(playing, env=home, stdin=subprocess.PIPE, bufsize=0) as player:
                own = Room(samples_of(noise), player)
                (thread := threading.Thread(target=own.run)).start()
                try:
                    yield own, environment
                finally:
                    own.is_open = False
                    thread.join()
        finally:
            server.terminate()


class Studio:
    """The real command. It comes back at the same address."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, "0", None

    def start(self):
        command = [sys.executable, "-m", "recognizer", "studio", self.folder, "--no-browser"]
        self.process = subprocess.Popen([*command, "--port", self.port], stdout=subprocess.PIPE)
        found = re.search(r"http://\S+:(\d+)/", self.process.stdout.readline().decode())
        self.address, self.port = found[0], found[1]

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.communicate()
            assert self.process.returncode == 0


class User:
    def __init__(self, browser, room, studio):
        self.browser, self.room, self.studio = browser, room, studio

    def arrives(self):
        self.studio.start()
        self.browser.get(self.studio.address)
        self.sees("#folder", self.studio.folder.name)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(own => own.innerText)"
        return [_plain(text) for text in self.browser.execute_script(script, selector)]

    def _waits(self, condition, wanted):
        try:
            return until(self.browser, condition)
        except TimeoutException as error:
            error.add_note(f"no {wanted}; the page has {self.texts('body')}")
            raise

    def sees(self, selector, pattern):
        def shown():
            return any(re.search(pattern, text, re.S) for text in self.texts(selector))

        self._waits(shown, f"{pattern!r} in {selector}")

    def is_told(self, pattern):
        self.sees("footer", pattern)

    def button(self, name):
        """Return the first button on view whose name starts so."""
        script = """return [...document.querySelectorAll("button")]
            .filter(own => own.checkVisibility() && own.ariaDisabled !== "true")
            .sort((a, b) => !a.closest("dialog") - !b.closest("dialog"))
            .map(own => [own, own.ariaLabel ?? own.innerText])"""

        def found():
            named = self.browser.execute_script(script)
            return next((own for own, text in named if re.match(name, _plain(text))), None)

        return self._waits(found, f"button {name!r}")

    def press(self, name, keys=Keys.ENTER):
        until(self.browser, lambda: self.button(name).send_keys(keys) or True)

    def types(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def add_word(self, word):
        self.find("#new-word").send_keys(word, Keys.ENTER)
        self.sees("#prompt", re.escape(word))

    def pick(self, word):
        self.browser.find_element(By.ID, f"word-{word}").click()

    def records(self, *sounds, button="Record a take"):
        self.press(button)
        self.sees("#cue", "Recording")
        self.room.play(quiet(0.3), *sounds)

    def tries(self, *sounds):
        self.press("Say a word")
        self.sees("#heard-note", "Listening")
        self.room.play(quiet(0.5), *sounds)

    def trains(self, told):
        self.press("Check and train")
        self.is_told(told)

    def is_in_view(self, selector):
        script = "const box = arguments[0].getBoundingClientRect(); return [box.top, box.bottom]"
        top, bottom = self.browser.execute_script(script, self.find(selector))
        return 0 <= top < bottom <= self.browser.execute_script("return innerHeight")


def _plain(text):
    """Drop the marks that isolate a word's direction."""
    return re.sub("[\u2068\u2069]", "", text)
