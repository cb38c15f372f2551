"""Find the speech in clips, and drop the silence far from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.audio import MAX_SECONDS, Audio
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import FrontEnd
from recognizer.features.spectra import Spectrum, spectra
from recognizer.ragged import Ragged

LEAST_POWER = np.float32(1e-30)
SHORTEST_WORD_SECONDS = 0.07
LEAST_CONTRAST_DB = 6.0  # Steady noise wanders by less than this; no word does.
LEAST_SYLLABLE_SECONDS = 0.1  # A shorter burst after a pause is a release or a click.

FAULTS = (None, "silent", "steady noise or hum, with no speech", "too short to be a word")
SILENT, STEADY, BRIEF = 1, 2, 3


class Speech(NamedTuple):
    """Trimmed clips. Frame numbers count from each trimmed clip's start."""

    power: np.ndarray  # (frames, bands), with each clip's loudest frame at 1 a band if normalised
    ragged: Ragged
    centre_seconds: np.ndarray  # (frames,) in the recordings. They jump where a pause was cut.
    duration_seconds: np.ndarray  # Of the whole recordings.
    clipped_seconds: np.ndarray
    first: np.ndarray  # The clearly loud part.
    stop: np.ndarray
    pause_seconds: np.ndarray  # The longest pause between two syllables.
    faults: np.ndarray  # Why a clip cannot be a word: an index into FAULTS, 0 if it can.

    def seconds(self, first: np.ndarray, stop: np.ndarray, frame_seconds: float) -> np.ndarray:
        """Return when in its recording a span of each clip starts, and when it ends."""
        rows = self.ragged.starts + np.array([first, np.maximum(stop - 1, first)])
        times = self.centre_seconds[rows] + np.array([[-0.5], [0.5]]) * frame_seconds
        return np.minimum(np.maximum(times, 0).round(3), self.duration_seconds)

    def select(self, clips: np.ndarray) -> Speech:
        rows, ragged = self.ragged.select(clips)
        columns = (column[clips] for column in self[3:])
        return Speech(self.power[rows], ragged, self.centre_seconds[rows], *columns)


def _low_level(level: np.ndarray, ragged: Ragged, dead: np.ndarray, share: float) -> np.ndarray:
    """Return the level that ``share`` of each clip's live frames lie under."""
    base = np.arange(len(ragged)) * 1024.0  # Wider than any range of decibels: one sort serves all.
    ranked = np.sort(level + ragged.spread(base))
    skip = ragged.sum(dead.astype(np.int64))
    return ranked[ragged.starts + skip + ((ragged.lengths - skip) * share).astype(np.int64)] - base


def _decibels(power: np.ndarray, ragged: Ragged) -> np.ndarray:
    """Return levels relative to each clip's peak."""
    level = 10 * np.log10(power + LEAST_POWER)
    return level - ragged.spread(ragged.max(level))


def _longest_pause(loud: np.ndarray, ragged: Ragged, syllable_frames: int) -> np.ndarray:
    """Return the most frames between two runs of loud frames that are each a syllable long."""
    reach = tuple(range(syllable_frames))
    runs = np.flatnonzero(np.append(loud, False)[ragged.window(reach, False)].all(axis=1))
    owners = np.searchsorted(ragged.bounds, runs, "right") - 1
    pauses = np.zeros(len(ragged), np.int64)
    np.maximum.at(pauses, owners[1:], (np.diff(runs) - syllable_frames) * (np.diff(owners) == 0))
    return pauses


def _kept(heard: np.ndarray, ragged: Ragged, front_end: FrontEnd) -> np.ndarray:
    """Mark the frames from a margin before the speech to one after it, but for long pauses."""
    margin, pause = (
        round(own / front_end.frame_seconds)
        for own in (front_end.margin_seconds, front_end.pause_seconds or MAX_SECONDS)
    )
    first, stop = (ragged.spread(own) for own in ragged.span(heard))
    rows, at = np.arange(len(heard)), ragged.positions
    since = rows - np.maximum.accumulate(rows * heard)
    until = np.minimum.accumulate(np.where(heard, rows, len(rows))[::-1])[::-1] - rows
    within = (since <= pause - pause // 2) | (until <= pause // 2)
    return np.where(
        (first <= at) & (at < stop), within, (first - margin <= at) & (at < stop + margin)
    )


def find_speech(clips: Sequence[Spectrum], front_end: FrontEnd) -> Speech:
    """Trim each clip to its speech and a margin, and shorten its pauses."""
    powers, origins, durations, clipped = zip(*clips, strict=True)
    power, ragged = np.concatenate(powers), Ragged.of([len(clip) for clip in powers])
    seconds = front_end.frame_seconds
    energy = power @ np.full(front_end.bands, 1 / front_end.bands, np.float32)
    peak = ragged.max(energy)
    level = _decibels(energy, ragged)
    if front_end.normalize:
        power *= ragged.spread(1 / (peak + LEAST_POWER))[:, None]

    # Weigh each band by how far it rises over the clip's own noise, whatever that noise's colour.
    dead = level < -90
    low = _low_level(level, ragged, dead, 0.2)
    quiet = (level <= ragged.spread(low + 1e-3)) & ~dead
    weights = quiet.astype(np.float32)
    noise = ragged.sum(power * weights[:, None]) / ragged.sum(weights)[:, None]
    noise += (ragged.max(power) * np.float32(0.003) + LEAST_POWER)[:, None]
    level = _decibels(np.einsum("fb,fb->f", power, ragged.spread(1 / noise)), ragged)
    dead = level < -90
    floor = _low_level(level, ragged, dead, 0.1)

    heard = level >= ragged.spread(np.maximum(-front_end.trim_db, 0.75 * floor))
    loud = level >= ragged.spread(np.maximum(-25, 0.65 * floor))
    keep = _kept(heard, ragged, front_end)
    rows, kept = np.flatnonzero(keep), Ragged.of(ragged.sum(keep.astype(np.int64)))
    pauses = _longest_pause(loud, ragged, round(LEAST_SYLLABLE_SECONDS / seconds))

    brief = ragged.sum(heard.astype(np.int64)) * seconds < SHORTEST_WORD_SECONDS
    # A pure hum rises over its own noise only where the clip's edges cut it.
    steady = (np.where(brief, low, floor) > -LEAST_CONTRAST_DB) & (ragged.lengths * seconds > 0.3)
    return Speech(
        power.take(rows, axis=0),
        kept,
        kept.spread(np.array(origins)) + ragged.positions[rows] * seconds,
        np.array(durations),
        np.array(clipped),
        *kept.span(loud[rows]),
        pauses * seconds,
        np.where(peak < 1e-16, SILENT, np.where(steady, STEADY, brief * BRIEF)),
    )


def speech_in(recordings: Sequence[Audio], filterbank: Filterbank) -> Speech:
    return find_speech(list(spectra(recordings, filterbank)), filterbank.front_end)
