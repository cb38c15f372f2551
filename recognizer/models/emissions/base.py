"""What an HMM needs of its emissions, and the categorical kind."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Set
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from recognizer.models import checks
from recognizer.models._engine.graph import log_of
from recognizer.models._engine.jit import Stamp, kernel
from recognizer.models.discrete import draw, normalise


class Scored(NamedTuple):
    """Observations that have been scored, and can be gathered without being scored again."""

    log_likelihoods: np.ndarray  # (frames, states)
    gather: Callable[[np.ndarray], Any]  # From an occupancy to statistics


def free_entries(distributions: np.ndarray) -> int:
    """Count the probabilities that learning can choose: not zeros, nor what a row's sum implies."""
    return int(np.count_nonzero(distributions)) - distributions.size // distributions.shape[-1]


class Emissions(ABC):
    """One distribution of observations for each state. Instances never change.

    ``log_likelihoods`` and ``check`` take a caller's data. The other methods trust theirs.
    """

    PARAMETERS: ClassVar[tuple[str, ...]]  # The constructor's arguments, also attributes
    states: int

    def log_likelihoods(self, x: ArrayLike) -> np.ndarray:
        """Return log b_j(x_t) as (frames, states)."""
        return self.score(self.check("x", x))

    def __repr__(self) -> str:
        shapes = (f"{name}: {getattr(self, name).shape}" for name in self.PARAMETERS)
        return f"<{type(self).__name__} {', '.join(shapes)}>"

    def distributions(self) -> dict[str, np.ndarray]:
        """Return the parameters whose rows are probabilities."""
        return {}

    def free_parameters(self) -> Counter[str]:
        """Count the numbers that learning can choose in each parameter."""
        return Counter({name: free_entries(rows) for name, rows in self.distributions().items()})

    def scored(self, x: np.ndarray) -> Scored:
        return Scored(self.score(x), partial(self.gather, x))

    def with_floor(
        self, x: np.ndarray, fixed: Set[str], given: ArrayLike | None
    ) -> tuple[Self, np.ndarray]:
        """Return emissions and a floor under their variances, so that no update can lose.

        The default floor gives way to the emissions, and the emissions to a given floor.
        """
        return self, np.zeros(())

    @abstractmethod
    def check(self, name: str, x: ArrayLike) -> np.ndarray:
        """Return observations in the form that the other methods take, or refuse them."""

    @abstractmethod
    def score(self, x: np.ndarray) -> np.ndarray:
        """As ``log_likelihoods``, for checked observations."""

    @abstractmethod
    def gather(self, x: np.ndarray, occupancy: np.ndarray) -> Any:
        """Return addable statistics of observations under a (frames, states) occupancy."""

    @abstractmethod
    def updated(self, statistics: Any, fixed: Set[str], floor: ArrayLike) -> Self:
        """Return the maximum-likelihood estimate. A state that saw nothing stays as it is."""

    @abstractmethod
    def mixed(self, weights: np.ndarray) -> Emissions:
        """Return, as one state, the distribution when the state is drawn from ``weights``."""

    @abstractmethod
    def expected(self) -> np.ndarray:
        """Return each state's expected observation."""

    @abstractmethod
    def sample(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw an observation from each of the given states."""


@kernel
def _count(_: Stamp, symbols: np.ndarray, occupancy: np.ndarray, counts: np.ndarray) -> None:
    for t in range(len(symbols)):
        symbol = np.uint64(symbols[t])
        for state in range(occupancy.shape[1]):
            counts[symbol, state] += occupancy[t, state]


class Categorical(Emissions):
    """Symbols from 0 up. ``probabilities`` is (states, symbols)."""

    PARAMETERS = ("probabilities",)

    def __init__(self, probabilities: ArrayLike) -> None:
        shape = ("states", "symbols")
        self._take(checks.distributions("probabilities", probabilities, shape))

    def rebuilt(self, probabilities: np.ndarray) -> Self:
        """Take new probabilities unchecked."""
        new = object.__new__(type(self))
        new._take(checks.frozen(np.ascontiguousarray(probabilities)))
        return new

    def _take(self, probabilities: np.ndarray) -> None:
        self.probabilities = probabilities
        self.states, self.symbols = self.probabilities.shape
        self._logs = np.ascontiguousarray(log_of(self.probabilities).T)

    @classmethod
    def uniform(cls, states: int, symbols: int) -> Categorical:
        shape = checks.whole("states", states), checks.whole("symbols", symbols)
        return cls(np.full(shape, 1 / symbols))

    def distributions(self) -> dict[str, np.ndarray]:
        return {"probabilities": self.probabilities}

    def check(self, name: str, x: ArrayLike) -> np.ndarray:
        return checks.indices(name, x, self.symbols)

    def score(self, x: np.ndarray) -> np.ndarray:
        return self._logs.take(x, axis=0)

    def gather(self, x: np.ndarray, occupancy: np.ndarray) -> np.ndarray:
        counts = np.zeros_like(self._logs)
        _count(x, occupancy, counts)
        return counts.T

    def updated(self, statistics: np.ndarray, fixed: Set[str], floor: ArrayLike) -> Self:
        if "probabilities" in fixed:
            return self
        return self.rebuilt(normalise(statistics, self.probabilities))

    def mixed(self, weights: np.ndarray) -> Categorical:
        return Categorical(normalise(weights[None] @ self.probabilities, 0.0))

    def expected(self) -> np.ndarray:
        return self.probabilities @ np.arange(self.symbols)

    def sample(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return draw(self.probabilities[states], rng)
