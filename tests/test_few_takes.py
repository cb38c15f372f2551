"""Other voices, few takes and mishaps, on real speech.

As in test_accuracy.py, each limit lies a little beyond the range that docs/accuracy.md gives.
"""

from dataclasses import replace

import numpy as np
import pytest
from few_takes import ONE_TO_FIVE, FewTakes, Tally
from phrases import clipped, phrase

import recognizer


@pytest.fixture(scope="module")
def tasks(real_corpora):
    return FewTakes(real_corpora)


def test_one_take_a_word(tasks):
    tally = tasks.one_take()
    assert tally.errors <= 0.02 and tally.heard >= 0.94


@pytest.mark.parametrize("task", [FewTakes.one_voice_digits, FewTakes.one_voice_arabic])
def test_one_voice_serves_others(tasks, task):
    tally = task(tasks)
    assert tally.errors <= 0.08 and tally.heard >= 0.7


def test_five_shots_and_their_confidence(tasks):
    tallies = tasks.five_shots()
    assert np.mean([tally.errors for tally in tallies]) <= 0.065
    assert np.mean([tally.right_at(0.05) for tally in tallies]) >= 0.83
    right, _, confidence = np.mean([row for tally in tallies for row in tally.real], axis=0)
    assert confidence == pytest.approx(right, abs=0.03)


def test_the_same_voices_other_words_are_rejected(tasks):
    tally = tasks.own_words()
    assert tally.heard >= 0.97 and tally.accepted <= 0.12


def test_half_a_phrase_is_not_the_phrase(tasks):
    tally = tasks.part_phrases()
    assert tally.heard >= 0.97 and tally.accepted <= 0.09


def test_a_break_that_no_take_had(tasks):
    assert tasks.with_breaks().heard >= 0.9


def test_clicks_and_clipping(tasks):
    clean, clicks, loud = tasks.mishandled()
    assert clicks.heard >= clean.heard - 0.04 and loud.heard >= 0.78


def test_clipping_is_named_only_when_it_is_there(tasks):
    model, own = tasks.three("theo").with_threshold(1), tasks.own("theo", [3])
    assert all("clipped" in r.reason for r in model.recognize_many(list(map(clipped, own))))
    assert not any("clipped" in r.reason for r in model.recognize_many(own))


def test_two_words_in_one_clip_are_not_one(tasks):
    own = tasks.own("jackson", [4])
    pairs = [
        phrase([a, b], pause)
        for a, b in zip(own, own[3:] + own[:3], strict=True)
        for pause in (0.1, 1)
    ]
    assert sum(r.word is not None for r in tasks.three("jackson").recognize_many(pairs)) <= 1


def test_one_unknown_take_teaches_that_word_and_spares_the_rest(tasks):
    before, after = tasks.taught_unknown()
    assert after.accepted <= 0.06 < before.accepted and after.heard >= before.heard - 0.02


def test_adapting_ten_times_is_adapting_once(tasks):
    own, tests = tasks.own("nicolas", [0]), tasks.own("nicolas", range(1, 6))
    models = [tasks.three("george")]
    for _ in range(10):
        models.append(recognizer.adapt(models[-1], own))
    before, once, often = (Tally().add(models[at], tests).heard for at in (0, 1, 10))
    assert before < once == often


def test_an_added_word_leaves_the_old_ones_heard(tasks):
    old = recognizer.remove("commands", "left")
    dev = [take for take in tasks.takes("commands/dev") if take.word != "left"]
    new = [replace(take, word="halt") for take in tasks.own("jackson", range(3), "four".__eq__)]
    before, after = (Tally().add(model, dev).heard for model in (old, recognizer.add(old, new)))
    assert after >= before - 0.01


def test_whisper_serves_other_voices_and_rejects_other_words(real_corpora, whisper_tiny):
    tasks = FewTakes(real_corpora, encoder="whisper-tiny")
    tests = [take for take in tasks.takes("digits/test") if take.speaker != "theo"][::2]
    tally = Tally().add(tasks.three("theo"), tests)
    assert tally.errors <= 0.1 and tally.heard >= 0.6
    five = recognizer.remove(tasks.three("theo"), ONE_TO_FIVE)
    others = tasks.own("theo", range(3, 13), ONE_TO_FIVE.__contains__)
    assert Tally().add(five, others=others).accepted <= 0.15
