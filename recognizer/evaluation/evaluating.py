"""Test a model on a corpus, or two on the same one."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from recognizer import corpora
from recognizer.audio.reading import sample_rate, seconds_up_to
from recognizer.corpora import Utterance
from recognizer.corpora.audacity import NoTrack
from recognizer.evaluation.outcomes import Answer, outcomes_of, size_ranges, word_sizes
from recognizer.evaluation.recordings import (
    LONG_SECONDS,
    Listening,
    listened_to_file,
    long_recordings,
)
from recognizer.evaluation.report import Comparison, Report
from recognizer.parallel import Progress, Threads, no_progress, open_workers
from recognizer.recognition.batches import in_batches
from recognizer.recognition.model import Recognizer, load
from recognizer.recognition.provenance import Seen
from recognizer.training.dataset import read_dataset

BATCH_CLIPS = 64  # Only so many clips' features are held by a worker, whatever the corpus's size.


def _test(
    clips: Sequence[Utterance], model: Recognizer
) -> tuple[list[Answer], np.ndarray, np.ndarray]:
    """Read clips as training does, which gives the fingerprints that the model recorded."""
    # Without its label a noise recording is judged whole, as `recognize` would, and not in pieces.
    unlabelled, acoustics = [replace(clip, word="") for clip in clips], model.acoustics
    dataset = read_dataset(unlabelled, acoustics.filterbank, Threads(1), crop=acoustics.cropped)
    results = dataset.recognize(model, range(len(clips)))
    return list(map(Answer.of, results)), dataset.fingerprints, dataset.rates


def _cautions(model: Recognizer, clips: Sequence[Utterance]) -> tuple[str, ...]:
    seen = Seen(model.training)
    if not clips:
        return ()
    if not seen.clip_count:
        return ("the model has no record of its training clips, so an overlap cannot be ruled out",)
    if not seen.speaker_count or any(clip.is_word and not clip.speaker for clip in clips):
        side = "some test clips" if seen.speaker_count else "the training clips"
        return (f"{side} name no speaker, so the same people may be in training and test",)
    return ()


def _listed(source: corpora.CorpusSource, split: str | None, pattern: str | None) -> corpora.Corpus:
    try:
        return corpora.load(source, split, purpose="test", pattern=pattern)
    except NoTrack:
        sample_rate(path := os.fspath(cast(str, source)))  # Names the cause if it cannot be read.
        if seconds_up_to(path, LONG_SECONDS) <= LONG_SECONDS:
            raise
    note = f"{path}: has no label track, so it is taken to hold none of the words"
    return corpora.Corpus((Utterance(path, "_unknown_"),), path, "one recording", notes=(note,))


def evaluate(
    model: Recognizer | str | os.PathLike[str],
    corpus: corpora.CorpusSource,
    *,
    split: str | None = None,
    pattern: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Recognize every clip of a corpus, or of its official test part, and count the errors.

    Recordings with a label track, and long ones of no word, are also listened to whole.
    A clip that cannot be read raises nothing: it is an error, and is named in ``unreadable``.
    """
    if isinstance(model, Recognizer):
        name = f"a model of {len(model.words):,} words"
    else:
        name, model = os.fspath(model), load(model)
    listed = _listed(corpus, split, pattern).spelled(model.words)
    (labelled, clips), answers, rates = long_recordings(listed), [], []
    fingerprints, recordings = [np.zeros(0, np.int64)], []
    with open_workers(jobs, scheduler) as workers:
        for recording in workers.map(listened_to_file, labelled, model):
            recordings.append(recording)
            progress("Listening", len(recordings), len(labelled))
        for answered, prints, own_rates in workers.map(
            _test, in_batches(clips, model.acoustics, BATCH_CLIPS), model
        ):
            answers += answered
            fingerprints.append(prints)
            rates += own_rates.tolist()
            progress("Recognizing", len(answers), len(clips))
    outcomes = outcomes_of(model, clips, answers, np.concatenate(fingerprints))
    cautions = *_cautions(model, clips), *filter(None, [listed.case_clash(model.words)])
    read, sizes = listed.summary(rates), size_ranges(word_sizes(model))
    listening = Listening(recordings, model.decision.threshold) if recordings else None
    thresholds = tuple(map(model.decision.threshold_for, model.words))
    return Report(
        outcomes, listed.name, name, listed.notes, cautions, read, sizes, listening, thresholds
    )


def compare(
    first: Recognizer | str | os.PathLike[str],
    second: Recognizer | str | os.PathLike[str],
    corpus: corpora.CorpusSource,
    *,
    split: str | None = None,
    pattern: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Evaluate two models on the same clips, and test whether their errors differ by chance."""
    listed, reports = _listed(corpus, split, pattern), []
    for place, given in ("the first model", first), ("the second model", second):
        report = evaluate(given, listed, jobs=jobs, scheduler=scheduler, progress=progress)
        reports.append(replace(report, model=place) if isinstance(given, Recognizer) else report)
    return Comparison.of(reports)
