"""The mathematics of training words: Baum-Welch and MMI over a whole model."""

from functools import cache

import numpy as np
import pytest
from trained import takes, trained

from recognizer import corpora, fitted
from recognizer.decoding.states import SILENCE
from recognizer.models.emissions.moments import Moments
from recognizer.parallel import Threads, no_progress
from recognizer.training import baum_welch, mmi, statistics
from recognizer.training.dataset import read_dataset
from recognizer.training.examples import featured
from recognizer.training.selection import select
from recognizer.training.statistics import accumulate, total


@cache
def blank():
    """Return untrained words, and their takes' features."""
    old, listed, workers = trained().acoustics, corpora.load(takes(count=12)), Threads(1)
    dataset = read_dataset(listed.utterances, old.filterbank, workers, no_progress)
    selection = select(dataset, listed, range(len(listed.utterances)))
    sizes = selection.sizes(3)  # So few states leave MMI some confusions to mend.
    acoustics = old.with_words(baum_welch.blank_words(sizes, old.silence))
    return acoustics, [featured(chunk, acoustics) for chunk in selection.clips(acoustics.states)[0]]


def started():
    acoustics, chunks = blank()
    rng = np.random.default_rng(0)
    trainer = baum_welch.BaumWelch(Threads(1), chunks, rng, 0, shared_parts=False)
    return trainer, trainer.step(acoustics, True, align=False)


def test_baum_welch_without_smoothing_never_lowers_the_likelihood(monkeypatch):
    blank()  # Shared models must not be trained under the settings below.
    for name in "PRIOR_FRAMES", "VARIANCE_FLOOR":
        monkeypatch.setattr(fitted, name, 1e-6)
    monkeypatch.setattr(baum_welch, "MOVES_PRIOR", 1e-6 * np.array(fitted.USUAL_MOVES))
    trainer, acoustics = started()
    for mixtures in 1, 2:
        acoustics, trainer.history = trainer.grow(acoustics, mixtures, 10), []
        for _ in range(8):
            acoustics = trainer.step(acoustics, True)
        assert np.diff(trainer.history).min() > -1e-5
        assert trainer.history[-1] > trainer.history[0] + 0.1


def own_and_all_scores(acoustics):
    (chunk,) = blank()[1]
    table = acoustics.vocabulary.log_likelihoods(acoustics.emissions(chunk.features), chunk.ragged)
    return table[np.arange(len(table)), chunk.words], table


def test_statistics_add_up_and_hold_the_likelihood_that_recognition_gives():
    (chunk,), acoustics = blank()[1], started()[1]
    whole = accumulate(chunk, acoustics, True)
    halves = (chunk.select(np.arange(first, len(chunk.words), 2)) for first in (0, 1))
    summed = total(accumulate(half, acoustics, True) for half in halves)
    assert whole.log_likelihood == pytest.approx(own_and_all_scores(acoustics)[0].sum(), rel=1e-5)
    np.testing.assert_allclose(summed.words[3].emissions, whole.words[3].emissions, 1e-3, 0.01)
    np.testing.assert_allclose(summed.background[SILENCE], whole.background[SILENCE], 1e-3, 0.01)
    gathered = [whole.background[SILENCE], *(own.emissions for own in whole.words.values())]
    frames = sum(Moments(table).counts.sum() for (table,) in gathered)
    assert frames == pytest.approx(len(chunk.states), rel=1e-4)


def test_gathering_less_changes_nothing_that_an_encoders_stream_learns_from():
    acoustics, listed = trained("accurate").acoustics, corpora.load(takes(count=4))
    dataset = read_dataset(listed.utterances, acoustics.filterbank, Threads(1))
    (clips,), _ = select(dataset, listed, range(len(listed.utterances))).clips(acoustics.states)
    whole, less = (
        accumulate(featured(clips, acoustics), own, True)
        for own in (acoustics, statistics.gathering_less(acoustics))
    )
    assert less.log_likelihood == whole.log_likelihood
    for word, own in whole.words.items():
        ours, theirs = (Moments(each.emissions[1]) for each in (less.words[word], own))
        assert theirs.squares.any() and not ours.squares.any()
        np.testing.assert_allclose(ours.counts, theirs.counts, atol=1e-3)
        np.testing.assert_allclose(ours.sums, theirs.sums, atol=1e-3)


def objective(acoustics):
    own, table = (fitted.MMI_SCALE * scores for scores in own_and_all_scores(acoustics))
    return np.mean(own - np.logaddexp.reduce(table, axis=1))


def test_each_mmi_update_itself_raises_clamped_minus_free():
    acoustics = started()[1]
    for _ in range(4):  # Without the training loop, which would hide a bad step.
        evidence = mmi.weigh(acoustics, Threads(1), blank()[1])
        assert evidence.objective == pytest.approx(objective(acoustics), abs=1e-4)
        swapped = evidence._replace(clamped=evidence.free, free=evidence.clamped)
        worse, acoustics = (mmi.update(acoustics, own, 1, 0) for own in (swapped, evidence))
        assert objective(worse) < evidence.objective < objective(acoustics)


@pytest.mark.parametrize("bad_steps", [1, 99])
def test_mmi_throws_a_bad_step_away_and_tries_a_shorter_one(monkeypatch, bad_steps):
    acoustics, cautions, update = started()[1], [], mmi.update

    def spoiled(old, evidence, caution, *rest):
        cautions.append(caution)
        new = update(old, evidence, caution, *rest)
        return new.with_words(new.words[::-1]) if len(cautions) <= bad_steps else new

    monkeypatch.setattr(mmi, "update", spoiled)
    result, history = mmi.train_mmi(acoustics, Threads(1), blank()[1], 1)
    assert cautions[1] > cautions[0]
    assert history[-1] == pytest.approx(objective(result), abs=1e-4)
    assert history[1] > history[0] if bad_steps == 1 else result is acoustics


def test_the_size_of_the_pieces_changes_no_statistic(monkeypatch):
    acoustics, chunk = started()[1], blank()[1][0]
    whole = accumulate(chunk, acoustics, True)
    monkeypatch.setattr(statistics, "PIECE_FRAMES", 1)
    pieces = accumulate(chunk, acoustics, True)
    assert pieces.frames == whole.frames
    for word, own in whole.words.items():
        np.testing.assert_allclose(pieces.words[word].transitions, own.transitions, atol=1e-3)
        np.testing.assert_allclose(pieces.words[word].emissions[0], own.emissions[0], atol=0.1)


def test_mmi_on_the_hardest_clips_raises_the_objective_of_them_all(monkeypatch):
    acoustics = started()[1]
    monkeypatch.setattr(mmi, "ENOUGH_CLIPS", 30)
    better, history = mmi.train_mmi(acoustics, Threads(1), blank()[1], 2, only_hardest=True)
    assert history[0] < objective(acoustics) < objective(better)
