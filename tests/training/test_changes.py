"""adapt, add and remove, on both recipes' models."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from one_voice import one_voice
from trained import RATE, WORDS, accuracy, both_recipes, said, takes, trained

import recognizer
from recognizer import Utterance
from recognizer.errors import CorpusError, ParameterError
from recognizer.training import additions, vocabulary


def stranger(words, count, seed):
    """Takes of a voice with a shorter vocal tract than any in training."""
    own = (take for word in words for take in one_voice(word, count, seed=seed))
    return [replace(take, rate=19000) for take in own]


def mean_margin(model, words):
    """Return the mean margin of the stranger's unseen takes over their best rivals."""
    tests, margins = stranger(words, 2, seed=1), []
    for take, result in zip(tests, model.recognize_many(tests, jobs=1), strict=True):
        scores = {word: score for word, score, _ in result.candidates}
        margins.append(scores.pop(take.word) - max(scores.values()))
    return np.mean(margins)


@both_recipes
@pytest.mark.parametrize("unlabelled", [False, True])
def test_adapting_fits_the_speaker_and_leaves_the_old_model(recipe, unlabelled):
    model, own = trained(recipe), stranger(WORDS, 2, seed=0)
    before = model.to_bytes()
    if unlabelled:
        own = [replace(take, word="anything") for take in own]
    adapted = recognizer.adapt(model, own, unlabelled=unlabelled, jobs=1)
    assert mean_margin(adapted, WORDS) > mean_margin(model, WORDS)
    assert accuracy(adapted, stranger(WORDS, 2, seed=1)) >= 0.85
    assert model.to_bytes() == before
    assert (
        recognizer.adapt(model, own, unlabelled=unlabelled, jobs=2).to_bytes() == adapted.to_bytes()
    )


@both_recipes
@pytest.mark.parametrize("heard", [["yes"], ["go", "right", "up", "yes"]])
def test_adapting_to_some_words_helps_them_and_spares_the_rest(recipe, heard):
    model = trained(recipe)
    adapted = recognizer.adapt(model, stranger(heard, 1, seed=0))
    rest = stranger(sorted({*WORDS} - {*heard}), 2, seed=1)
    assert adapted.words == WORDS and adapted.training["changes"][-1]["words"] == heard
    assert mean_margin(adapted, heard) > mean_margin(model, heard)
    assert accuracy(adapted, rest) >= accuracy(model, rest) - 0.15


def test_unlabelled_recordings_may_be_a_plain_folder_or_a_list_of_paths(tmp_path):
    paths = [shutil.copy(t.path, tmp_path / f"{n}.flac") for n, t in enumerate(takes(count=1))]
    first, second = (recognizer.adapt(trained(), x, unlabelled=True) for x in (tmp_path, paths))
    assert first.to_bytes() == second.to_bytes() and first.training["changes"][0]["takes"] == 8


def test_a_word_whose_only_take_is_bad_does_not_stop_adapting():
    silent = Utterance("silent.wav", "go", samples=np.zeros(RATE), rate=RATE)
    adapted = recognizer.adapt(trained(), [*takes(["up", "yes"], 1), silent])
    assert adapted.training["left_out"] == ["silent.wav: silent"]


@cache
def without_left_and_up(recipe):
    return recognizer.train(takes(sorted({*WORDS} - {"left", "up"}), 14), recipe, jobs=1)


@both_recipes
def test_added_words_are_recognized_and_old_scores_stay(recipe, tmp_path):
    old = without_left_and_up(recipe).with_threshold(0.2, "go")
    old.save(tmp_path / "m")
    new = recognizer.add(recognizer.load(tmp_path / "m"), takes(["left", "up"])[::3], jobs=1)
    assert new.words == WORDS and new.decision == old.decision
    assert accuracy(new, takes(["left", "up"], part="test")) >= 0.75
    tests = takes(old.words, part="test")
    assert accuracy(new, tests) >= accuracy(old, tests) - 0.1
    before, after = (m.recognize(said("no"), RATE, word="go").log_clamped for m in (old, new))
    assert after == pytest.approx(before, abs=0.01)
    assert recognizer.adapt(new, takes(["left"], 1)).to_bytes() != new.to_bytes()


@both_recipes
def test_removing_leaves_the_other_scores_and_a_word_can_come_back_from_one_take(recipe):
    model = trained(recipe).with_threshold(0.9, "go")
    smaller = recognizer.remove(model, ["go", "down", "go"])
    assert smaller.words == WORDS[2:] and not smaller.decision.word_thresholds
    before, after = (
        {word: score for word, score, _ in m.recognize(said("go"), RATE).candidates}
        for m in (model, smaller)
    )
    assert after == pytest.approx({word: before[word] for word in WORDS[2:]}, abs=0.01)
    back = recognizer.add(smaller, one_voice("down", 1))
    assert back.recognize(one_voice("down", 1, seed=1)[0]).word == "down"
    assert [change["kind"] for change in back.training["changes"]] == ["remove", "add"]


