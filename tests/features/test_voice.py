"""A take as it was recorded, with waiting and key presses, is as good as its word alone."""

import numpy as np
import pytest
from phrases import broken
from rooms import RATE, looped, samples_of, trimmed

import recognizer
from recognizer import Utterance
from recognizer.recognition.clips import read_clip

WORDS = {"zero": 0, "one": 1, "four": 4, "seven": 7, "nine": 9}


def thump(rng):
    seconds = np.arange(RATE // 6) / RATE
    return rng.normal(0, 0.04, len(seconds)) * np.exp(-seconds / rng.uniform(0.01, 0.03))


@pytest.fixture(scope="module")
def recorded(real_corpora):
    """Return takes whose thumps are far louder than their words, and when those words are."""
    noise, rng = samples_of(real_corpora / "noise" / "boiler.flac"), np.random.default_rng(0)

    def recorded(word, number):
        name = f"{WORDS[word]}_jackson_{number}.wav"
        said = trimmed(samples_of(real_corpora / "digits" / "recordings" / name))
        before, after = (np.zeros(round(rng.uniform(0.4, 6) * RATE)) for _ in range(2))
        parts = [thump(rng), before, said * (0.018 / np.abs(said).max()), after, thump(rng)]
        samples = np.concatenate(parts)
        samples += 0.001 * looped(noise, len(samples), rng)
        times = np.cumsum(list(map(len, parts)))[1:3] / RATE
        return Utterance(name, word, samples=samples, rate=RATE), times

    return recorded


def test_training_and_recognition_find_the_word(recorded):
    takes = [recorded(word, number)[0] for word in WORDS for number in range(5)]
    model = recognizer.train(takes, jobs=1)
    assert model.training["left_out"] == []
    assert max(word.seconds + word.pause_seconds for word in model.acoustics.words) < 0.7
    assert recognizer.check(takes, jobs=1).findings == ()
    tests, times = zip(*(recorded(word, n) for word in WORDS for n in range(5, 9)), strict=True)
    results = model.recognize_many(tests, jobs=1)
    assert sum(result.word == take.word for result, take in zip(results, tests, strict=True)) >= 19
    found = [(result.start, result.end) for result in results]
    assert np.abs(np.subtract(found, times)).max() < 0.25
    assert model.recognize(tests[0]).start == results[0].start


def test_a_soft_second_part_is_kept(recorded):
    (first, (start, _)), (second, (later, end)) = recorded("zero", 0), recorded("nine", 0)
    cut = round((start + 1.2) * RATE)
    softer = second.samples[round((later - 0.2) * RATE) :] * 0.35
    speech = recognizer.load("digits").speech(np.append(3 * first.samples[:cut], 3 * softer), RATE)
    assert speech.centre_seconds[0] == pytest.approx(start, abs=0.3)
    assert speech.centre_seconds[-1] == pytest.approx(start + 1.4 + end - later, abs=0.3)


def test_a_sound_with_no_voice_is_not_cropped_away():
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 1e-3, 4 * RATE)
    samples[2 * RATE : 2 * RATE + RATE // 2] += rng.normal(0, 0.1, RATE // 2)
    speech = recognizer.load("digits").speech(samples, RATE)
    assert speech.seconds(speech.first, speech.stop, 0.02).ravel() == pytest.approx(
        [2, 2.5], abs=0.1
    )


def test_a_weak_part_after_a_break_is_nearly_always_kept(real_corpora):
    """One that starts and fades as a thump does is taken for one."""
    model, folder = recognizer.load("digits"), real_corpora / "digits" / "recordings"
    takes = [broken(Utterance(str(path), "six"), 0.8) for path in folder.glob("6_*_[0-4].wav")]
    kept = [len(own.power) > 50 for own in model.acoustics.spectra(map(read_clip, takes))]
    assert len(kept) == 30 and sum(kept) >= 27


@pytest.mark.parametrize("recipe", ["fast", "accurate"])
def test_evaluate_judges_a_long_take_as_recognize_does(recorded, recipe):
    model = recognizer.train([recorded(w, n)[0] for w in WORDS for n in range(3)], recipe, jobs=1)
    tests = [recorded(word, 5)[0] for word in sorted(WORDS)]  # As `evaluate` lists them.
    expected = [result.confidence for result in model.recognize_many(tests)]
    found = [outcome.confidence for outcome in recognizer.evaluate(model, tests).outcomes]
    assert found == pytest.approx(expected, abs=1e-3)
