"""Whole runs of training: the corpora that users bring, and one model for one seed."""

import shutil
import unicodedata
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from evaluation_cases import clips
from one_voice import one_voice
from trained import RATE, WORDS, accuracy, both_recipes, in_memory, said, takes, trained

import recognizer
from recognizer import Utterance, audio
from recognizer.errors import CorpusError, ParameterError
from recognizer.parallel import workers
from recognizer.training import bottleneck, dataset, mmi
from recognizer.training.recipe import Recipe

THREE = ("left", "stop", "yes")


def train(corpus, recipe="fast", **options):
    model = recognizer.train(corpus, recipe, **{"jobs": 1, **options})
    model.to_bytes()  # Raises unless every number is finite and in range.
    return model


def as_folder(folder, listed):
    for take in listed:
        (folder / take.word).mkdir(parents=True, exist_ok=True)
        shutil.copy(take.path, folder / take.word)
    return folder


@both_recipes
def test_jobs_and_spilling_to_disk_change_no_byte(recipe, monkeypatch):
    expected, spilled, put = trained(recipe).to_bytes(), [], workers._Scratch.put
    monkeypatch.setattr(workers, "RESIDENT_BYTES", 0)
    monkeypatch.setattr(workers._Scratch, "put", lambda *both: spilled.append(1) or put(*both))
    assert train(clips("train")[::-1], recipe, jobs=3).to_bytes() == expected
    assert spilled


def test_another_seed_gives_another_model():
    first, second = (train(takes(THREE, 3), seed=seed).hmm("left") for seed in (0, 1))
    assert not np.array_equal(first.emissions.expected(), second.emissions.expected())


@both_recipes
@pytest.mark.parametrize("count", [1, 3])
def test_a_few_takes_a_word(recipe, count):
    model = train([take for word in THREE for take in one_voice(word, count)], recipe)
    tests = [take for word in THREE for take in one_voice(word, 4, seed=1)]
    assert accuracy(model, tests) == 1
    assert np.mean([result.word is not None for result in model.recognize_many(tests)]) >= 0.75
    assert [word.takes for word in model.acoustics.words] == [count] * 3


@both_recipes
@pytest.mark.parametrize("count", [1, 8])
def test_one_word_is_told_from_other_sounds(recipe, count):
    model = train(one_voice("left", count), recipe)
    result = model.recognize(one_voice("left", 1, seed=1)[0])
    assert result.word == "left" and result.log_free == result.log_clamped
    others = model.recognize_many([one_voice(word, 1)[0] for word in ("go", "down", "stop", "no")])
    assert sum(other.word is None for other in others) >= 3


@both_recipes
def test_uneven_identical_and_zero_padded_takes(recipe):
    same = [replace(in_memory(takes(["stop"])[0]), path=str(n)) for n in range(6)]
    padded = [in_memory(take, lambda x: np.pad(x, 2 * RATE)) for take in takes(["yes"], 2)]
    phrase = np.concatenate([said(word) for word in WORDS])
    corpus = [*takes(["left"]), *same, *padded, Utterance("p", "phrase", samples=phrase, rate=RATE)]
    model = train(corpus, recipe)
    assert not model.training["left_out"]
    assert [model.recognize(take).best for take in corpus] == [take.word for take in corpus]
    states = {word.name: word.states for word in model.acoustics.words}
    assert states["phrase"] > 2 * states["yes"]


def test_states_and_mixtures_are_as_asked_or_fewer_with_a_note():
    model = train(takes(THREE), states=5, mixtures=3)
    assert {model.hmm(word).emissions.weights.shape for word in model.words} == {(5, 3)}
    assert not model.training["notes"]
    model = train(takes(THREE, 2), states=500, mixtures=500)
    states, mixtures = model.training["notes"]
    assert "500 states" in states and "500 mixtures" in mixtures
    assert accuracy(model, takes(THREE, 2)) == 1


def test_unusable_takes_are_named_and_left_out(tmp_path):
    folder = as_folder(tmp_path, takes(THREE, 4)) / "yes"
    (folder / "broken.wav").write_text("<html>")
    soundfile.write(folder / "short.wav", said("yes")[2000:2400], RATE)
    soundfile.write(folder / "silent.wav", np.zeros(RATE), RATE)
    summary = train(tmp_path).training
    named = [Path(line.split(": ")[0]).stem for line in summary["left_out"]]
    assert named == ["broken", "short", "silent"] and summary["takes"] == 12


