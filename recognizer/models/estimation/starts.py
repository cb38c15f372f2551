"""Seeded starts: models whose equal states and Gaussians have been told apart by the data.

Baum-Welch gives equal states equal updates, so it never parts them. A start shares the frames out
among them instead, and estimates from those shares.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from recognizer.models import recursions
from recognizer.models._engine.graph import log_of
from recognizer.models.discrete import normalise, softmax
from recognizer.models.emissions.base import Emissions
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.models.estimation import clustering
from recognizer.models.estimation.twins import twin_gaussians
from recognizer.models.hmm import HMM
from recognizer.models.sequences import Batch
from recognizer.models.topology import Topology
from recognizer.ragged import Ragged

# The share of each frame that goes to the other clusters. Symbols need more: Baum-Welch is slow to
# raise a probability from near zero.
DOUBT_OF_FRAMES, DOUBT_OF_SYMBOLS = 0.01, 0.1
REACHES = (2, 1, 6, 15)  # The frames on each side that smoothing takes in, tried in turn
PRIOR = 0.1  # The share of the given model in a start's transitions


class Starts:
    """Makes starts from ``hmm``, that differ within each of the given groups of states."""

    def __init__(
        self,
        hmm: HMM,
        batch: Batch,
        groups: list[np.ndarray],
        fixed: frozenset[str],
        floor: ArrayLike,
        rng: np.random.Generator,
        nearly: bool = False,
    ) -> None:
        self._hmm, self._batch, self._groups = hmm, batch, groups
        self._fixed, self._floor, self._rng = fixed, floor, rng
        self._doubt = DOUBT_OF_SYMBOLS if batch.frames.ndim == 1 else DOUBT_OF_FRAMES
        self._twin_gaussians = twin_gaussians(hmm.emissions, nearly)

    def make(self, number: int) -> HMM:
        """Return a start. Successive numbers take the ways of sharing out frames in turn."""
        occupancy = self._occupancy.copy()
        for group in self._groups:
            weights = occupancy[:, group].sum(axis=1)
            occupancy[:, group] = self._shares(group, weights, number) * weights[:, None]
        return self._model(occupancy)

    def recut(self, found: HMM) -> HMM | None:
        """Return a start that mends the usual fault of a trained path, or None if it has none.

        One state covers two stretches, and two share one: Baum-Welch cannot shift all those
        between. So halve every state's frames in time, and join the most alike halves.
        """
        topology, (frames, ragged) = self._hmm.topology, self._batch
        if topology.reaches.all() or not any(len(g) == found.states for g in self._groups):
            return None
        scores = found.emissions.score(frames)
        states = recursions.viterbi(found.topology.graph, scores, ragged.bounds).states
        visits = Ragged(np.union1d(ragged.bounds, np.flatnonzero(states[1:] != states[:-1]) + 1))
        halves, labels = 2 * states + (_progress(visits) > 0.5), np.arange(2 * found.states) // 2
        for path in _paths(topology, np.array(topology.order)):
            pieces = (2 * path[:, None] + [0, 1]).ravel()
            labels[pieces] = path[clustering.joined_pieces(self._points, halves, pieces, len(path))]
        if np.array_equal(labels[halves], states):
            return None
        return self._model(self._doubted(labels[halves], found.states))

    def _model(self, occupancy: np.ndarray) -> HMM:
        hmm = self._hmm
        start, transitions = hmm.start, hmm.transitions
        firsts, flows = self._flows(occupancy)
        if "start" not in self._fixed:
            start = PRIOR * start + (1 - PRIOR) * normalise(firsts * (start > 0), start)
        if "transitions" not in self._fixed:
            flows = normalise(flows * (transitions > 0), transitions)
            transitions = PRIOR * transitions + (1 - PRIOR) * flows
        return hmm.rebuilt(start, transitions, self.emissions(occupancy))

    def emissions(self, occupancy: np.ndarray) -> Emissions:
        """Estimate from a (frames, states) occupancy, parting the equal Gaussians of a mixture."""
        own, x = self._hmm.emissions, self._batch.frames
        if not self._twin_gaussians:
            return own.updated(own.gather(x, occupancy), self._fixed, self._floor)
        assert isinstance(own, Gaussians)
        shares = (self._mixture_shares * occupancy[..., None]).reshape(len(x), -1)
        for group in self._twin_gaussians:
            weights = shares[:, group].sum(axis=1)
            shares[:, group] = self._clusters(self._points, weights, len(group)) * weights[:, None]
        table = own.components.gather(x, shares).reshape(own.states, own.mixtures, -1)
        return own.updated(table, self._fixed, self._floor)

    @cached_property
    def _occupancy(self) -> np.ndarray:
        (frames, ragged), states = self._batch, self._hmm.states
        if any(len(group) == states for group in self._groups):  # Only the sum will count.
            return np.full((len(frames), states), 1 / states)
        scores = self._hmm.emissions.score(frames)
        return recursions.forward_backward(
            self._hmm.topology.graph, scores, ragged.bounds
        ).occupancy

    @cached_property
    def _mixture_shares(self) -> np.ndarray:
        own = self._hmm.emissions
        assert isinstance(own, Gaussians)
        scores = own.components.score(self._batch.frames).reshape(-1, own.states, own.mixtures)
        return softmax(scores + log_of(own.arrays[0]))

    @cached_property
    def _points(self) -> np.ndarray:
        own, x = self._hmm.emissions, self._batch.frames
        if isinstance(own, Gaussians):
            return clustering.standardised(x, np.asarray(self._floor), own.full)
        return clustering.embedded(x, self._rng)

    def _shares(self, group: np.ndarray, weights: np.ndarray, number: int) -> np.ndarray:
        """Share each frame among a group's states, as (frames, states of the group)."""
        topology = self._hmm.topology
        order = [state for state in topology.order if state in group.tolist()]
        if not topology.reaches[group][:, group].all():
            if number % 2 == 0:
                return self._segments(np.array(order), jitter=number > 0)
            number //= 2
        shares = self._clusters(self._view(len(group), weights, number), weights, len(group))
        if topology.transitions[group][:, group].all():
            return shares
        firsts, flows = self._flows(shares * weights[:, None])
        return shares[:, _arranged(topology, order, firsts, flows)]

    def _view(self, count: int, weights: np.ndarray, number: int) -> np.ndarray:
        own, points, symbols = self._hmm.emissions, self._points, self._batch.frames
        way, reach = number % 2, REACHES[number // 2 % len(REACHES)]
        if isinstance(own, Gaussians):
            if own.mixtures == 1:
                # Magnitudes show states that differ only in their variances.
                both = np.hstack([points, np.abs(points)])
                return clustering.smoothed(both, reach) if way else points
            # A state is several clusters, which belong together as a state's symbols do.
            symbols = clustering.k_means(points, weights, 2 * count * own.mixtures, self._rng)
            points = clustering.embedded(symbols, self._rng)
        return clustering.smoothed(points, reach) if way else clustering.contexts(symbols, points)

    def _clusters(self, points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
        return self._doubted(clustering.k_means(points, weights, count, self._rng), count)

    def _doubted(self, labels: np.ndarray, count: int) -> np.ndarray:
        return ((1 - self._doubt) * np.eye(count) + self._doubt / count).take(labels, axis=0)

    def _segments(self, order: np.ndarray, jitter: bool) -> np.ndarray:
        """Give similar sequences to one path, and cut them into a part for each of its states."""
        batch, paths = self._batch, _paths(self._hmm.topology, order)
        taken = np.zeros(len(batch.ragged.lengths), int)
        if len(paths) > 1:
            parts = self._rng.integers(1, 2 * len(paths[0])) if jitter else len(paths[0])
            outlines = clustering.outlines(self._points, batch, int(parts))
            taken = clustering.k_means(outlines, np.ones(len(taken)), len(paths), self._rng)
        taken, progress = taken.repeat(batch.ragged.lengths), _progress(batch.ragged)
        labels = np.empty_like(taken)
        for i, path in enumerate(paths):
            sizes = np.ones(len(path))
            if jitter:  # The last state has no way out, so it often holds much of a sequence.
                sizes = self._rng.gamma(3, size=len(path))
                sizes[-1] *= self._rng.uniform(1, 2 * len(path))
            cuts = sizes.cumsum() / sizes.sum()
            labels[taken == i] = path[cuts.searchsorted(progress[taken == i])]
        return self._doubted(np.sort(order).searchsorted(labels), len(order))

    def _flows(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Count what starts sequences and what follows what, as if frames were independent."""
        firsts = self._batch.ragged.bounds[:-1]
        across = shares[firsts[1:] - 1].T @ shares[firsts[1:]]
        return shares[firsts].sum(axis=0), np.abs(shares[:-1].T @ shares[1:] - across)


def _paths(topology: Topology, order: np.ndarray) -> list[np.ndarray]:
    """Return, for each end among some ordered states, those of them that lead to it."""
    reaches = topology.reaches[order][:, order]
    ends = np.flatnonzero((reaches <= reaches.T).all(axis=1))
    return [order[reaches[:, end]] for end in ends if not reaches[end, :end].any()]


def _progress(ragged: Ragged) -> np.ndarray:
    """Return how far through its sequence each frame is, between 0 and 1."""
    return (ragged.positions + 0.5) / ragged.spread(ragged.lengths)


def _arranged(
    topology: Topology, order: list[int], firsts: np.ndarray, flows: np.ndarray
) -> list[int]:
    """Give each state the free cluster that most often follows those of the states before it."""
    clusters: dict[int, int] = {}
    for state in order:
        before = [
            cluster for other, cluster in clusters.items() if topology.transitions[other, state]
        ]
        votes = flows[before].sum(axis=0) + firsts * (topology.start[state] > 0)
        votes[list(clusters.values())] = -1
        clusters[state] = votes.argmax()
    return [clusters[state] for state in sorted(order)]
