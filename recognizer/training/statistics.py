"""The expectation step: addable statistics that Baum-Welch, MAP and MMI all use."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from recognizer.models.diagonal import DiagonalMixtures, Moments, expand
from recognizer.models.recursions import forward_backward
from recognizer.recognition.acoustics import FIRST_STATE, OTHER, SILENCE, Acoustics
from recognizer.training.examples import Clips

OTHER_STRIDE = 4  # The model of any speech is broad: every fourth frame is plenty.

Key = tuple[str, int, int]  # ("word", word, stream), or ("background", state, stream)


def _merge(mine: dict, theirs: dict) -> None:
    for key, value in theirs.items():
        mine[key] = mine[key] + value if key in mine else value


@dataclass
class Statistics:
    """Holds only the words that were seen, so a chunk's size ignores the vocabulary's."""

    moments: dict[Key, Moments] = field(default_factory=dict)
    moves: dict[int, np.ndarray] = field(default_factory=dict)  # By word: (states, 3) counts.
    log_likelihood: float = 0.0
    frames: int = 0

    def __iadd__(self, other: Statistics) -> Statistics:
        _merge(self.moments, other.moments)
        _merge(self.moves, other.moves)
        self.log_likelihood += other.log_likelihood
        self.frames += other.frames
        return self


def total(parts: Iterable[Statistics]) -> Statistics:
    """Add in the order given."""
    summed = Statistics()
    for part in parts:
        summed += part
    return summed


class Accumulator:
    """Gathers one chunk's statistics."""

    def __init__(self, clips: Clips, acoustics: Acoustics) -> None:
        self.clips, self.acoustics = clips, acoustics
        self.expanded = [expand(values) for values in clips.streams(acoustics)]
        self.silence = [
            stream.silence.score(expanded)
            for stream, expanded in zip(acoustics.streams, self.expanded, strict=True)
        ]
        # How much of each frame is silence, and how much is speech of any kind.
        self.quiet, self.spoken = np.zeros((2, len(clips.labels)), np.float32)

    def word(
        self, word: int, clips: np.ndarray, weights: np.ndarray | None = None, align: bool = True
    ) -> Statistics:
        """Sum some clips over all paths through a word, or else along their labels."""
        model, (rows, ragged) = self.acoustics.words[word], self.clips.ragged.select(clips)
        expanded = [values.take(rows, axis=0) for values in self.expanded]
        scored = [own.score(x) for own, x in zip(model.mixtures, expanded, strict=True)]
        out = Statistics(frames=len(rows))
        if align:
            emissions = np.zeros((1 + model.states, len(rows)), np.float32)
            for stream, quiet, own in zip(
                self.acoustics.streams, self.silence, scored, strict=True
            ):
                emissions[0] += np.float32(stream.weight) * quiet[0][0, rows]
                emissions[1:] += np.float32(stream.weight) * own[0]
            graph = model.graph
            scores, occupancy, arcs = forward_backward(graph, emissions.T, ragged.bounds)
            if weights is not None:
                occupancy *= ragged.spread(weights.astype(np.float32))[:, None]
                scores, arcs = scores * weights, arcs * weights[:, None]
            moves = np.zeros((model.states + 2, 3))
            moves[graph.sources, graph.targets - graph.sources] = arcs.sum(axis=0)
            out.moves[word], out.log_likelihood = moves[1:-1], float(scores.sum())
            quiet, states = occupancy[:, 0] + occupancy[:, -1], occupancy[:, 1:-1].T.copy()
        else:
            labels = self.clips.labels[rows]
            quiet = (labels == SILENCE).astype(np.float32)
            states = (labels == FIRST_STATE + np.arange(model.states)[:, None]).astype(np.float32)
        self.quiet[rows] += quiet
        self.spoken[rows] += states.sum(axis=0)
        for s, (values, (_, shares)) in enumerate(zip(expanded, scored, strict=True)):
            out.moments["word", word, s] = Moments.gather(values, states, shares)
        return out

    def background(self, not_words: np.ndarray) -> Statistics:
        """Sum the silence and speech of the words so far, and of clips that hold no word."""
        labels, extra = self.clips.labels, self.clips.ragged.spread(not_words)
        quiet = self.quiet + (extra & (labels == SILENCE))
        other = extra & (labels == OTHER)
        rows = np.flatnonzero(other | (np.arange(len(labels)) % OTHER_STRIDE == 0))
        spoken = (self.spoken + other)[rows]
        out = Statistics()
        for index, (stream, values) in enumerate(
            zip(self.acoustics.streams, self.expanded, strict=True)
        ):
            out.moments["background", SILENCE, index] = Moments.gather(
                values, quiet[None], self.silence[index][1]
            )
            out.moments["background", OTHER, index] = _gather(stream.other, values[rows], spoken)
        return out


def _gather(mixtures: DiagonalMixtures, expanded: np.ndarray, occupancy: np.ndarray) -> Moments:
    return Moments.gather(expanded, occupancy[None], mixtures.score(expanded)[1])


def accumulate(
    clips: Clips, acoustics: Acoustics, with_held: bool, align: bool = True
) -> Statistics:
    """Return the statistics of a chunk of features, each clip under its own word's model."""
    used = ~clips.held | with_held
    accumulator = Accumulator(clips, acoustics)
    groups = ((word, own[used[own]]) for word, own in clips.by_word())
    out = total(accumulator.word(word, own, align=align) for word, own in groups if len(own))
    out += accumulator.background(used & (clips.words < 0))
    return out
