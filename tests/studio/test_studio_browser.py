"""The real command in Chromium and Firefox, with real and quiet speech over a boiler."""

import re
import shutil
import time

import browsers
import numpy as np
import pytest
import studio_user
from browsers import until
from rooms import RATE, samples_of
from scipy.linalg import solve_toeplitz
from scipy.signal import correlate
from selenium.webdriver import Keys
from studio_user import Studio, User, quiet, thump, voice

import recognizer
from recognizer import audio, corpora
from recognizer.studio.library import Library
from recognizer.studio.trainer import Trainer

DIGITS = {"zero": 0, "one": 1, "four": 4, "seven": 7, "nine": 9}
SLIP = 3 * RATE // 100
MARKUP = "<b>قف</b>"


@pytest.fixture(scope="module")
def room(program, real_corpora, tmp_path_factory):
    noise = real_corpora / "noise" / "boiler.flac"
    with studio_user.room(program, tmp_path_factory.mktemp("pulse"), noise) as found:
        yield found


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=browsers.NAMES)
def browser(request, program, room, downloads):
    with browsers.start(request.param, program, downloads, **room[1]) as browser:
        yield browser


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my-words"


@pytest.fixture
def user(browser, room, folder):
    browsers.resize(browser, 1280, 800)
    yield User(browser, room[0], studio := Studio(folder))
    browser.get("about:blank")
    studio.stop()


@pytest.fixture(scope="module")
def said(real_corpora):
    def said(word, number=0, peak_db=studio_user.VOICE_DB):
        name = f"{DIGITS[word]}_jackson_{number}.wav"
        return voice(real_corpora / "digits" / "recordings" / name, peak_db)

    return said


@pytest.fixture(scope="module")
def trained(said, room, tmp_path_factory):
    """A studio's folder, with five takes of three words and their model."""
    folder, noise = tmp_path_factory.mktemp("trained"), room[0].noise
    for word, label in ("zero", "zero"), ("seven", "seven"), ("nine", MARKUP):
        for number in range(5):
            take = np.concatenate([quiet(0.5), said(word, number), quiet(1)])
            take += noise[3 * RATE * number :][: len(take)]
            corpora.add_take(folder, label, audio.wav_bytes(audio.Audio(take, RATE)))
    (trainer := Trainer(Library(folder), "accurate", 1)).start()
    until(None, lambda: not trainer.status["running"])
    return folder


def takes(folder, word):
    return sorted((folder / corpora.word_folder(word)).glob("*.wav"))


def holds(path, sound):
    """Whether both halves of a sound are in a take, at their own level, however faint that is."""
    take = samples_of(path).astype(float)
    lags = correlate(take, take)[len(take) - 1 :][:25]
    whitening = np.append(1, -solve_toeplitz(lags[:-1], lags[1:]))  # Or the boiler's hum decides.
    take, sound = (np.convolve(own, whitening) for own in (np.pad(take, RATE), sound))
    energy = correlate(take**2, np.ones(len(sound)), "valid").clip(0)
    at = (correlate(take, sound, "valid") / np.sqrt(energy + 1e-9)).argmax()
    loud = np.flatnonzero(np.abs(sound) > 0.25 * np.abs(sound).max())
    halves = np.array_split(np.arange(loud[0], loud[-1]), 2)
    return all(any(0.6 < g < 1.4 for g in gains(take, at + own, sound[own])) for own in halves)


def gains(take, rows, part):
    """Return a part's level in a take: in one piece, and with the best one slip of up to 30 ms.

    Firefox's input slips so now and then, before the page gets it.
    """
    sums = (take[rows + np.arange(-SLIP, SLIP + 1)[:, None]] * part).cumsum(axis=1) / (part @ part)
    rests = sums[:, -1:] - sums
    slipped = np.maximum(sums[SLIP] + rests.max(axis=0), sums.max(axis=0) + rests[SLIP])
    return sums[SLIP, -1], slipped.max()


def test_takes_are_kept_whole(user, folder, said):
    user.arrives()
    user.add_word("zero")
    user.choose("#pause", "0")
    phrase, faint = (said("zero"), said("seven", 0, -44)), said("zero", 1, -40)
    user.records(phrase[0], quiet(0.6), phrase[1], quiet(7))
    user.press("Stop")
    user.is_told("has 1 take")
    user.records(faint, quiet(0.3), thump())
    user.types(Keys.SPACE)
    user.is_told("has 2 takes")
    user.records(quiet(0.5))
    user.press("Stop")
    user.is_told("No word could be heard")

    user.choose("#pause", "1")
    # A drawn-out word that fades away.
    drawn_out = [said("nine", n, -35 - 3 * n) for n in range(4)]
    user.records(thump(), quiet(1.3), *drawn_out)
    user.is_told("has 3 takes")
    first, second, third = takes(folder, "zero")
    assert holds(first, phrase[0]) and holds(first, phrase[1]) and holds(second, faint)
    assert holds(third, drawn_out[0]) and holds(third, drawn_out[-1])
    assert not holds(second, phrase[1])

    user.sees("#takes li:last-child", r"Take 1 (9|1\d)\.\d s")
    assert [text.split()[1] for text in user.texts("#takes li")] == ["3", "2", "1"]
    assert len(user.texts("#takes li:last-child .wave i")) == 40


