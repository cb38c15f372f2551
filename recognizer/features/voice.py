"""Find the voice in a long recording, amid waiting, key presses and the room's other noises.

By level alone, the thump that ends a recording would be its word.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recognizer.features.settings import FrontEnd
from recognizer.features.spectra import Spectrum
from recognizer.features.transforms import Bands, Transform
from recognizer.ragged import Ragged

LONG_SECONDS = 1.2  # A shorter recording has little room for anything but its word.
UNBROKEN_SECONDS = 0.19  # The longest gap within one sound.
QUIET_SHARE = 0.3  # Of the frames: these show the room.
DEEPEST_ROOM = 1e-6  # Of the loudest frame. Digital silence has no level.
# A frame is wholly voice when it is this much liker speech than noise, and this far over the room.
CLEAR_COSINE, CLEAR_DB = 0.3, 8
FAINTEST = 0.3  # What a voice must reach of that,
PART_SHARE = 0.45  # and each part of it, of what the clearest does.
# What adjoins a voice belongs to it: if audible, for a moment; if nearly as loud, for any time.
AUDIBLE_DB, EDGE_SECONDS, HELD_SHARE = 5, 0.3, 0.7
CLOSURE_SECONDS = 0.1  # A gap that still adjoins.
# So does a weak part across a break, such as "ks": it has a trace of voice, or it lasts without
# fading as a thump does.
BREAK_SECONDS, TRACE_SHARE, FADE_DB = 1.1, 0.1, 15
PROMPT_SECONDS = 0.4  # Nobody speaks so soon: such a recording was trimmed, and holds no thump.
SMOOTHING_SECONDS, SWELL_SECONDS, MARGIN_SECONDS = 0.04, 1.2, 0.2


def over_room_db(power: np.ndarray) -> np.ndarray:
    """Return how far each frame's bands, on average, rise over the recording's quiet frames."""
    energy = power.sum(axis=1)
    room = power[energy <= np.quantile(energy, QUIET_SHARE)].mean(axis=0, dtype=float)
    room += DEEPEST_ROOM * float(energy.max()) / power.shape[1] + 1e-60
    return 10 * np.log10(np.maximum((power / room).mean(axis=1), 1))


def _around(values: np.ndarray, frames: float) -> np.ndarray:
    """Return each value with so many on either side. The lowest lies beyond the ends."""
    reach = round(frames)
    return sliding_window_view(np.pad(values, reach, "minimum"), 2 * reach + 1)


def _is_plain(power: np.ndarray, seconds: float) -> bool:
    """Whether a recording is short, or one sound with little around it. Neither needs a search."""
    if len(power) * seconds < LONG_SECONDS:
        return True
    loud = np.flatnonzero(over_room_db(power) > CLEAR_DB)
    gaps = np.diff(loud).max(initial=0) * seconds
    return (len(power) - len(loud)) * seconds < LONG_SECONDS and gaps < UNBROKEN_SECONDS


@dataclass(frozen=True, eq=False)
class VoiceFinder:
    front_end: FrontEnd
    encoder: Transform
    noise: np.ndarray  # (clusters, dimensions) of the encoder's frames
    speech: np.ndarray

    def span(self, power: np.ndarray, faintest: float = FAINTEST) -> tuple[int, int] | None:
        """Return the first frame of any voice and the frame after the last, if there is one."""
        seconds, clip = self.front_end.frame_seconds, Ragged.of([len(power)])
        frames = self.encoder(Bands(power, clip, self.front_end))
        speech, noise = ((frames @ own.T).max(axis=1) for own in (self.speech, self.noise))
        level = over_room_db(power)
        # A room may grow louder for a while, though not by as much as a held vowel.
        level -= np.minimum(np.median(_around(level, SWELL_SECONDS / seconds), axis=1), CLEAR_DB)
        level = np.maximum(level, 0)
        voice = ((speech - noise) / (CLEAR_COSINE * frames.shape[1])).clip(0, 1)
        voice *= np.minimum(level / CLEAR_DB, 1)
        voice = _around(voice, SMOOTHING_SECONDS / seconds).mean(axis=1)
        if voice.max() < faintest:
            return None
        voiced = voice > PART_SHARE * voice.max()
        held = level > max(HELD_SHARE * level[voiced].max(), AUDIBLE_DB)
        peak = _around(level, CLOSURE_SECONDS / seconds).max(axis=1)
        lasting = _around(level, SMOOTHING_SECONDS / seconds).min(axis=1) > np.maximum(
            peak - FADE_DB, CLEAR_DB
        )
        is_trimmed = voiced[: round(PROMPT_SECONDS / seconds)].any()
        weak = lasting | ((level > CLEAR_DB) & (is_trimmed | (voice > TRACE_SHARE * voice.max())))
        voiced |= weak & _around(voiced, BREAK_SECONDS / seconds).any(axis=1)
        near = _around(voiced, EDGE_SECONDS / seconds).any(axis=1)
        heard = np.flatnonzero(voiced | held | (near & (level > AUDIBLE_DB)))
        sounds = np.split(heard, np.flatnonzero(np.diff(heard) > CLOSURE_SECONDS / seconds + 1) + 1)
        spoken = [sound for sound in sounds if voiced[sound].any()]
        return int(spoken[0][0]), int(spoken[-1][-1]) + 1

    def cropped(self, whole: Spectrum) -> Spectrum:
        """Keep a long recording's voice and a margin. One with no voice may hold any sound."""
        seconds = self.front_end.frame_seconds
        if _is_plain(whole.power, seconds) or not (span := self.span(whole.power)):
            return whole
        margin = round(max(MARGIN_SECONDS, self.front_end.margin_seconds) / seconds)
        first = max(span[0] - margin, 0)
        return whole._replace(
            power=whole.power[first : span[1] + margin],
            origin_seconds=whole.origin_seconds + first * seconds,
        )
