"""The front end: librosa as the oracle, settings, and clips that ignore their neighbours."""

from dataclasses import asdict, replace

import numpy as np
import pytest
import safetensors.numpy
import soxr
from build_filterbanks import filterbanks
from commands import python
from trained import RATE, said

import recognizer
from recognizer import FrontEnd, shipped
from recognizer.audio import Audio
from recognizer.errors import ParameterError
from recognizer.features.augment import Augmentation, vary
from recognizer.features.cepstra import cepstra
from recognizer.features.endpoints import STEADY, find_speech
from recognizer.features.filterbank import READY_MADE, Filterbank
from recognizer.features.spectra import spectrum
from recognizer.ragged import Ragged

FRONT_END = FrontEnd(rate=RATE)
FILTERBANK = Filterbank.of(FRONT_END)


def speech_of(*clips):
    spectra = [spectrum(Audio(np.float32(clip), RATE), FILTERBANK) for clip in clips]
    return find_speech(spectra, FRONT_END)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_the_librosa_preset_equals_librosa(noise):
    import librosa

    y = said("left")
    y = np.float32(y + np.random.default_rng(0).normal(0, noise, len(y)))
    theirs = librosa.feature.mfcc(y=y, sr=RATE, n_mfcc=13, n_fft=512, hop_length=160, n_mels=40)
    ours = recognizer.mfcc(y, RATE, features="librosa", trim=False)
    np.testing.assert_allclose(ours[:, :13], theirs.T, atol=1e-3, rtol=0)


def test_the_shipped_filterbanks_are_what_librosa_makes():
    stored = safetensors.numpy.load_file(shipped.folder("features") / READY_MADE)
    assert stored.keys() == filterbanks().keys()
    for name, array in filterbanks().items():
        np.testing.assert_allclose(stored[name], array, rtol=1e-5, atol=1e-7)


def test_deltas_and_accelerations_are_differences_with_the_edges_repeated():
    values = recognizer.mfcc(said("left"), RATE, FrontEnd(hop_seconds=0.02))
    static, delta, acceleration = np.split(values, 3, axis=1)
    padded = np.pad(static, ((2, 2), (0, 0)), "edge")
    np.testing.assert_allclose(delta, padded[3:-1] - padded[1:-3], atol=1e-3)
    np.testing.assert_allclose(acceleration, padded[4:] - 2 * static + padded[:-4], atol=1e-3)


@pytest.mark.parametrize("preset", shipped.names("features", ".toml"))
def test_a_tone_lands_in_its_band(preset):
    front_end = FrontEnd.load(preset)
    front_end = replace(front_end, rate=front_end.rate or RATE)
    tone = np.sin(
        2 * np.pi * float(Filterbank.of(front_end).hz[15]) * np.arange(44100) / 44100, dtype="f"
    )
    power = spectrum(Audio(tone, 44100), Filterbank.of(front_end)).power
    assert len(power) == front_end.rate // front_end.hop + 1
    assert set(power[2:-2].argmax(axis=1)) == {15}


@pytest.mark.parametrize(("gain", "offset", "zeros"), [(1e-4, 0, 0), (1, 0.3, 0), (-1, 0, 12345)])
def test_gain_offset_and_digital_zeros_change_no_feature(gain, offset, zeros):
    clip = said("yes") + np.random.default_rng(0).normal(0, 1e-3, len(said("yes")))
    changed = recognizer.mfcc(np.pad(gain * clip + offset, zeros), RATE)
    np.testing.assert_allclose(changed, recognizer.mfcc(clip, RATE), atol=0.02)


@pytest.mark.parametrize(("rate", "offset", "zeros"), [(RATE, 0.2, 8000), (48000, 0.2, 0)])
def test_an_offset_changes_no_feature_with_padding_or_at_another_rate(rate, offset, zeros):
    clip = np.pad(said("yes"), 1000)
    clip = np.pad(clip + np.random.default_rng(0).normal(0, 1e-3, len(clip)), zeros)
    clip = clip if rate == RATE else soxr.resample(clip, RATE, rate)
    changed = recognizer.mfcc(clip + offset, rate, FRONT_END)
    np.testing.assert_allclose(changed, recognizer.mfcc(clip, rate, FRONT_END), atol=0.1)


def test_padding_is_still_dropped_after_resampling():
    clip = said("yes") + np.random.default_rng(0).normal(0, 0.01, len(said("yes")))
    padded = soxr.resample(np.pad(clip, RATE), RATE, 48000)
    assert len(recognizer.mfcc(padded, 48000)) <= len(recognizer.mfcc(clip, RATE)) + 1


def test_a_clips_features_do_not_depend_on_its_batch():
    noise = np.random.default_rng(0).normal(0, 1e-3, RATE)
    clips = [said("up"), np.zeros(900), 1e-4 * said("yes"), [0.5], np.r_[noise, said("go"), noise]]
    together = speech_of(*clips)
    values = cepstra(together.power, together.ragged, FRONT_END)
    for index, own in enumerate(np.split(values, together.ragged.starts[1:])):
        alone = speech_of(clips[index])
        np.testing.assert_allclose(own, cepstra(alone.power, alone.ragged, FRONT_END), atol=0.01)
        among = together.select(np.array([index]))
        assert [column.tolist() for column in among[2:]] == [
            column.tolist() for column in alone[2:]
        ]


