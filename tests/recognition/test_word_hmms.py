"""What a course project takes from a model: HMMs, features, alignments and comparisons."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from commands import run
from evaluation_cases import DEMO, clips
from scipy.stats import binomtest
from trained import WORDS, both_recipes, takes, trained

import recognizer
from recognizer.models import HMM, Topology, baum_welch

CLIP = takes(["left"])[0].path


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trained().save("fast")
    return lambda line: run(capsys, *shlex.split(line.format(clip=CLIP, demo=DEMO)))


@both_recipes
def test_a_word_is_a_public_hmm_over_the_models_features(recipe, tmp_path):
    model = trained(recipe)
    hmms = {word: model.hmm(word) for word in model.words}
    for take in takes(count=1):
        x = model.features(take)
        assert max(hmms, key=lambda word: hmms[word].log_likelihood(x)) == take.word
    hmm, sequences = hmms["left"], [model.features(take) for take in takes(["left"], 4)]
    assert Topology(hmm.start, hmm.transitions, hmm.final).shortest_path > 1
    np.testing.assert_allclose(hmm.transitions.sum(axis=1), 1, atol=1e-12)
    assert not np.tril(hmm.transitions, -1).any() and hmm.start[0] == 1
    history = baum_welch(hmm, sequences, iterations=3).history
    assert np.diff(history).min() > 0
    assert hmm.sample(30, seed=0).observations.shape == (30, sequences[0].shape[1])
    hmm.save(tmp_path / "left")
    assert HMM.load(tmp_path / "left").log_likelihood(x) == hmm.log_likelihood(x)


def test_inspect_gives_the_alignment_as_data(command):
    printed = json.loads(command("inspect fast {clip} --json")[1])
    word, states, segments = printed["alignment"].values()
    assert word == printed["word"] == "left" and len(states) == len(
        trained().features(CLIP, trim=False)
    )
    assert len(states) - states.count(None) == len(trained().features(CLIP))
    spoken = [segment for segment in segments if segment["state"] is not None]
    assert [s["state"] for s in spoken] == sorted(set(states) - {None})
    assert max(s["state"] for s in spoken) == trained().hmm("left").states - 1
    ends = spoken[0]["start"], spoken[-1]["end"]
    assert ends == pytest.approx((printed["start"], printed["end"]), abs=0.021)
    forced = json.loads(command("inspect fast {clip} --json --word up --plot why.png")[1])
    assert (forced["word"], forced["alignment"]["word"]) == ("left", "up")


def test_features_go_to_a_file(command):
    for _ in range(2):
        assert command("features {clip} -o x.npy --model fast")[0] == 0
        assert command("features {clip} -o x.csv --features static")[0] == 0
    np.testing.assert_array_equal(np.load("x.npy"), trained().features(CLIP))
    table = np.loadtxt("x.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(table[:, 1:], recognizer.mfcc(CLIP)[:, :13], atol=1e-4)
    np.testing.assert_allclose(np.diff(table[:, 0]), 0.02, atol=1e-6)
    assert command("features {clip} -o {demo}/train.csv")[0] == 2


@pytest.mark.parametrize("deltas", [0, 1])
def test_a_front_end_without_deltas(deltas):
    model = recognizer.train(takes(count=4), "fast", features=recognizer.FrontEnd(deltas=deltas))
    assert model.features(CLIP).shape[1] == 13 * (1 + deltas)
    assert model.recognize(CLIP).best == "left"


def test_mmi_is_a_switch_and_a_setting_to_compare(command):
    for flag in "", "--no-mmi", "--mmi":
        err = command("train {demo}/test.csv -o m --recipe fast --states 3 " + flag)[2]
        assert ("MMI objective" in err) == (flag == "--mmi")
    line = "crossval {demo}/test.csv --folds 2 --recipe fast --no-mmi --mmi --mixtures 64"
    out, printed = command(line)[1], json.loads(command(line + " --json")[1])
    assert out.index("fast, mixtures 64, no MMI") < out.index("64, MMI") < out.index("Accuracy")
    for setting in printed["settings"]:
        assert 1 <= setting["sizes"]["mixtures"][1] < 64 and setting["sizes"]["states"][0] >= 3


def test_two_saved_models_get_a_paired_test(command):
    recognizer.train(takes(count=1), "fast", states=1).save("poor")
    right = [
        np.array(
            [result.best == clip.word for result, clip in zip(results, clips("test"), strict=True)]
        )
        for results in (recognizer.load(m).recognize_many(clips("test")) for m in ("fast", "poor"))
    ]
    wins, losses = (right[1] & ~right[0]).sum(), (right[0] & ~right[1]).sum()
    (paired,) = json.loads(command("compare fast poor {demo}/test.csv --json")[1])["paired"]
    assert (paired["setting"], paired["wins"], paired["losses"]) == ("poor", wins, losses)
    assert paired["p_clips"] == pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert losses > wins and paired["p_speakers"] >= 2 / 2**4
    assert "Each model against the first" in command("compare fast poor {demo}/test.csv")[1]


def test_reports_show_in_a_notebook_with_labels_as_text():
    test = [
        replace(clip, word='"><b>') if clip.word == WORDS[0] else clip for clip in clips("test")
    ]
    shown = recognizer.evaluate(trained(), test)._repr_html_()
    assert shown.startswith("<iframe") and shown.count("<") == 2 and "Confusion matrix" in shown
    assert "<b>" not in recognizer.check(test[:9])._repr_html_()
    named = recognizer.check(test[:1])._repr_html_()  # A lone take is too few: its label is named.
    assert "&lt;b&gt;" in named and "<b>" not in named