NOISE = [Utterance("hiss", "go", samples=np.random.default_rng(0).normal(0, 0.1, RATE), rate=RATE)]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda m: recognizer.adapt(m, one_voice("go", 1, "fly")), CorpusError, "no word 'fly'"),
        (lambda m: recognizer.adapt(m, NOISE), CorpusError, "hiss"),
        (lambda m: recognizer.adapt(m, NOISE, unlabelled=True), CorpusError, r"^[^?]*hiss"),
        (
            lambda m: recognizer.adapt(m, one_voice("go", 1, "_unknown_"), unlabelled=True),
            CorpusError,
            "holds no takes of any word",
        ),
        (lambda m: recognizer.add(m, one_voice("go", 1)), CorpusError, "already has 'go'"),
        (lambda m: recognizer.add(m, one_voice("go", 1, "_silence_")), CorpusError, "any word"),
        (lambda m: recognizer.remove(m, "fly"), ParameterError, "no word 'fly'"),
        (lambda m: recognizer.remove(m, WORDS), ParameterError, "at least one word"),
    ],
)
def test_a_change_that_cannot_be_made_says_why(call, error, cause):
    with pytest.raises(error, match=cause):
        call(trained())


def test_changes_take_a_shipped_models_name():
    assert recognizer.adapt("commands", takes(["go"], 2)).training["changes"][-1]["takes"] == 2
    assert "go" in recognizer.add("digits", takes(["go"], 2)).words
    assert "go" not in recognizer.remove("commands", "go").words


def test_a_word_of_one_take_does_not_multiply_the_copies_of_the_others(monkeypatch):
    made, with_copies = [], additions.with_copies

    def counting(*arguments):
        made.append(with_copies(*arguments))
        return made[-1]

    monkeypatch.setattr(additions, "with_copies", counting)
    recognizer.add("digits", [*takes(["go"], 1), *takes(["yes"], 28)])
    counts = np.bincount([word for clips in made for word in clips.words if word >= 0])
    np.testing.assert_allclose(counts, np.array([1, 28]) + vocabulary.COPIES, atol=2)


def as_unknown(word, count=1, seed=0):
    return one_voice(word, count, "_unknown_", seed)


@both_recipes
@pytest.mark.parametrize("how", ["train", "add", "adapt"])
def test_one_unknown_take_teaches_and_is_saved(recipe, how, tmp_path):
    """The model knows this sound as "go", so only the take's label can reject it."""
    corpus, unknown = takes(["go", "yes", "left"])[4:], as_unknown("down")
    corpus += [replace(take, word="go") for take in takes(["down"])[4:]]
    before = recognizer.train(corpus, recipe).with_threshold(0.3)
    assert before.recognize(unknown[0]).word == "go"
    if how == "train":
        after = recognizer.train(corpus + unknown, recipe)
    else:
        after = getattr(recognizer, how)(before, unknown)
    after.with_threshold(0.3).save(tmp_path / "m")
    after = recognizer.load(tmp_path / "m")
    assert after.words == before.words
    for take in *unknown, *as_unknown("down", seed=1):
        assert "_unknown_" in after.recognize(take).reason
    assert [after.recognize(said(word), RATE).word for word in ("yes", "left")] == ["yes", "left"]


@both_recipes
@pytest.mark.parametrize("unlabelled", [False, True])
def test_adapting_again_counts_only_new_takes(recipe, unlabelled):
    own, more = stranger(WORDS, 1, seed=0), stranger(["go"], 1, seed=2)
    once = recognizer.adapt(trained(recipe), own, unlabelled=unlabelled)
    twice = recognizer.adapt(once, own, unlabelled=unlabelled)
    assert twice.recognize(said("go"), RATE) == once.recognize(said("go"), RATE)
    assert "passed over 8 takes" in twice.training["notes"][-1]
    grown = recognizer.adapt(once, own + more, unlabelled=unlabelled)
    assert grown.training["changes"][-1]["takes"] == 1
    assert grown.recognize(said("go"), RATE) != once.recognize(said("go"), RATE)


def test_a_take_whose_label_was_corrected_counts_again():
    wrong = recognizer.adapt(trained(), one_voice("go", 1, "no"))
    assert recognizer.adapt(wrong, one_voice("go", 1)).training["changes"][-1]["takes"] == 1


def test_adding_a_word_that_sounds_like_an_old_one_says_so():
    model = recognizer.remove(trained("accurate"), "left")
    (note,) = recognizer.add(model, one_voice("stop", 3, "halt") + one_voice("left", 3)).training[
        "notes"
    ]
    assert note.startswith("'halt' sounds like 'stop'")