def test_a_round_outlasts_a_long_break_and_a_refused_take(user, folder, said):
    user.arrives()
    for word in "zero", "one", "four":
        user.add_word(word)
    user.records(said("zero"), quiet(1.6), said("seven"), button="Record all words")
    user.sees("#record-stage", "Say:.*one")
    user.room.play(quiet(0.5))
    user.press("Next word")
    user.is_told("No word was heard for “one”")
    user.sees("#record-stage", "Say:.*four")
    user.room.play(said("four", 0, -40))
    user.press("Next word")
    user.sees("#record-stage", "Say:.*zero")
    user.press("Stop")
    user.button("Record all words")
    (phrase,), (faint,) = takes(folder, "zero"), takes(folder, "four")
    assert holds(phrase, said("zero")) and holds(phrase, said("seven"))
    assert holds(faint, said("four", 0, -40)) and not takes(folder, "one")


def test_a_take_outlasts_the_server_and_a_reload(user, folder, said, trained):
    shutil.copytree(trained, folder)
    user.arrives()
    user.pick("zero")
    user.records()
    user.studio.stop()
    user.room.play(said("zero", 7))
    user.sees("#trouble", "Press Stop")
    user.press("Stop")
    user.sees("#trouble", "1 take not saved yet")
    user.press("Download model")
    user.press("Record a take")
    user.button("Record a take")
    user.studio.start()
    user.is_told("Saved 1 waiting take")
    assert not user.find("#trouble").is_displayed() and user.texts("#alert") == [""]

    user.records()
    user.studio.stop()
    user.room.play(said("zero", 8))
    user.press("Stop")
    user.sees("#trouble", "1 take not saved yet")
    user.browser.get("about:blank")
    user.arrives()
    user.sees("#words", r"zero\s+7 takes")
    assert user.texts("#prompt") == ["zero"]
    assert all(holds(path, said("zero", n)) for n, path in enumerate(takes(folder, "zero")[5:], 7))


def test_try_gives_one_answer_and_a_correction_saves_that_sound(user, folder, said, trained):
    shutil.copytree(trained, folder, copy_function=shutil.copy)  # Without the files' times.
    user.arrives()
    assert user.texts("#model") == ["Trained 3 words on 15 takes."]
    user.add_word("four")
    user.tries(said("nine", 6))
    user.sees("#heard", re.escape(MARKUP))
    assert user.texts("b") == [] and user.find("#meant").get_property("value") == ""
    assert user.is_in_view("#correct")
    user.press("Save as a take")  # Nothing is chosen, so nothing is saved.

    user.find("#hands-free").click()
    user.tries(said("seven", 6))
    user.sees("#heard", "seven")
    user.room.play(quiet(0.5), said("four"))
    user.sees("#heard", "None of my words")
    assert "%" not in user.texts("#try-stage")[0]
    user.choose("#meant", "four")
    user.room.play(said("zero", 6), quiet(0.8))
    user.press("Save as a take", Keys.ENTER * 2)
    user.is_told("Saved as a take of “four”")
    (saved,) = takes(folder, "four")
    assert holds(saved, said("four")) and not holds(saved, said("zero", 6))

    user.pick("seven")
    user.press("Remove this word")
    user.is_told("Removed “seven”")
    user.room.play(said("seven", 7))
    user.sees("#heard", "A former word")
    assert user.texts("#meant option") == ["Choose…", MARKUP, "zero", "four", "None of my words"]
    user.press("Stop")
    assert len(corpora.load(folder).utterances) == 11


def test_record_train_and_download(user, folder, said, trained, downloads):
    shutil.copytree(trained, folder, ignore=shutil.ignore_patterns(".studio"))
    user.arrives()
    user.choose("#pause", "0.5")
    user.add_word("four")
    user.records(said("four"))
    user.is_told("has 1 take")
    user.pick("_unknown_")
    user.records(said("one"))
    user.is_told("has 1 take")
    user.records(quiet(1), button="Record the room")
    user.press("Stop")
    user.sees("#takes", "Room 1")
    assert len(takes(folder, "_unknown_")) == len(takes(folder, "_background_noise_")) == 1

    user.browser.execute_script("""window.shown = [];
        new MutationObserver(() => shown.push([Number(progress.ariaValueNow), training.innerText]))
            .observe(progress, {attributes: true})""")
    user.trains("Trained 4 words on 16 takes")
    shares, stages = zip(*user.browser.execute_script("return shown"), strict=True)
    assert list(shares) == sorted(shares)
    assert {s.strip() for s in stages} <= {"Checking the takes…", "Learning the words…"}
    user.sees("#findings", "Needs more takes")
    user.pick("four")
    user.records(said("four", 1))
    user.is_told("has 2 takes")
    assert "Needs more takes" not in user.texts("main")[0]

    user.choose("#strictness", "strict")
    until(user.browser, (folder / ".studio" / "settings.json").exists)
    for old in downloads.iterdir():
        old.unlink()
    user.press("Download model")
    path = downloads / "words.model"
    until(user.browser, lambda: path.exists() and path.stat().st_size)
    model = recognizer.load(path)
    assert model.decision.threshold == pytest.approx(0.987, abs=0.001)
    assert model.recognize(takes(folder, "four")[1]).best == "four"
    requests = user.browser.execute_script("return performance.getEntriesByType('resource')")
    assert all(
        own["name"].removeprefix("blob:").startswith(user.studio.address) for own in requests
    )


