import tracemalloc

import numpy as np
import pytest
from evaluation_cases import demo_model
from streams import RATE, WORDS, click, hiss, join, speech, take
from synthetic_noises import noise_scenes

from recognizer import Listener, audio
from recognizer.errors import AudioError, ParameterError
from recognizer.listening.noises import BURST, CLICK
from recognizer.listening.pauses import TOO_LONG
from recognizer.listening.segmenter import Segmenter


def hear(samples, rate=RATE, **options):
    return list(Listener(demo_model(), rate, **options).listen([samples]))


def words(samples, rate=RATE, **options):
    return [result.word for result in hear(samples, rate, **options)]


def sounds(samples, **options):
    segmenter = Segmenter(RATE, **options)
    return segmenter.feed(samples) + segmenter.flush()


@pytest.mark.parametrize("pause", [0.4, 3])
@pytest.mark.parametrize("noise", [0, 1e-3])
def test_words_come_with_their_stream_times(pause, noise):
    samples, times = speech(pause, noise)
    results = hear(samples, rejected=True)
    assert [result.word for result in results] == WORDS
    np.testing.assert_allclose([(r.start, r.end) for r in results], times, atol=0.12)


@pytest.mark.parametrize("pause", [0.1, 0.3])
def test_chunk_sizes_change_nothing(pause):
    samples, _ = join(speech()[0], click(), 0.5, hiss(3, 0.02), "yes")
    whole = hear(samples, rejected=True, pause_seconds=pause)
    assert len(whole) > len(WORDS)
    rng = np.random.default_rng(0)
    for count in (3, 100, 10_000):
        chunks = np.split(samples, np.sort(rng.integers(len(samples), size=count)))
        listener = Listener(demo_model(), RATE, rejected=True, pause_seconds=pause)
        assert list(listener.listen(chunks)) == whole


def test_a_word_is_reported_within_half_a_second_of_audio():
    samples, times = speech(1)
    listener = Listener(demo_model(), RATE)
    ends = range(800, len(samples), 800)
    reported = [end / RATE for end in ends for _ in listener.feed(samples[end - 800 : end])]
    assert all(0.2 < when - end < 0.5 for when, (_, end) in zip(reported, times, strict=True))


@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize("parts", [("yes",), ("left", 1), (1, "no"), ("down", 0.4, "go")])
def test_words_at_the_very_start_and_end(parts, noise):
    assert words(join(*parts, noise=noise)[0]) == [p for p in parts if isinstance(p, str)]


def test_flush_starts_a_new_stream():
    listener, (samples, _) = Listener(demo_model(), RATE), join(1, "yes")
    assert listener.flush() == listener.feed([]) == listener.feed(samples) == []
    first = listener.flush()
    assert len(first) == 1
    assert list(listener.listen([samples])) == first


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-9,
        lambda x: x * 1e9,
        lambda x: x / 10 + 0.5,
        lambda x: (x * 32767).astype(np.int16),
        lambda x: (x * 32767 + 32768).astype(np.uint16),
        lambda x: x[:, None].tolist(),
    ],
)
def test_gain_offset_and_type_change_no_word(change):
    assert words(change(speech()[0])) == WORDS


@pytest.mark.parametrize("rate", [22_050, 44_100, 192_000])
def test_any_rate(rate):
    samples, times = speech()
    results = hear(audio.resample(audio.Audio(samples, RATE), rate).samples, rate)
    assert [result.word for result in results] == WORDS
    assert results[-1].start == pytest.approx(times[-1][0], abs=0.1)


def test_a_pause_inside_a_word_is_kept_up_to_the_set_length():
    assert len(sounds(join(1, "go", 0.2, "down", 1)[0])) == 1
    slow, _ = join(1, "go", 0.7, "down", 2)
    assert len(sounds(slow)) == 2
    assert len(sounds(slow, pause_seconds=1)) == 1


@pytest.mark.parametrize(("before", "after"), [(0, 3e-3), (1e-4, 3e-3), (3e-3, 1e-4), (3e-3, 0)])
def test_words_either_side_of_a_step_in_the_noise(before, after):
    first, second = join(2, "yes", 0.5, noise=before), join(0.7, "no", 3, "go", 1, noise=after)
    assert words(np.concatenate([first[0], second[0]]), rejected=True) == ["yes", "no", "go"]