def test_settings_may_be_numpy_integers():
    settings = {"states": 5, "mixtures": 2, "seed": 1}
    model = train(takes(THREE, 2), **{name: np.int64(value) for name, value in settings.items()})
    assert model.to_bytes() == train(takes(THREE, 2), **settings).to_bytes()


def test_a_whole_sitting_beside_one_take_does_not_push_that_take_out():
    sitting = Utterance("sitting", "go", samples=np.tile(np.pad(said("go"), 4000), 20), rate=RATE)
    left_out = train([*takes(["go", "yes"], 1), sitting]).training["left_out"]
    assert all(line.startswith("sitting: ") for line in left_out)


def test_a_take_of_endless_sound_is_no_word():
    sitting = Utterance("sitting", "go", samples=np.tile(said("go"), 80), rate=RATE)
    with pytest.raises(CorpusError, match=r"'go' has no usable take \(sitting: holds over 15 s"):
        train([*takes(["yes"], 3), sitting])
    findings = recognizer.check([*takes(["yes"], 3), sitting]).findings
    assert [(own.kind, own.path) for own in findings if own.path] == [("long", "sitting")]


def test_an_unusable_take_does_not_narrow_the_band():
    silent = Utterance("silent", "yes", samples=np.zeros(8000), rate=8000)
    assert train([*takes(THREE, 2), silent]).front_end.rate == RATE


@pytest.mark.parametrize("samples", [None, np.zeros(RATE)])
def test_a_word_without_a_usable_take_is_named(tmp_path, samples):
    (as_folder(tmp_path, takes(THREE, 1)) / "mute").mkdir()
    if samples is not None:
        soundfile.write(tmp_path / "mute" / "0.wav", samples, RATE)
    with pytest.raises(CorpusError, match="'mute' has no usable take"):
        train(tmp_path)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [([], "lists no recordings"), (["_unknown_", "_silence_"], "holds no takes of any word")],
)
def test_a_corpus_without_words_is_an_error(labels, cause):
    with pytest.raises(CorpusError, match=cause):
        train([(takes()[0].path, label) for label in labels])


def test_mixed_rates_and_formats_share_the_lowest_band(tmp_path):
    forms = [(44100, "wav"), (16000, "ogg"), (8000, "aiff"), (22050, "flac")] * 6
    for number, (take, (rate, suffix)) in enumerate(zip(takes(THREE, 8), forms, strict=True)):
        (tmp_path / take.word).mkdir(exist_ok=True)
        samples = soxr.resample(0.5 * audio.read(take.path).samples, RATE, rate)
        soundfile.write(tmp_path / take.word / f"{number:02}.{suffix}", samples, rate)
    model = train(tmp_path)
    assert model.front_end.rate == 8000 and accuracy(model, takes(THREE, part="test")) >= 0.8


def test_labels_stay_text_in_nfc(tmp_path):
    labels = ["007", "NA", "1.0", "null", "turn left", "يسار", "停止", "cafe\u0301"]
    rows = [f"{take.path},{labels[WORDS.index(take.word)]}" for take in takes(count=2)]
    (tmp_path / "m.csv").write_text("\n".join(["path,word", *rows]), "utf-8")
    train(tmp_path / "m.csv").save(tmp_path / "m")
    model = recognizer.load(tmp_path / "m")
    heard = [model.recognize(take, word=labels[-1]).best for take in takes(count=1)]
    assert heard == [unicodedata.normalize("NFC", label) for label in labels]


def test_clutter_in_a_folder_changes_no_byte(tmp_path):
    clean, messy = (as_folder(tmp_path / name, takes(THREE, 3)) for name in ("clean", "messy"))
    for path in list(messy.glob("yes/*")):
        path.rename(path.with_suffix(".FLAC"))
    for name in "__MACOSX/yes/._a.wav", "yes/._a.wav", ".git/a.wav", "yes/notes.txt", "README.md":
        (messy / name).parent.mkdir(parents=True, exist_ok=True)
        (messy / name).write_text("clutter")
    assert train(messy).to_bytes() == train(clean).to_bytes()


