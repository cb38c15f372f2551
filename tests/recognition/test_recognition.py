"""Scores against an oracle, and what each kind of sound gets."""

import numpy as np
import pytest
import soxr
from evaluation_cases import clips
from scipy.special import logsumexp
from trained import RATE, WORDS, accuracy, both_recipes, said, takes, trained

from recognizer.errors import AudioError, ParameterError

TIME = np.arange(RATE) / RATE


def hiss(seconds, level=1e-3):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE))


def density(mixtures, frames):
    weights, means, variances = (array.astype(float) for array in mixtures.arrays)
    each = (frames[:, None, None] - means) ** 2 / variances + np.log(2 * np.pi * variances)
    return logsumexp(-0.5 * each.sum(axis=3), b=weights, axis=2)


def forward(acoustics, word, features):
    """The textbook recursion, in float64 over a dense matrix, sharing no code with the product."""
    streams, size = (acoustics.silence, word.emissions), word.states
    emissions = sum(
        word.emissions.stream_weights[name]
        * np.hstack([density(own.parts[name], features[:, columns]) for own in streams])
        for name, columns in word.emissions.columns.items()
    )[:, [*range(size + 1), 0]]
    moves = np.zeros((size + 2, size + 2))
    moves[0, :3], moves[-1, -1] = (0.9, 0.09, 0.01), 0.9
    moves[1:-1, 1:] = np.c_[word.hmm.transitions * (1 - word.exits[:, None]), word.exits]
    start = np.r_[0.5, 0.5 * 0.005 ** np.arange(size), 0]
    with np.errstate(divide="ignore"):
        alpha, moves, final = np.log(start) + emissions[0], np.log(moves), np.log(start[::-1])
    for frame in emissions[1:]:
        alpha = np.logaddexp.reduce(alpha[:, None] + moves, axis=0) + frame
    return np.logaddexp.reduce(alpha + final)


@both_recipes
@pytest.mark.parametrize("length", [None, 1500])
def test_clamped_and_free_scores_equal_the_textbook_forward_sum(recipe, length):
    model, samples = trained(recipe), said("no")[:length]
    features = model.features(samples, RATE, trim=False)
    true = {word.name: forward(model.acoustics, word, features) for word in model.acoustics.words}
    free, result = logsumexp(list(true.values())), model.recognize(samples, RATE, word="stop")
    assert [c.word for c in result.candidates] == sorted(true, key=true.get, reverse=True)
    for word, log_likelihood, probability in result.candidates:
        assert log_likelihood == pytest.approx(true[word], abs=0.05)
        assert probability == pytest.approx(np.exp(true[word] - free), abs=0.01)
    assert (result.log_clamped, result.log_free) == pytest.approx((true["stop"], free), abs=0.05)
    assert model.recognize(samples, RATE).log_clamped == result.candidates[0].log_likelihood


@both_recipes
def test_unseen_voices_are_recognized_and_other_words_doubted(recipe):
    model = trained(recipe)
    assert model.words == WORDS
    assert accuracy(model, clips("test")) >= 0.9
    known, other = (model.recognize_many(clips(part)) for part in ("test", "other"))
    assert np.mean([result.word is None for result in known]) <= 0.25
    assert np.mean([result.word is None for result in other]) >= 0.5


@both_recipes
def test_a_result_does_not_depend_on_its_batch(recipe, tmp_path):
    model, path = trained(recipe), takes(["up"])[0].path
    odd = [(np.zeros(800), RATE), (hiss(2), RATE), (said("go")[:9], RATE), (said("go"), RATE)]
    batch = [*odd, *takes(count=1, part="test"), path]
    *results, missing = model.recognize_many([*batch, tmp_path / "missing.wav"])
    assert "missing.wav" in missing.error
    for clip, result in zip(batch, results, strict=True):
        alone = model.recognize(clip)
        for key in "path", "word", "best", "start", "end":
            assert getattr(result, key) == getattr(alone, key)
        assert result.log_free == pytest.approx(alone.log_free, abs=0.02)
        assert result.confidence == pytest.approx(alone.confidence, abs=1e-3)


def test_many_batches_come_in_order_for_any_jobs():
    many = clips("train") + clips("test")
    results = trained().recognize_many(iter(many), jobs=3)
    assert [result.path for result in results] == [clip.path for clip in many]
    assert results == trained().recognize_many(many, jobs=1)
    assert trained().recognize_many([]) == []


