"""Time recognizer.models beside hmmlearn, and print the tables of docs/hmm-benchmarks.md.

Times are CPU time with one BLAS thread, after a warm-up that compiles.

In the part "calls", both get the same model and float64 data, each through its public call for
many sequences, and a time is the best of interleaved rounds.
hmmlearn runs both its implementations, and the faster one counts. Results must agree.

In the part "fit", each library starts from nothing, on random problems. See ``contest``.
"""

import argparse
import logging
import time
import warnings
from functools import partial
from itertools import product

import numpy as np
from hmmlearn import hmm as peer
from threadpoolctl import threadpool_limits

from recognizer.models import (
    HMM,
    Categorical,
    Gaussian,
    GaussianMixture,
    baum_welch,
    ergodic,
    fit,
    left_to_right,
    parallel,
    recursions,
)
from recognizer.models._engine.graph import Graph

KINDS = (
    "categorical",
    "Gaussian, diagonal",
    "Gaussian, full",
    "mixture, diagonal",
    "mixture, full",
)
SYMBOLS, DIMENSIONS, MIXTURES, ITERATIONS = 32, 13, 4, 3
SHAPES, PARTS = ("ergodic", "left-to-right", "parallel"), ("fit", "calls", "engine")
SEQUENCES, SHORT = 50, 50


def random_model(kind, states, rng):
    def rows(*shape):
        return rng.dirichlet(np.full(shape[-1], 3.0), shape[:-1])

    shape = (states, MIXTURES, DIMENSIONS) if "mixture" in kind else (states, DIMENSIONS)
    means, covariances = rng.normal(0, 0.5, shape), rng.uniform(0.5, 1.5, shape)
    if "full" in kind:
        roots = rng.normal(0, 0.15, (*shape, DIMENSIONS))
        covariances = roots @ roots.swapaxes(-1, -2) + 0.7 * np.eye(DIMENSIONS)
    if kind == "categorical":
        emissions = Categorical(rows(states, SYMBOLS))
    elif "mixture" in kind:
        emissions = GaussianMixture(rows(states, MIXTURES), means, covariances)
    else:
        emissions = Gaussian(means, covariances)
    return HMM(rows(states), rows(states, states), emissions)


class StartedMixtures(peer.GMMHMM):
    """GMMHMM.fit runs k-means even when given a model. Skipping that only helps hmmlearn."""

    def _init(self, X, lengths=None):
        self._check_and_set_n_features(X)


def as_hmmlearn(hmm, implementation="log", iterations=ITERATIONS):
    """Return the same model, set up for plain maximum likelihood."""
    own = hmm.emissions
    options = {"n_iter": iterations, "tol": -np.inf, "init_params": ""}
    options |= {"n_components": hmm.states, "implementation": implementation}
    if isinstance(own, Categorical):
        model = peer.CategoricalHMM(n_features=own.symbols, **options)
        model.emissionprob_ = own.probabilities.copy()
    else:
        options["covariance_type"] = "full" if own.full else "diag"
        if isinstance(own, Gaussian):
            model = peer.GaussianHMM(covars_prior=0, **options)
        else:
            model = StartedMixtures(n_mix=own.mixtures, **options)
            model.weights_ = own.weights.copy()
        model.means_, model.covars_ = own.means.copy(), own.covariances.copy()
    model.startprob_, model.transmat_ = hmm.start.copy(), hmm.transitions.copy()
    return model


def race(calls, seconds):
    """Return each call's least CPU time, over interleaved rounds that fill ``seconds``."""
    best, deadline = [np.inf] * len(calls), time.process_time() + seconds
    while np.inf in best or time.process_time() < deadline:
        for i, call in enumerate(calls):
            before = time.process_time()
            call()
            best[i] = min(best[i], time.process_time() - before)
    return best


