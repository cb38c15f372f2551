"""Accuracy on the real corpora must not regress.

Another CPU rounds differently and so trains, in effect, from another seed. Each limit therefore
lies a little above the range over seeds that docs/accuracy.md gives.
"""

import pytest
from tasks import Tasks


@pytest.fixture(scope="module")
def recipes(real_corpora):
    return {recipe: Tasks(real_corpora, recipe=recipe) for recipe in ("fast", "accurate")}


@pytest.mark.parametrize(
    ("recipe", "corpus", "most"),
    [
        ("fast", "digits", 2),
        ("fast", "commands", 42),
        ("fast", "arabic", 20),
        ("accurate", "digits", 1),
        ("accurate", "commands", 14),
        ("accurate", "arabic", 4),
    ],
)
def test_held_out_errors(recipes, recipe, corpus, most):
    assert recipes[recipe].held_out(corpus) <= most


@pytest.mark.parametrize(("recipe", "new", "three"), [("fast", 290, 50), ("accurate", 95, 20)])
def test_new_speaker_and_three_takes(recipes, recipe, new, three):
    assert recipes[recipe].new_speaker() <= new
    assert recipes[recipe].three_takes() <= three


def test_adapting_to_one_take_a_word(recipes):
    assert recipes["accurate"].adapted() <= 0.02


def test_noise_and_narrow_band(recipes):
    assert recipes["accurate"].noise_loss() <= 0.06
    assert recipes["accurate"].narrow_band_loss() <= 0.035


def test_rejection(recipes):
    dev, unknown, noise, calibration = recipes["accurate"].rejection()
    assert dev <= 0.05
    assert unknown <= 0.13
    assert noise <= 0.02
    assert calibration <= 0.03


def test_rejection_with_three_takes(recipes):
    rejected, accepted = recipes["accurate"].rejection_with_three_takes()
    assert rejected <= 0.06
    assert accepted <= 0.25
