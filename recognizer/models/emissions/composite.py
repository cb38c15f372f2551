"""Emissions made of others: side by side over the dimensions, or one after another over states."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models.emissions.base import Emissions, Scored
from recognizer.models.emissions.floors import checked_floor
from recognizer.models.emissions.gaussian import Gaussians, as_frames


class Sums(tuple):
    """The statistics of each part. They add part by part."""

    def __add__(self, other: Any) -> Sums:
        return Sums(map(operator.add, self, other, strict=True))


def _slices(sizes: Iterable[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


class Streams(Emissions):
    """Named Gaussians over consecutive dimensions. A log-emission is the weighted sum of theirs."""

    PARAMETERS = ("weights", "means", "covariances")

    def __init__(
        self, parts: Mapping[str, Gaussians], stream_weights: Mapping[str, float] | None = None
    ) -> None:
        self.parts = dict(parts)
        if not all(isinstance(part, Gaussians) for part in self.parts.values()):
            raise ParameterError("parts: expected a Gaussian or GaussianMixture for each name")
        if len(states := {part.states for part in self.parts.values()}) != 1:
            raise ParameterError("parts: expected at least one, and one number of states in all")
        given = stream_weights or {}
        self.stream_weights = {name: checks.amount(name, given.get(name, 1.0)) for name in parts}
        sizes = [part.dimensions for part in self.parts.values()]
        self.states, self.dimensions = states.pop(), sum(sizes)
        self.columns = dict(zip(self.parts, _slices(sizes), strict=True))  # Of the frames.

    def __repr__(self) -> str:
        return f"<Streams {self.parts!r}, weighted {self.stream_weights!r}>"

    def mapped(self, change: Callable[[str, Gaussians], Gaussians]) -> Self:
        """Return streams of the same weights, with ``change(name, part)`` for each part."""
        parts = {name: change(name, part) for name, part in self.parts.items()}
        return type(self)(parts, self.stream_weights)

    def named(self, statistics: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        return dict(zip(self.parts, statistics, strict=True))

    def _each(self, x: np.ndarray) -> list[tuple[Gaussians, np.ndarray]]:
        return [(part, x[:, self.columns[name]]) for name, part in self.parts.items()]

    def weighed(self, scores: Iterable[np.ndarray]) -> np.ndarray:
        """Combine the parts' log-likelihoods, which are overwritten."""
        total = None
        for weight, own in zip(self.stream_weights.values(), scores, strict=True):
            if weight != 1:
                own *= weight
            total = own if total is None else np.add(total, own, out=total)
        assert total is not None, "there is at least one stream"
        return total

    def check(self, name: str, x: ArrayLike) -> np.ndarray:
        return as_frames(name, x, self.dimensions)

    def score(self, x: np.ndarray) -> np.ndarray:
        return self.weighed(part.score(own) for part, own in self._each(x))

    def gather(self, x: np.ndarray, occupancy: np.ndarray) -> Sums:
        return Sums(part.gather(own, occupancy) for part, own in self._each(x))

    def scored(self, x: np.ndarray) -> Scored:
        scores, gathers = zip(*(part.scored(own) for part, own in self._each(x)), strict=True)
        return Scored(self.weighed(scores), lambda gamma: Sums(own(gamma) for own in gathers))

    def updated(self, statistics: Any, fixed: Set[str], floor: ArrayLike) -> Self:
        sums, least = self.named(statistics), np.broadcast_to(floor, self.dimensions)
        return self.mapped(lambda n, part: part.updated(sums[n], fixed, least[self.columns[n]]))

    def with_floor(
        self, x: np.ndarray, fixed: Set[str], given: ArrayLike | None
    ) -> tuple[Self, np.ndarray]:
        least = None if given is None else checked_floor(given, self.dimensions)
        floored = {
            name: self.parts[name].with_floor(
                x[:, own], fixed, least if least is None else least[own]
            )
            for name, own in self.columns.items()
        }
        floor = np.concatenate([least for _, least in floored.values()])
        return self.mapped(lambda name, _: floored[name][0]), floor

    def free_parameters(self) -> Counter[str]:
        return sum((part.free_parameters() for part in self.parts.values()), Counter())

    def mixed(self, weights: np.ndarray) -> Self:
        """Give each stream's own distribution, as if the streams were independent."""
        return self.mapped(lambda _, part: part.mixed(weights))

    def expected(self) -> np.ndarray:
        return np.hstack([part.expected() for part in self.parts.values()])

    def sample(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.hstack([part.sample(states, rng) for part in self.parts.values()])


class Stack:
    """The states of several emissions, as the consecutive columns that a graph reads."""

    def __init__(self, *parts: Emissions) -> None:
        self.parts, self._columns = parts, _slices(part.states for part in parts)

    def score(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([part.score(x) for part in self.parts], axis=1)

    def scored(self, x: np.ndarray) -> Scored:
        scores, gathers = zip(*(part.scored(x) for part in self.parts), strict=True)
        each = list(zip(gathers, self._columns, strict=True))
        joined = np.concatenate(scores, axis=1)
        return Scored(joined, lambda gamma: Sums(gather(gamma[:, own]) for gather, own in each))