def test_a_manifests_dialect_and_row_order_change_no_byte(tmp_path):
    listed, path = takes(THREE, 3), tmp_path / "m.csv"
    rows = [f" {take.word} ;{take.path}" for take in reversed(listed)]
    path.write_bytes("\r\n".join(["Word;PATH", *rows, ";", ""]).encode("utf-8-sig"))
    assert train(path).to_bytes() == train([(take.path, take.word) for take in listed]).to_bytes()
    path.write_bytes(f"path,word\n{listed[0].path},café\n".encode("cp1252"))
    with pytest.raises(CorpusError, match="UTF-8"):
        train(path)


@both_recipes
def test_not_word_labels_teach_rejection_and_are_no_words(recipe):
    noise = np.random.default_rng(0).normal(0, 0.01, 20 * RATE)
    extra = [
        *(replace(take, word="_unknown_") for take in takes(["right", "up"], 14)),
        Utterance("noise", "_background_noise_", samples=noise, rate=RATE),
        Utterance("zeros", "_silence_", samples=np.zeros(RATE), rate=RATE),
    ]
    plain, taught = (train(takes(THREE, 14) + more, recipe) for more in ([], extra))
    assert taught.words == THREE and not taught.training["left_out"]
    assert accuracy(taught, takes(THREE, part="test")) >= 0.85
    others = takes(["right", "up"], part="test")
    before, after = (sum(r.confidence for r in m.recognize_many(others)) for m in (plain, taught))
    assert after < before


def test_a_large_vocabulary_on_several_shards(monkeypatch):
    """Past 48 words the network samples its classes, and MMI meets only a shortlist."""
    pairs = list(product(WORDS, WORDS))[:52]
    assert len(pairs) > max(bottleneck.ACTIVE_WORDS, mmi.WHOLE_VOCABULARY)
    monkeypatch.setattr(dataset, "CHUNK_CLIPS", 40)
    monkeypatch.setattr(dataset, "SHARD_CHUNKS", 2)
    monkeypatch.setattr(bottleneck, "VISIT_STEPS", 10)
    halves = {word: [t.samples[3200:-3200] for t in one_voice(word, 4)] for word in WORDS}
    *corpus, tests = (
        [
            Utterance(f"{a}{b}{n}", a + b, samples=np.r_[halves[a][n], halves[b][n]], rate=RATE)
            for a, b in pairs
        ]
        for n in range(4)
    )
    model = train([take for part in corpus for take in part], "accurate", mmi=True, encoder="none")
    objective = model.training["objectives"]["mmi"]
    assert accuracy(model, tests) >= 0.9 and objective == sorted(objective)


@pytest.mark.parametrize("features", ["classic", "telephone", "librosa"])
def test_every_preset_trains_and_travels_with_the_model(features):
    model = train(takes(THREE, 10), Recipe(network_epochs=1), features=features)
    assert model.front_end.bands == recognizer.FrontEnd.load(features).bands
    assert accuracy(model, takes(THREE, part="test")) >= 0.8


@pytest.mark.parametrize(
    "wrong",
    [
        {"recipe": "best"},
        {"states": 0},
        {"states": 2.5},
        {"mixtures": 0},
        {"seed": -1},
        {"encoder": "whisper-huge"},
        {"jobs": 0},
    ],
    ids=str,
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ParameterError, match=next(iter(wrong))):
        train(takes(THREE, 1), **wrong)


def narrow(take):
    return in_memory(take, lambda samples: soxr.resample(samples, RATE, 8000), 8000)


def test_a_few_narrow_takes_do_not_narrow_the_model_but_a_narrow_word_does():
    first, *rest = takes(THREE, 4)
    model = train([narrow(first), *rest])
    assert model.front_end.rate == RATE and first.path in model.training["notes"][0]
    assert train([*takes(count=4)[4:], *map(narrow, takes(["down"], 2))]).front_end.rate == 8000


def test_fewer_states_do_not_make_a_model_lenient():
    others = takes(["down", "right", "stop", "up"], part="test")
    usual, small = (train(takes(THREE, 3), "accurate", states=states) for states in (None, 4))
    counts = [sum(r.word is not None for r in m.recognize_many(others)) for m in (usual, small)]
    assert counts[1] <= counts[0] + 2
