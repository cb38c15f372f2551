"""The front end and the encoder on a stream equal those on a whole clip."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from streams import RATE, speech
from trained import trained

from recognizer import audio
from recognizer.features.encoders import small
from recognizer.features.filterbank import Filterbank
from recognizer.features.live import LiveBands
from recognizer.features.spectra import spectrum
from recognizer.features.transforms import ENCODER, Bands
from recognizer.ragged import Ragged


@pytest.fixture(scope="module")
def acoustics():
    return trained("accurate").acoustics


def in_chunks(feed, values, count, seed=0):
    cuts = np.sort(np.random.default_rng(seed).integers(len(values), size=count))
    return np.concatenate([feed(chunk) for chunk in np.split(values, cuts)])


@pytest.mark.parametrize("rate", [RATE, 44_100, 48_000])
def test_bands_at_any_rate_are_those_of_the_clip(acoustics, rate):
    sound = audio.Audio(speech()[0], RATE)
    whole = spectrum(sound, Filterbank.of(replace(acoustics.front_end, normalize=False))).power
    samples = audio.resample(sound, rate).samples
    first, second = (
        in_chunks(LiveBands(acoustics.filterbank, rate, 0.02).feed, samples, count)
        for count in (0, 5000)
    )
    assert_array_equal(first, second)
    assert len(whole) - len(first) <= 2
    assert_allclose(first[1:], whole[1 : len(first)], rtol=1e-4 if rate == RATE else 0.1)


@pytest.mark.parametrize("count", [3, 2000])
def test_the_encoder_gives_the_frames_of_the_clip(acoustics, count):
    encoder = acoustics.streams[ENCODER].transform
    power = LiveBands(acoustics.filterbank, RATE, 0.02).feed(speech()[0])
    whole = encoder(Bands(power, Ragged.of([len(power)]), acoustics.front_end))[:: small.STRIDE]
    live = in_chunks(encoder.running(), power, count)
    assert_array_equal(live, encoder.running()(power))
    assert len(live) == (len(power) - 1 - small.AHEAD_FRAMES) // small.STRIDE + 1
    assert_allclose(live[16:], whole[16 : len(live)], atol=1e-3)  # A clip repeats its first frame.
