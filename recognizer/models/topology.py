"""Where an HMM may start, move and end, and the classic shapes."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models._engine.graph import Graph
from recognizer.models.discrete import normalise


class Topology:
    """Start and transition probabilities. Training never makes an arc where there is a zero.

    ``final`` lists the states in which a sequence may end; None allows all.
    """

    def __init__(
        self, start: ArrayLike, transitions: ArrayLike, final: ArrayLike | None = None
    ) -> None:
        self.start = checks.distributions("start", start, ("states",))
        self.states = len(self.start)
        self.transitions = checks.distributions("transitions", transitions, (self.states,) * 2)
        self.final = None
        if final is not None:
            self.final = checks.frozen(checks.indices("final", final, self.states, "state").copy())
            if len(set(self.final.tolist())) < len(self.final):
                raise ParameterError("final: expected a list of distinct states, not a mask")
        if not self.shortest_path:
            raise ParameterError("final: no final state can be reached from the start")

    def rebuilt(self, start: np.ndarray, transitions: np.ndarray) -> Topology:
        """Take new probabilities unchecked. An iteration on little data would be mostly checks."""
        new, graph = object.__new__(Topology), self.graph
        new.start, new.transitions = checks.frozen(start), checks.frozen(transitions)
        new.states, new.final = self.states, self.final
        weights = transitions[graph.sources, graph.targets]
        if np.count_nonzero(transitions) == np.count_nonzero(weights) == len(weights):
            new.graph = graph.reweighted(start, weights)
        return new

    @cached_property
    def graph(self) -> Graph:
        return Graph.from_matrix(self.start, self.transitions, self._may_end().astype(float))

    def _may_end(self) -> np.ndarray:
        mask = np.zeros(self.states, bool)
        mask[slice(None) if self.final is None else self.final] = True
        return mask

    @cached_property
    def shortest_path(self) -> int:
        """The length of the shortest possible sequence."""
        depths = self._depths[self._may_end()]
        return int(depths.min()) if np.isfinite(depths).any() else 0

    @cached_property
    def reaches(self) -> np.ndarray:
        """(states, states): whether a path leads from one state to the other, or they are one."""
        reaches = (self.transitions > 0) | np.eye(self.states, dtype=bool)
        for _ in range(self.states.bit_length()):
            reaches = reaches @ reaches.astype(np.float32) > 0
        return reaches

    @cached_property
    def order(self) -> list[int]:
        """The states, each after all that can only come before it, and else nearest first."""
        return np.lexsort((self._depths, self.reaches.sum(axis=0))).tolist()

    @cached_property
    def _depths(self) -> np.ndarray:
        """The fewest frames in which each state is reached."""
        depths, frontier, frames = np.full(self.states, np.inf), self.start > 0, 1
        while frontier.any():
            depths[frontier], frames = frames, frames + 1
            frontier = self.transitions[frontier].any(axis=0) & (depths == np.inf)
        return depths


def ergodic(states: int) -> Topology:
    """Every state may start, end and follow every other, all with equal probability."""
    states = checks.whole("states", states)
    return Topology(np.full(states, 1 / states), np.full((states, states), 1 / states))


def left_to_right(states: int, skip: int = 0, *, end_anywhere: bool = False) -> Topology:
    """A Bakis model: from the first state to the last, jumping over at most ``skip`` states."""
    return parallel(1, states, skip, end_anywhere=end_anywhere)


def parallel(paths: int, states: int, skip: int = 0, *, end_anywhere: bool = False) -> Topology:
    """Several left-to-right paths of ``states`` states each, numbered path by path."""
    paths, states = checks.whole("paths", paths), checks.whole("states", states)
    path, place = np.divmod(np.arange(paths * states), states)
    jump = place - place[:, None]
    arcs = (path == path[:, None]) & (jump >= 0) & (jump <= checks.whole("skip", skip, 0) + 1)
    final = None if end_anywhere else np.flatnonzero(place == states - 1)
    return Topology((place == 0) / paths, normalise(arcs, 0.0), final)
