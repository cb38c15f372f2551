import json
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import commands
import numpy as np
import pytest
from evaluation_cases import demo_model
from streams import RATE, WORDS, click, hiss, join, pcm, speech, take, wav

from recognizer import audio, corpora, errors


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds words.model and talk.wav."""
    monkeypatch.chdir(tmp_path)
    demo_model().save("words.model")
    (tmp_path / "talk.wav").write_bytes(wav(speech()[0]))

    def run(*arguments, stdin=b""):
        commands.pipe_in(monkeypatch, stdin)
        status, out, err = commands.run(capsys, *arguments)
        return status, out.splitlines(), err

    return run


def first_words(lines):
    return [line.split()[0] for line in lines]


def test_a_file_a_piped_wav_and_raw_pcm_agree(run, tmp_path):
    data = (tmp_path / "talk.wav").read_bytes()
    status, lines, _ = outcome = run("listen", "words.model", "talk.wav")
    assert (status, first_words(lines)) == (0, WORDS)
    assert run("listen", "words.model", "-", stdin=data) == outcome
    assert run("listen", "words.model", "-", "--rate", "16000", stdin=data[44:]) == outcome


def test_a_piped_header_is_obeyed_whatever_the_rate_option_says(run):
    data = audio.wav_bytes(audio.resample(audio.Audio(speech()[0], RATE), 44_100))
    lines = run("listen", "words.model", "-", "--rate", "16000", stdin=data)[1]
    assert first_words(lines) == WORDS
    split = "split", "-", "--word", "w", "-o", "corpus", "--dry-run"
    assert run(*split, "--rate", "16000", stdin=data) == run(*split, stdin=data)


def test_json_has_the_keys_of_recognize(run):
    lines = [json.loads(line) for line in run("listen", "words.model", "talk.wav", "--json")[1]]
    assert [(line["path"], line["word"]) for line in lines] == [("talk.wav", w) for w in WORDS]
    alone = run("recognize", "words.model", "-", "--json", stdin=wav(take("no")))[1][0]
    assert list(lines[0]) == list(json.loads(alone))


def test_rejected_sounds_show_only_on_request(run):
    data = wav(join(1.5, click(), 1, "no", 1)[0])
    assert first_words(run("listen", "words.model", "-", stdin=data)[1]) == ["no"]
    lines = run("listen", "words.model", "-", "--rejected", stdin=data)[1]
    assert len(lines) == 2
    assert lines[0].startswith("no word (a click")


def test_labels_load_as_a_corpus(run):
    assert run("listen", "words.model", "talk.wav", "--labels", "talk.txt")[0] == 0
    takes = sorted(corpora.load("talk.txt").utterances, key=lambda take: take.start)
    assert [take.word for take in takes] == WORDS
    np.testing.assert_allclose([(t.start, t.end) for t in takes], speech()[1], atol=0.12)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["talk.wav", "--labels", "./talk.wav"], 2, "overwrite"),
        (["talk.wav", "--labels", "nowhere/a.txt"], 1, "does not exist"),
        (["talk.wav", "--pause", "0"], 2, "pause"),
        (["talk.wav", "--device", "1"], 2, "microphone"),
        (["missing.wav", "--labels", "talk.wav"], 1, "missing.wav"),
        (["-", "--rate", "16"], 1, "sample rate"),
    ],
)
def test_a_refusal_is_one_line_and_loses_nothing(run, tmp_path, arguments, status, cause):
    code, lines, err = run("listen", "words.model", *arguments)
    assert (code, lines, err.count("\n")) == (status, [], 1)
    assert cause in err
    assert (tmp_path / "talk.wav").read_bytes() == wav(speech()[0])


def test_a_cut_stream_gives_its_words_and_then_an_error(run):
    data = wav(join(1, "yes", 0.1, 2)[0])[: -4 * RATE]
    status, lines, err = run("listen", "words.model", "-", stdin=data)
    assert (status, first_words(lines)) == (1, ["yes"])
    assert "cut short" in err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_lines_come_while_the_pipe_is_open_and_a_signal_keeps_the_labels(run, tmp_path, stop):
    command = "-m recognizer listen words.model - --rate 16000 --labels out.txt"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, *command.split()],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as process:
        process.stdin.write(pcm(join(1, "yes", 0.5)[0]))
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"yes ")
        process.send_signal(stop)
        assert (process.wait(), process.stderr.read()) == (130, b"")
    assert (tmp_path / "out.txt").read_text().endswith("\tyes\n")


def test_sigterm_before_any_audio_ends_as_ctrl_c_does(run):
    os.mkfifo("pipe")
    command = [
        sys.executable,
        "-m",
        "recognizer",
        "listen",
        "words.model",
        "pipe",
        "--rate",
        "8000",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, open("pipe", "wb"):
        process.terminate()
        assert (process.wait(), process.stderr.read()) == (130, b"")


def fake_sounddevice(monkeypatch, samples, devices):
    """A microphone that drops audio once, and whose user presses Ctrl-C when the samples end."""

    def read(size):
        at = next(positions) * size
        if at >= len(samples):
            raise KeyboardInterrupt
        return samples[at : at + size, None], at == size

    def open_stream(rate, device, channels):
        if not devices or device not in (None, 3):
            raise ValueError(f"No input device matching {device!r}")
        return nullcontext(SimpleNamespace(samplerate=float(RATE), read=read))

    positions = iter(range(len(samples) + 1))
    module = SimpleNamespace(
        InputStream=open_stream, PortAudioError=OSError, query_devices=lambda: devices
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)


HEADSET = [{"index": 3, "name": "Headset", "max_input_channels": 1}]


def test_the_microphone_is_heard_up_to_ctrl_c(run, monkeypatch):
    fake_sounddevice(monkeypatch, join(1, "yes", 1, "no")[0], HEADSET)
    status, lines, err = run("listen", "words.model", "--device", "3")
    assert (status, first_words(lines)) == (130, ["yes", "no"])
    assert err.count("dropped") == 1


@pytest.mark.parametrize(("devices", "advice"), [([], "none is"), (HEADSET, "3 (Headset)")])
def test_a_missing_microphone(run, monkeypatch, devices, advice):
    fake_sounddevice(monkeypatch, hiss(1), devices)
    status, _, err = run("listen", "words.model", "--device", "webcam")
    assert (status, err.count("\n")) == (1, 1)
    assert advice in err


@pytest.mark.parametrize(
    ("failure", "advice"), [(ImportError, "pip install"), (OSError, "libportaudio2")]
)
def test_a_missing_library(run, monkeypatch, failure, advice):
    def import_module(name):
        raise failure(name)

    monkeypatch.setattr(errors, "importlib", SimpleNamespace(import_module=import_module))
    status, _, err = run("listen", "words.model")
    assert (status, err.count("\n")) == (1, 1)
    assert advice in err