def compare(hmm, x, length, seconds):
    """Yield our time and hmmlearn's, in seconds a frame, for fit, score and decode."""
    sequences, column = np.split(x, len(x) // length), x.reshape(len(x), -1)
    lengths = np.full(len(sequences), length)
    names = ("log", "scaling")
    peers = [as_hmmlearn(hmm, name) for name in names]
    train = partial(baum_welch, hmm, sequences, iterations=ITERATIONS, tolerance=None)

    def peer_fit(name):
        as_hmmlearn(hmm, name).fit(column, lengths)

    np.testing.assert_allclose(train().history[0], peers[1].score(column, lengths))
    best = sum(path.log_probability for path in hmm.viterbi_many(sequences))
    np.testing.assert_allclose(best, peers[1].decode(column, lengths)[0])
    score = [partial(model.score, column, lengths) for model in peers]
    for calls in (
        [train, *(partial(peer_fit, name) for name in names)],
        [partial(hmm.log_likelihoods, sequences), *score],
        # Both implementations decode with the same code.
        [partial(hmm.viterbi_many, sequences), partial(peers[0].decode, column, lengths)],
    ):
        ours, *theirs = race(calls, seconds)
        yield ours / len(x), min(theirs) / len(x)


def library_table(kinds, frames, seconds):
    print("| Emissions | States | Sequences | Fit | Score | Decode |\n|---|--:|---|--:|--:|--:|")
    for kind, states in product(kinds, (4, 64)):
        rng = np.random.default_rng(0)
        hmm = random_model(kind, states, rng)
        x = hmm.sample(max(frames, SEQUENCES * SHORT), rng).observations
        for count, length in ((SEQUENCES, SHORT), (1, frames)):
            times = compare(hmm, x[: count * length], length, seconds)
            cells = [f"**{theirs / ours:.1f}x** ({ours * 1e9:,.0f})" for ours, theirs in times]
            shape = f"{count} x {length:,}"
            print(f"| {kind} | {states} | {shape} | {' | '.join(cells)} |", flush=True)


def engine_table(seconds):
    def words(count, states=16):
        arcs = sum(np.eye(states, k=jump) for jump in range(3))
        arcs, start = arcs / arcs.sum(axis=1, keepdims=True), (np.arange(states) < 2) / 2
        own = np.arange(1, count * (states - 2) + 1).reshape(count, -1)
        columns = np.pad(own, ((0, 0), (1, 1)))  # Silence is column 0, at both ends.
        return Graph.union([Graph.from_matrix(start, arcs, start[::-1], c) for c in columns])

    recursions.prefer_compiled()
    print("| Recursion | Words | ns a state-frame |\n|---|--:|--:|")
    cases = [("forward_ends", 10), ("forward_ends", 1000), ("forward_backward", 1), ("viterbi", 1)]
    for name, count in cases:
        graph, bounds = words(count), np.arange(max(200 // count, 2) + 1) * SHORT
        scores = np.random.default_rng(0).normal(-60, 10, (bounds[-1], graph.column_count))
        call = partial(getattr(recursions, name), graph, scores.astype(np.float32), bounds)
        call()
        each = race([call], seconds)[0] / len(scores) / len(graph.start)
        print(f"| `{name}` | {count:,} | {each * 1e9:.1f} |")


def random_problem(kind, shape, frames, rng):
    """Return a true model, its topology and its sequences. States overlap, and may be brief."""
    states, dimensions = int(rng.integers(2, 7)), int(rng.integers(1, 7))
    if shape == "ergodic":
        topology, length = ergodic(states), rng.choice([50, frames])
        stay = rng.choice([0, 0.6, 0.9]) * np.eye(states)
        transitions = stay + (1 - stay.max()) * rng.dirichlet(np.full(states, 0.7), states)
    else:  # hmmlearn has no final states, so both may end anywhere.
        each = states if shape == "left-to-right" else 2 + states % 3
        make = left_to_right if shape == "left-to-right" else partial(parallel, 2)
        topology, length = make(each, end_anywhere=True), 8 * each
        states, leave = topology.states, rng.uniform(0.1, 0.25, (topology.states, 1))
        transitions = np.triu(topology.transitions > 0, 1) * leave
        transitions += np.diag(1 - transitions.sum(axis=1))
    size = (states, rng.integers(2, 4), dimensions) if "mixture" in kind else (states, dimensions)
    means = rng.normal(0, rng.uniform(2, 6) / np.sqrt(dimensions), size)
    covariances = rng.uniform(0.3, 2, size)
    if "full" in kind:
        roots = rng.normal(0, 0.8 / np.sqrt(dimensions), (*size, dimensions))
        covariances = roots @ roots.swapaxes(-1, -2) + 0.3 * np.eye(dimensions)
    if kind == "categorical":
        emissions = Categorical(rng.dirichlet(np.full(rng.integers(6, 21), 0.4), states))
    elif "mixture" in kind:
        emissions = GaussianMixture(rng.dirichlet(np.full(size[1], 4), states), means, covariances)
    else:
        emissions = Gaussian(means, covariances)
    true = HMM(topology.start, transitions, emissions)
    return true, topology, [true.sample(length, rng).observations for _ in range(frames // length)]


def fit_ours(true, topology, sequences, rng):
    """Return the log-likelihood reached and the seconds taken, on data moved and rescaled."""
    own, options, correction = true.emissions, {}, 0
    if not isinstance(own, Categorical):
        scales = 10 ** rng.uniform(-6, 6, own.dimensions)
        offsets = scales * rng.normal(0, 1e4, own.dimensions)
        sequences = [x * scales + offsets for x in sequences]
        correction = sum(map(len, sequences)) * np.log(scales).sum()
        options = {"mixtures": own.mixtures, "full": own.full}
    before = time.process_time()
    hmm = fit(sequences, topology, **options).hmm
    seconds = time.process_time() - before
    return hmm.log_likelihoods(sequences).sum() + correction, seconds


def fit_theirs(true, topology, sequences, implementation):
    """As ``fit_ours``, with hmmlearn's own start, on data at the unit scale that it expects."""
    own, lengths = true.emissions, [len(x) for x in sequences]
    options = {"n_iter": 100, "random_state": 0, "implementation": implementation}
    if isinstance(own, Categorical):
        model = peer.CategoricalHMM(true.states, **options)
    else:
        options["covariance_type"] = "full" if own.full else "diag"
        mixed = partial(peer.GMMHMM, n_mix=own.mixtures)
        model = (mixed if own.mixtures > 1 else peer.GaussianHMM)(true.states, **options)
    if not topology.transitions.all():
        model.init_params = model.init_params.replace("s", "").replace("t", "")
        model.startprob_, model.transmat_ = topology.start.copy(), topology.transitions.copy()
    column = np.concatenate(sequences).reshape(sum(lengths), -1)
    np.random.seed(0)  # GMMHMM draws from it for a small cluster.
    before = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore"):
            model.fit(column, lengths)
            seconds = time.process_time() - before
            return model.score(column, lengths), seconds
    except ValueError:
        return -np.inf, np.inf


def contest(kind, shape, frames, rng):
    """Return whether each library reached the true model's likelihood, and the seconds of each.

    hmmlearn gets the better result and the shorter time of its two implementations. If both raise
    an error, the problem counts as missed, and is left out of the times.
    """
    problem = true, _, sequences = random_problem(kind, shape, frames, rng)
    goal, (ours, seconds) = true.log_likelihoods(sequences).sum(), fit_ours(*problem, rng)
    theirs, times = zip(*(fit_theirs(*problem, name) for name in ("log", "scaling")), strict=True)
    return ours >= goal, any(value >= goal for value in theirs), seconds, min(times)


def fit_table(kinds, problems, seed):
    print("| Emissions | Topology | Frames | Reached | hmmlearn reached | Speed | Median | ms |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for kind, (s, shape), frames in product(kinds, enumerate(SHAPES), (500, 5000)):
        contest(kind, shape, 200, np.random.default_rng(0))  # Compile and import, off the clock.
        seeds = ([seed, KINDS.index(kind), s, frames, i] for i in range(problems))
        rows = np.array([contest(kind, shape, frames, np.random.default_rng(s)) for s in seeds])
        (won, lost), (ours, theirs) = rows[:, :2].sum(axis=0), rows[rows[:, 3] < np.inf, 2:].T
        print(
            f"| {kind} | {shape} | {frames:,} | {won:.0f} | {lost:.0f}"
            f" | **{theirs.sum() / ours.sum():.1f}x** | {np.median(theirs / ours):.1f}x"
            f" | {ours.mean() * 1e3:.1f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, help="one table; by default, all")
    parser.add_argument("--problems", type=int, default=20, help="for each row of the part fit")
    parser.add_argument("--seed", type=int, default=2027, help="of those problems")
    parser.add_argument("--only", default="", help="emission kinds whose name holds this text")
    parser.add_argument("--frames", type=int, default=10_000, help="in the long sequence")
    parser.add_argument("--seconds", type=float, default=0.4, help="least CPU time for each cell")
    options = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with threadpool_limits(1):
        kinds = [kind for kind in KINDS if options.only in kind]
        tables = (
            partial(fit_table, kinds, options.problems, options.seed),
            partial(library_table, kinds, options.frames, options.seconds),
            partial(engine_table, options.seconds),
        )
        for part, table in zip(PARTS, tables, strict=True):
            if options.part in (None, part):
                table()
                print()


if __name__ == "__main__":
    main()
