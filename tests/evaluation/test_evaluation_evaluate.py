import csv
import json
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from commands import run
from evaluation_cases import AWKWARD, DEMO, clips, demo_model

import recognizer
from recognizer import Utterance, audio


@pytest.fixture
def saved(tmp_path):
    demo_model().save(tmp_path / "demo.model")
    return tmp_path / "demo.model"


def test_errors_are_wrong_argmaxes_whatever_the_threshold():
    test = clips("test")
    test[0] = replace(test[0], word="yes")
    results = demo_model().recognize_many(test)
    wrong = sum(result.best != clip.word for result, clip in zip(results, test, strict=True))
    report = recognizer.evaluate(demo_model(), test)
    assert (report.total, report.errors, report.accuracy) == (64, wrong, 1 - wrong / 64)
    assert report.rejected == sum(result.word is None for result in results)
    assert ("yes", "down", 1) in report.confusions
    assert report.by_word["yes"].total == 9
    assert sum(tally.errors for tally in report.by_speaker.values()) == wrong > 0
    assert report.warnings == []
    strict = recognizer.evaluate(demo_model().with_threshold(1), test)
    assert (strict.errors, strict.rejected) == (wrong, 64)


def test_the_curve_is_what_a_threshold_would_give():
    test = clips("test") + clips("other")
    point = recognizer.evaluate(demo_model(), test).rejection.curve[90]
    at = recognizer.evaluate(demo_model().with_threshold(0.9), test).rejection
    shares = at.words_rejected / 64, at.words_wrong / 64, at.others_accepted / 12
    assert point == pytest.approx((0.9, *shares))


def test_each_kind_of_clip_stays_in_the_count():
    word, zeros = clips("test")[0], np.zeros(8000)
    test = [
        word,
        replace(word, word="banana"),
        replace(word, word="_unknown_"),
        Utterance("quiet", "_silence_", samples=zeros, rate=8000),
        Utterance("mute", "yes", samples=zeros, rate=8000),
        Utterance("gone.wav", "_silence_"),
    ]
    report = recognizer.evaluate(demo_model().with_threshold(0), test)
    assert (report.total, report.errors, report.rejected) == (6, 4, 2)
    assert report.in_vocabulary == (2, 1, 1)
    assert report.missing_labels == {"banana": 1}
    assert report.rejection[:6] == (2, 1, 0, 1, 3, 2)
    assert report.unreadable[0].startswith("gone.wav: ")
    assert any("lacks 1 label (banana)" in line for line in report.warnings)


def test_unknown_words_alone_lead_with_their_rejection(saved, capsys):
    status, out, _ = run(capsys, "evaluate", saved, DEMO / "other.csv", "--threshold", "1")
    figures = [line for line in out.splitlines()[1:] if not line.startswith("Warning")]
    assert status == 0
    assert figures[0].startswith("Others accepted: 0.00% (0 of 12 clips")


def test_a_renamed_training_clip_and_its_speaker_are_pointed_out(saved, tmp_path):
    trained = clips("train")[::20]
    copies = [
        (shutil.copy(clip.path, tmp_path / f"{at}.flac"), clip.word, "someone")
        for at, clip in enumerate(trained)
    ]
    test = [*copies, *(replace(clip, speaker="Annie") for clip in clips("test"))]
    report = recognizer.evaluate(saved, test)
    assert {o.clip.path for o in report.outcomes if o.clip_seen} == {str(c[0]) for c in copies}
    assert report.speakers_in_training == ["Annie"]
    assert f"trained on {len(copies)} of" in report.warnings[0]
    assert "(Annie)" in report.warnings[1]
    assert b"Annie" not in saved.read_bytes()


def test_an_overlap_that_cannot_be_checked_is_said():
    unnamed = [replace(clip, speaker=None) for clip in clips("test")[:2]]
    assert "name no speaker" in recognizer.evaluate(demo_model(), unnamed).warnings[0]
    blank = replace(demo_model(), training={})
    assert "no record" in recognizer.evaluate(blank, unnamed).warnings[0]


def test_the_command_names_an_unreadable_clip_and_still_reports(saved, tmp_path, capsys):
    (tmp_path / "bad.wav").write_text("no audio")
    (tmp_path / "test.csv").write_text(f"path,word\nbad.wav,yes\n{clips('test')[0].path},down\n")
    files = "--csv", tmp_path / "out.csv", "--report", tmp_path / "out.html"
    status, out, err = run(capsys, "evaluate", saved, tmp_path / "test.csv", "--json", *files)
    printed = json.loads(out)
    assert (status, printed["total"], printed["errors"], printed["accuracy"]) == (1, 2, 1, 0.5)
    for text in err, *((tmp_path / name).read_text("utf-8") for name in ("out.csv", "out.html")):
        assert "bad.wav: " in text


def test_a_corpus_with_nothing_readable_gives_every_output(saved, tmp_path, capsys):
    (tmp_path / "test.csv").write_text("path,word\ngone.wav,yes\n")
    for form in ["--json"], ["--report", tmp_path / "out.html"], ["--csv", tmp_path / "out.csv"]:
        status, out, _ = run(capsys, "evaluate", saved, tmp_path / "test.csv", *form)
        assert status == 1
        assert "1 of 1 clip could not be read" in out
    for name in "out.csv", "out.html":
        assert "gone.wav" in (tmp_path / name).read_text("utf-8")


def test_the_official_test_part_is_used_unless_another_is_chosen(saved, tmp_path, capsys):
    for part, count in ("train", 3), ("test", 2):
        (folder := tmp_path / "corpus" / part / "down").mkdir(parents=True)
        for clip in clips(part)[:count]:
            shutil.copy(clip.path, folder)
    for options, part, total in ((), "test", 2), (("--split", "train"), "train", 3):
        _, out, err = run(capsys, "evaluate", saved, tmp_path / "corpus", "--json", *options)
        assert json.loads(out)["total"] == total
        assert f"using the {part} part" in err


def test_an_output_never_replaces_an_input(saved, tmp_path, capsys):
    manifest = shutil.copy(DEMO / "test.csv", tmp_path)
    status, _, err = run(capsys, "evaluate", saved, manifest, "--csv", manifest)
    assert (status, "already an input" in err) == (2, True)
    assert (tmp_path / "test.csv").read_bytes() == (DEMO / "test.csv").read_bytes()


def test_the_csv_holds_text_and_no_formula(tmp_path):
    test = [replace(clip, speaker="@x;=1") for clip in clips("test", AWKWARD)]
    recognizer.evaluate(demo_model(awkward=True), test).save_csv(tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 64
    assert {row["label"] for row in rows} == {*AWKWARD.values(), "yes", "'=1+1"} - {"=1+1"}
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert b'"\'@x;=1"' in (tmp_path / "out.csv").read_bytes()


def test_threads_do_not_change_the_report():
    one, two = (recognizer.evaluate(demo_model(), clips("train"), jobs=n) for n in (1, 2))
    assert one.to_dict() == two.to_dict()


def test_memory_does_not_grow_with_the_audio():
    clip, peaks = clips("test")[0], []
    for count in 64, 128, 1280:  # The first run loads what is loaded once.
        test = [replace(clip, speaker=str(number)) for number in range(count)]
        tracemalloc.start()
        assert recognizer.evaluate(demo_model(), test, jobs=1).total == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / (1280 - 128) < audio.read(clip.path).samples.nbytes / 30
