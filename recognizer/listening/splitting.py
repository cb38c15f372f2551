"""One recording of a repeated word to its takes.

A short pause may lie between two takes or inside one. The recording tells which: a take ends
where the sound starts to repeat itself. That test errs now and then, so it only gives the usual
length of a take, and the cuts are made by length.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer.audio import Audio
from recognizer.features.filterbank import hann
from recognizer.features.spectra import bin_power
from recognizer.listening.noises import why_noise
from recognizer.listening.segmenter import (
    BAND_EDGES_HZ,
    FRAME_SECONDS,
    LEAST_PAUSE_SECONDS,
    LEAST_POWER,
    LONGEST_SOUND_SECONDS,
    MARGIN_SECONDS,
    PAUSE_SECONDS,
    WINDOW_FRAMES,
    Segment,
    Segmenter,
)

FAINT = 10 ** (-20 / 20)  # Of the usual take's amplitude: a breath, or someone in the next room.
TOO_FAINT = "far quieter than the other sounds"
TOO_LONG = "too long for one take; leave a longer pause after each, or set --pause"

# Lengths, in usual takes. Between SLOW and SLOWEST, a sound may be one take or several.
SHORTEST_PART, SLOW, SLOWEST = 0.5, 1.5, 3.0
LONGEST_USUAL_SECONDS = 2.0  # More is a run with no pause to find, unless the user sets the pause.

ENOUGH_SOUNDS = 100  # To find a take's usual length, or its usual outline.
OUTLINE_POINTS = 12
OUTLINE_RANGE = 10 ** (-40 / 10)
ALIKE_DB = 6.3  # One speaker's takes of a digit differ by about 4.5 dB, and two digits by 9 dB.
ALIKE_SPREAD = 1.3  # Times the difference between takes in this recording, if that is less.


class Span(NamedTuple):
    """Seconds of the recording."""

    start: float
    end: float


class Sound(NamedTuple):
    """A stretch of the recording, and the pieces of it that the shortest pauses part."""

    start: float
    end: float
    pieces: list[Span]

    def cut(self, piece: int) -> tuple[Sound, Sound]:
        """Return what comes before this piece, and the rest."""
        before, rest = self.pieces[:piece], self.pieces[piece:]
        return Sound(self.start, before[-1].end, before), Sound(rest[0].start, self.end, rest)


def find_takes(
    recording: Audio, pause_seconds: float | None, any_sound: bool
) -> list[tuple[Segment, str | None]]:
    """Return every sound, with the reason why it is no take, or None if it is one.

    With ``pause_seconds``, no sound is cut at a shorter pause.
    """
    if pause_seconds is None:
        sounds = _sounds(recording, PAUSE_SECONDS)
        guesses = list(_cut_at_repeats(recording, sounds))
        usual = min(_usual_seconds(recording, guesses, any_sound), LONGEST_USUAL_SECONDS)
        sounds = [part for sound in sounds for part in _cut_by_length(sound, usual)]
    else:
        sounds = _sounds(recording, pause_seconds)
        usual = _usual_seconds(recording, sounds, any_sound)
    segments = _segments(recording, sounds)
    reasons = _why_no_voices(segments, recording.rate, any_sound)
    # Pauses do not count, so that a click just before a take does not make it too long.
    lengths = [sum(end - start for start, end in sound.pieces) / usual for sound in sounds]
    voices = [at for at, reason in enumerate(reasons) if not reason]
    plain = [sounds[at] for at in voices if lengths[at] < SLOW]
    ordinary = [_outline(recording, sound) for sound in plain[:: len(plain) // ENOUGH_SOUNDS | 1]]
    for at in voices:
        if lengths[at] > SLOWEST or (
            lengths[at] >= SLOW and _is_run(recording, sounds[at], ordinary)
        ):
            reasons[at] = TOO_LONG
    return list(zip(segments, reasons, strict=True))


def _spans(recording: Audio, pause_seconds: float) -> list[Span]:
    segmenter = Segmenter(recording.rate, pause_seconds)
    return [Span(s.start, s.end) for s in segmenter.feed(recording.samples) + segmenter.flush()]


def _sounds(recording: Audio, pause_seconds: float) -> list[Sound]:
    """Join two searches. The coarse one misses a soft take among loud ones, the fine one a "t"."""
    coarse, fine = _spans(recording, pause_seconds), _spans(recording, LEAST_PAUSE_SECONDS)
    joined: list[Span] = []
    for span in sorted(coarse + fine):
        if joined and span.start - joined[-1].end < pause_seconds - FRAME_SECONDS / 2:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    starts = [piece.start for piece in fine]
    return [
        Sound(*s, fine[bisect_left(starts, s.start) : bisect_left(starts, s.end)] or [s])
        for s in joined
    ]


def _segments(recording: Audio, sounds: list[Sound]) -> list[Segment]:
    """Give each sound its samples, with a margin that stops halfway to its neighbour."""
    samples, rate = recording
    bounds = [0, *((a.end + b.start) / 2 for a, b in pairwise(sounds)), np.inf]
    segments = []
    for (start, end, _), (least, most) in zip(sounds, pairwise(bounds), strict=False):
        first = round(max(least, start - MARGIN_SECONDS) * rate)
        stop = round(min(most, end + MARGIN_SECONDS) * rate)
        segments.append(Segment(samples[first:stop], first / rate, start, end))
    return segments


def _usual_seconds(recording: Audio, sounds: list[Sound], any_sound: bool) -> float:
    some = _segments(recording, sounds)[:: len(sounds) // ENOUGH_SOUNDS | 1]
    reasons = _why_no_voices(some, recording.rate, any_sound)
    lengths = [s.end - s.start for s, reason in zip(some, reasons, strict=True) if not reason]
    return sorted(lengths)[(len(lengths) - 1) // 2] if lengths else LONGEST_USUAL_SECONDS


def _cut_at_repeats(recording: Audio, sounds: list[Sound]) -> Iterator[Sound]:
    """Start a new part at each piece that is like one in the present part."""
    openings = [_outline(recording, sound.pieces[0]) for sound in sounds]
    alike_db = ALIKE_DB
    if len(openings) > 3:
        spread = float(np.median([np.std(a - b) for a, b in pairwise(openings)]))
        alike_db = min(alike_db, max(1.0, ALIKE_SPREAD * spread))
    for sound in sounds:
        heard: list[np.ndarray] = []
        for outline in [_outline(recording, piece) for piece in sound.pieces]:
            if any(np.std(outline - earlier) < alike_db for earlier in heard):
                part, sound = sound.cut(len(heard))
                heard = []
                yield part
            heard.append(outline)
        yield sound


def _cut_by_length(whole: Sound, usual: float) -> Iterator[Sound]:
    """Cut a long sound at its widest pauses, as long as each part could be a take."""
    waiting = [whole]
    while waiting:
        sound = waiting.pop()
        # Parts are measured to the middle of the pause, where a word's soft end may lie.
        least, most = sound.start + SHORTEST_PART * usual, sound.end - SHORTEST_PART * usual
        pauses = [
            (after.start - before.end, at)
            for at, (before, after) in enumerate(pairwise(sound.pieces), 1)
            if least <= (before.end + after.start) / 2 <= most
        ]
        if pauses and sound.end - sound.start >= SLOW * usual:
            waiting += reversed(sound.cut(max(pauses)[1]))
        else:
            yield sound


def _outline(recording: Audio, span: Span | Sound) -> np.ndarray:
    """Return points x bands in dB. Points share out the amplitude evenly, so tempo drops out."""
    samples, rate = recording
    hop = round(rate * FRAME_SECONDS)
    size = WINDOW_FRAMES * hop
    end = min(span.end, span.start + LONGEST_SOUND_SECONDS)
    part = samples[round(span.start * rate) : round(end * rate)]
    part = np.pad(part, (0, max(0, size - len(part))))
    power = bin_power(part, np.arange(0, len(part) - size + 1, hop), hann(size)).astype(float)
    edges = [round(hz * size / rate) for hz in BAND_EDGES_HZ if hz < rate / 2]
    bands = np.add.reduceat(power[:, : edges[-1]], edges[:-1], axis=1) + LEAST_POWER
    summed = np.sqrt(bands.sum(axis=1)).cumsum()
    points = summed.searchsorted(summed[-1] * (np.arange(OUTLINE_POINTS) + 0.5) / OUTLINE_POINTS)
    return 10 * np.log10(bands[points] / bands.max() + OUTLINE_RANGE)


def _is_run(recording: Audio, sound: Sound, takes: list[np.ndarray]) -> bool:
    """Whether the halves or thirds of a sound are more like the takes than the whole of it is."""

    def difference(parts: int) -> float:
        times = np.linspace(sound.start, sound.end, parts + 1)
        outlines = [_outline(recording, Span(*span)) for span in pairwise(times)]
        return float(np.mean([np.median([np.std(o - take) for take in takes]) for o in outlines]))

    return not takes or min(difference(2), difference(3)) < difference(1)


def _why_no_voices(segments: list[Segment], rate: int, any_sound: bool) -> list[str | None]:
    def why(segment: Segment) -> str | None:
        if segment.end - segment.start > LONGEST_SOUND_SECONDS:
            return TOO_LONG
        return None if any_sound else why_noise(segment, rate)

    reasons = [why(segment) for segment in segments]
    sizes = [float(np.ptp(segment.samples)) for segment in segments]
    voices = [size for size, reason in zip(sizes, reasons, strict=True) if not reason]
    # The upper quartile, since there may be a breath for every take.
    least = FAINT * np.quantile(voices, 0.75) if voices else 0
    return [
        reason or (TOO_FAINT if size < least else None)
        for size, reason in zip(sizes, reasons, strict=True)
    ]
