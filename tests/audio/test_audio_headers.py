"""What a header says is obeyed and checked: on pipes, in cut files, and in odd but whole ones."""

import io
import sys

import numpy as np
import pytest
import soundfile
from audio_forms import ffmpeg
from commands import pipe_in
from streams import RATE, pcm, speech, wav

from recognizer import audio
from recognizer.errors import AudioError


@pytest.fixture(scope="module")
def talk(tmp_path_factory, program):
    program("ffmpeg")
    path = tmp_path_factory.mktemp("headers") / "talk.wav"
    path.write_bytes(wav(speech()[0]))
    return path


def streamed(source, rate=None):
    rate, blocks = audio.stream(source, rate)
    return audio.Audio(np.concatenate(list(blocks)), rate)


def piped(monkeypatch, data, rate):
    pipe_in(monkeypatch, data)
    return streamed("-", rate)


def encoded(format, subtype="PCM_16", endian="FILE"):
    buffer = io.BytesIO()
    soundfile.write(buffer, speech()[0], RATE, subtype, endian, format)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "options",
    [
        *(f"-ar 44100 -f {kind}" for kind in ("wav", "flac", "ogg", "aiff", "au", "mp3", "mp2")),
        *(f"-ar {rate} -id3v2_version 0 -f mp3" for rate in (8000, 22_050, 44_100)),
        "-ar 48000 -q:a 2 -id3v2_version 0 -f mp3",
        "-f adts",
        "-f webm",
    ],
)
def test_a_header_on_a_pipe_outranks_the_given_rate(talk, monkeypatch, options):
    data = ffmpeg(talk, *options.split(), "-")
    found, expected = piped(monkeypatch, data, 12_345), streamed(data)
    assert found.rate == expected.rate != 12_345
    np.testing.assert_array_equal(found.samples, expected.samples)


@pytest.mark.parametrize(
    "start", [b"\xff\xff", b"\xff\xfb\x90\x00", b"\xff\xf3\x48\xc4", b"\xff\xf1\x50\x80", b"ID3\0"]
)
@pytest.mark.parametrize("rest", ["speech", "the same", "nothing"])
def test_raw_samples_that_begin_like_a_format_stay_raw(monkeypatch, start, rest):
    rests = {"speech": pcm(speech()[0]), "the same": start[:2] * 9000, "nothing": b""}
    found = piped(monkeypatch, data := start + rests[rest], RATE)
    np.testing.assert_array_equal(found.samples * 32768, np.frombuffer(data, "<i2"))


@pytest.mark.parametrize(
    "form",
    [
        *((kind,) for kind in ("WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF", "AU", "NIST", "FLAC")),
        ("WAV", "FLOAT", "BIG"),
        ("WAV", "GSM610"),
        ("W64", "MS_ADPCM"),
        ("AIFF", "IMA_ADPCM"),
        ("AU", "PCM_16", "LITTLE"),
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
    ],
    ids="-".join,
)
def test_a_cut_anywhere_in_the_samples_is_refused(form):
    data = encoded(*form)
    assert len(audio.read(data).samples) >= len(speech()[0])
    for length in np.linspace(len(data) // 2, len(data) - 200, 12).astype(int):
        with pytest.raises(AudioError, match="cut short"):
            audio.read(data[:length])


def test_chunks_around_the_samples_neither_hide_a_cut_nor_make_one():
    data, tags = encoded("WAV", "PCM_24"), b"JUNK" + (9001).to_bytes(4, "little") + bytes(9002)
    size = (len(data) - 8 + 2 * len(tags)).to_bytes(4, "little")
    tagged = b"RIFF" + size + data[8:36] + tags + data[36:] + tags
    np.testing.assert_array_equal(audio.read(tagged[:-5000]).samples, audio.read(data).samples)
    with pytest.raises(AudioError, match="cut short"):
        audio.read(tagged[: -len(tags) - 300])


def test_an_ogg_file_may_end_after_any_page_or_in_a_tag():
    data = encoded("OGG", "VORBIS")
    whole, last_page = audio.read(data).samples, data.rindex(b"OggS")
    assert 0 < len(audio.read(data[:last_page]).samples) < len(whole)
    np.testing.assert_array_equal(audio.read(data + b"TAG" + bytes(125)).samples, whole)
    for extra in (2, 20, 28):
        with pytest.raises(AudioError, match="cut short"):
            audio.read(data[: last_page + extra])


@pytest.mark.parametrize("suffix", ["m4a", "webm"])
def test_tags_that_are_not_utf8_do_no_harm(talk, tmp_path, suffix):
    path = tmp_path / f"tagged.{suffix}"
    tags = "-metadata title=cafe-1 -metadata:s:a title=cafe-2 -metadata:s:a handler_name=cafe-3"
    ffmpeg(talk, *tags.split(), path)
    latin = path.read_bytes().replace(b"cafe-", b"caf\xe9-")
    assert latin.count(b"caf\xe9-") > 1
    np.testing.assert_array_equal(audio.read(latin).samples, audio.read(path).samples)


@pytest.fixture
def wrapped_flac(real_corpora, program):
    """A whole file that libFLAC rejects, and its samples."""
    program("ffmpeg")
    path = real_corpora / "odd" / "alexa.flac"
    return path, np.frombuffer(ffmpeg(path, "-f", "f32le", "-"), "<f4")


def test_a_whole_flac_that_libsndfile_rejects_is_read_by_every_route(wrapped_flac, monkeypatch):
    path, samples = wrapped_flac
    data = path.read_bytes()
    monkeypatch.setattr("recognizer.audio.sndfile.READ_FRAMES", 1000)  # It fails part of the way.
    for found in audio.read(path), audio.read(data), streamed(path), piped(monkeypatch, data, 8000):
        np.testing.assert_array_equal(found.samples, samples)
    for first in range(0, len(samples), 500):
        part = audio.read(path, first / RATE, (first + 3000) / RATE)
        np.testing.assert_array_equal(part.samples, samples[first : first + 3000])


def test_without_pyav_that_flac_names_the_extra(wrapped_flac, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(AudioError, match=r"alexa.flac: .*`formats` extra: pip install av"):
        audio.read(wrapped_flac[0])


@pytest.mark.parametrize("source", ["plain", "wrapped"])
def test_a_damaged_flac_stays_refused(source, request, capfd):
    if source == "plain":
        data = encoded("FLAC")
    else:
        data = request.getfixturevalue("wrapped_flac")[0].read_bytes()
    for at in np.linspace(200, len(data) - 3, 40).astype(int):
        flipped = data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :]
        for damaged in data[:at], flipped, data[:at] + data[at + 2500 :]:
            with pytest.raises(AudioError, match=r"damaged|cut short"):
                audio.read(damaged)
    assert capfd.readouterr().err == ""