def test_a_toml_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b"\xef\xbb\xbfbands = 20\r\npreemphasis = 0\r\n")
    assert FrontEnd.load(path) == FrontEnd.load(str(path)) == FrontEnd(bands=20, preemphasis=0)
    assert FrontEnd.load("default") == FrontEnd.from_dict(asdict(FrontEnd())) == FrontEnd()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"bandz = 20", "no setting 'bandz'"),
        (b"bands = 20.5", "bands must be of type int"),
        (b"bands = true", "bands must be of type int"),
        (b"hop_seconds = 10", "hop_seconds must be"),
        (b"preemphasis = nan", "preemphasis must be"),
        (b"rate = 100", "rate must be"),
        (b"bands = 10\ncepstra = 12", "12 cepstra need"),
        (b"bands = = 1", "line 1"),
        (b"\xff\xfe", "decode"),
        (None, "the presets are classic, default"),
    ],
)
def test_a_bad_settings_file_is_named_with_its_cause(tmp_path, text, cause):
    path = tmp_path / "mine.toml"
    if text:
        path.write_bytes(text)
    with pytest.raises(ParameterError, match=cause) as caught:
        FrontEnd.load(path)
    assert str(caught.value).startswith(f"{path}: ")


def test_a_ragged_batch_never_looks_across_clips():
    ragged = Ragged.of([1, 3])
    assert ragged.window((-1, 1)).tolist() == [[0, 0], [1, 2], [1, 3], [2, 3]]
    assert ragged.window((-1, 1), False).tolist() == [[-1, -1], [-1, 2], [1, 3], [2, -1]]
    assert np.array(ragged.span(np.array([0, 0, 1, 1], bool))).tolist() == [[0, 1], [0, 3]]
    assert ragged.select(np.array([1, 0]))[0].tolist() == [1, 2, 3, 0]


def test_augmentation_is_seeded_keeps_frames_in_order_and_can_be_turned_off():
    power, ragged = speech_of(said("left"), [0.5], said("yes"))[:2]
    before, spoken = power.copy(), np.ones(len(power), bool)

    def varied(how, seed):
        return vary(power, ragged, spoken, FILTERBANK, how, np.random.default_rng(seed))

    for seed in range(20):
        copy = varied(Augmentation(), seed)
        assert np.isfinite(copy.power).all() and copy.power.min() >= 0
        for clip, rows in enumerate(np.split(copy.sources, copy.ragged.starts[1:])):
            rows = rows[rows >= 0]
            assert ragged.bounds[clip] <= rows[0] and rows[-1] < ragged.bounds[clip + 1]
            assert (np.diff(rows) >= 0).all()
    np.testing.assert_array_equal(varied(Augmentation(), 19).power, copy.power)
    np.testing.assert_array_equal(power, before)
    own = slice(ragged.bounds[1])
    plain = varied(Augmentation.none(), 0).power
    np.testing.assert_allclose(plain[own], power[own], rtol=0.01, atol=1e-3 * power.max())


def test_a_pure_hum_is_called_steady_and_not_short():
    hum = np.sin(314 * np.arange(RATE, dtype=np.float32) / RATE)
    assert find_speech([spectrum(Audio(hum, RATE), FILTERBANK)], FRONT_END).faults[0] == STEADY


def test_librosa_makes_a_filterbank_where_nothing_can_be_cached():
    """numba is allowed only its own cache folder, and has none, as in a read-only install."""
    code = "from recognizer.features.filterbank import Filterbank, FrontEnd\n"
    code += "print(Filterbank.of(FrontEnd(rate=11025)).weights.shape)"
    env = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    done = python("-c", code, env=env)
    assert done.stdout.strip() == b"(177, 32)", done.stderr


@pytest.mark.parametrize("pause", [0.1, 0.6, 3])
def test_a_long_pause_is_shortened_and_the_times_stay_true(pause):
    tone = np.sin(np.arange(RATE // 5) * 0.3)
    clip = np.r_[np.zeros(RATE), tone, np.zeros(round(pause * RATE)), tone, np.zeros(RATE)]
    clip = Audio(np.float32(clip + np.random.default_rng(0).normal(0, 1e-3, len(clip))), RATE)
    speech = find_speech([spectrum(clip, FILTERBANK)], FrontEnd(rate=RATE, pause_seconds=0.16))
    loud = (speech.stop - speech.first)[0] * 0.02
    assert loud == pytest.approx(0.4 + min(pause, 0.16), abs=0.07)
    times = speech.seconds(speech.first, speech.stop, 0.02)[:, 0]
    assert times == pytest.approx([1, 1.4 + pause], abs=0.03)
