"""Long recordings, against a label track or as holding no word."""

import json
import re

import numpy as np
import pytest
import soundfile
from commands import run
from evaluation_cases import demo_model
from streams import RATE, WORDS, hiss, join, speech, wav

import recognizer
from recognizer import Utterance
from recognizer.evaluation.recordings import Counts, Detection, Recording
from recognizer.evaluation.statistics import poisson_limit


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo_model().save("m")
    return tmp_path


def test_each_kind_of_outcome_is_counted_at_each_threshold():
    said = [Utterance("", word, start=at, end=at + 0.5) for at, word in enumerate("aabab")]
    detections = [
        Detection("a", 0.6, 0.1, 0.4, None),  # Weighed twice, and accepted once.
        Detection("a", 0.99, 0.1, 0.5, 0.9),
        Detection("b", 0.99, 1.1, 1.5, 1.9),
        Detection("b", 0.7, 2.1, 2.5, None),
        Detection("a", 0.99, 3, 3.2, 3.6),
        Detection("a", 0.96, 3.3, 3.5, 3.9),
        Detection("b", 0.96, 7, 7.5, 7.9),
    ]
    recording = Recording("", 10, said, detections)
    assert recording.matched(None) == (Counts(1, 2, 2, 1), [pytest.approx(0.4)])
    assert recording.matched(0.5)[0] == Counts(2, 2, 1, 1)
    assert recording.matched(0.98)[0] == Counts(2, 1, 2, 0)


def test_the_limit_of_a_count_is_garwoods():
    assert [poisson_limit(count) for count in (0, 10)] == pytest.approx([3.689, 18.39], abs=1e-3)


def test_a_track_gives_misses_wrong_and_false_words(folder, capsys):
    samples, times = speech(1)
    (folder / "take.wav").write_bytes(wav(np.concatenate([samples, hiss(3)])))
    labels = [
        *zip(times[:4], [*WORDS[:3], "up"], strict=True),
        ((times[-1][1] + 2, times[-1][1] + 3), "go"),
    ]
    (folder / "take.txt").write_text("".join(f"{a}\t{b}\t{word}\n" for (a, b), word in labels))
    status, out, _ = run(capsys, "evaluate", "m", "take.wav", "--json", "--report", "r.html")
    report = json.loads(out)
    heard = report["listening"]
    assert (status, report["total"]) == (0, 5)
    assert [heard[name] for name in ("words", *Counts._fields)] == [5, 3, 1, 1, 2]
    assert heard["false_an_hour"] == pytest.approx(
        2 * 3600 * RATE / (len(samples) + 3 * RATE), 1e-3
    )
    assert 0.2 < heard["median_delay"] <= heard["delay_95"] < 0.6
    assert "Misses against false words" in (folder / "r.html").read_text()
    assert "Words heard: 60.00% (3 of 5 words" in run(capsys, "evaluate", "m", "take.txt")[1]


@pytest.mark.parametrize("given", ["corpus", "corpus/_unknown_/room.wav"])
def test_a_long_recording_of_no_word_gives_false_words_an_hour(folder, capsys, given):
    (folder / "corpus" / "_unknown_").mkdir(parents=True)
    samples = join(100, "yes", 79)[0]
    (folder / "corpus/_unknown_/room.wav").write_bytes(wav(np.resize(samples, 180 * RATE)))
    status, out, err = run(capsys, "evaluate", "m", given, "--report", "r.html", "--csv", "r.csv")
    assert status == 0 and "error" not in err
    assert "False words an hour: 20.0 (1 in all" in out and "0.00%" not in out
    assert recognizer.evaluate("m", given).listening.seconds == 180


def test_a_wav_that_is_cut_short_is_refused_as_such(folder, capsys):
    (folder / "cut.wav").write_bytes(wav(join(15, "yes", 200)[0])[: 2 * 150 * RATE])
    status, _, err = run(capsys, "evaluate", "m", "cut.wav")
    assert status == 1 and "cut.wav: cut short" in err


def test_damage_is_named_and_what_came_before_counts(folder, capsys):
    soundfile.write(cut := folder / "cut.flac", join(15, "yes", 200)[0], RATE)
    cut.write_bytes(cut.read_bytes()[: 3 * cut.stat().st_size // 4])
    status, out, err = run(capsys, "evaluate", "m", "cut.flac", "--json")
    assert status == 1 and re.search("cut.flac: .*cut short", err)
    assert json.loads(out)["listening"]["false"] == 1


def test_a_short_recording_alone_is_still_no_corpus(folder, capsys):
    (folder / "yes.wav").write_bytes(wav(join("yes")[0]))
    assert "not a corpus" in run(capsys, "evaluate", "m", "yes.wav")[2]