@both_recipes
@pytest.mark.parametrize("rate", [8000, 11025, 22050, 48000, 192000])
def test_any_rate_gain_offset_and_channels(recipe, rate):
    for word, gain in ("left", 1e-4), ("down", 1), ("right", 3e4):
        samples = gain * (soxr.resample(said(word), RATE, rate) + 0.2)
        stereo = np.stack([samples, 0.5 * samples], axis=1)
        assert trained(recipe).recognize(stereo, rate).word == word


@both_recipes
@pytest.mark.parametrize("level", [0, 1e-3, 5e-3])
@pytest.mark.parametrize("word", ["left", "down"])
def test_a_word_inside_seconds_of_room_tone_has_its_times(recipe, level, word):
    samples, clip = said(word), hiss(9, level)
    clip[4 * RATE :][: len(samples)] += samples
    result = trained(recipe).recognize(clip, RATE)
    loud = 4 + np.flatnonzero(np.abs(samples) > 0.02) / RATE
    assert result.word == word
    assert (result.start, result.end) == pytest.approx((loud[0], loud[-1]), abs=0.2)


NOT_SPEECH = {
    "zeros": np.zeros(RATE),
    "offset": np.full(RATE, 0.3),
    "hiss": hiss(2),
    "click": hiss(1) + (TIME == 0.5),
    "click in zeros": 1.0 * (TIME == 0.5),
    "hum": 0.3 * np.sin(2 * np.pi * 50 * TIME) + 0.1 * np.sin(2 * np.pi * 150 * TIME),
    "breath": np.convolve(hiss(1, 0.05), np.hanning(9), "same") * np.hanning(RATE) ** 4 + hiss(1),
    "30 ms": said("go")[2000:2480],
    "one sample": np.array([0.5]),
}


@both_recipes
@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_what_is_not_speech_gets_no_word_and_a_reason(recipe, kind):
    result = trained(recipe).recognize(NOT_SPEECH[kind], RATE)
    assert result.word is None and result.reason and "listen" not in result.reason
    assert 0 <= result.confidence < 0.5


@both_recipes
@pytest.mark.parametrize("pause", [0.4, 1.5])
@pytest.mark.parametrize("words", ["yes no", "left left", "up down go"])
def test_several_words_point_to_listen_and_keep_their_candidates(recipe, words, pause):
    clip = np.concatenate([np.pad(said(word), round(pause * RATE / 2)) for word in words.split()])
    result = trained(recipe).recognize(clip + hiss(len(clip) / RATE), RATE)
    assert result.word is None and "listen" in result.reason
    assert len(result.candidates) == len(WORDS)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_that_are_not_numbers_are_refused(value):
    bad = np.r_[said("go"), value]
    with pytest.raises(AudioError, match=r"NaN|infinite"):
        trained().recognize(bad, RATE)
    refused, fine = trained().recognize_many([bad, said("go")], RATE)
    assert refused.error and fine.word == "go"


def test_a_minute_is_within_the_limits():
    clip = hiss(60)
    clip[-RATE:][: len(said("left"))] += said("left")
    assert trained().recognize(clip, RATE).word == "left"


def test_a_threshold_moves_for_all_words_or_one_and_keeps_the_candidates():
    strict = trained().with_threshold(1)
    result = strict.recognize(said("go"), RATE)
    assert (result.word, result.best) == (None, "go") and "confidence" in result.reason
    lenient = strict.with_threshold(0, "go")
    assert [lenient.recognize(said(word), RATE).word for word in ("go", "up")] == ["go", None]
    assert strict.recognize(said("go"), RATE) == result


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.recognize(said("go")), "need their rate"),
        (lambda model: model.recognize(said("go"), RATE, word="fly"), "no word 'fly'"),
        (lambda model: model.recognize_many("clip.wav"), "list of clips"),
        (lambda model: model.recognize_many([], jobs=0), "jobs"),
        (lambda model: model.with_threshold(float("nan")), "from 0 to 1"),
    ],
)
def test_wrong_calls_are_named(call, cause):
    with pytest.raises(ParameterError, match=cause):
        call(trained())
