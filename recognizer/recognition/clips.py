"""Whatever a caller gives as a clip, to audio and on to speech frames."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from recognizer import audio
from recognizer.errors import ParameterError
from recognizer.features.endpoints import find_speech
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import HIGHEST_CHOSEN_RATE, FrontEnd
from recognizer.features.spectra import spectrum
from recognizer.features.transforms import Bands, deltas
from recognizer.ragged import Ragged
lazy from recognizer.utterance import Utterance

type Clip = audio.Source | Utterance | np.ndarray | tuple[Any, int]


def path_of(clip: Clip) -> str | None:
    """Return a clip's path as it was given, if it has one."""
    if isinstance(clip, str | os.PathLike):
        return os.fspath(clip)
    return getattr(clip, "path", None)


def read_clip(clip: Clip, rate: int | None = None) -> audio.Audio:
    """Read a path, a file's bytes, an utterance, ``(samples, rate)``, or samples at ``rate``."""
    if isinstance(clip, str | os.PathLike | bytes):
        return audio.read(clip)
    if hasattr(clip, "word"):
        take: Any = clip
        if take.samples is None:
            return audio.read(take.path, take.start, take.end)
        return audio.from_samples(take.samples, take.rate, take.path)
    if rate is not None:
        return audio.from_samples(clip, rate)
    if isinstance(clip, tuple) and len(clip) == 2:
        return audio.from_samples(*clip)
    raise ParameterError("samples need their rate, as in recognize(samples, rate=16000)")


def timed_mfcc(
    recording: audio.Audio, front_end: FrontEnd, trim: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return when each frame is centred, in seconds, and the frames of ``mfcc``."""
    front_end = replace(front_end, rate=front_end.rate or min(recording.rate, HIGHEST_CHOSEN_RATE))
    whole = spectrum(recording, Filterbank.of(front_end))
    power = whole.power
    seconds = whole.origin_seconds + front_end.frame_seconds * np.arange(len(power))
    if trim:
        power, _, seconds, *_ = find_speech([whole], front_end)
    transform = deltas(front_end, np.zeros(front_end.width), np.ones(front_end.width))
    return seconds, transform(Bands(power, Ragged.of([len(power)]), front_end))


def mfcc(
    clip: Clip,
    rate: int | None = None,
    features: FrontEnd | str | os.PathLike[str] = "default",
    trim: bool = True,
) -> np.ndarray:
    """Return a clip's spoken part as frames of MFCCs, and by default deltas and accelerations."""
    return timed_mfcc(read_clip(clip, rate), FrontEnd.load(features), trim)[1]
