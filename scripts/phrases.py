"""Make longer, broken and damaged takes out of real ones, for tasks, tests and fitting."""

from dataclasses import replace

import numpy as np

from recognizer import FrontEnd, audio
from recognizer.features.endpoints import speech_in
from recognizer.features.filterbank import Filterbank
from recognizer.recognition.clips import read_clip


def changed(take, change, **fields):
    samples, rate = read_clip(take)
    return replace(take, samples=change(samples, rate).astype("f"), rate=rate, **fields)


def trimmed(take):
    """Return a take's loud part, with a peak of 0.5."""
    sound = read_clip(take)
    filterbank = Filterbank.of(FrontEnd(rate=sound.rate))
    speech = speech_in([sound], filterbank)
    start, end = speech.seconds(speech.first, speech.stop, filterbank.front_end.frame_seconds)[:, 0]
    samples = sound.samples[
        max(int((start - 0.03) * sound.rate), 0) : int((end + 0.03) * sound.rate)
    ]
    return audio.Audio(samples * (0.5 / np.abs(samples).max()), sound.rate)


def in_a_room(take, parts, rate, word):
    """Return the parts end to end, between margins and over faint noise."""
    samples = np.pad(np.concatenate(parts), rate // 5)
    samples = samples + np.random.default_rng(len(samples)).normal(0, 5e-4, len(samples))
    return replace(take, word=word, samples=samples.astype("f"), rate=rate)


def phrase(takes, pause_seconds=0.03):
    """Return one take that says the words of several."""
    sounds = list(map(trimmed, takes))
    pause, rate = np.zeros(round(pause_seconds * sounds[0].rate)), sounds[0].rate
    parts = [part for sound in sounds for part in (sound.samples, pause)][:-1]
    return in_a_room(takes[0], parts, rate, " ".join(take.word for take in takes))


def with_clicks(take, seconds=1.0):
    """Put a key's click, as loud as the word, some seconds before it and after it."""
    samples, rate = trimmed(take)
    time = np.arange(round(0.12 * rate)) / rate
    knock = np.exp(-time / 0.012) + 0.5 * np.exp(-np.abs(time - 0.08) / 0.006)
    click = knock * np.random.default_rng(len(samples)).normal(0, 0.2, len(time))
    pause = np.zeros(round(seconds * rate))
    return in_a_room(take, [click, pause, samples, pause, click], rate, take.word)


def clipped(take, decibels=20):
    gain = 10 ** (decibels / 20)
    return changed(take, lambda samples, _: (samples * gain / np.abs(samples).max()).clip(-1, 1))


def broken(take, seconds, share=0.5):
    """Return a take with a break in it, so far along."""
    samples, rate = trimmed(take)
    before, after = np.split(samples.copy(), [round(share * len(samples))])
    fade = np.linspace(0, 1, rate // 100, dtype="f")
    before[-len(fade) :] *= fade[::-1]
    after[: len(fade)] *= fade
    return in_a_room(take, [before, np.zeros(round(seconds * rate)), after], rate, take.word)
