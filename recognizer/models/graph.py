"""The arcs that an HMM really has, in the form that the recursions run on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Graph:
    """Start, final and arc probabilities. States may share a column of the emission matrix."""

    start: np.ndarray  # (states,)
    final: np.ndarray  # (states,) the weight of ending in each state
    sources: np.ndarray  # (arcs,)
    targets: np.ndarray  # (arcs,)
    weights: np.ndarray  # (arcs,)
    columns: np.ndarray  # (states,)

    @classmethod
    def from_matrix(
        cls,
        start: np.ndarray,
        transitions: np.ndarray,
        final: np.ndarray | None = None,
        columns: np.ndarray | None = None,
    ) -> Graph:
        """Keep the non-zero entries of a transition matrix, in row-major order."""
        sources, targets = np.nonzero(transitions)
        final = np.ones(len(start)) if final is None else final
        columns = np.arange(len(start)) if columns is None else columns
        return cls(start, final, sources, targets, transitions[sources, targets], columns)

    @classmethod
    def union(cls, graphs: Sequence[Graph]) -> Graph:
        """Lay graphs side by side, so that one pass scores them all."""
        firsts = np.cumsum([0, *(len(graph.start) for graph in graphs[:-1])])
        return cls(
            np.concatenate([graph.start for graph in graphs]),
            np.concatenate([graph.final for graph in graphs]),
            np.concatenate([g.sources + first for g, first in zip(graphs, firsts, strict=True)]),
            np.concatenate([g.targets + first for g, first in zip(graphs, firsts, strict=True)]),
            np.concatenate([graph.weights for graph in graphs]),
            np.concatenate([graph.columns for graph in graphs]),
        )
