"""`listen --run` and `--wake`."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from commands import run
from evaluation_cases import demo_model
from streams import WORDS, speech, wav

from recognizer import Result
from recognizer.listening import actions
from recognizer.listening.actions import Actions

LOG = """import os, sys
print([sys.argv[1:], os.environ['RECOGNIZER_WORD']], file=open('log', 'a'))"""
WAIT_FOR_B = """import os, sys, time
open(sys.argv[1], 'w')
while not os.path.exists('b'): time.sleep(0.01)"""


def python(script):
    return shlex.join([sys.executable, "-c", script])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo_model().save("m")
    Path("talk.wav").write_bytes(wav(speech()[0]))


def test_each_word_runs_the_command_in_order(capsys, monkeypatch):
    monkeypatch.setattr(actions, "TURN_SECONDS", 60)
    assert run(capsys, "listen", "m", "talk.wav", "--run", python(LOG))[0] == 0
    assert Path("log").read_text().splitlines() == [repr([[word], word]) for word in WORDS]


@pytest.mark.parametrize(
    "word", ["a; touch made", "$(touch made)", "`touch made`", "'\" b", "é 停"]
)
def test_a_word_is_never_shell_text(word):
    for command in python(LOG), """sh -c 'printf %s "$RECOGNIZER_WORD" > shell'""":
        with Actions(command, pytest.fail, None) as act:
            act(Result(word=word))
    assert Path("log").read_text() == repr([[word], word]) + "\n"
    assert Path("shell").read_text() == word and not Path("made").exists()


def test_a_command_that_hangs_holds_up_neither_listening_nor_the_next(monkeypatch):
    monkeypatch.setattr(actions, "TURN_SECONDS", 0.01)
    with Actions(python(WAIT_FOR_B), pytest.fail, None) as act:
        act(Result(word="a"))
        act(Result(word="b"))
    assert Path("a").exists() and Path("b").exists()


def test_failures_are_noted_and_json_stays_clean(capfd):
    command = python("print('noise'); raise SystemExit(3)")
    status, out, err = run(capfd, "listen", "m", "talk.wav", "--json", "--run", command)
    assert status == 0 and [json.loads(line)["word"] for line in out.splitlines()] == WORDS
    assert err.count("ended with status 3") == err.count("noise") == len(WORDS)


def test_only_woken_words_act(capsys):
    out = run(
        capsys, "listen", "m", "talk.wav", "--wake", "left", "--awake", "1", "--run", python(LOG)
    )[1]
    assert [line.split()[0] for line in out.splitlines()] == ["left", "down"]
    assert len(Path("log").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--run", ""], "needs a command"),
        (["--run", "no-such-program x"], "no program 'no-such-program'"),
        (["--run", "echo 'open"], "quotation"),
        (["--run", "echo >> log"], "no shell"),
        (["--run", "echo {word}"], "last argument"),
        (["--wake", "hello"], "no word 'hello'"),
        (["--awake", "3"], "needs --wake"),
        (["--wake", "go", "--awake", "0"], "over 0 s"),
    ],
)
def test_a_wrong_call_is_one_line(capsys, options, cause):
    status, out, err = run(capsys, "listen", "m", "talk.wav", *options)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
