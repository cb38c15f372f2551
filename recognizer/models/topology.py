"""Where an HMM may start, move and end, and the classic shapes."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models.discrete import normalise
from recognizer.models.graph import Graph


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
            self.final = checks.indices("final", final, self.states, "state").copy()
            if len(set(self.final.tolist())) < len(self.final):
                raise ParameterError("final: expected a list of distinct states, not a mask")
            self.final.flags.writeable = False
        self.shortest_path = self._shortest_path()

    @cached_property
    def graph(self) -> Graph:
        return Graph.from_matrix(self.start, self.transitions, self._may_end().astype(float))

    def _may_end(self) -> np.ndarray:
        mask = np.zeros(self.states, bool)
        mask[slice(None) if self.final is None else self.final] = True
        return mask

    def _shortest_path(self) -> int:
        """Return the length of the shortest possible sequence."""
        may_end, reached, frames = self._may_end(), self.start > 0, 1
        frontier = reached
        while not (frontier & may_end).any():
            frontier = self.transitions[frontier].any(axis=0) & ~reached
            reached, frames = reached | frontier, frames + 1
            if not frontier.any():
                raise ParameterError("final: no final state can be reached from the start")
        return frames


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
