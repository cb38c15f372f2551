"""Read and trim many clips together, so that each step of recognition is one long numpy call."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from operator import length_hint

from recognizer.audio import Audio
from recognizer.errors import AudioError
from recognizer.features.endpoints import Speech, find_speech
from recognizer.models.recursions import prefer_compiled
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.clips import Clip, read_clip

BATCH_CLIPS = 128
BATCH_FRAMES = 8192
ARC_FRAMES = 130  # What a usual clip costs for each of a model's states.


def in_batches[Item](
    clips: Iterable[Item], acoustics: Acoustics, size: int = BATCH_CLIPS
) -> Iterator[list[Item]]:
    """Cut clips into the batches that are recognized together."""
    prefer_compiled(length_hint(clips) * len(acoustics.states) * ARC_FRAMES)
    remaining = iter(clips)
    return iter(lambda: list(islice(remaining, size)), [])


def each_clip[Outcome](
    work: Callable[[Speech], list[Outcome]],
    clips: Sequence[Clip],
    acoustics: Acoustics,
    rate: int | None = None,
) -> list[Outcome | AudioError]:
    """Return what ``work`` makes of each clip's speech, or why the clip could not be read."""
    errors: dict[int, AudioError] = {}

    def readable() -> Iterator[Audio]:
        for index, clip in enumerate(clips):
            try:
                yield read_clip(clip, rate)
            except AudioError as error:
                errors[index] = AudioError(str(error))  # Its traceback would hold the file's bytes.

    outcomes, waiting, frames = [], [], 0
    for heard in acoustics.spectra(readable()):
        waiting.append(heard)
        frames += len(heard.power)
        if frames >= BATCH_FRAMES:
            outcomes += work(find_speech(waiting, acoustics.front_end))
            waiting, frames = [], 0
    if waiting:
        outcomes += work(find_speech(waiting, acoustics.front_end))
    remaining = iter(outcomes)
    return [errors.get(index) or next(remaining) for index in range(len(clips))]
