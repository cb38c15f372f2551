"""Why a word won: one clip's frames, aligned with the best word and its rival."""

from typing import NamedTuple

import numpy as np

from recognizer.features.endpoints import find_speech
from recognizer.features.spectra import band_edges_hz, spectrum
from recognizer.models.recursions import forward_backward, viterbi
from recognizer.parallel import one_blas_thread
from recognizer.recognition.clips import Clip, path_of, read_clip
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result


class Explanation(NamedTuple):
    """The trimmed clip. States are silence, the best word's states, and silence again.

    A silent clip has nothing to align, and so no frames in the last three.
    """

    result: Result
    seconds: np.ndarray  # (frames + 1,) the frames' edges in the recording
    hz: np.ndarray  # (bands,) the bands' centres
    power: np.ndarray  # (frames, bands)
    path: np.ndarray  # (frames,) the Viterbi states
    posteriors: np.ndarray  # (frames, states)
    lead: np.ndarray  # (frames,) the best path's log emission less the runner-up's, if there is one


def explain(model: Recognizer, clip: Clip, rate: int | None = None) -> Explanation:
    """Recognize a clip, and keep what recognition throws away."""
    acoustics, front_end = model.acoustics, model.front_end
    with one_blas_thread():
        speech = find_speech([spectrum(read_clip(clip, rate), front_end)], front_end)
        (result,) = model.decide(speech)
        emissions = acoustics.emissions(acoustics.features(speech.power, speech.ragged))
    result.path, frames, bounds = path_of(clip), np.arange(len(emissions)), speech.ragged.bounds
    path, posteriors, lead = np.empty(0, int), np.empty((0, 0)), np.empty(0)
    if leaders := [model.index(candidate.word) for candidate in result.candidates[:2]]:
        graph = acoustics.words[leaders[0]].graph
        own = acoustics.own_emissions(emissions, leaders[0], frames)
        path = viterbi(graph, own, bounds).states
        posteriors = forward_backward(graph, own, bounds).occupancy
    if len(leaders) == 2:
        best, rival = (acoustics.align(emissions, speech.ragged, np.array([w])) for w in leaders)
        lead = emissions[frames, best] - emissions[frames, rival]
    edges = (np.arange(len(frames) + 1) - 0.5) * front_end.frame_seconds + speech.origin_seconds[0]
    hz = band_edges_hz(front_end)[1:-1]
    return Explanation(result, edges, hz, speech.power, path, posteriors, lead)
