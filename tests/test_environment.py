"""Real processes: start-up, pipes, terminals, locales, forks, and failures while saving."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from commands import python
from evaluation_cases import DEMO
from threadpoolctl import threadpool_info
from trained import both_recipes, takes, trained

import recognizer

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes")
CLIP = takes(["go"])[0].path


@pytest.fixture
def model(tmp_path):
    trained().save(tmp_path / "m")
    return tmp_path / "m"


def recognize(*arguments, **options):
    return python("-m", "recognizer", "recognize", *arguments, **options)


@both_recipes
def test_recognizing_one_file_imports_nothing_slow(recipe, model):
    trained(recipe).save(model)
    done = python("-X", "importtime", "-m", "recognizer", "recognize", model, CLIP)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert b": go (" in done.stdout and "numpy" in loaded
    assert not loaded & {"numba", "scipy", "librosa", "matplotlib", "rich", "av"}


def test_a_piped_clip_gives_the_files_result(model):
    piped = json.loads(recognize(model, "-", "--json", input=Path(CLIP).read_bytes()).stdout)
    assert (piped["path"], piped["word"]) == ("-", "go")
    assert piped["log_free"] == pytest.approx(trained().recognize(CLIP).log_free, abs=0.01)


def test_it_runs_with_no_home_and_nowhere_to_write(model):
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "TMPDIR"], str(model))
    done = recognize(model, CLIP, env=nowhere)
    assert (done.returncode, done.stderr) == (0, b"") and b": go (" in done.stdout


@pytest.mark.parametrize("count", [1, 20])
def test_a_closed_pipe_is_quiet(model, count):
    reading, writing = os.pipe()
    os.close(reading)
    done = recognize(model, *[CLIP] * count, "--json", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("closed", [1, 2])
def test_a_closed_descriptor_neither_crashes_nor_mixes_the_streams(model, closed):
    done = recognize(model, CLIP, "missing.wav", preexec_fn=lambda: os.close(closed))
    assert done.returncode == 1 and len((done.stdout + done.stderr).splitlines()) == 1


def test_an_ascii_locale_escapes_what_it_cannot_print(tmp_path):
    model = recognizer.add(recognizer.remove(trained(), "go"), [(CLIP, "停止")])
    model.save(tmp_path / "modèle")
    clip = shutil.copy(CLIP, tmp_path / "é.flac")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    done = recognize(tmp_path / "modèle", clip, "--top", 1, env=env)
    assert (done.returncode, done.stderr) == (0, b"") and rb"\u505c\u6b62" in done.stdout


@pytest.mark.parametrize(
    ("mishap", "status", "message"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))", 1, b"cannot write"),
        ("os.fsync = lambda _: signal.raise_signal(signal.SIGINT)", 130, b""),
        ("os.fsync = lambda _: signal.raise_signal(signal.SIGKILL)", -9, b""),
    ],
    ids=["full disk", "ctrl-c", "kill"],
)
def test_a_failed_save_leaves_the_earlier_model(model, mishap, status, message):
    handler = "signal.signal(signal.SIGINT, signal.default_int_handler)"
    code = f"import os, resource, signal, recognizer.cli as c; {handler}; {mishap}; c.main()"
    done = python("-B", "-c", code, "remove", model, "go", "-o", model)
    assert done.returncode == status and message in done.stderr and b"Traceback" not in done.stderr
    assert model.read_bytes() == trained().to_bytes()
    assert status == -9 or list(model.parent.iterdir()) == [model]


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_earlier_model(model):
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "recognizer", "train", DEMO / "train.csv", "-o", model],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={key: value for key, value in os.environ.items() if "TTY" not in key}
        | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while part := os.read(screen, 4096):
                if b"%" in part and b"%" not in shown:
                    process.send_signal(signal.SIGINT)
                shown += part
        os.close(screen)
        assert (process.stdout.read(), process.wait()) == (b"", 130)
    assert b"%" in shown and b"Traceback" not in shown
    assert model.read_bytes() == trained().to_bytes()


def test_threads_get_the_same_results_and_leave_blas_as_it_was():
    def work(_):
        small = recognizer.train(takes(count=2), "fast", jobs=2)
        return small.to_bytes(), trained("accurate").recognize_many(takes(count=1), jobs=2)

    expected, before = work(0), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [expected] * 4
    assert threadpool_info() == before


def test_a_forked_child_trains_and_recognizes_as_its_parent():
    code = """
import os, sys, recognizer
takes = recognizer.corpora.load(sys.argv[1]).utterances[::4]
work = lambda: recognizer.train(takes, "fast", jobs=2).recognize_many(takes, jobs=2)
expected = work()
if not os.fork():
    os._exit(work() != expected)
sys.exit(os.wait()[1] != 0)
"""
    done = python("-c", f"import recognizer.corpora{code}", DEMO / "test.csv")
    assert done.returncode == 0, done.stderr
