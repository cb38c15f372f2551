"""The decoder on real speech, in rooms that are never quiet.

Each limit lies a little under what this speaker gets. docs/listening.md has the means.
"""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from measure_listening import own_takes
from phrases import broken, phrase
from rooms import LEVEL, RATE, heard_in, one_after_another, room, samples_of
from streams import click, hiss
from synthetic_noises import noise_scenes

import recognizer
from recognizer import Listener, Utterance, audio
from recognizer.evaluation.recordings import Listening
from recognizer.listening.leftovers import NOISE, TALK


@pytest.fixture(scope="module")
def own(real_corpora):
    """One speaker's training takes, their test takes, and their model."""
    training, tests = own_takes(real_corpora, "digits", 1)
    return training, tests, recognizer.train(training)


@pytest.fixture(scope="module")
def sounds(real_corpora):
    talk = map(samples_of, sorted((real_corpora / "talk").iterdir()))
    boiler = samples_of(real_corpora / "noise" / "boiler.flac")
    return {"boiler": boiler, "talk": one_after_another(talk, np.random.default_rng(0), (0, 0))}


def said(takes, background, under_db=40, **options):
    return room(takes, background, under_db, np.random.default_rng(0), **options)


def counts(model, stream):
    return Listening([heard_in(model, *stream)], 0).counts


def words(model, samples, rate=RATE, **options):
    return [result.word for result in Listener(model, rate, **options).listen([samples])]


@pytest.mark.parametrize(
    ("name", "under_db", "least"),
    [("boiler", 40, 48), ("boiler", 10, 40), ("talk", 20, 46), ("talk", 10, 32)],
)
def test_words_are_heard_over_a_background(own, sounds, name, under_db, least):
    heard = Listening([heard_in(own[2], *said(own[1], sounds[name], under_db))], 0)
    assert heard.counts.heard >= least and heard.counts.wrong + heard.counts.false <= 1
    assert 0.1 < heard.delays[0] < 0.45


def test_talk_and_noise_hold_no_word(own, sounds):
    rng = np.random.default_rng(1)
    noise = np.concatenate([*noise_scenes(5, rng), *noise_scenes(2, rng, sounds["boiler"])])
    assert len(words(own[2], sounds["talk"])) <= 1
    assert words(own[2], noise) == []


def test_words_need_no_pause(own, sounds):
    assert counts(own[2], said(own[1], sounds["boiler"], pauses=(0.02, 0.25))).heard >= 45


def test_a_word_with_a_break_comes_out_once(own, sounds):
    rng = np.random.default_rng(0)
    training, tests = ([broken(take, rng.uniform(0.2, 0.9)) for take in part] for part in own[:2])
    found = counts(recognizer.train(training), said(tests, sounds["boiler"]))
    assert found.heard >= 45 and found.wrong + found.false <= 1


def test_a_word_waits_for_the_phrase_that_it_starts(own, sounds):
    def takes(listed):
        one, two = ([take for take in listed if take.word == word] for word in ("one", "two"))
        return [*one, *two, *(phrase(pair, 0.4) for pair in zip(one, two, strict=True))]

    found = counts(recognizer.train(takes(own[0])), said(takes(own[1]), sounds["boiler"]))
    assert found.heard >= 14 and found.false == 0


def test_a_wake_word_is_heard_from_other_people(real_corpora, sounds):
    paths = sorted((real_corpora / "wake" / "jarvis").iterdir())
    takes = [Utterance(str(path), "jarvis") for path in paths]
    model = recognizer.train(takes[:5])
    assert counts(model, said(takes[50:90], sounds["boiler"], 10)).heard >= 34
    assert words(model, sounds["talk"]) == []


def test_the_rooms_own_noise_helps(own, sounds):
    training, tests, plain = own
    noise, rest = np.split(sounds["boiler"], [30 * RATE])
    taught = recognizer.train(
        [*training, Utterance("room", "_background_noise_", samples=noise, rate=RATE)]
    )
    stream = said(tests * 2, rest, 0)
    assert counts(taught, stream).heard > counts(plain, stream).heard


def test_an_unknown_take_teaches_the_listener(own, sounds):
    training, tests, _ = own
    eager = recognizer.train([t for t in training if t.word != "nine"]).with_threshold(0.02)
    nines = [take for take in tests if take.word == "nine"]
    taught = recognizer.add(eager, [replace(take, word="_unknown_") for take in nines])
    samples = said(nines, sounds["boiler"]).samples
    before, after = (
        list(Listener(m, RATE, rejected=True).listen([samples])) for m in (eager, taught)
    )
    assert sum(r.confidence for r in after) < 0.5 * sum(r.confidence for r in before)
    assert any("_unknown_" in (result.reason or "") for result in after)


