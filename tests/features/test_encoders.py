"""The encoders' numerics: against plain loops, against `transformers`, and their promises."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT
from trained import RATE, said, trained

from recognizer import FrontEnd, audio, shipped
from recognizer.features.encoders import small, whisper
from recognizer.features.encoders.checkpoints import whisper_weights
from recognizer.features.encoders.regrid import band_map, paced, retimed
from recognizer.features.filterbank import Filterbank
from recognizer.features.spectra import spectrum
from recognizer.features.transforms import ENCODER, Bands
from recognizer.ragged import Ragged
from recognizer.training.pretrained import whisper_bands


def encoder():
    return trained("accurate").acoustics.streams[ENCODER].transform


def frames_of(*clips):
    ragged = Ragged.of(list(map(len, clips)))
    return encoder()(Bands(np.concatenate(clips), ragged, trained("accurate").front_end))


def power(frames, seed=0):
    return np.exp(np.random.default_rng(seed).normal(-3, 3, (frames, 32))).astype("f")


def by_loops(weights, density):
    """The network one step at a time, in float64."""

    def layer(x, name):
        matrix = weights[f"{name}.weight"] * weights[f"{name}.scale"].astype(float)
        return np.ravel(x) @ matrix + weights[f"{name}.bias"]

    steps, last = [], len(density) - 1
    for t in range(0, len(density), 2):
        level = density[max(t - 50, 0) : t + 3].mean(axis=1).max()
        x = (np.log(density[np.clip(np.arange(t - 2, t + 3), 0, last)].T / level + 1e-6) + 6) / 4
        for index, size in enumerate((4, 3)):
            places = range(0, len(x) - size + 1, 2)
            x = np.array([layer(x[at : at + size], f"sliding.{index}").clip(0) for at in places])
        steps.append(layer(x, "joining"))
    for index, offsets in enumerate(small.BLOCKS):
        old = dict(enumerate(steps))
        for t, x in old.items():
            near = [old.get(t + offset, 0 * x) for offset in offsets]
            steps[t] = x + layer(layer(near, f"blocks.{index}.up").clip(0), f"blocks.{index}.down")
    return np.array(steps)


@pytest.mark.parametrize("frames", [1, 2, 7, 80])
def test_the_built_in_network_equals_plain_loops(frames):
    own, clip = encoder(), power(frames)
    found, _ = own.outputs(Bands(clip, Ragged.of([frames]), trained("accurate").front_end))
    expected = by_loops(own.weights, clip.astype(float) @ own.to_density)
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("at", [30, 31])
def test_it_looks_a_quarter_of_a_second_ahead_and_no_further(at):
    front_end, clip = trained("accurate").front_end, power(60)
    other = np.concatenate([clip[:at], 100 * power(60 - at, seed=1)])
    first = np.flatnonzero(np.abs(frames_of(clip) - frames_of(other)).max(axis=1) > 1e-4)[0]
    ahead = (at - first) * front_end.frame_seconds + front_end.window_seconds / 2
    assert 0.15 < ahead <= 0.25


def test_neither_gain_nor_the_clips_beside_it_change_a_clips_frames():
    alone = frames_of(power(33))
    among = frames_of(power(5, seed=1), power(33) * np.float32(1e-6), power(4000, seed=2))
    np.testing.assert_allclose(among[5:38], alone, atol=2e-3)
    np.testing.assert_allclose((alone**2).mean(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("preset", ["default", "classic", "librosa", "whisper"])
def test_white_noise_is_flat_through_any_front_end(preset, rate):
    ours = Filterbank.of(FrontEnd(rate=RATE)).hz
    filterbank = Filterbank.of(replace(FrontEnd.load(preset), rate=rate))
    noise = audio.Audio(np.random.default_rng(0).normal(0, 0.1, 20 * rate).astype("f"), rate)
    density = spectrum(noise, filterbank).power.mean(axis=0) @ band_map(filterbank, ours)
    inside = (ours > 1.2 * filterbank.hz[0]) & (ours < filterbank.hz[-1])
    np.testing.assert_allclose(density[inside], np.median(density[inside]), rtol=0.2)
    assert not density[ours > 1.2 * rate / 2].any()


@pytest.mark.parametrize("pace", [0.5, 1, 1.3, 2])
def test_retiming_is_linear_interpolation_within_each_clip(pace):
    ragged, values = Ragged.of([1, 9, 4]), np.random.default_rng(0).normal(size=(14, 1))
    expected = [
        np.interp(np.arange(0, len(clip) - 0.99, pace), np.arange(len(clip)), clip)
        for clip in np.split(values[:, 0], [1, 10])
    ]
    found = retimed(values, ragged, pace, paced(ragged, pace))
    np.testing.assert_allclose(found[:, 0], np.concatenate(expected), atol=1e-6)


def test_a_word_at_8_khz_keeps_its_frames():
    model = trained("accurate")
    narrow = audio.resample(audio.Audio(said("down").astype("f"), RATE), 8000)
    same, other = (
        model.features(*c, trim=False)[:, 39:135] for c in (narrow, (said("left"), RATE))
    )
    wide = model.features(said("down"), RATE, trim=False)[:, 39:135]
    assert np.mean(wide[3:15] * same[3:15]) > 0.75 > 2 * np.mean(wide[3:15] * other[3:15])


def test_what_ships_is_small_and_has_a_card():
    folder = shipped.folder("models")
    assert sum(path.stat().st_size for path in folder.glob("*.safetensors")) <= 3_000_000
    assert "Whisper" in (folder / "encoder.md").read_text("utf-8")


def test_whisper_gives_what_transformers_gives(whisper_tiny):
    """From the samples on. scripts/build_whisper_reference.py made the reference."""
    samples, rate = audio.read(ROOT / "corpora/demo/stop_Annie_0.flac")
    samples = np.pad(samples, rate // 20)[: 320 * (len(samples) // 320 + 5)]
    filterbank = Filterbank.of(replace(FrontEnd.load("whisper"), rate=rate, normalize=False))
    (hz, tilt), own = whisper_bands(), spectrum(audio.Audio(samples, rate), filterbank).power[:-1]
    density = own @ band_map(filterbank, hz) * tilt
    weights = {name: own.astype("f") for name, own in whisper_weights(whisper_tiny).items()}
    twice, ragged = np.concatenate([density[:30], density]), Ragged.of([30, len(density)])
    found = whisper.encoded(weights, twice, ragged, 0.01)[0][15:, ::8]
    expected = np.load(ROOT / "tests/data/whisper-tiny.npy")
    assert np.abs(found - expected).max() < 0.05 and np.abs(found - expected).mean() < 0.005
