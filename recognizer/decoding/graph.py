"""The graph that a clip is scored on: optional silence, a word's HMM, optional silence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from recognizer.decoding.states import States
from recognizer.decoding.words import MOVES, Word, topology
from recognizer.fitted import Edges
from recognizer.models.recursions import Graph, forward_ends, viterbi
from recognizer.ragged import Ragged


class Arc(IntEnum):
    SILENCE = 0
    ENTER = 1
    WITHIN = 2
    LEAVE = 3


class WordGraph(NamedTuple):
    """Its nodes are silence, the word's states and silence. Both silences read column 0."""

    graph: Graph
    labels: np.ndarray  # (arcs,) each one's ``Arc``

    @classmethod
    def of(cls, word: Word, edges: Edges) -> WordGraph:
        graph, labels = _arcs(word.states, edges)
        weights = _matrix(word.hmm.transitions, word.exits, edges)[graph.sources, graph.targets]
        return cls(graph.reweighted(graph.start, weights), labels)

    def moves(self, transitions: np.ndarray) -> np.ndarray:
        """Turn counts from node to node into the word's (states, MOVES) counts."""
        own = (self.labels == Arc.WITHIN) | (self.labels == Arc.LEAVE)
        sources, targets = self.graph.sources[own], self.graph.targets[own]
        counts = np.zeros((len(transitions) - 2, MOVES))
        counts[sources - 1, targets - sources] = transitions[sources, targets]
        return counts

    def best_columns(self, emissions: np.ndarray, clips: Ragged) -> np.ndarray:
        """Return the column that the best path reads at each frame."""
        return self.graph.columns[viterbi(self.graph, emissions, clips.bounds).states]


def _matrix(transitions: np.ndarray, exits: np.ndarray, edges: Edges) -> np.ndarray:
    matrix, inside = np.zeros((len(exits) + 2,) * 2), slice(1, -1)
    matrix[0, :3] = edges.silence_stay, edges.enter, edges.enter_late
    matrix[inside, inside] = (1 - exits[:, None].astype(float)) * transitions
    matrix[inside, -1], matrix[-1, -1] = exits, edges.silence_stay
    return matrix


@lru_cache(256)
def _arcs(states: int, edges: Edges) -> WordGraph:
    """Return the graph that all words of one size share, but for the weights of its arcs."""
    shape = topology(states)
    exits = 0.5 * (np.arange(states) > states - MOVES)
    # Half the clips open on silence. The rest open on the word, perhaps some states into it.
    start = np.concatenate([[0.5], 0.5 * edges.cut_state ** np.arange(states), [0]])
    matrix, columns = _matrix(shape.transitions, exits, edges), np.arange(states + 2) % (states + 1)
    graph = Graph.from_matrix(start, matrix, start[::-1].copy(), columns)
    spoken, kinds = np.sign(columns), np.array([[Arc.SILENCE, Arc.ENTER], [Arc.LEAVE, Arc.WITHIN]])
    return WordGraph(graph, kinds[spoken[graph.sources], spoken[graph.targets]])


def side_by_side(graphs: Iterable[Graph], states: States) -> Graph:
    """Join a graph for each word into one that reads a model's whole emission matrix."""
    own = enumerate(graphs)
    return Graph.union([replace(g, columns=states.with_silence(w)[g.columns]) for w, g in own])


class VocabularyGraph:
    """All the words' graphs side by side, over a model's whole emission matrix."""

    def __init__(self, graphs: Sequence[WordGraph], states: States) -> None:
        self._nodes = Ragged.of([len(own.graph.start) for own in graphs])
        self._graph = side_by_side((own.graph for own in graphs), states)

    def log_likelihoods(self, emissions: np.ndarray, clips: Ragged) -> np.ndarray:
        """Return (clips, words) forward scores: each sums over all the word's paths."""
        ends, nodes = forward_ends(self._graph, emissions, clips.bounds), self._nodes
        peak = np.maximum.reduceat(ends, nodes.starts, axis=1)
        shares = np.exp(np.maximum(ends - peak.repeat(nodes.lengths, axis=1), -50))
        return peak + np.log(np.add.reduceat(shares, nodes.starts, axis=1))
