"""Random models, and oracles that share no code with the library."""

import itertools

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from recognizer.models import HMM, Categorical, Gaussian, GaussianMixture

KINDS = ["categorical", "gaussian", "full gaussian", "mixture", "full mixture"]


def rows(rng, *shape):
    return rng.dirichlet(np.full(shape[-1], 2.0), shape[:-1])


def random_emissions(kind, rng, states=3, dimensions=3):
    if kind == "categorical":
        return Categorical(rows(rng, states, 5))
    shape = (states, 2, dimensions) if "mixture" in kind else (states, dimensions)
    means, covariances = rng.normal(size=shape), rng.uniform(0.5, 1.5, shape)
    if "full" in kind:
        roots = rng.normal(0, 0.5, (*shape, dimensions))
        covariances = roots @ roots.swapaxes(-1, -2) + 0.5 * np.eye(dimensions)
    if "mixture" in kind:
        return GaussianMixture(rows(rng, states, 2), means, covariances)
    return Gaussian(means, covariances)


def random_hmm(kind, seed=0, states=3, topology=None):
    rng = np.random.default_rng(seed)
    if topology:
        return HMM.of(topology, random_emissions(kind, rng, topology.states))
    return HMM(rows(rng, states), rows(rng, states, states), random_emissions(kind, rng, states))


def samples(hmm, count, length, seed=0):
    rng = np.random.default_rng(seed)
    return [hmm.sample(length + i % 3, rng).observations for i in range(count)]


def parameters(hmm):
    own = {name: getattr(hmm.emissions, name) for name in hmm.emissions.PARAMETERS}
    return {"start": hmm.start, "transitions": hmm.transitions} | own


def log(x):
    with np.errstate(divide="ignore"):
        return np.log(x)


def scipy_scores(emissions, x):
    if isinstance(emissions, Categorical):
        return log(emissions.probabilities[:, x].T)
    out = [
        logsumexp(
            [log(w) + multivariate_normal(m, c).logpdf(x) for w, m, c in zip(*state, strict=True)],
            axis=0,
        )
        for state in zip(*emissions.arrays, strict=True)
    ]
    return np.reshape(out, (emissions.states, -1)).T


def every_path(start, transitions, final, scores):
    """Return all state sequences, and each one's log probability with the observations."""
    length, states = scores.shape
    paths = np.array(list(itertools.product(range(states), repeat=length)))
    logs = log(start)[paths[:, 0]] + log(final)[paths[:, -1]]
    logs += log(transitions)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, logs + scores[np.arange(length), paths].sum(axis=1, dtype=float)


def marginals(paths, logs, states):
    """Return gamma and xi."""
    weights, at = np.exp(logs - logsumexp(logs)), np.eye(states)[paths]
    gamma = np.einsum("p,pti->ti", weights, at)
    return gamma, np.einsum("p,pti,ptj->tij", weights, at[:, :-1], at[:, 1:])
