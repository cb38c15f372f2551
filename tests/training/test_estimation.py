"""The mathematics of training words: updates, Baum-Welch and MMI."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from trained import takes, trained

from recognizer import corpora
from recognizer.models import updates
from recognizer.models.diagonal import DiagonalMixtures, Moments, expand
from recognizer.parallel import Threads, no_progress
from recognizer.training import baum_welch, mmi
from recognizer.training.dataset import read_dataset
from recognizer.training.examples import featured
from recognizer.training.selection import select
from recognizer.training.statistics import accumulate, total


def standard(*weights):
    ones = np.ones((1, len(weights), 1))
    return DiagonalMixtures(np.array([weights], float), 0 * ones, ones)


def moments(*groups):
    return Moments(np.array([[expand(np.array(g, float)[:, None]).sum(axis=0) for g in groups]]))


def test_maximum_likelihood_smooths_floors_and_passes_over_the_unseen():
    new = updates.maximum_likelihood(
        standard(0.2, 0.3, 0.5), moments([1, 3, 5], [7], []), 2, prior_frames=1, floor=1.5
    )
    np.testing.assert_allclose(new.weights, [[0.75, 0.25, 0]])
    np.testing.assert_allclose(new.means.ravel(), [3, 7, 0])
    np.testing.assert_allclose(new.variances.ravel(), [(8 + 2) / 4, 1.5, 1])


def test_map_moves_a_state_together_and_then_each_gaussian():
    new = updates.maximum_a_posteriori(standard(0.5, 0.5), moments([2, 4], []), 1, 6)
    shift = 6 / (2 + 1)
    np.testing.assert_allclose(new.means.ravel(), [(6 + 6 * shift) / (2 + 6), shift])


def test_extended_baum_welch_follows_its_formula_and_bounds_the_variance():
    def step(clamped, free):
        new = updates.extended_baum_welch(standard(1), moments(clamped), moments(free), 2, 7)
        return new.means.item(), new.variances.item()

    assert step([1, 2], [-1]) == pytest.approx((4 / 10, (4 + 9) / 10 - 0.16))
    assert step([1, 2], [1, 2]) == pytest.approx((0, 1))
    assert (step([], [50])[1], step([50], [])[1]) == (0.5, 2)


def test_splitting_halves_the_heaviest_and_keeps_the_mean():
    old = replace(standard(0.2, 0.8, 0), means=np.array([[[-5.0], [5], [99]]]))
    new = updates.split(old[np.array([0, 0, 0])], np.array([1, 3, 9]), np.random.default_rng(0))
    expected = [[0, 0, 0.2, 0.8], [0, 0.2, 0.4, 0.4], [0.1, 0.1, 0.4, 0.4]]
    np.testing.assert_allclose(np.sort(new.weights), expected)
    np.testing.assert_allclose((new.weights * new.means[..., 0]).sum(axis=1), 3)
    assert len(set(new.means[2].ravel())) == 4


@cache
def blank():
    """Return untrained words, and their takes' features."""
    model, listed, workers = trained(), corpora.load(takes(count=12)), Threads(1)
    dataset = read_dataset(listed.utterances, model.front_end, workers, no_progress)
    selection = select(dataset, listed, range(len(listed.utterances)))
    sizes = selection.sizes(3)  # So few states leave MMI some confusions to mend.
    acoustics = model.acoustics.with_words(baum_welch.blank_words(sizes, model.acoustics.streams))
    return acoustics, [featured(chunk, acoustics) for chunk in selection.clips([3] * 8)[0]]


def started():
    acoustics, chunks = blank()
    rng = np.random.default_rng(0)
    trainer = baum_welch.BaumWelch(Threads(1), chunks, rng, 0, shared_parts=False)
    return trainer, trainer.step(acoustics, True, align=False)


def test_baum_welch_without_smoothing_never_lowers_the_likelihood(monkeypatch):
    blank()  # Shared models must not be trained under the settings below.
    for name in "PRIOR_FRAMES", "PRIOR_MOVES", "VARIANCE_FLOOR":
        monkeypatch.setattr(baum_welch, name, 1e-6)
    trainer, acoustics = started()
    for mixtures in 1, 2:
        acoustics, trainer.history = trainer.grow(acoustics, mixtures, 10), []
        for _ in range(8):
            acoustics = trainer.step(acoustics, True)
        assert np.diff(trainer.history).min() > -1e-5
        assert trainer.history[-1] > trainer.history[0] + 0.1


def own_and_all_scores(acoustics):
    (chunk,) = blank()[1]
    table = acoustics.log_likelihoods(acoustics.emissions(chunk.streams(acoustics)), chunk.ragged)
    return table[np.arange(len(table)), chunk.words], table


def test_statistics_add_up_and_hold_the_likelihood_that_recognition_gives():
    (chunk,), acoustics = blank()[1], started()[1]
    whole = accumulate(chunk, acoustics, True)
    halves = (chunk.select(np.arange(first, len(chunk.words), 2)) for first in (0, 1))
    summed = total(accumulate(half, acoustics, True) for half in halves)
    assert whole.log_likelihood == pytest.approx(own_and_all_scores(acoustics)[0].sum(), rel=1e-5)
    for key in ("word", 3, 0), ("background", 0, 0):
        np.testing.assert_allclose(summed.moments[key].table, whole.moments[key].table, 1e-3, 0.01)
    frames = sum(m.counts.sum() for key, m in whole.moments.items() if key != ("background", 1, 0))
    assert frames == pytest.approx(len(chunk.labels), rel=1e-4)


def objective(acoustics):
    own, table = own_and_all_scores(acoustics)
    return np.mean(mmi.SCALE * own - np.logaddexp.reduce(mmi.SCALE * table, axis=1))


def test_mmi_raises_clamped_minus_free_at_every_step():
    acoustics = started()[1]
    better, history = mmi.train_mmi(acoustics, Threads(1), blank()[1], 4)
    assert len(history) == 5 and np.diff(history).min() > 0
    ends = objective(acoustics), objective(better)
    assert (history[0], history[-1]) == pytest.approx(ends, abs=1e-4)


@pytest.mark.parametrize("bad_steps", [1, 99])
def test_mmi_throws_a_bad_step_away_and_tries_a_shorter_one(monkeypatch, bad_steps):
    acoustics, cautions, update = started()[1], [], mmi._update

    def spoiled(old, evidence, caution, *rest):
        cautions.append(caution)
        new = update(old, evidence, caution, *rest)
        return new.with_words(new.words[::-1]) if len(cautions) <= bad_steps else new

    monkeypatch.setattr(mmi, "_update", spoiled)
    result, history = mmi.train_mmi(acoustics, Threads(1), blank()[1], 1)
    assert cautions[1] > cautions[0]
    assert history[-1] == pytest.approx(objective(result), abs=1e-4)
    assert history[1] > history[0] if bad_steps == 1 else result is acoustics
