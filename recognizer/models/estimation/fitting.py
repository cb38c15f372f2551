"""Learn an HMM from nothing but sequences and a number of states."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models.emissions.base import Categorical, Emissions
from recognizer.models.emissions.gaussian import Gaussian, GaussianMixture
from recognizer.models.estimation.acceleration import Climb
from recognizer.models.estimation.learning import Fit, with_floor
from recognizer.models.estimation.search import LEAST_GAIN, best_start
from recognizer.models.estimation.steps import refuse_impossible
from recognizer.models.hmm import HMM, score
from recognizer.models.sequences import Batch
from recognizer.models.topology import Topology, ergodic

MOST_SYMBOLS = 10**6  # Larger integers are measurements, unless ``symbols`` says otherwise.


def fit(
    sequences: Iterable[ArrayLike],
    states: int | Topology,
    *,
    mixtures: int = 1,
    full: bool = False,
    symbols: int | None = None,
    restarts: int | None = None,
    iterations: int = 100,
    tolerance: float | None = LEAST_GAIN,
    floor: ArrayLike | None = None,
    seed: checks.Seed = 0,
) -> Fit:
    """Try ``restarts`` seeded starts, and train the best by accelerated Baum-Welch.

    ``states`` is a topology, or the size of an ergodic one. Single integers are symbols, of an
    alphabet of ``symbols``. Other frames get ``mixtures`` Gaussians a state, diagonal or ``full``.
    Training stops when an iteration gains under ``tolerance`` in all, not a frame.
    """
    topology = states if isinstance(states, Topology) else ergodic(states)
    restarts = None if restarts is None else checks.whole("restarts", restarts)
    iterations = checks.whole("iterations", iterations)
    least, rng = checks.tolerance(tolerance), checks.generator(seed)
    if getattr(sequences, "ndim", None) == 2:  # With no model, nothing says what its rows are.
        raise ParameterError(checks.BARE_ARRAY)
    items = checks.sequences(sequences, learning=True)
    if _look_like_frames(items):
        raise ParameterError(
            "sequences: these short lists may be the frames of one sequence X; pass [X], or if "
            "each is a sequence, pass them as arrays"
        )
    emissions, batch = _flat(
        items, topology.states, checks.whole("mixtures", mixtures), full, symbols
    )
    hmm, floor = with_floor(HMM.of(topology, emissions), batch, frozenset(), floor)
    if topology.final is not None:
        refuse_impossible(score(hmm, batch))
    hmm = best_start(hmm, batch, [np.arange(hmm.states)], frozenset(), floor, restarts, rng)
    climb = Climb(hmm, batch, frozenset(), floor, least).run(iterations)
    return Fit(climb.hmm, climb.history, climb.converged)


def _look_like_frames(items: list) -> bool:
    """Whether these are the rows of ``X.tolist()``: many lists of equally few real numbers."""
    if not all(isinstance(x, list | tuple) and x and isinstance(x[0], float) for x in items):
        return False
    return len(set(map(len, items))) == 1 and len(items) > 10 * len(items[0])


def _flat(
    items: list, states: int, mixtures: int, full: bool, symbols: int | None
) -> tuple[Emissions, Batch]:
    """Return equal emissions of the kind that suits the sequences, and those checked."""
    arrays = [checks.as_array(f"sequences[{i}]", x) for i, x in enumerate(items)]
    if not arrays[0].ndim:
        raise ParameterError("sequences: expected a list of sequences; for one, pass [x]")
    gaussian, shape = mixtures > 1 or full, arrays[0].shape[1:]
    if symbols is not None and gaussian:
        raise ParameterError("symbols: cannot go with mixtures or full, which are for real frames")
    integers = shape in ((), (1,)) and all(x.dtype.kind != "f" for x in arrays if x.size)
    if symbols is not None or (integers and not gaussian):
        arrays = [x[:, 0] if x.shape[1:] == (1,) else x for x in arrays]
        if symbols is None:
            symbols = 1 + max(int(x.max(initial=0)) for x in arrays)
            if symbols > MOST_SYMBOLS or min(x.min(initial=0) for x in arrays) < 0:
                raise ParameterError(
                    f"sequences: integers are symbols, from 0 to {MOST_SYMBOLS - 1};"
                    " pass measurements as floats"
                )
        flat = Categorical.uniform(states, symbols)
        return flat, Batch.of(flat, arrays)
    size = (1, max(shape[0], 1) if shape else 1)
    batch = Batch.to_learn(Gaussian(np.zeros(size), np.ones(size)), arrays)
    pooled = Gaussian.pooled(states, batch.frames, full=full)
    if mixtures == 1:
        return pooled, batch
    weights, means, covariances = (array.repeat(mixtures, axis=1) for array in pooled.arrays)
    return GaussianMixture(weights / mixtures, means, covariances), batch
