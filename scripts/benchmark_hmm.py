"""Time recognizer.models beside hmmlearn, and print the tables of docs/hmm.md.

Both get the same model and float64 data, each through its public call for many sequences. Times
are CPU time with one BLAS thread, the best of interleaved rounds, after a warm-up that compiles.
hmmlearn runs both its implementations, and the faster one counts. Results must agree.
"""

import argparse
import logging
import time
from functools import partial
from itertools import product

import numpy as np
from hmmlearn import hmm as peer
from threadpoolctl import threadpool_limits

from recognizer.models import HMM, Categorical, Gaussian, GaussianMixture, baum_welch, recursions
from recognizer.models.graph import Graph

KINDS = (
    "categorical",
    "Gaussian, diagonal",
    "Gaussian, full",
    "mixture, diagonal",
    "mixture, full",
)
SYMBOLS, DIMENSIONS, MIXTURES, ITERATIONS = 32, 13, 4, 3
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
    fit = partial(baum_welch, hmm, sequences, iterations=ITERATIONS, tolerance=None)

    def peer_fit(name):
        as_hmmlearn(hmm, name).fit(column, lengths)

    np.testing.assert_allclose(fit().history[0], peers[1].score(column, lengths))
    best = sum(path.log_probability for path in hmm.viterbi_many(sequences))
    np.testing.assert_allclose(best, peers[1].decode(column, lengths)[0])
    score = [partial(model.score, column, lengths) for model in peers]
    for calls in (
        [fit, *(partial(peer_fit, name) for name in names)],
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

    print("| Recursion | Words | ns a state-frame |\n|---|--:|--:|")
    cases = [("forward_ends", 10), ("forward_ends", 1000), ("forward_backward", 1), ("viterbi", 1)]
    for name, count in cases:
        graph, bounds = words(count), np.arange(max(200 // count, 2) + 1) * SHORT
        scores = np.random.default_rng(0).normal(-60, 10, (bounds[-1], graph.column_count))
        call = partial(getattr(recursions, name), graph, scores.astype(np.float32), bounds)
        call()
        each = race([call], seconds)[0] / len(scores) / len(graph.start)
        print(f"| `{name}` | {count:,} | {each * 1e9:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="emission kinds whose name holds this text")
    parser.add_argument("--frames", type=int, default=10_000, help="in the long sequence")
    parser.add_argument("--seconds", type=float, default=0.4, help="least CPU time for each cell")
    options = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with threadpool_limits(1):
        kinds = [kind for kind in KINDS if options.only in kind]
        library_table(kinds, options.frames, options.seconds)
        print()
        engine_table(options.seconds)


if __name__ == "__main__":
    main()
