"""Reading the files that people's tools write, whole, in part, damaged and from pipes."""

import os
import sys
import threading

import numpy as np
import pytest
import soundfile
from audio_forms import REFUSED, SAME, ffmpeg, run, write_forms
from commands import pipe_in
from evaluation_cases import DEMO
from hypothesis import given, settings
from hypothesis import strategies as st

from recognizer import audio
from recognizer.errors import AudioError

CLIP = DEMO / "left_m1_0.flac"
FUZZ = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def forms(tmp_path_factory, program):
    program("sox"), program("ffmpeg")
    return write_forms(CLIP, tmp_path_factory.mktemp("forms"))


@pytest.fixture(scope="module")
def long_wav(forms):
    """Four seconds of the clip over and over."""
    path = forms[0].parent / "long.wav"
    soundfile.write(path, np.resize(audio.read(CLIP).samples, 64_000), 16_000)
    return path


def likeness(found):
    """The best correlation with the clip, at any delay, in the telephone band."""
    a, b = (audio.resample(x, 8000).samples for x in (found, audio.read(CLIP)))
    a, b = a - a.mean(), b - b.mean()
    return np.correlate(a, b, "full").max() / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_clip_by_every_route(forms, name, monkeypatch):
    path = forms[0] / name
    found = audio.read(path)
    assert found.samples.dtype == np.float32 and found.samples.ndim == 1
    assert likeness(found) > 0.94
    assert audio.sample_rate(path) == found.rate

    pipe_in(monkeypatch, path.read_bytes())
    for other in (audio.read(path.read_bytes()), audio.read("-"), audio.read(path, 0)):
        assert other.rate == found.rate
        np.testing.assert_array_equal(other.samples, found.samples)

    rate, blocks = audio.stream(path)
    blocks = list(blocks)
    assert rate == found.rate and max(map(len, blocks)) <= rate / 10
    np.testing.assert_allclose(np.concatenate(blocks), found.samples, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "cause"), list(zip(REFUSED, ["empty", "cut", "cut short", "web page"], strict=True))
)
def test_refusals_name_the_file_and_the_cause(forms, name, cause, monkeypatch, capfd):
    path = forms[1] / name
    with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
        audio.read(path)
    pipe_in(monkeypatch, path.read_bytes())
    with pytest.raises(AudioError, match=f"^standard input: .*{cause}"):
        audio.read("-")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "suffix", ["wav", "aiff", "au", "w64", "flac", "mp3", "ogg", "opus", "m4a", "webm"]
)
def test_a_cut_file_is_refused_in_any_format(long_wav, tmp_path, suffix, capfd):
    path = tmp_path / f"clip.{suffix}"
    ffmpeg(long_wav, "-movflags", "faststart", path)
    whole = audio.read(path)
    assert len(whole.samples) / whole.rate == pytest.approx(4, abs=0.1)
    with pytest.raises(AudioError, match="cut short"):
        audio.read(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["rf64.wav", "SPHERE.WAV", "big-endian.wav", "adpcm.wav"])
