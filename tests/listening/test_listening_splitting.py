"""`split`: what it writes, takes that are close together, and words with a break inside."""

import re

import numpy as np
import pytest
from commands import pipe_in, run
from evaluation_cases import demo_model
from streams import RATE, click, hiss, join, take, wav

from recognizer import audio, corpora
from recognizer.listening.splitting import TOO_LONG


@pytest.fixture
def split(tmp_path, capsys):
    """Return the times of the takes that are saved, and what is said on standard error."""

    def split(samples, *options):
        (tmp_path / "in.wav").write_bytes(wav(samples))
        folder = tmp_path / "corpus"
        _, out, err = run(
            capsys, "split", tmp_path / "in.wav", "--word", "w", "-o", folder, *options
        )
        times = [tuple(map(float, t)) for t in re.findall(r"\(([\d.]+)-([\d.]+) s\)", out)]
        assert len(list(folder.glob("w/*.wav"))) == len(times)
        return times, err

    return split


def spaced(takes, pauses):
    """Return a recording of each take and its pause, and the takes' times."""
    parts, times, at = [1], [], 1.0
    for samples, pause in zip(takes, pauses, strict=True):
        parts += [samples, pause]
        times.append((at, at + len(samples) / RATE))
        at = times[-1][1] + pause
    return join(*parts)[0], times


def overlaps(found, spoken):
    """For each take that is found, the spoken takes that it holds any of."""
    return [[n for n, (a, b) in enumerate(spoken) if a < end and start < b] for start, end in found]


@pytest.mark.parametrize(
    ("speaker", "word"), [("jackson", "seven"), ("george", "six"), ("nicolas", "one")]
)
def test_forty_real_takes_with_25_close_together_give_forty(split, real_corpora, speaker, word):
    listed = corpora.load(real_corpora / "digits" / "train.csv").utterances
    takes = []
    for path in [t.path for t in listed if (t.speaker, t.word) == (speaker, word)][:40]:
        samples = audio.resample(audio.read(path), RATE).samples
        loud = np.flatnonzero(abs(samples) > 0.03 * abs(samples).max())
        takes.append(samples[loud[0] : loud[-1]])
    samples, spoken = spaced(takes, [0.8] * 8 + [0.2] * 24 + [0.8] * 8)
    found, err = split(samples)
    assert overlaps(found, spoken) == [[n] for n in range(40)] and "left out" not in err


@pytest.mark.parametrize(
    "pauses",
    [[0.2] * 30, [0.2] * 3, [0.2, 0.8] * 6, [0.8, 0.8, 0.2, 0.2, 0.8]],
    ids=["one long run", "one short run", "pairs", "some"],
)
@pytest.mark.parametrize("broken", [False, True], ids=["word", "phrase"])
def test_close_takes_are_parted_and_a_break_inside_is_kept(split, pauses, broken):
    said = join("go", 0.13, "left", noise=0)[0] if broken else take("go")
    samples, spoken = spaced([said] * len(pauses), pauses)
    found, err = split(samples)
    assert overlaps(found, spoken) == [[n] for n in range(len(pauses))]
    np.testing.assert_allclose(found, spoken, atol=0.1)
    assert "--pause 0.3" in err


@pytest.mark.parametrize("count", [1, 6])
def test_a_phrase_stays_whole_though_its_break_is_as_long_as_a_short_pause(split, count):
    samples, spoken = spaced([join("go", 0.2, "left", noise=0)[0]] * count, [0.8] * count)
    found, err = split(samples)
    np.testing.assert_allclose(found, spoken, atol=0.1)
    assert "note" not in err


def test_a_set_pause_keeps_a_doubled_word_whole(split):
    samples, spoken = spaced([join("no", 0.2, "no", noise=0)[0]] * 4, [0.8] * 4)
    np.testing.assert_allclose(split(samples, "--pause", 0.3)[0], spoken, atol=0.1)


@pytest.mark.parametrize("count", [2, 3, 40])
@pytest.mark.parametrize("options", [(), ("--pause", 0.3)])
def test_a_run_with_no_pause_is_named_and_never_saved(split, count, options):
    hurried = join(*("yes", 0.04) * count, noise=0)[0]
    samples, spoken = spaced([take("yes"), hurried, take("yes"), take("yes")], [0.8] * 4)
    found, err = split(samples, *options)
    assert overlaps(found, spoken) == [[0], [2], [3]]
    (times,) = re.findall(rf"left out ([\d.]+)-([\d.]+) s: {TOO_LONG}", err)
    assert tuple(map(float, times)) == pytest.approx(spoken[1], abs=0.15)


def test_a_recording_that_is_one_run_with_no_pause_saves_nothing(split):
    found, err = split(join(1, *("yes", 0.04) * 15, 1)[0])
    assert found == [] and TOO_LONG in err


def test_a_click_just_before_a_take_does_not_cost_the_take(split):
    clicked = np.concatenate([click(), hiss(0.15, 0), take("go")])
    samples, spoken = spaced([take("go"), clicked, take("go")], [0.8] * 3)
    assert overlaps(split(samples)[0], spoken) == [[0], [1], [2]]


@pytest.fixture
def piped(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, with bytes on standard input."""
    monkeypatch.chdir(tmp_path)

    def piped(*arguments, stdin):
        pipe_in(monkeypatch, stdin)
        status, out, err = run(capsys, *arguments)
        return status, out.splitlines(), err

    return piped


def repeated():
    return join("go", 0.5, "go", 1, click(), 1, take("no") / 30, 1, "go", noise=1e-4)[0]


def test_split_keeps_the_takes_and_overwrites_none(piped, tmp_path):
    command = "split", "-", "--word", "go/went", "-o", "corpus"
    status, lines, err = piped(*command, stdin=wav(repeated()))
    assert (status, len(lines), err.count("left out")) == (0, 3, 2)
    before = {path: path.read_bytes() for path in tmp_path.glob("corpus/*/*")}
    assert [result.word for result in demo_model().recognize_many(before)] == ["go"] * 3
    piped(*command, stdin=wav(repeated() / 2))
    assert [take.word for take in corpora.load("corpus").utterances] == ["go/went"] * 6
    assert all(path.read_bytes() == data for path, data in before.items())


def test_split_turns_up_a_very_quiet_recording(piped):
    piped("split", "-", "--word", "go", "-o", "corpus", stdin=wav(repeated() / 50))
    assert abs(audio.read("corpus/go/take-0001.wav").samples).max() > 0.4


@pytest.mark.parametrize(
    ("data", "options", "status"),
    [
        (lambda: wav(hiss(3)), ["--word", "go"], 1),
        (lambda: wav(repeated())[:-9000], ["--word", "go"], 1),
        (lambda: wav(repeated()), ["--word", " "], 2),
        (lambda: wav(repeated()), ["--word", "go", "--dry-run"], 0),
    ],
)
def test_split_writes_nothing(piped, tmp_path, data, options, status):
    assert piped("split", "-", "-o", "corpus", *options, stdin=data())[0] == status
    assert not (tmp_path / "corpus").exists()
