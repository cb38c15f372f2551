"""Arrays, channels, resampling, streams and the limits."""

import io
import os
import sys
import threading

import numpy as np
import pytest
import soundfile
from commands import pipe_in, printed_by

from recognizer import audio
from recognizer.errors import AudioError

RATE = 16_000
TONE = (0.75 * np.sin(np.arange(RATE) * 0.2)).astype(np.float32)
PCM = np.rint(TONE * 32768).astype(np.int16)


def encoded(samples, rate=RATE, subtype="FLOAT", format="WAV"):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=format)
    return buffer.getvalue()


ARRAYS = {
    "float32": TONE,
    "float16": TONE.astype(np.float16),
    "floats in 16-bit units": TONE * 32768.0,
    "huge floats": TONE.astype(float) * 2.0**600,
    "tiny floats": TONE.astype(float) * 2.0**-600,
    "int8": (PCM >> 8).astype(np.int8),
    "uint8": ((PCM >> 8) + 128).astype(np.uint8),
    "int16": PCM,
    "big-endian": PCM.astype(">i2"),
    "24 bits in int32": PCM.astype(np.int32) << 8,
    "int32": PCM.astype(np.int32) << 16,
    "int64": PCM.astype(np.int64) << 48,
    "list of ints": PCM.tolist(),
    "list of floats": TONE.tolist(),
    "frames x channels": np.stack([TONE, TONE], axis=1),
    "channels x frames": np.stack([PCM] * 8),
    "one row": TONE[None],
    "a dead channel": np.stack([np.full_like(TONE, 0.1), TONE]),
    "an inverted channel": np.stack([TONE, -TONE]),
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_any_array_gives_the_same_samples(kind):
    found = audio.from_samples(ARRAYS[kind], 16e3)
    assert found.samples.dtype == np.float32 and type(found.rate) is int
    np.testing.assert_allclose(found.samples, TONE, atol=0.01)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([], RATE, "no samples"),
        ([0.1, np.nan], RATE, "NaN"),
        ([[0.1, -np.inf]] * 9, RATE, "infinite"),
        ([[1, 2], [3]], RATE, "rectangular"),
        (["a"], RATE, "integers or floats"),
        (np.zeros((2, 2, 2)), RATE, "dimensions"),
        (np.zeros((100, audio.MAX_CHANNELS + 1)), RATE, "channels"),
        (TONE, None, "whole number"),
        (TONE, 44.1, "whole number"),
        (TONE, audio.MIN_RATE - 1, "sample rate"),
        (TONE, audio.MAX_RATE + 1, "sample rate"),
        (np.zeros(audio.MAX_SECONDS * 8000 + 1, np.int8), 8000, "too long"),
    ],
)
def test_bad_arrays_are_refused_by_name(samples, rate, cause):
    with pytest.raises(AudioError, match=f"^take 3: .*{cause}"):
        audio.from_samples(samples, rate, "take 3")


@pytest.mark.parametrize(
    ("samples", "rate", "subtype", "cause"),
    [
        (np.append(TONE, np.nan), RATE, "FLOAT", "NaN"),
        (np.stack([TONE, TONE + np.inf], axis=1), RATE, "DOUBLE", "infinite"),
        (TONE[:0], RATE, "PCM_16", "no samples"),
        (TONE, audio.MIN_RATE - 1, "PCM_16", "sample rate"),
        (TONE, audio.MAX_RATE + 1, "PCM_16", "sample rate"),
        (np.zeros((9, audio.MAX_CHANNELS + 1)), RATE, "PCM_16", "channels"),
    ],
)
def test_bad_samples_in_a_file_are_refused(samples, rate, subtype, cause):
    with pytest.raises(AudioError, match=cause):
        audio.read(encoded(samples, rate, subtype))


def test_a_float_file_in_integer_units_comes_to_full_scale():
    data = encoded(TONE * 32768)
    np.testing.assert_array_equal(audio.read(data).samples, TONE)
    np.testing.assert_array_equal(np.concatenate(list(audio.stream(data)[1])), TONE)


