"""Ctrl-C at start-up, a standard error that nobody reads, and Windows, which is simulated."""

import io
import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from commands import python, run
from trained import takes, trained

import recognizer
from recognizer import cli

CLIP = takes(["go"])[0].path
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes")

INTERRUPTED = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
entry, module, disguise = sys.argv[1:]

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Interrupter:
    def find_spec(self, name, *_):
        try:
            if name == module:
                Finalized() if disguise == "callback" else signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as error:
            raise ImportError("as a compiled module reports it") if disguise else error

sys.meta_path.insert(0, Interrupter())
sys.argv[1:] = ["recognize", "commands", "a.wav"]
(runpy.run_module if entry == "recognizer" else runpy.run_path)(entry, run_name="__main__")
"""


@posix
@pytest.mark.parametrize(
    "entry", ["recognizer", Path(sysconfig.get_path("scripts"), "recognizer")], ids=["-m", "script"]
)
@pytest.mark.parametrize(
    ("module", "disguise"),
    [("click", ""), ("recognizer.cli.recognize", ""), ("numpy", "error"), ("numpy", "callback")],
)
def test_ctrl_c_during_an_import_is_quiet(entry, module, disguise):
    done = python("-c", INTERRUPTED, entry, module, disguise)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


@posix
@pytest.mark.parametrize(
    ("arguments", "status", "lines"),
    [
        (["missing.wav", CLIP, "gone.wav", CLIP], 1, 2),
        (["--wrong"], 2, 0),
        ([CLIP, "--threshold=9"], 2, 0),
    ],
)
def test_a_standard_error_with_no_reader_changes_no_result(arguments, status, lines):
    reading, writing = os.pipe()
    os.close(reading)
    done = python("-m", "recognizer", "recognize", "commands", *arguments, stderr=writing)
    os.close(writing)
    assert (done.returncode, len(done.stdout.splitlines())) == (status, lines)


@pytest.fixture
def windows(monkeypatch, tmp_path):
    monkeypatch.setattr("recognizer.cli.console.WINDOWS", True)
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("chosen", "expected"), [("", "да".encode()), ("cp1252", rb"\u0434\u0430")]
)
def test_redirected_output_on_windows_is_utf8_unless_the_user_chose(
    windows, monkeypatch, chosen, expected
):
    recognizer.add(recognizer.remove(trained(), "go"), [(CLIP, "да")]).save("m")
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    written = {"stdout": io.BytesIO(), "stderr": io.BytesIO()}
    for name, buffer in written.items():
        monkeypatch.setattr(sys, name, io.TextIOWrapper(buffer, "cp1252", write_through=True))
    with pytest.raises(SystemExit):
        cli.main(["recognize", "m", str(CLIP), "да.wav", "--top", "1"])
    assert all(expected in buffer.getvalue() for buffer in written.values())


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("clips/*.wav", ["clips/a1.wav", "clips/a[1].wav", "clips/b.wav"]),
        ("clips/?.wav", ["clips/b.wav"]),
        ("clips/a[1].wav", ["clips/a[1].wav"]),
        ("[old]/*", ["[old]/c.wav"]),
        ("**/c.wav", ["[old]/c.wav"]),
        *((text, [text]) for text in ("none/*.wav", "~", "%HOME%", "$HOME")),
    ],
)
def test_wildcards_in_recordings_are_expanded_on_windows(windows, capsys, argument, expected):
    for name in "clips/b.wav", "clips/a[1].wav", "clips/a1.wav", "[old]/c.wav":
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(CLIP, name)
    out = run(capsys, "recognize", "commands", argument, "--json")[1]
    assert [Path(json.loads(line)["path"]).as_posix() for line in out.splitlines()] == expected


def test_a_word_is_not_expanded_on_windows(windows, capsys):
    recognizer.add(trained(), [(CLIP, "*")]).save("m")
    assert run(capsys, "remove", "m", "*", "-o", "fewer")[0] == 0
    assert recognizer.load("fewer").words == trained().words


@posix
def test_other_shells_have_expanded_already(tmp_path, capsys):
    shutil.copy(CLIP, tmp_path / "a.wav")
    status, out, err = run(capsys, "recognize", "commands", tmp_path / "*.wav")
    assert (status, out) == (1, "") and "no such file" in err