def test_each_change_happens_once(user, folder, said, trained):
    shutil.copytree(trained, folder)
    (folder / "seven" / ".DS_Store").touch()
    user.arrives()
    user.pick("zero")
    for number in 5, 4:
        user.press(f"Delete Take {number}", Keys.ENTER * 2)
        user.sees("#words", rf"zero\s+{number - 1} takes")
    user.find("#bin-title").click()
    user.sees("#deleted li", r"zero \d\.\d s.*Take 4, deleted")
    user.press("Play Take 5")
    user.press("Restore Take 4")
    user.is_told("Restored")
    user.types(Keys.ENTER)

    user.press("Move Take 1")
    user.choose("#move-to", "seven")
    user.press("Move$", Keys.ENTER * 2)
    user.is_told("Moved to “seven”")
    assert user.texts("#bin-title") == ["Deleted (1)"]
    assert [len(takes(folder, word)) for word in ("zero", "seven")] == [3, 6]

    user.records(button="Redo Take 2")
    user.press("Delete Take 2")
    user.room.play(said("zero", 9))
    user.is_told("Saved. “zero” has 3 takes")
    user.press("Rename")
    user.types("Zero", Keys.ENTER)
    user.is_told("Renamed “zero” to “Zero”")
    user.pick("seven")
    user.press("Remove this word", Keys.ENTER * 2)
    user.is_told("Removed “seven”")
    assert recognizer.train(folder, "fast").words == (MARKUP, "Zero")
    assert user.texts("#alert") == [""]


def test_a_take_that_is_slow_to_load_is_not_played_into_a_recording(user, folder, said, trained):
    shutil.copytree(trained, folder)
    user.arrives()
    user.pick("zero")
    user.browser.execute_script("""const plain = fetch;
        const held = new Promise((resolve) => (window.release = resolve));
        window.fetch = async (url, ...rest) => {
            if (/takes.[0-9a-f]+[?]/.test(url)) await held;
            return plain(url, ...rest);
        }""")
    user.press("Play Take 5")
    user.records()
    user.browser.execute_script("release()")
    user.room.play(said("zero", 9))
    user.is_told("Saved. “zero” has 6 takes")


def test_forty_words_leave_the_buttons_in_view_and_keys_reach_them(user, folder, said):
    wav = audio.wav_bytes(audio.Audio(said("zero"), RATE))
    for number in range(40):
        corpora.add_take(folder, f"word {number:02}", wav)
    (folder / ".studio").mkdir()
    (folder / ".studio" / "words.model").write_bytes(b"no model")
    user.arrives()
    user.sees("#model", "cannot be used")
    user.pick("word 39")
    for size in (1280, 800), (390, 844):
        browsers.resize(user.browser, *size)
        user.browser.refresh()
        user.sees("#prompt", "word 39")
        assert user.is_in_view("#record") and user.is_in_view(".word:has(:checked)")
        assert user.browser.execute_script("return document.documentElement.scrollWidth") <= size[0]
    reached = set()
    for _ in range(16):
        user.types(Keys.TAB)
        reached.add(user.browser.switch_to.active_element.get_property("id"))
    assert {"rename-word", "remove-word", "record", "record-more", "train", "try"} <= reached


def test_a_microphone_that_gives_nothing_is_explained(user):
    user.arrives()
    user.add_word("yes")
    user.browser.execute_script("""window.devices = navigator.mediaDevices;
        window.ask = devices.getUserMedia;
        devices.getUserMedia = () => new Promise(() => {}); // A prompt that nobody answers.""")
    user.press("Record a take")
    time.sleep(0.3)
    assert "If the browser asks, allow it" in user.texts("#cue")[0]
    user.types(Keys.ESCAPE)
    user.button("Record a take")
    user.browser.execute_script("""devices.getUserMedia = ask;
        AudioContext.prototype.resume = () => {};
        window.AudioContext = class extends AudioContext {
            constructor() { super(); this.suspend(); }
        }""")
    user.press("Record a take")
    user.sees("#alert", "passes on no sound")


@pytest.mark.parametrize("name", browsers.NAMES)
def test_a_refused_microphone_is_explained(name, program, room, folder):
    with browsers.start(name, program, allowed=False, **room[1]) as browser:
        user = User(browser, None, Studio(folder))
        try:
            user.arrives()
            user.add_word("yes")
            user.press("Record a take")
            user.sees("#alert", "Allow it beside the address bar")
        finally:
            user.studio.stop()
