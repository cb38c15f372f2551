"""train, recognize, adapt, add, remove and demo, as commands."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from commands import run
from trained import RATE, WORDS, takes, trained

import recognizer
from recognizer import cli


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a line in a folder with a model, two clips, silence and a corpus."""
    monkeypatch.chdir(tmp_path)
    trained().save("m")
    for take in takes(["go", "yes"], 3):
        Path("words", take.word).mkdir(parents=True, exist_ok=True)
        shutil.copy(take.path, Path("words", take.word))
        shutil.copy(take.path, f"{take.word}.flac")
    soundfile.write("silent.wav", np.zeros(RATE), RATE)
    Path("list.csv").write_text("path,word\ngo.flac,go\nyes.flac,yes\n")
    return lambda line: run(capsys, *shlex.split(line))


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_help_has_an_example(name, capsys):
    status, out, _ = run(capsys, name, "--help")
    assert status == 0 and f"recognizer {name}" in out.partition("Example")[2]


def test_the_overview_lists_every_command_and_the_version(capsys):
    assert set(cli.COMMANDS) <= set(run(capsys, "-h")[1].split())
    assert run(capsys, "--version") == (0, f"recognizer {recognizer.__version__}\n", "")


def test_json_is_one_strict_line_for_each_input_in_order(command):
    status, out, err = command("recognize m ./go.flac missing.wav silent.wav --json")
    word, missing, silent = (json.loads(x, parse_constant=pytest.fail) for x in out.splitlines())
    keys = "path word reason confidence candidates log_clamped log_free start end"
    assert list(word) == list(silent) == keys.split()
    assert (word["path"], word["word"], word["reason"]) == ("./go.flac", "go", None)
    assert list(word["candidates"][0]) == ["word", "log_likelihood", "probability"]
    names, scores, chances = zip(*(each.values() for each in word["candidates"]), strict=True)
    assert names[0] == "go" and tuple(sorted(names)) == WORDS and sum(chances) == pytest.approx(1)
    assert word["log_clamped"] == scores[0] and list(scores) == sorted(scores, reverse=True)
    assert word["log_free"] == pytest.approx(np.logaddexp.reduce(scores))
    assert 0 <= word["start"] < word["end"] <= soundfile.info("go.flac").duration
    assert (silent["word"], silent["reason"], silent["candidates"]) == (None, "silent", [])
    assert list(missing) == ["path", "error"]
    assert (status, err) == (1, f"error: {missing['error']}\n")

    top = json.loads(command("recognize m go.flac --json --top 2 --word up")[1])
    assert [each["word"] for each in top["candidates"]] == list(names[:2])
    assert top["log_clamped"] == pytest.approx(scores[names.index("up")], abs=0.01)
    assert top["log_free"] == pytest.approx(word["log_free"], abs=0.01)


def test_plain_output_and_a_rejection_is_a_result(command):
    status, out, err = command("recognize m go.flac silent.wav --top 2 --word up")
    word, best, _, scores, silent = out.splitlines()
    assert (status, err) == (0, "")
    assert word.startswith("go.flac: go (confidence ") and best.endswith("  go")
    assert "clamped" in scores and silent == "silent.wav: no word (silent)"


def test_a_file_name_cannot_steer_the_terminal(command):
    shutil.copy("go.flac", "a\x1b[2J\nb.flac")
    assert command("recognize m 'a\x1b[2J\nb.flac'")[1].startswith("a\\x1b[2J\\nb.flac: go")


def test_a_words_threshold_beats_the_general_one_in_any_order(command):
    out = command("recognize m go.flac yes.flac --json --threshold go=0 --threshold 1")[1]
    assert [json.loads(line)["word"] for line in out.splitlines()] == ["go", None]


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("recognize missing go.flac", 1, "missing: no such file"),
        ("recognize go.flac m", 1, "go.flac: is not a model"),
        ("recognize m", 2, "AUDIO"),
        ("recognize m go.flac --word fly", 2, "no word 'fly'"),
        ("recognize m go.flac --top 0", 2, "--top"),
        ("recognize m go.flac --threshold high", 2, "--threshold high"),
        ("recognize m go.flac --threshold =0.5", 2, "--threshold =0.5"),
        ("recognize m go.flac --threshold 50", 2, "from 0 to 1"),
        ("recognize m go.flac --threshold fly=0.5", 2, "no word 'fly'"),
        ("train missing -o m", 1, "missing"),
        ("train missing -o m --threshold 50", 2, "from 0 to 1"),
        ("train words -o m --recipe best", 2, "no recipe 'best'"),
        ("train words -o m --features best", 2, "the presets are"),
        ("train words -o no/m", 1, "its folder does not exist"),
        ("train words -o words", 1, "it is a folder"),
        ("train list.csv -o list.csv", 2, "list.csv: .*not a model"),
        ("train list.csv -o go.flac", 2, "go.flac: .*not a model"),
        ("adapt m list.csv -o list.csv", 2, "not a model"),
        ("add m words -o m", 1, "already has 'go'"),
        ("remove m fly -o m", 2, "no word 'fly'"),
        ("remove m go -o yes.flac", 2, "not a model"),
        ("fly", 2, "fly"),
    ],
)
def test_a_failure_has_its_status_and_cause_and_changes_no_file(command, line, status, cause):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before, (code, out, err) = files(), command(line)
    assert (code, out) == (status, "") and re.search(cause, err)
    assert files() == before


def test_train_reports_and_writes_the_apis_model(command):
    shutil.copy("silent.wav", "words/go")
    options = "--states 90 --mmi --seed 3 --features telephone --threshold go=0.25"
    status, out, err = command(f"train words -o m {options}")
    assert status == 0 and out.startswith("Trained 2 words on 6 takes") and "1 left out" in out
    for part in "silent.wav: silent", "90 states", "ML objective", "MMI objective":
        assert part in err
    assert "\x1b" not in err
    model = recognizer.train("words", states=90, mmi=True, seed=3, features="telephone")
    assert Path("m").read_bytes() == model.with_threshold(0.25, "go").to_bytes()


def test_remove_add_and_adapt_in_place(command):
    assert command("remove m go yes -o m")[:2] == (0, "Kept 6 words. Wrote m\n")
    assert command("add m words -o m")[:2] == (0, "Added go, yes. Wrote m\n")
    assert command("adapt m words -o m")[:2] == (0, "Adapted to 6 takes. Wrote m\n")
    status, out, err = command("adapt m words/go -o m --unlabelled")
    assert (status, out) == (0, "Adapted to 3 takes. Wrote m\n") and "recordings: 3 takes," in err
    assert command("recognize m go.flac")[1].startswith("go.flac: go (")
    kinds = [change["kind"] for change in recognizer.load("m").training["changes"]]
    assert kinds == ["remove", "add", "adapt", "adapt"]


def test_the_demo_writes_nothing_and_its_next_steps_run(command):
    before, (status, out, _) = set(Path().iterdir()), command("demo")
    assert status == 0 and set(Path().iterdir()) == before
    assert int(re.search(r"(\d+) of 64 right", out)[1]) >= 58 and ".flac: down (" in out
    train, evaluate, recognize, _ = re.findall(r"^  recognizer (.*)", out, re.MULTILINE)
    assert [command(x)[0] for x in (f"{train} --recipe fast", evaluate, recognize)] == [0, 0, 0]