def test_the_length_limit_is_exact_and_applies_to_the_part():
    frames = audio.MAX_SECONDS * audio.MIN_RATE
    at_limit, past = (encoded(np.zeros(n), audio.MIN_RATE, "PCM_16") for n in (frames, frames + 1))
    assert len(audio.read(at_limit).samples) == frames
    with pytest.raises(AudioError, match="too long"):
        audio.read(past)
    assert len(audio.read(past, 1, 2).samples) == audio.MIN_RATE
    assert sum(map(len, audio.stream(past)[1])) == frames + 1


def test_wav_bytes_is_exact_and_turns_loud_audio_down():
    exact = np.array([-32768, -1, 0, 32767], np.float32) / 32768
    np.testing.assert_array_equal(audio.read(audio.wav_bytes(audio.Audio(exact, RATE)))[0], exact)
    loud = audio.read(audio.wav_bytes(audio.Audio(TONE * 3, RATE))).samples
    np.testing.assert_allclose(loud, TONE / 0.75, atol=1e-4)


@pytest.mark.parametrize("rate", [8000, RATE, 44_100])
def test_resampling_keeps_a_tone(rate):
    whole = audio.resample(audio.Audio(TONE, RATE), rate)
    expected = 0.75 * np.sin(np.arange(rate) * 0.2 * RATE / rate)
    np.testing.assert_allclose(whole.samples[500:-500], expected[500:-500], atol=1e-3)


@pytest.mark.parametrize("subtype", ["raw", "PCM_16", "PCM_24", "FLOAT"])
def test_a_pipe_hands_over_what_has_arrived(monkeypatch, subtype):
    raw = subtype == "raw"
    data = PCM.tobytes() if raw else encoded(PCM / 32768, subtype=subtype)
    reading, writing = os.pipe()
    first_block_seen, in_time = threading.Event(), []

    def write():
        with open(writing, "wb") as pipe:
            pipe.write(data[:301])  # ends inside a sample
            pipe.flush()
            in_time.append(first_block_seen.wait(30))
            pipe.write(data[301:])

    threading.Thread(target=write, daemon=True).start()
    with open(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        rate, blocks = audio.stream("-", RATE if raw else None)
        first = next(blocks)
        first_block_seen.set()
        np.testing.assert_array_equal(np.concatenate([first, *blocks]) * 32768, PCM)
    assert rate == RATE and in_time == [True]


def test_raw_samples_without_a_rate_are_refused_at_once(monkeypatch):
    pipe_in(monkeypatch, PCM.tobytes())
    with pytest.raises(AudioError, match="rate"):
        audio.stream("-")


def test_importing_loads_nothing_slow():
    loaded = printed_by("import sys, recognizer.audio, recognizer.corpora; print(*sys.modules)")
    assert not {"scipy", "librosa", "numba", "av"} & set(loaded.split())


CAPPED = """
import resource, sys
from recognizer import audio, errors
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (300 << 20),) * 2)
for source in sys.argv[1:]:
    try:
        print(len(audio.read(source).samples))
    except errors.AudioError as error:
        print(error)
print(sum(map(len, audio.stream(sys.argv[1])[1])))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_the_limits_hold_under_a_memory_cap(tmp_path):
    def sparse(name, rate, channels, frames, declared=None):
        header, size = encoded(np.zeros((0, channels)), rate, "PCM_16"), frames * channels * 2
        with open(tmp_path / name, "wb") as file:
            file.write(header[:-4] + (size if declared is None else declared).to_bytes(4, "little"))
            file.truncate(len(header) + size)
        return tmp_path / name

    longest = audio.MAX_SECONDS * audio.MAX_RATE
    hours = sparse("hours.wav", 48_000, 1, 10**8)  # 400 MB as floats
    largest = sparse("largest.wav", audio.MAX_RATE, 4, longest)  # 370 MB as floats
    unknown = sparse("unknown.wav", 48_000, 1, 10**8, declared=0xFFFFFFFF)
    endless = sparse("endless.wav", 48_000, 1, 10**9, declared=0)
    with open(endless, "rb") as stdin:
        lines = printed_by(CAPPED, hours, unknown, endless, "-", largest, "/dev/zero", stdin=stdin)
    *too_long, read, zeros, streamed = lines.splitlines()
    assert len(too_long) == 4 and all("too long" in line for line in too_long)
    assert (int(read), int(streamed)) == (longest, 10**8) and "not audio" in zeros
