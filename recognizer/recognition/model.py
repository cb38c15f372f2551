"""A trained recognizer: clips in, words or reasons out."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from recognizer.errors import AudioError, ParameterError
from recognizer.features.endpoints import Speech, find_speech
from recognizer.features.settings import FrontEnd
from recognizer.features.transforms import MFCC
from recognizer.labels import spellings
from recognizer.models.discrete import log_sum, normalise
from recognizer.models.emissions.gaussian import GaussianMixture
from recognizer.models.hmm import HMM
from recognizer.parallel import one_blas_thread, open_workers
from recognizer.recognition import storage
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.batches import each_clip, in_batches
from recognizer.recognition.clips import Clip, path_of, read_clip
from recognizer.recognition.decision import Decision
from recognizer.recognition.results import Result
from recognizer.recognition.scoring import Scores, score
lazy from recognizer.decoding.loop import WordLoop
lazy from recognizer.recognition.sequences import SpokenWord, word_loop, words_in


@dataclass(frozen=True, eq=False, repr=False)
class Recognizer:
    """Get one from ``train`` or ``load``. It never changes, so threads can share it."""

    acoustics: Acoustics
    decision: Decision
    training: Mapping[str, Any] = field(default_factory=dict)  # How it was made, as JSON values.

    def __repr__(self) -> str:
        return f"<Recognizer of {len(self.words)} words at {self.front_end.rate} Hz>"

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(word.name for word in self.acoustics.words)

    @property
    def front_end(self) -> FrontEnd:
        return self.acoustics.front_end

    def index(self, word: str) -> int:
        """Return a word's place in ``words``."""
        try:
            return self.words.index(spellings(Counter([word]), self.words)[word])
        except ValueError:
            known = ", ".join(self.words[:12]) + (", ..." if len(self.words) > 12 else "")
            raise ParameterError(f"the model has no word {word!r}; it has {known}") from None

    def hmm(self, word: str) -> HMM:
        """Return a word's HMM, over the frames of ``features``."""
        own = self.acoustics.words[self.index(word)]
        exact = own.emissions.mapped(
            lambda _, part: GaussianMixture(_rescaled(part.arrays[0]), *part.arrays[1:])
        )
        emissions = exact if len(exact.parts) > 1 else exact.parts[MFCC]
        return HMM(own.hmm.start, _rescaled(own.hmm.transitions), emissions, own.hmm.final)

    def speech(self, clip: Clip, rate: int | None = None) -> Speech:
        """Return the band power of a clip's speech, with a margin."""
        return find_speech(list(self.acoustics.spectra([read_clip(clip, rate)])), self.front_end)

    def timed_features(
        self, clip: Clip, rate: int | None = None, trim: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return when each frame is centred, in seconds, and the frames of ``features``."""
        with one_blas_thread():
            speech, kept = self.speech(clip, rate), slice(None)
            frames = self.acoustics.features(speech.power, speech.ragged)
            if trim:
                scores = score(self.acoustics, self.decision.rules, frames, speech.ragged)
                kept = slice(scores.first[0], scores.stop[0])
        return speech.centre_seconds[kept], frames[kept]

    def features(self, clip: Clip, rate: int | None = None, trim: bool = True) -> np.ndarray:
        """Return a clip's (frames, dimensions) features, with all the streams side by side.

        ``trim`` drops the silence that recognition finds around the word, as ``hmm`` has none.
        """
        return self.timed_features(clip, rate, trim)[1]

    def with_threshold(self, threshold: float, word: str | None = None) -> Recognizer:
        """Return a copy that needs this confidence to accept any word, or one word."""
        if not 0 <= threshold <= 1:
            raise ParameterError(f"a threshold must be from 0 to 1, not {threshold}")
        if word is None:
            decision = replace(self.decision, threshold=float(threshold), word_thresholds={})
        else:
            own = {**self.decision.word_thresholds, self.words[self.index(word)]: float(threshold)}
            decision = replace(self.decision, word_thresholds=own)
        return replace(self, decision=decision)

    def to_bytes(self) -> bytes:
        """Return what ``save`` writes. Equal models give equal bytes."""
        return storage.to_bytes(self.acoustics, self.decision, self.training)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. It replaces only another model, which a failure leaves whole."""
        storage.write(path, self.to_bytes())

    def recognize(
        self,
        clip: Clip,
        rate: int | None = None,
        *,
        word: str | None = None,
        pause_seconds: float = 0,
    ) -> Result:
        """Recognize a path, a file's bytes, or samples at ``rate``.

        ``word`` picks the model behind ``log_clamped``. A pause of up to ``pause_seconds`` never
        counts as parting two words. Raises ``AudioError`` if the clip cannot be read.
        """
        with one_blas_thread():
            (result,) = self.decide(self.speech(clip, rate), word, pause_seconds)
        result.path = path_of(clip)
        return result

    def recognize_sequence(
        self, clip: Clip, rate: int | None = None, *, threshold: float | None = None
    ) -> list[SpokenWord]:
        """Return the words of a clip that holds several of them, with or without pauses.

        A clip of other speech gives none. With a ``threshold``, each word is judged alone.
        """
        with one_blas_thread():
            return self.sequences(self.speech(clip, rate), threshold)[0]

    def sequences(self, speech: Speech, threshold: float | None = None) -> list[list[SpokenWord]]:
        """Return the words of each trimmed clip."""
        return words_in(speech, self.acoustics, self.decision, self._loop, threshold)

    @cached_property
    def _loop(self) -> WordLoop:
        return word_loop(self.acoustics, self.decision)

    def recognize_many(
        self,
        clips: Iterable[Clip],
        rate: int | None = None,
        *,
        word: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> list[Result]:
        """Recognize clips in batches. One that cannot be read gets a result with ``error``."""
        return list(self.recognize_each(clips, rate, word=word, jobs=jobs, scheduler=scheduler))

    def recognize_each(
        self,
        clips: Iterable[Clip],
        rate: int | None = None,
        *,
        word: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> Iterator[Result]:
        """Like ``recognize_many``, but yield the results as they come, in flat memory."""
        if isinstance(clips, str | bytes | os.PathLike):
            raise ParameterError("expected a list of clips; `recognize` takes a single one")
        if word is not None:
            self.index(word)
        batches = in_batches(clips, self.acoustics)
        with open_workers(jobs, scheduler) as workers:
            for results in workers.map(_recognize_batch, batches, self, rate, word):
                yield from results

    def decide(
        self, speech: Speech, word: str | None = None, pause_seconds: float = 0
    ) -> list[Result]:
        """Score trimmed clips, and accept or reject each one's best word."""
        return self.results(speech, self.scores(speech), word, pause_seconds)

    def scores(self, speech: Speech) -> Scores:
        features = self.acoustics.features(speech.power, speech.ragged)
        return score(self.acoustics, self.decision.rules, features, speech.ragged)

    def results(
        self, speech: Speech, scores: Scores, word: str | None = None, pause_seconds: float = 0
    ) -> list[Result]:
        acoustics, decision = self.acoustics, self.decision
        table, clamped = scores.log_likelihoods, None if word is None else self.index(word)
        measured = decision.measure(speech, scores, self.front_end.frame_seconds)
        columns = table, table.argmax(axis=1).tolist(), log_sum(table).tolist(), measured
        results = []
        for row, best, free, heard in zip(*columns, strict=True):
            reason, confidence = decision.verdict(heard, acoustics.words[best], pause_seconds)
            result = Result(word=None if reason else self.words[best], reason=reason)
            if not heard.is_silent:
                result.confidence, result.start, result.end = confidence, heard.start, heard.end
                result.log_clamped = float(row[best if clamped is None else clamped])
                result.log_free, result._words, result._log_likelihoods = free, self.words, row
            results.append(result)
        return results


def _rescaled(rows: np.ndarray) -> np.ndarray:
    """Make probabilities that were rounded to float32 sum to 1 again."""
    return normalise(rows.astype(float), 0.0)


def _recognize_batch(
    clips: list[Clip], model: Recognizer, rate: int | None, word: str | None
) -> list[Result]:
    outcomes = each_clip(lambda speech: model.decide(speech, word), clips, model.acoustics, rate)
    results = [Result(error=str(own)) if isinstance(own, AudioError) else own for own in outcomes]
    for result, clip in zip(results, clips, strict=True):
        result.path = path_of(clip)
    return results


def load(model: str | os.PathLike[str]) -> Recognizer:
    """Open a model file, or a shipped model by its name."""
    return Recognizer(*storage.read(model))


def opened(model: Recognizer | str | os.PathLike[str]) -> Recognizer:
    """Return a model that was given as itself, as a file or by its name."""
    return model if isinstance(model, Recognizer) else load(model)