def test_a_cut_file_is_refused_in_any_kind_of_wav(forms, name):
    data = (forms[0] / name).read_bytes()
    with pytest.raises(AudioError, match="cut short"):
        audio.read(data[: len(data) // 2])


@pytest.mark.parametrize("options", ["-f mp3", "-f ogg", "-f webm", "-f adts", "-f aiff", "-f au"])
def test_a_header_without_a_length_loses_no_audio(long_wav, options):
    found = audio.read(ffmpeg(long_wav, *options.split(), "-"))
    assert len(found.samples) / found.rate == pytest.approx(4, abs=0.15)


def test_an_untagged_mp3_that_starts_at_a_high_bit_rate_is_read_to_its_end(forms, tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 8000)
    soundfile.write(tmp_path / "burst.wav", np.pad(noise, (0, 56_000)), 16_000)
    found = audio.read(ffmpeg(tmp_path / "burst.wav", "-q:a", "2", "-f", "mp3", "-"))
    assert len(found.samples) / found.rate == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("length", [0, 0x7FFF0000, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_placeholder_lengths_mean_unknown(length, monkeypatch):
    clip = audio.read(CLIP)
    data = audio.wav_bytes(clip)
    data = data[:40] + length.to_bytes(4, "little") + data[44:]
    pipe_in(monkeypatch, data)
    for source in (data, "-"):
        np.testing.assert_array_equal(audio.read(source).samples, clip.samples)


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg", "m4a"])
def test_a_part_equals_that_slice_of_the_whole(long_wav, tmp_path, suffix):
    path = tmp_path / f"long.{suffix}"
    ffmpeg(long_wav, path)
    whole = audio.read(path).samples
    np.testing.assert_array_equal(audio.read(path, 2.0, 2.5).samples, whole[32_000:40_000])
    np.testing.assert_array_equal(audio.read(path, 3.0, 9.0).samples, whole[48_000:])
    np.testing.assert_array_equal(audio.read(path, end=1.0).samples, whole[:16_000])
    with pytest.raises(AudioError, match="no samples after 5 s"):
        audio.read(path, 5.0)


@pytest.mark.parametrize(("start", "end"), [(-1, 1), (1, 1), (np.nan, None), (0, np.inf)])
def test_an_impossible_part_is_refused(start, end):
    with pytest.raises(AudioError, match="cannot read from"):
        audio.read(CLIP, start, end)


def test_gsm_wav_and_eight_channel_aac_are_read(long_wav, tmp_path):
    run("sox", "-V1", CLIP, "-r", "8000", "-e", "gsm-full-rate", tmp_path / "gsm.wav")
    ffmpeg(CLIP, "-ac", "8", tmp_path / "surround.m4a")
    assert likeness(audio.read(tmp_path / "gsm.wav")) > 0.85
    assert likeness(audio.read(tmp_path / "surround.m4a")) > 0.94


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("name", ["plain.wav", "piped.flac", "phone.m4a"])
def test_a_named_pipe_reads_as_the_file(forms, tmp_path, name):
    path, pipe = forms[0] / name, tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    np.testing.assert_array_equal(audio.read(pipe).samples, audio.read(path).samples)


def test_compressed_audio_on_a_pipe_spills_to_disk_up_to_a_limit(forms, monkeypatch):
    path = forms[0] / "phone.m4a"
    monkeypatch.setattr("recognizer.audio.sources.IN_MEMORY_BYTES", 1000)
    pipe_in(monkeypatch, path.read_bytes())
    np.testing.assert_array_equal(audio.read("-").samples, audio.read(path).samples)
    monkeypatch.setattr("recognizer.audio.sources.MAX_PIPE_BYTES", 2000)
    pipe_in(monkeypatch, path.read_bytes())
    with pytest.raises(AudioError, match="too long"):
        audio.read("-")


def test_without_pyav_only_its_formats_fail_and_say_what_to_install(forms, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    for name in SAME:
        if name in ("phone.m4a", "browser-webm.wav"):
            with pytest.raises(AudioError, match=f"{name}: .*pip install av"):
                audio.read(forms[0] / name)
        else:
            assert likeness(audio.read(forms[0] / name)) > 0.94
    for name in REFUSED:
        with pytest.raises(AudioError) as refusal:
            audio.read(forms[1] / name)
        assert "install" not in str(refusal.value).removeprefix(str(forms[1]))


@pytest.mark.parametrize("tag", [b"", b"ID3\x04" + bytes(6)])
def test_a_playlist_is_not_followed(forms, monkeypatch, tag):
    monkeypatch.chdir(forms[0])
    with pytest.raises(AudioError):
        audio.read(tag + b"ffconcat version 1.0\nfile plain.wav\n")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gone.wav", "no such file"), ("", "directory|denied"), ("a\0\nb", "possible file name")],
)
def test_what_cannot_be_opened_gives_one_line(tmp_path, name, cause):
    with pytest.raises(AudioError, match=cause) as refusal:
        audio.read(tmp_path / name)
    assert str(refusal.value).isprintable()


def read_or_refuse(data):
    try:
        found = audio.read(data)
    except AudioError as error:
        assert str(error).startswith("audio data: ") and "\n" not in str(error)
    else:
        assert found.samples.dtype == np.float32 and np.abs(found.samples).max() <= 2
        assert audio.MIN_RATE <= found.rate <= audio.MAX_RATE


@FUZZ
@given(st.sampled_from([b"", b"RIFF\0\0\0\0WAVE", b"fLaC", b"OggS", b"ID3"]), st.binary())
def test_any_bytes_give_audio_or_our_error(start, rest):
    read_or_refuse(start + rest)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@FUZZ
@given(
    name=st.sampled_from(SAME),
    edits=st.lists(st.tuples(st.integers(0, 80) | st.integers(0, 9000), st.binary(max_size=4))),
    length=st.none() | st.integers(0, 9000),
)
def test_any_damage_gives_audio_or_our_error(forms, name, edits, length):
    data = bytearray((forms[0] / name).read_bytes())
    for at, replacement in edits:
        data[at : at + len(replacement)] = replacement
    read_or_refuse(bytes(data[:length]))
