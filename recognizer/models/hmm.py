"""A hidden Markov model: evaluation, decoding, prediction and sampling."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recognizer.errors import ParameterError
from recognizer.files import FilePath
from recognizer.models import checks, recursions, storage
from recognizer.models._engine.graph import log_of
from recognizer.models.discrete import draw, log_sum, softmax
from recognizer.models.emissions.base import Categorical, Emissions, free_entries
from recognizer.models.sequences import Batch
from recognizer.models.topology import Topology


class Path(NamedTuple):
    states: np.ndarray  # (frames,)
    log_probability: float  # Of the states and the observations together


class Sample(NamedTuple):
    observations: np.ndarray
    states: np.ndarray


class Prediction(NamedTuple):
    states: np.ndarray  # (states,) the next state's distribution
    expected_state: float
    observation: Emissions  # The next observation's distribution, as emissions of one state
    expected_observation: np.ndarray


class HMM:
    """An immutable model. ``x`` is a 1-D array of symbols, or frames x dimensions.

    With ``final``, a list of states, only paths that end in one of them count. An impossible
    sequence scores minus infinity, and its posteriors and path are all zero.
    """

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        emissions: Emissions,
        final: ArrayLike | None = None,
    ) -> None:
        self.topology = Topology(start, transitions, final)
        if not isinstance(emissions, Emissions):
            kinds = "Categorical, Gaussian, GaussianMixture or Streams"
            raise ParameterError(f"emissions: expected {kinds}, got {type(emissions).__name__}")
        if emissions.states != self.states:
            raise ParameterError(f"emissions: has {emissions.states} states, not {self.states}")
        self.emissions = emissions

    @classmethod
    def of(cls, topology: Topology, emissions: Emissions) -> HMM:
        return cls(topology.start, topology.transitions, emissions, topology.final)

    @classmethod
    def load(cls, path: FilePath) -> HMM:
        """Open a file that ``save`` wrote, or raise ``ModelError``."""
        return cls.of(*storage.read(path))

    def save(self, path: FilePath) -> None:
        """Write a safetensors file, whole or not at all. It replaces only another saved HMM."""
        storage.write(path, self.topology, self.emissions)

    @classmethod
    def unchecked(cls, topology: Topology, emissions: Emissions) -> HMM:
        """As ``of``, for parts that are known to fit."""
        new = object.__new__(cls)
        new.topology, new.emissions = topology, emissions
        return new

    def rebuilt(self, start: np.ndarray, transitions: np.ndarray, emissions: Emissions) -> HMM:
        """Return a model of the same shape from new parameters, unchecked."""
        return HMM.unchecked(self.topology.rebuilt(start, transitions), emissions)

    def distributions(self) -> dict[str, np.ndarray]:
        """Return the parameters whose rows are probabilities."""
        return {
            "start": self.start,
            "transitions": self.transitions,
        } | self.emissions.distributions()

    def fixed_names(self, fixed: Iterable[str]) -> frozenset[str]:
        """Check the names of parameters to hold. "emissions" means all of theirs."""
        names = frozenset([fixed] if isinstance(fixed, str) else fixed)
        known = ("start", "transitions", "emissions", *self.emissions.PARAMETERS)
        for name in names.difference(known):
            raise ParameterError(f"fixed: no parameter {name!r}; choose from {', '.join(known)}")
        return names.union(known[2:]) if "emissions" in names else names

    @property
    def states(self) -> int:
        return self.topology.states

    @property
    def start(self) -> np.ndarray:
        return self.topology.start

    @property
    def transitions(self) -> np.ndarray:
        return self.topology.transitions

    @property
    def final(self) -> np.ndarray | None:
        return self.topology.final

    def __repr__(self) -> str:
        return f"<HMM states: {self.states}, emissions: {self.emissions!r}>"

    def log_likelihood(self, x: ArrayLike) -> float:
        """Return log P(x), summed over all paths."""
        return float(score(self, Batch.single(self.emissions, x))[0])

    def log_likelihoods(self, sequences: Iterable[ArrayLike]) -> np.ndarray:
        """Return ``log_likelihood`` of each sequence, in one pass."""
        return score(self, Batch.of(self.emissions, sequences))

    def free_parameters(self, fixed: Iterable[str] = ()) -> int:
        """Count the numbers that learning can choose: not zeros, nor what a row's sum implies."""
        sizes = {"start": free_entries(self.start), "transitions": free_entries(self.transitions)}
        sizes |= self.emissions.free_parameters()
        held = self.fixed_names(fixed)
        return int(sum(size for name, size in sizes.items() if name not in held))

    def bic(self, sequences: Iterable[ArrayLike], *, fixed: Iterable[str] = ()) -> float:
        """Return the Bayesian information criterion. Of several models, the lowest is the best."""
        batch = Batch.to_learn(self.emissions, sequences)
        penalty = self.free_parameters(fixed) * np.log(len(batch.frames))
        return float(penalty - 2 * score(self, batch).sum())

    def forward(self, x: ArrayLike) -> np.ndarray:
        """Return log alpha: log P(x up to t, state at t), as (frames, states) float64."""
        return self._alpha(self._scores(x))

    def backward(self, x: ArrayLike) -> np.ndarray:
        """Return log beta: log P(x after t | state at t), as (frames, states) float64."""
        return self._beta(self._scores(x))

    def posteriors(self, x: ArrayLike) -> np.ndarray:
        """Return gamma: P(state at t | x), as (frames, states)."""
        scores = self._scores(x)
        bounds = np.array([0, len(scores)])
        return recursions.forward_backward(self.topology.graph, scores, bounds).occupancy

    def transition_posteriors(self, x: ArrayLike) -> np.ndarray:
        """Return xi: P(state i at t, state j at t + 1 | x), as (frames - 1, states, states)."""
        scores = self._scores(x)
        after = (scores + self._beta(scores))[1:, None]
        joint = self._alpha(scores)[:-1, :, None] + log_of(self.transitions) + after
        xi = softmax(joint.reshape(len(joint), self.states**2))
        return xi.reshape(joint.shape).astype(scores.dtype, copy=False)

    def viterbi(self, x: ArrayLike) -> Path:
        """Return the most probable path."""
        return self._decode(Batch.single(self.emissions, x))[0]

    def viterbi_many(self, sequences: Iterable[ArrayLike]) -> list[Path]:
        """Return ``viterbi`` of each sequence, in one pass."""
        return self._decode(Batch.of(self.emissions, sequences))

    def most_probable_states(self, x: ArrayLike) -> np.ndarray:
        """Return the likeliest state at each step. Together they may not be a possible path."""
        return self.posteriors(x).argmax(axis=1)

    def predict(self, x: ArrayLike) -> Prediction:
        """Predict the step after ``x``, which may be empty. It goes on, so ``final`` is ignored."""
        scores, states = self.emissions.log_likelihoods(x), self.start
        if len(scores):
            states = softmax(self._alpha(scores)[-1]) @ self.transitions
        if not states.any():
            raise ParameterError("x: is impossible under this model, so nothing follows it")
        observation = self.emissions.mixed(states)
        expected_state = float(states @ np.arange(self.states))
        return Prediction(states, expected_state, observation, observation.expected()[0])

    def sample(self, length: int, seed: checks.Seed = None) -> Sample:
        """Draw a sequence. With ``final``, it is drawn given that it ends in a final state."""
        rng = checks.generator(seed)
        can_end = self._beta(np.zeros((checks.whole("length", length), self.states)))
        logs, log_transitions = log_of(self.start), log_of(self.transitions)
        _check_length(length, (logs + can_end[0]).max())
        states = np.empty(length, np.int64)
        for t in range(length):
            logs = logs + can_end[t]
            states[t] = draw(np.exp(logs - logs.max()), rng)
            logs = log_transitions[states[t]]
        return Sample(self.emissions.sample(states, rng), states)

    def most_probable_sequence(self, length: int) -> Sample:
        """Return the likeliest path of a length, and the likeliest symbol of each state on it."""
        if not isinstance(self.emissions, Categorical):
            raise ParameterError("emissions: most_probable_sequence needs Categorical emissions")
        unobserved = np.zeros((checks.whole("length", length), self.states))
        best, states = recursions.viterbi(self.topology.graph, unobserved, np.array([0, length]))
        _check_length(length, best[0])
        return Sample(self.emissions.probabilities.argmax(axis=1)[states], states)

    def _scores(self, x: ArrayLike) -> np.ndarray:
        return self.emissions.score(Batch.single(self.emissions, x).frames)

    def _alpha(self, scores: np.ndarray) -> np.ndarray:
        return recursions.predictions(self.topology.graph, scores) + scores

    def _beta(self, scores: np.ndarray) -> np.ndarray:
        return recursions.predictions(self.topology.graph.reversed(), scores[::-1])[::-1]

    def _decode(self, batch: Batch) -> list[Path]:
        paths: list[Path] = []
        for _, (frames, ragged) in batch.chunks(self.states):
            scores = self.emissions.score(frames)
            best, states = recursions.viterbi(self.topology.graph, scores, ragged.bounds)
            parts = (states[first:stop] for first, stop in pairwise(ragged.bounds.tolist()))
            paths += map(Path, parts, best.tolist(), strict=True)
        return paths


def score(hmm: HMM, batch: Batch) -> np.ndarray:
    """Return the log-likelihoods of sequences that are checked already."""
    out = np.empty(len(batch.ragged))
    for which, (frames, ragged) in batch.chunks(hmm.states):
        scores = hmm.emissions.score(frames)
        out[which] = log_sum(recursions.forward_ends(hmm.topology.graph, scores, ragged.bounds))
    return out


def _check_length(length: int, log_probability: float) -> None:
    if log_probability == -np.inf:
        raise ParameterError(f"length: no path of {length} states ends in a final state")
