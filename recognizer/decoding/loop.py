"""The decoder for a stream: any word may start at any frame, with filler before and after it."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.decoding.graph import side_by_side
from recognizer.decoding.states import SILENCE, States
from recognizer.decoding.words import Word
from recognizer.models.recursions import Graph, Loop
from recognizer.ragged import Ragged

RECENT_FRAMES = 16
FINAL_STATES = 3  # No break starts in a word's last states, or each word would wait for one.


class Costs(NamedTuple):
    """In nats."""

    word: float  # Paid on leaving, so that a longer word in progress outranks its finished start.
    cut_state: float  # For each state that is missing at either end.


def _word_graph(word: Word, costs: Costs, pause_frames: float) -> Graph:
    """Return a word's states, each followed by a silence that a break in the word may rest in.

    A break of ``pause_frames`` costs as much as a word, so until then the word may still go on.
    """
    size, along = word.states, np.arange(word.states)
    matrix, start, final = np.zeros((2 * size, 2 * size)), *np.zeros((2, 2 * size))
    matrix[::2, ::2] = word.hmm.transitions
    breaks = 2 * along[:-FINAL_STATES] + 1
    matrix[breaks - 1, breaks] = matrix[breaks, breaks] = np.exp(-costs.word / pause_frames)
    matrix[breaks, breaks + 1] = 1
    start[::2] = np.exp(-costs.cut_state * along)
    final[::2] = np.exp(-costs.word - costs.cut_state * along[::-1])
    columns = np.stack([along + 1, np.full(size, SILENCE)], axis=1).ravel()
    return Graph.from_matrix(start, matrix, final, columns)


class WordLoop:
    """All the words side by side, over a model's whole emission matrix."""

    def __init__(self, words: Sequence[Word], costs: Costs, pause_frames: Sequence[float]) -> None:
        states, paired = States(w.states for w in words), zip(words, pause_frames, strict=True)
        self.graph = side_by_side((_word_graph(w, costs, frames) for w, frames in paired), states)
        nodes = Ragged.of(2 * states.sizes)
        self.words: list[int] = nodes.spread(np.arange(len(words))).tolist()
        self.states_ahead = (nodes.spread(nodes.lengths) - nodes.positions - 1) // 2


class Pass(NamedTuple):
    """One word on a path."""

    word: int
    first: int  # Frames of the stream.
    stop: int
    gain: float  # Over filler in the same frames, after its costs.


class Decoder:
    """Follows one stream of emissions, each as a log ratio to the filler's.

    A word is given out as soon as the best path has it whole, and again once that path has held it
    for ``wait`` frames after its end. A later best path may disagree, so words can overlap.
    """

    def __init__(
        self, loop: WordLoop, wait: int, longest: int, patience: np.ndarray | None = None
    ) -> None:
        """Others wait for a word that rests in a break, and trails by under its ``patience``."""
        favour = 0.0 if patience is None else patience[loop.words] * (loop.graph.columns == SILENCE)
        self._loop = Loop(loop.graph, np.where(loop.states_ahead < FINAL_STATES, -np.inf, favour))
        self._words, self._wait = loop.words, wait
        self._whole: list[bool] = (loop.states_ahead == 0).tolist()
        self._longest = longest  # In frames. Nothing older is remembered.
        # By frame, of the best path that is between words there: its score and its last word.
        self._scores: dict[int, float] = {0: 0.0}
        self._last: dict[int, Pass | None] = {0: None}
        self._given = Pass(-1, 0, 0, 0)  # The last word that was given out.
        self._best = deque([0.0], RECENT_FRAMES)

    @property
    def recent_gain(self) -> float:
        """How far the best path has lately drawn ahead of the filler."""
        return self._best[-1] - self._best[0]

    def feed(self, emissions: np.ndarray) -> list[tuple[Pass, int]]:
        """Return the words that these frames settle, each with the frames that had come by then."""
        now, found, last, scores = self._loop.frames, [], self._last, self._scores
        steps = (column.tolist() for column in self._loop.advance(emissions))
        for score, left, entered, leader, open_from, best in zip(*steps, strict=True):
            now += 1
            self._best.append(best)
            scores[now], last[now] = score, last[now - 1]
            if left >= 0 and entered in scores:
                last[now] = Pass(self._words[left], entered, now, score - scores[entered])
            newest, ended, due = last.get(open_from), last[now], now - self._wait
            if leader >= 0 and ended and ended[:2] == (self._words[leader], open_from):
                newest = ended  # A word need not wait for its own other paths to fade.
            elif newest and newest.stop == now and self._whole[left]:
                due = now if newest[:2] != self._given[:2] else due
            if newest and self._given.stop < newest.stop <= due:
                found += [(own, now) for own in self._new(newest)]
            if now >= self._longest:
                del scores[now - self._longest], last[now - self._longest]
        return found

    def finish(self) -> list[Pass]:
        """Return the rest of the best path that has ended its last word."""
        return self._new(self._last[self._loop.frames])

    def path(self) -> list[Pass]:
        """Return all that is remembered of that path, whatever was given out."""
        return self._back(self._last[self._loop.frames], 0)

    def _back(self, newest: Pass | None, after: int) -> list[Pass]:
        path = []
        while newest and newest.stop > after:
            path.append(newest)
            newest = self._last.get(newest.first)
        return path[::-1]

    def _new(self, newest: Pass | None) -> list[Pass]:
        path = self._back(newest, self._given.stop)
        self._given = path[-1] if path else self._given
        return path
