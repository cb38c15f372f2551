"""What the page's microphone sends: takes, whose ends are found here, and words to recognize."""

from functools import cache
from typing import Any

import numpy as np

from recognizer import audio
from recognizer.corpora import NOT_WORDS
from recognizer.errors import AudioError
from recognizer.features.endpoints import find_speech
from recognizer.features.filterbank import Filterbank
from recognizer.features.live import LiveBands
from recognizer.features.settings import HIGHEST_CHOSEN_RATE, FrontEnd
from recognizer.features.spectra import spectrum
from recognizer.features.voice import VoiceFinder, over_room_db
from recognizer.listening.listener import Listener
from recognizer.recognition.decision import LIKE_UNKNOWN
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result
from recognizer.training.pretrained import voice_finder

SURE_VOICE = 0.7  # A fainter voice may be a far one, and must not end the take.
SOUND_DB = 10  # For a sound that is no voice.
FIRST_PRESS_SECONDS, LAST_PRESS_SECONDS = 0.3, 0.5  # These ends of a take may hold a key's thump.
KEPT_SECONDS = 8  # Before the pause: enough to show the room and the end of the word.
VERDICT_SECONDS = 0.8  # After speech. By then the listener has reported any word in it.
MOST_DOUBTS = 20


@cache
def _analysis(rate: int) -> tuple[Filterbank, VoiceFinder]:
    filterbank = Filterbank.of(FrontEnd(rate=min(rate, HIGHEST_CHOSEN_RATE)))
    return filterbank, voice_finder(filterbank)


def as_take(upload: bytes, word: str) -> bytes:
    """Return the whole upload as plain WAV, unless it holds nothing to learn a word from."""
    recording = audio.read(upload)
    if word not in NOT_WORDS:
        filterbank, finder = _analysis(recording.rate)
        whole, front_end = spectrum(recording, filterbank), filterbank.front_end
        first, last = (
            round(own / front_end.frame_seconds)
            for own in (FIRST_PRESS_SECONDS, LAST_PRESS_SECONDS)
        )
        has_sound = (over_room_db(whole.power)[first:-last] > SOUND_DB).any()
        is_faulty = find_speech([finder.cropped(whole)], front_end).faults[0]
        if is_faulty or not (has_sound or finder.span(whole.power)):
            raise AudioError("no word could be heard in the take, so it was not saved")
    return audio.wav_bytes(recording)


class TakeStream:
    """Says when a voice, or with ``any_sound`` anything loud, has been followed by a pause."""

    def __init__(self, rate: int, pause_seconds: float, any_sound: bool = False) -> None:
        filterbank, self._finder = _analysis(rate)
        self._bands = LiveBands(filterbank, rate, filterbank.front_end.hop_seconds)
        self._frame_seconds, self._any_sound = self._bands.hop / rate, any_sound
        self._pause, self._kept, self._press = (
            round(own / self._frame_seconds)
            for own in (pause_seconds, pause_seconds + KEPT_SECONDS, FIRST_PRESS_SECONDS)
        )
        self._power, self._frames = np.zeros((0, filterbank.front_end.bands), np.float32), 0
        self.span: tuple[float, float] | None = None  # Of the voice, in seconds.

    def feed(self, samples: np.ndarray, is_last: bool) -> dict[str, Any]:
        fresh = self._bands.feed(samples)
        power = self._power = np.concatenate([self._power[-self._kept :], fresh])
        self._frames += len(fresh)
        found = self._finder.span(power, SURE_VOICE) if len(power) > self._press else None
        if self._any_sound and len(power):
            loud = np.flatnonzero(over_room_db(power)[self._press :] > SOUND_DB) + self._press
            found = (loud[0], max(loud[-1], (found or loud)[-1])) if len(loud) else found
        first, stop = (
            (self._frames - len(power) + at) * self._frame_seconds for at in found or (0, 0)
        )
        self.span = found and (first, stop)
        has_ended = found and (is_last or found[1] <= len(power) - self._pause)
        return {"heard": bool(found), "ended": bool(has_ended)}

    def forget(self) -> None:
        """Go on to the next take, with what has been heard of the room since this one."""
        self._power = self._power[-self._pause :]


class TryStream:
    """Gives the words that `listen` would, and an answer to any speech that held none."""

    def __init__(self, rate: int, model: Recognizer) -> None:
        self._doubts: list[Result] = []
        self._listener = Listener(model, rate, on_doubt=self._doubts.append)
        longest = max(word.pause_seconds for word in model.acoustics.words)
        self._speech = TakeStream(rate, VERDICT_SECONDS + 1.5 * longest)
        self._heard_until = -1.0

    def feed(self, samples: np.ndarray, is_last: bool) -> dict[str, Any]:
        words = self._listener.feed(samples) + (self._listener.flush() if is_last else [])
        answers = [_answer("word", word.word, word.start, word.end) for word in words]
        self._heard_until = max([self._heard_until, *(word.end or 0 for word in words)])
        if self._speech.feed(samples, is_last)["ended"] and (span := self._speech.span):
            if self._heard_until < span[0]:
                answers.append(self._rejection(*span))
            self._speech.forget()
        del self._doubts[:-MOST_DOUBTS]
        return {"answers": answers}

    def _rejection(self, start: float, end: float) -> dict[str, Any]:
        own = (doubt for doubt in self._doubts if (doubt.end or 0) > start)
        doubt = max(own, key=lambda doubt: doubt.confidence, default=Result())
        kind = "unknown" if doubt.reason == LIKE_UNKNOWN else "doubt" if doubt.best else "talk"
        return _answer(kind, doubt.best, start, end)


def _answer(kind: str, word: str | None, start: float | None, end: float | None) -> dict[str, Any]:
    return {"kind": kind, "word": word, "start": start, "end": end}
