"""Real scheduler and worker processes on loopback, in another working directory than ours."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import cluster_tasks as tasks
import pytest
from conftest import ROOT
from distributed import Client

import recognizer
from recognizer import audio
from recognizer.errors import ParameterError, RecognizerError
from recognizer.parallel import cluster
from recognizer.parallel.cluster import connect
from recognizer.training.recipe import Recipe

CORPUS = "corpora/demo/train.csv"
CLIP = "corpora/demo/go_Andy_0.flac"


class Processes:
    def __init__(self, folder):
        self.folder, self.started = folder, []
        address = folder / "scheduler.json"
        self.scheduler = self.start(
            "scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", "--scheduler-file", address
        )
        while not (address.exists() and address.read_text().rstrip().endswith("}")):
            assert self.scheduler.poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        self.url = json.loads(address.read_text())["address"]
        Client(self.url, set_as_default=False, timeout=120).close()  # Wait until it answers.

    def start(self, role, *arguments, path=()):
        command = [sys.executable, "-m", "dask", role, "--host=127.0.0.1", "--no-dashboard"]
        environment = {"PYTHONPATH": os.pathsep.join(map(str, [*path, ROOT / "tests"]))}
        with open(self.folder / "log", "a") as log:
            process = subprocess.Popen(
                [*command, *arguments], cwd=self.folder, env=os.environ | environment, stderr=log
            )
        self.started.append(process)
        return process

    def add_workers(self, number=1, path=()):
        """Without a nanny, the process that we hold is the worker itself."""
        options = "--no-nanny", "--nthreads=1", "--dashboard-address=127.0.0.1:0"
        with Client(self.url, set_as_default=False) as client:
            workers = [self.start("worker", self.url, *options, path=path) for _ in range(number)]
            client.wait_for_workers(sum(p.poll() is None for p in self.started[1:]), 120)
        return workers


def kill(process):
    process.kill()
    process.wait()


@contextmanager
def running(folder):
    processes = Processes(folder)
    try:
        yield processes
    finally:
        for process in processes.started:
            kill(process)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cluster")) as processes:
        processes.add_workers(2)
        yield processes


@pytest.fixture
def bare(tmp_path):
    with running(tmp_path) as processes:
        yield processes


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture(scope="module")
def model():
    return recognizer.train(ROOT / CORPUS, "fast")


def saved(model, path):
    model.save(path)
    return path.read_bytes()


@pytest.mark.parametrize("recipe", ["fast", "accurate", Recipe(encoder="none")])
def test_the_model_is_the_local_one_even_if_a_worker_is_killed(pair, recipe, tmp_path):
    local = saved(recognizer.train(CORPUS, recipe), tmp_path / "local")
    assert saved(recognizer.train(CORPUS, recipe, scheduler=pair.url), tmp_path / "whole") == local

    victim = next(process for process in pair.started[1:] if process.poll() is None)

    def progress(stage, done, total):
        if stage == "Baum-Welch":  # The features have been made, and more passes will need them.
            kill(victim)

    try:
        survivor = recognizer.train(CORPUS, recipe, scheduler=pair.url, progress=progress)
        assert victim.poll() is not None
    finally:
        pair.add_workers()
    assert saved(survivor, tmp_path / "survivor") == local


def test_evaluate_and_crossval_give_the_local_reports(pair, model):
    for run in (
        partial(recognizer.evaluate, model, "corpora/demo/test.csv"),
        partial(recognizer.crossval, CORPUS, recipe="fast", folds=2),
    ):
        assert run(scheduler=pair.url).to_dict() == run().to_dict()


def test_kept_values_and_shared_arguments_outlive_every_worker(bare):
    (first,) = bare.add_workers()
    with connect(bare.url) as workers:
        handles = list(workers.keep(tasks.kept, range(4), 10))
        kill(first)
        (second,) = bare.add_workers()
        assert workers.run(tasks.same, handles) == [(n, second.pid, 8) for n in range(10, 14)]


def test_kept_values_stay_on_the_workers(pair):
    with connect(pair.url) as workers:
        handles = list(workers.keep(tasks.stays, range(2)))
        assert list(workers.map(tasks.kind, handles)) == ["Stays"] * 2


def test_chunks_are_spread_over_the_workers(pair):
    with connect(pair.url) as workers:
        assert len({kept.process for kept in workers.map(tasks.kept, range(4), 0)}) == 2


def test_shared_arguments_are_pickled_once(pair):
    before = tasks.Counted.pickles
    with connect(pair.url) as workers:
        assert list(workers.map(tasks.add, range(20), tasks.Counted())) == list(range(100, 120))
    assert tasks.Counted.pickles == before + 1


def test_map_reads_only_a_little_ahead(pair):
    endless = count()
    with connect(pair.url) as workers:
        results = workers.map(tasks.add, endless, 0)
        assert [next(results) for _ in range(10)] == list(range(10))
    assert next(endless) <= 10 + 2 * cluster.AHEAD


def test_blas_has_one_thread_in_tasks(bare, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    bare.add_workers()
    with connect(bare.url) as workers:
        assert list(workers.map(tasks.blas_threads, [0])) == [{1}]


@pytest.mark.parametrize("method", ["map", "keep"])
def test_an_error_in_a_task_reaches_the_caller(pair, method):
    with connect(pair.url) as workers, pytest.raises(TypeError, match="unsupported operand"):
        list(getattr(workers, method)(tasks.kept, [1], None))


def test_clips_of_every_kind_get_the_local_results(pair, model):
    recording = audio.read(CLIP)
    clips = [
        *(CLIP, Path(CLIP), ROOT / CLIP, Path(CLIP).read_bytes()),
        recognizer.Utterance(CLIP, "go", end=0.4),
        recognizer.Utterance("a name", "go", samples=recording.samples, rate=recording.rate),
        (recording.samples, recording.rate),
        *("missing.wav", "README.md", "corpora", "", "a\0b"),
    ]
    results = model.recognize_many(clips, scheduler=pair.url)
    assert results == model.recognize_many(clips)
    assert type(results[0].path) is str
    assert results[0].path == CLIP
    assert results[7].error.startswith("missing.wav: ")


def test_a_file_in_the_workers_folder_is_not_taken_for_ours(pair, model):
    shutil.copy(CLIP, pair.folder / "theirs.flac")
    assert model.recognize_many(["theirs.flac"], scheduler=pair.url)[0].error


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs Linux's /proc")
def test_a_file_that_workers_cannot_see_stops_the_run(pair):
    ours = f"/proc/self/cwd/{CLIP}"  # Each process follows this link to its own folder.
    with pytest.raises(RecognizerError, match=f"^{ours}: the worker on .* sees no file"):
        recognizer.train([(CLIP, "go"), (ours, "go")], "fast", scheduler=pair.url)


def test_standard_input_is_refused(pair, model):
    with pytest.raises(RecognizerError, match="cannot read standard input"):
        model.recognize_many(["-"], scheduler=pair.url)


def test_an_unreachable_scheduler_is_one_line(tmp_path):
    with socket.socket() as closed:  # Bound, so that no one else has it, but not listening.
        closed.bind(("127.0.0.1", 0))
        url = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        arguments = "train", CORPUS, "-o", tmp_path / "model", "--scheduler", url
        done = subprocess.run(
            [sys.executable, "-m", "recognizer", *arguments], capture_output=True, text=True
        )
    assert done.returncode == 1
    assert done.stderr == f"error: {url}: no dask scheduler answered within 3 s\n"


@pytest.mark.parametrize("url", ["", "nonsense://127.0.0.1:0", "tcp://127.0.0.1:port"])
def test_a_malformed_address_is_a_wrong_call(url):
    with pytest.raises(ParameterError, match="tcp://HOST:PORT"), connect(url):
        pass


def test_a_scheduler_without_workers_is_an_error(bare):
    with pytest.raises(RecognizerError, match="has no workers"), connect(bare.url):
        pass


def test_a_worker_with_another_version_is_refused(bare, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "recognizer.py").write_text("__version__ = '0.0'")
    bare.add_workers(path=[tmp_path / "old"])
    with pytest.raises(RecognizerError, match=r"has version 0\.0"), connect(bare.url):
        pass


@pytest.mark.parametrize(("lost", "message"), [(1, "has no workers"), (0, "lost the scheduler")])
def test_losing_the_last_worker_or_the_scheduler_is_an_error(bare, monkeypatch, lost, message):
    monkeypatch.setattr(cluster, "REPLACEMENT_SECONDS", 0.1)
    bare.add_workers()
    with pytest.raises(RecognizerError, match=message), connect(bare.url) as workers:
        for number in workers.map(tasks.add, range(100), 0):
            if number == 5:
                kill(bare.started[lost])
