"""Markov chains of any order, whose states are the symbols that you observe."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.models import checks
from recognizer.models._engine.graph import log_of
from recognizer.models.discrete import draw, normalise

MOST_ENTRIES = 10**8  # In a fitted table: 800 MB
MOST_ORDER = 30  # numpy limits the axes of an array.


class MarkovChain:
    """``tables[k]`` has k + 1 axes: the next symbol's distribution after k given symbols.

    The last table serves every later step, so ``MarkovChain(p)`` has order 0,
    ``MarkovChain(start, transitions)`` order 1, and three tables make order 2.
    """

    def __init__(self, *tables: ArrayLike) -> None:
        given = checks.listed("tables", tables)
        self.symbols = len(checks.distributions("tables[0]", given[0], ("symbols",)))
        self.order = len(given) - 1
        self.tables = tuple(
            checks.distributions(f"tables[{k}]", table, (self.symbols,) * (k + 1))
            for k, table in enumerate(given)
        )

    @classmethod
    def fit(
        cls,
        sequences: Iterable[ArrayLike],
        order: int = 1,
        *,
        symbols: int | None = None,
        pseudocount: float = 0.0,
    ) -> MarkovChain:
        """Count. A context that never occurs is followed by every symbol equally."""
        order, extra = checks.whole("order", order, 0), checks.amount("pseudocount", pseudocount)
        limit = MOST_ENTRIES if symbols is None else checks.whole("symbols", symbols)
        given = enumerate(checks.sequences(sequences, learning=order > 0))
        items = [checks.indices(f"sequences[{i}]", x, limit) for i, x in given]
        size = 1 + max(int(x.max(initial=0)) for x in items) if symbols is None else limit
        if order > MOST_ORDER or size ** (order + 1) > MOST_ENTRIES:
            raise ParameterError(f"order: {order} with {size} symbols makes too large a table")
        counts = [np.full((size,) * (k + 1), extra) for k in range(order + 1)]
        for x in items:
            for table, cells in zip(counts, _cells(x, order), strict=False):
                np.add.at(table, cells, 1)
        return cls(*(normalise(table, 1 / size) for table in counts))

    def log_likelihood(self, x: ArrayLike) -> float:
        cells = _cells(checks.indices("x", x, self.symbols), self.order)
        pairs = zip(self.tables, cells, strict=False)
        return float(sum(log_of(table[cell]).sum() for table, cell in pairs))

    def predict(self, x: ArrayLike) -> np.ndarray:
        """Return the distribution of the symbol after ``x``, which may be empty."""
        return self._after(checks.indices("x", x, self.symbols))

    def sample(self, length: int, seed: checks.Seed = None) -> np.ndarray:
        out, rng = np.empty(checks.whole("length", length), np.int64), checks.generator(seed)
        for t in range(length):
            out[t] = draw(self._after(out[:t]), rng)
        return out

    def _after(self, x: np.ndarray) -> np.ndarray:
        context = x[max(len(x) - self.order, 0) :]
        return self.tables[len(context)][tuple(context)]


def _cells(x: np.ndarray, order: int) -> list[tuple]:
    """Return, for each table that ``x`` reaches, the index of the entries that it uses."""
    cells = [tuple(x[: k + 1]) for k in range(min(order, len(x)))]
    return [*cells, tuple(sliding_window_view(x, order + 1).T)] if len(x) > order else cells