def test_noise_is_no_word_even_to_a_model_that_accepts_anything():
    listener = Listener(demo_model().with_threshold(0), RATE)
    assert list(listener.listen(noise_scenes(10, np.random.default_rng(1)))) == []


def test_the_boiler_is_no_word_at_any_level(real_corpora):
    boiler = audio.read(real_corpora / "noise" / "boiler.flac").samples
    scenes = noise_scenes(10, np.random.default_rng(1), boiler)
    assert list(Listener(demo_model(), RATE).listen(scenes)) == []


def test_clicks_and_bursts_are_named_unless_any_sound_may_be_a_word():
    samples, _ = join(2, click(), 1, hiss(0.8, 0.05), 1)
    assert hear(samples) == []
    assert [result.reason for result in hear(samples, rejected=True)] == [CLICK, BURST]
    left_to_the_model = hear(samples, rejected=True, any_sound=True)
    assert [result.reason in (CLICK, BURST) for result in left_to_the_model] == [False, False]


def test_a_held_pitch_may_be_a_vowel_unless_it_is_the_background_grown_louder():
    buzz = np.tile(np.linspace(-0.1, 0.1, 125), 512)
    swell = np.pad(np.hanning(RATE) ** 0.1, (2 * RATE, RATE))
    (vowel,) = hear(join(buzz * swell)[0], rejected=True)
    assert vowel.reason not in (CLICK, BURST)
    (machine,) = hear(join(buzz, noise=0.01)[0] * (0.1 + swell), rejected=True)
    assert machine.reason == BURST


def test_endless_sound_is_reported_in_bounded_memory():
    listener, (chatter, _) = Listener(demo_model(), RATE, rejected=True), join("yes", 0.15)
    tracemalloc.start()
    results = [result for _ in range(300) for result in listener.feed(chatter)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6 < 300 * chatter.nbytes
    results += listener.listen([join(1, "no", 1)[0]])
    assert [(result.word, result.reason) for result in results] == [(None, TOO_LONG), ("no", None)]
    assert (results[0].start, results[0].end) == pytest.approx(
        (0, 300 * len(chatter) / RATE), abs=0.2
    )


@pytest.mark.parametrize("ending", [(), (1,), (hiss(4, 0.1),)], ids=["end", "pause", "noise"])
def test_an_endless_sound_is_reported_however_it_ends(ending):
    samples, times = join(1, *("yes", 0.15) * 30, *ending)
    first = hear(samples, rejected=True)[0]
    assert first.reason == TOO_LONG and first.start == pytest.approx(1, abs=0.1)
    assert first.end > times[-1][1] - 2
    assert hear(samples) == []


def test_the_callers_buffer_may_be_reused():
    listener, buffer, (samples, _) = Listener(demo_model(), RATE), hiss(0.1), speech()
    results = []
    for at in range(0, len(samples) - len(buffer), len(buffer)):
        buffer[:] = samples[at : at + len(buffer)]
        results += listener.feed(buffer)
    assert results == hear(samples)


@pytest.mark.parametrize("chunk", [[0, np.nan], [1e300], np.zeros((9, 2)), b"ab", 0.5])
def test_a_bad_chunk_is_refused_and_the_stream_goes_on(chunk):
    listener = Listener(demo_model(), RATE)
    with pytest.raises(AudioError, match="stream: "):
        listener.feed(chunk)
    assert [result.word for result in listener.listen([take("yes")])] == ["yes"]


def test_bad_settings_are_refused():
    with pytest.raises(AudioError, match="sample rate"):
        Listener(demo_model(), 16)
    for pause in (0, 6, np.nan):
        with pytest.raises(ParameterError, match="pause"):
            Listener(demo_model(), RATE, pause_seconds=pause)


def test_no_reason_sends_a_listener_to_listen():
    (result,) = hear(join(1, "yes", 0.1, "left", 0.1, "down", 1)[0], rejected=True)
    assert "several words" in result.reason and "listen" not in result.reason