def test_chunk_sizes_change_nothing(own, sounds):
    samples = said(own[1][::4], sounds["talk"], 15, pauses=(0.05, 3)).samples
    whole = list(Listener(own[2], RATE, rejected=True).listen([samples]))
    assert sum(bool(result.word) for result in whole) >= 10 and not all(r.word for r in whole)
    rng = np.random.default_rng(0)
    for count in 3, 300, 20_000:
        chunks = np.split(samples, np.sort(rng.integers(len(samples), size=count)))
        assert list(Listener(own[2], RATE, rejected=True).listen(chunks)) == whole


@pytest.mark.parametrize(
    ("change", "rate"),
    [
        (lambda x: x * 1e-7, RATE),
        (lambda x: x * 1e9, RATE),
        (lambda x: (x * 32767 + 32768).astype(np.uint16), RATE),
        *((lambda x: x, rate) for rate in (8000, 11_025, 44_100, 192_000)),
    ],
)
def test_gain_offset_and_rate_change_no_word(own, sounds, change, rate):
    samples, labels = said(own[1][::5], sounds["boiler"])
    samples = change(audio.resample(audio.Audio(samples, RATE), rate).samples)
    results = list(Listener(own[2], rate).listen([samples]))
    assert [result.word for result in results] == [label.word for label in labels]
    np.testing.assert_allclose([r.start for r in results], [x.start for x in labels], atol=0.15)


def test_a_stream_may_be_just_the_word_or_nothing(own):
    listener = Listener(own[2], RATE, rejected=True)
    for take in own[1][::5]:
        (result,) = listener.listen([samples := samples_of(take)])
        assert (
            result.word == take.word
            and 0 <= result.start < result.end <= len(samples) / RATE + 1e-3
        )
    for nothing in [], [0.5], np.zeros(5 * RATE), hiss(5):
        assert list(listener.listen([nothing])) == []


def test_no_sound_goes_unreported(own, sounds):
    word = said(own[1][:1], sounds["boiler"], 60).samples
    samples = np.concatenate([hiss(2, 1e-5), click(LEVEL), word, sounds["talk"][: 45 * RATE]])
    listener = Listener(own[2], RATE, rejected=True)
    knock, heard, *talk = listener.feed(samples)
    assert (knock.reason, heard.word) == (NOISE, own[1][0].word)
    assert talk[-1].end > len(samples) / RATE - 14  # Before the talk has ended.
    talk += listener.flush()
    assert TALK in {result.reason for result in talk} and not any(r.word for r in talk)
    assert sum(result.end - result.start for result in talk) > 38
    assert all(before.end <= after.start for before, after in pairwise([knock, heard, *talk]))
    assert not any("listen" in result.reason for result in talk)


def test_only_words_soon_after_the_wake_word_count(own, sounds):
    by_word = {take.word: take for take in own[1]}
    script = ["one", "seven", "two", 6, "three", "seven", "four"]
    parts = (
        said([by_word[part]], sounds["boiler"]).samples if part in by_word else hiss(part, 3e-4)
        for part in script
    )
    samples = np.concatenate(list(parts))
    assert words(own[2], samples, wake="seven") == ["seven", "two", "seven", "four"]
    assert words(own[2], samples, wake="seven", awake_seconds=0.5) == ["seven", "seven"]
    first, *_ = Listener(own[2], RATE, wake="seven", rejected=True).listen([samples])
    assert first.reason == "'one', but not within 5 s of 'seven'"


def test_memory_is_flat(own, sounds):
    listener, sizes = Listener(own[2], RATE, rejected=True), []
    listener.feed(sounds["talk"][: 60 * RATE])
    tracemalloc.start()
    for minute in np.split(sounds["talk"][: 240 * RATE], 4):
        for chunk in np.split(minute, 120):
            listener.feed(chunk)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 200_000


@pytest.mark.parametrize("recipe", ["fast", "accurate"])
def test_a_live_stream_never_waits_for_numba(own, sounds, recipe, tmp_path):
    recognizer.train(own[0], recipe).save(tmp_path / "m")
    np.save(tmp_path / "x.npy", said(own[1] * 5, sounds["boiler"], pauses=(0.5, 0.6)).samples)
    script = (
        "import sys, numpy as np, recognizer; x = np.load('x.npy')\n"
        "chunks = np.split(x, range(800, len(x), 800))\n"
        "heard = list(recognizer.Listener(recognizer.load('m'), 16000).listen(chunks))\n"
        "print(len(heard) > 200, 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split() == [
        b"True",
        b"False",
    ]


def test_the_curve_knows_what_a_lower_threshold_lets_in(own, sounds):
    samples, labels = said(own[1], sounds["talk"], 8)
    heard = Listening([heard_in(own[2], samples, labels)], 0)
    lower = counts(own[2].with_threshold(0.5), (samples, labels))
    assert heard.counts.heard + 3 < heard.curve[0.5].heard == pytest.approx(lower.heard, abs=3)
    assert sum(heard.counts) - heard.counts.missed == len(words(own[2], samples))
