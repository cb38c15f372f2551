"""Why a word won: one clip's frames, aligned with the best word and its rival."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from recognizer.files import FilePath
from recognizer.models.recursions import forward_backward, viterbi
from recognizer.parallel import one_blas_thread
from recognizer.recognition.clips import Clip, path_of
from recognizer.recognition.model import Recognizer, opened
from recognizer.recognition.results import Result


class Explanation(NamedTuple):
    """The trimmed clip. Nodes are silence, the aligned word's states, and silence again.

    A silent clip has nothing to align, and so no word and no frames in the last three.
    """

    result: Result
    word: str | None
    seconds: np.ndarray  # (frames + 1,) the frames' edges in the recording
    hz: np.ndarray  # (bands,) the bands' centres
    power: np.ndarray  # (frames, bands)
    path: np.ndarray  # (frames,) the Viterbi nodes
    posteriors: np.ndarray  # (frames, nodes)
    lead: np.ndarray  # (frames,) the path's log emission less the best rival's, if there is one

    def alignment(self) -> dict[str, Any] | None:
        """Return the path as JSON values: states of ``model.hmm``, and None for silence."""
        if self.word is None:
            return None
        silences = 0, self.posteriors.shape[1] - 1
        seconds = self.seconds.clip(0).round(3).tolist()
        states = [None if node in silences else node - 1 for node in self.path.tolist()]
        changes = (np.flatnonzero(np.diff(self.path)) + 1).tolist()
        segments = [
            {"state": states[first], "start": seconds[first], "end": seconds[stop]}
            for first, stop in pairwise([0, *changes, len(states)])
        ]
        return {"word": self.word, "states": states, "segments": segments}


def explain(
    model: Recognizer | FilePath, clip: Clip, rate: int | None = None, *, word: str | None = None
) -> Explanation:
    """Recognize a clip, and align it with the best word or with ``word``."""
    model = opened(model)
    acoustics = model.acoustics
    with one_blas_thread():
        speech = model.speech(clip, rate)
        (result,) = model.decide(speech, word)
        emissions = acoustics.emissions(acoustics.features(speech.power, speech.ragged))
    result.path, frames, bounds = path_of(clip), np.arange(len(emissions)), speech.ragged.bounds
    leaders = [model.index(candidate.word) for candidate in result.candidates[:2]]
    if leaders and word is not None:
        leaders = list(dict.fromkeys([model.index(word), *leaders]))[:2]
    path, posteriors, lead = np.empty(0, int), np.empty((0, 0)), np.empty(0)
    if leaders:
        graph = acoustics.graph(leaders[0]).graph
        own = emissions[:, acoustics.states.with_silence(leaders[0])]
        path = viterbi(graph, own, bounds).states
        posteriors = forward_backward(graph, own, bounds).occupancy
    if len(leaders) == 2:
        first, rival = (acoustics.align(emissions, speech.ragged, np.array([w])) for w in leaders)
        lead = emissions[frames, first] - emissions[frames, rival]
    centres, half = speech.centre_seconds, model.front_end.frame_seconds / 2
    return Explanation(
        result,
        model.words[leaders[0]] if leaders else None,
        np.append(centres - half, centres[-1] + half),
        acoustics.filterbank.hz,
        speech.power,
        path,
        posteriors,
        lead,
    )
