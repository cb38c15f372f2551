"""A trained recognizer: clips in, words or reasons out."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from recognizer.audio import Audio
from recognizer.errors import AudioError, ParameterError
from recognizer.features.endpoints import FAULTS, SILENT, Speech, find_speech
from recognizer.features.settings import FrontEnd
from recognizer.features.spectra import spectra, spectrum
from recognizer.labels import spellings
from recognizer.parallel import one_blas_thread, open_workers
from recognizer.recognition import storage
from recognizer.recognition.acoustics import Acoustics, Word
from recognizer.recognition.clips import Clip, path_of, read_clip
from recognizer.recognition.decision import Decision, score
from recognizer.recognition.results import Result

BATCH_CLIPS = 128
BATCH_FRAMES = 8192
SPARE_PAUSE_SECONDS = 0.2  # A pause this much longer than a word's own parts two words.
STRAY_SPEECH = 0.3
SEVERAL = "seems to hold several words; use `listen` for those"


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
        storage.write(path, self.acoustics, self.decision, self.training)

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
            heard = spectrum(read_clip(clip, rate), self.front_end)
            (result,) = self.decide(find_speech([heard], self.front_end), word, pause_seconds)
        result.path = path_of(clip)
        return result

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
        remaining = iter(clips)
        batches = iter(lambda: list(islice(remaining, BATCH_CLIPS)), [])
        with open_workers(jobs, scheduler) as workers:
            for results in workers.map(_recognize_batch, batches, self, rate, word):
                yield from results

    def decide(
        self, speech: Speech, word: str | None = None, pause_seconds: float = 0
    ) -> list[Result]:
        """Score trimmed clips, and accept or reject each one's best word."""
        acoustics, ragged = self.acoustics, speech.ragged
        scores = score(acoustics, acoustics.features(speech.power, ragged), ragged)
        table, seconds = scores.log_likelihoods, self.front_end.frame_seconds
        best, peak = table.argmax(axis=1), table.max(axis=1)
        times = (np.array([scores.first, scores.stop]) - 0.5) * seconds + speech.origin_seconds
        # A pause parts two words only with speech on both sides, not a breath or a far voice.
        bridged = scores.stop - scores.first > 0.75 * (speech.stop - speech.first)
        both_speech = bridged | (scores.stray > STRAY_SPEECH)
        columns = (
            best,
            speech.faults,
            speech.pause_seconds * ((speech.pause_seconds > pause_seconds) & both_speech),
            (speech.stop - speech.first) * seconds,
            self.decision.confidence(scores.evidence),
            peak if word is None else table[:, self.index(word)],
            peak + np.log(np.exp(table - peak[:, None]).sum(axis=1)),
            *np.minimum(np.maximum(times, 0).round(3), speech.duration_seconds),
        )
        results, rows = [], zip(table, *(column.tolist() for column in columns), strict=True)
        for row, index, fault, pause, extent, confidence, clamped, free, start, end in rows:
            if fault == SILENT:
                results.append(Result(reason=FAULTS[fault]))
                continue
            own, reason = acoustics.words[index], FAULTS[fault]
            if not reason and pause > own.pause_seconds + SPARE_PAUSE_SECONDS:
                reason = SEVERAL
            confidence = 0.0 if reason else confidence
            reason = reason or self._doubt(own, confidence, extent)
            name = None if reason else own.name
            results.append(
                Result(
                    None, name, reason, confidence, clamped, free, start, end, None, self.words, row
                )
            )
        return results

    def _doubt(self, word: Word, confidence: float, seconds: float) -> str | None:
        threshold = self.decision.threshold_for(word.name)
        if confidence >= threshold:
            return None
        if seconds > 2 * word.seconds + SPARE_PAUSE_SECONDS:
            return SEVERAL
        return f"not sure of any word: confidence {confidence:.3f} is under {threshold:.3f}"


def _recognize_batch(
    clips: list[Clip], model: Recognizer, rate: int | None, word: str | None
) -> list[Result]:
    errors: dict[int, Result] = {}

    def readable() -> Iterator[Audio]:
        for index, clip in enumerate(clips):
            try:
                yield read_clip(clip, rate)
            except AudioError as error:
                errors[index] = Result(error=str(error))

    judged, waiting, frames = [], [], 0
    for heard in spectra(readable(), model.front_end):
        waiting.append(heard)
        frames += len(heard.power)
        if frames >= BATCH_FRAMES:
            judged += model.decide(find_speech(waiting, model.front_end), word)
            waiting, frames = [], 0
    if waiting:
        judged += model.decide(find_speech(waiting, model.front_end), word)
    remaining = iter(judged)
    results = [errors.get(index) or next(remaining) for index in range(len(clips))]
    for result, clip in zip(results, clips, strict=True):
        result.path = path_of(clip)
    return results


def load(model: str | os.PathLike[str]) -> Recognizer:
    """Open a model file, or a shipped model by its name."""
    return Recognizer(*storage.read(model))


def opened(model: Recognizer | str | os.PathLike[str]) -> Recognizer:
    """Return a model that was given as itself, as a file or by its name."""
    return model if isinstance(model, Recognizer) else load(model)
