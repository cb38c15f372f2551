"""Wrong arguments are refused by name."""

import re

import numpy as np
import pytest

from recognizer.errors import ParameterError
from recognizer.models import (
    HMM,
    Categorical,
    Gaussian,
    GaussianMixture,
    MarkovChain,
    baum_welch,
    count,
    ergodic,
    fit,
    gradient_ml,
    gradient_mmi,
    left_to_right,
)

COIN, EYE = Categorical.uniform(2, 2), np.eye(2)
SYMBOLS = HMM.of(left_to_right(2), COIN)
FRAMES = HMM.of(ergodic(2), Gaussian(EYE, np.ones((2, 2))))

REFUSALS = {
    "start: sums to 0.9, not 1": lambda: HMM([0.5, 0.4], EYE, COIN),
    "start: probabilities cannot be negative": lambda: HMM([1.5, -0.5], EYE, COIN),
    "start: nan at [0] is not finite": lambda: HMM([np.nan, 1], EYE, COIN),
    "start: expected real numbers": lambda: HMM(None, EYE, COIN),
    "transitions: row 1 sums to 2": lambda: HMM([1, 0], [[1, 0], [1, 1]], COIN),
    "transitions: expected shape (2, 2), got (3, 3)": lambda: HMM([1, 0], np.eye(3), COIN),
    "transitions: rows must all have one length": lambda: HMM([1, 0], [[1], [0, 1]], COIN),
    "emissions: has 2 states, not 1": lambda: HMM([1], [[1]], COIN),
    "emissions: expected Categorical": lambda: HMM([1, 0], EYE, EYE),
    "final: state 2 is out of the range 0 to 1": lambda: HMM([1, 0], EYE, COIN, [2]),
    "final: no final state can be reached": lambda: HMM([1, 0], EYE, COIN, [1]),
    "final: expected a list of distinct": lambda: HMM([1, 0], EYE, COIN, [0, 0]),
    "probabilities: row 0 sums to 0.6": lambda: Categorical([[0.3, 0.3]]),
    "probabilities: expected shape (states, symbols)": lambda: Categorical([0.5, 0.5]),
    "weights: row 0 sums to 2": lambda: GaussianMixture([[1, 1]], [EYE], [EYE + 1]),
    "means: expected shape (1, 1, dimensions)": lambda: GaussianMixture([[1]], EYE, EYE),
    "covariances: expected shape (2, 2) or (2, 2, 2)": lambda: Gaussian(EYE, [1, 1]),
    "covariances: state 1 has a variance": lambda: Gaussian(EYE, [[1, 1], [1, 0]]),
    "covariances: state 0 is not symmetric": lambda: Gaussian([[0, 0]], [[[1, 0.5], [0, 1]]]),
    "covariances: state 1 is not positive definite": lambda: Gaussian(EYE, [EYE, 2 - EYE]),
    "skip: expected an integer of at least 0": lambda: left_to_right(3, -1),
    "states: expected an integer of at least 1": lambda: ergodic(2.5),
    "x: symbol 2 is out of the range 0 to 1": lambda: SYMBOLS.log_likelihood([0, 2]),
    "x: symbol -1 is out of the range": lambda: SYMBOLS.viterbi([-1]),
    "x: symbols must be integers": lambda: SYMBOLS.posteriors([0.5]),
    "x: expected a 1-D array of symbols": lambda: SYMBOLS.forward([[0], [1]]),
    "x: the sequence is empty": lambda: SYMBOLS.log_likelihood([]),
    "x: expected shape (frames, 2), got (4, 3)": lambda: FRAMES.log_likelihood(np.ones((4, 3))),
    "x: inf at [0, 1] is not finite": lambda: FRAMES.log_likelihood([[0, np.inf]]),
    "x: is impossible": lambda: HMM([1], [[1]], Categorical([[1, 0]])).predict([1]),
    "length: no path of 1 states": lambda: SYMBOLS.sample(1),
    "length: no path": lambda: SYMBOLS.most_probable_sequence(1),
    "seed: expected an integer": lambda: SYMBOLS.sample(3, seed=-1),
    "emissions: most_probable_sequence needs": lambda: FRAMES.most_probable_sequence(3),
    "sequences: expected a list": lambda: baum_welch(SYMBOLS, []),
    "sequences[0]: expected a 1-D array": lambda: baum_welch(SYMBOLS, [0, 1, 1]),
    "sequences[0]: expected shape (frames, 2)": lambda: baum_welch(FRAMES, np.ones((5, 2))),
    "sequences[1]: symbol 7": lambda: baum_welch(SYMBOLS, [[0, 1], [7, 0]]),
    "sequences[1]: the sequence is empty": lambda: SYMBOLS.log_likelihoods([[0], []]),
    "sequences[1]: is impossible": lambda: baum_welch(SYMBOLS, [[0, 1], [0]]),
    "sequences[0]: is impossible": lambda: gradient_ml(SYMBOLS, [[0]]),
    "fixed: no parameter 'means'": lambda: baum_welch(SYMBOLS, [[0, 1]], fixed=["means"]),
    "floor: must be positive": lambda: baum_welch(FRAMES, [EYE], floor=0),
    "iterations: expected an integer": lambda: baum_welch(FRAMES, [EYE], iterations=0),
    "tolerance: expected a finite number": lambda: gradient_ml(FRAMES, [EYE], tolerance=-1),
    "labels: has 2 sequences, not 1": lambda: count(SYMBOLS, [[0, 1]], [[0, 1]] * 2),
    "labels[0]: has 1 states for 2 frames": lambda: count(SYMBOLS, [[0, 1]], [[0]]),
    "labels[0]: the model cannot start": lambda: count(SYMBOLS, [[0, 1]], [[1, 1]]),
    "labels[0]: the model cannot end": lambda: count(SYMBOLS, [[0, 1]], [[0, 0]]),
    "labels[0]: the model has no arc from 1 to 0": lambda: count(SYMBOLS, [[0] * 3], [[0, 1, 0]]),
    "labels: model 2 is out of the range": lambda: gradient_mmi([FRAMES] * 2, [EYE], [2]),
    "labels: no sequence belongs to model 1": lambda: gradient_mmi([FRAMES] * 2, [EYE], [0]),
    "sequences, for hmms[1]": lambda: gradient_mmi([FRAMES, SYMBOLS], [EYE], [0]),
    "scale: must be positive": lambda: gradient_mmi([FRAMES], [EYE], [0], scale=0),
    "sequences: expected a list of sequences; for one": lambda: fit([0, 1, 1], 2),
    "sequences: integers are symbols": lambda: fit([[3, -1]], 2),
    "sequences[1]: expected shape (frames, 2)": lambda: fit([EYE, np.eye(3)], 2),
    "sequences[0]: nan at [1, 0]": lambda: fit([[0, np.nan]], 2),
    "sequences[0]: the sequence is empty": lambda: fit([[]], 2),
    "sequences[2]: is impossible": lambda: fit([[0, 1], [1, 0], [1]], left_to_right(2)),
    "frames: their scale must be": lambda: fit([[0, 1e200]], 2),
    "symbols: cannot go with": lambda: fit([[0, 1]], 2, symbols=2, full=True),
    "restarts: expected an integer": lambda: fit([[0, 1]], 2, restarts=0),
    "tables[1]: expected shape (2, 2)": lambda: MarkovChain([1, 0], [1, 0]),
    "order: 20 with 10 symbols": lambda: MarkovChain.fit([[9]], 20),
    "x: symbol 3": lambda: MarkovChain([1, 0]).predict([3]),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    with pytest.raises(ParameterError, match="^" + re.escape(message)):
        REFUSALS[message]()
