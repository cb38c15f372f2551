"""Every test starts its own service on a free loopback port."""

import asyncio
import re
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from evaluation_cases import demo_model
from streams import RATE, WORDS, hiss, join, pcm
from trained import both_recipes, trained
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from recognizer import RecognizerError, audio
from recognizer.integrations import wyoming_requests
from recognizer.integrations import wyoming_service as serve

HOST = "127.0.0.1"


def against_a_service(scenario, model=None):
    """Run ``scenario(port)``. Nothing may reach the loop's handler, which prints tracebacks."""
    crashes = []

    async def run():
        asyncio.get_running_loop().set_exception_handler(lambda _, crash: crashes.append(crash))
        async with serve.Service(model or demo_model()).running(HOST, 0) as port:
            await asyncio.wait_for(scenario(port), 120)

    asyncio.run(run())
    assert crashes == []


def spoken(word):
    return pcm(join(0.5, word, 0.7)[0])


def chunk(data, rate=RATE, width=2, channels=1):
    return AudioChunk(rate, width, channels, data).event()


async def transcribe(client, data, form=(RATE, 2, 1)):
    """Send what Home Assistant sends, in chunks that do not end on a whole sample."""
    await client.write_event(Transcribe(language="en").event())
    await client.write_event(AudioStart(*form).event())
    for at in range(0, len(data), 2047):
        await client.write_event(chunk(data[at : at + 2047], *form))
        await asyncio.sleep(0)
    await client.write_event(AudioStop().event())
    return Transcript.from_event(await client.read_event()).text


async def ask(port, data, form=(RATE, 2, 1)):
    async with AsyncTcpClient(HOST, port) as client:
        return await transcribe(client, data, form)


def test_twenty_clients_beside_ones_that_leave_stall_and_never_stop():
    async def endless(port):
        with pytest.raises(ConnectionError):
            async with AsyncTcpClient(HOST, port) as client:
                while True:
                    await client.write_event(chunk(bytes(32_000)))
                    await asyncio.sleep(0)

    async def leaving(port):
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(chunk(spoken("yes")))
            await client.write_event(AudioStop().event())

    async def scenario(port):
        _, stalled = await asyncio.open_connection(HOST, port)
        stalled.write(b'{"type": "audio-chunk", "payload_length": 1000}\nhalf')
        words = (WORDS * 4)[:20]
        asking = (ask(port, spoken(word)) for word in words)
        assert (await asyncio.gather(endless(port), leaving(port), *asking))[2:] == words
        stalled.close()

    against_a_service(scenario)


def test_one_connection_takes_many_requests_and_a_rejection_is_empty():
    async def scenario(port):
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(chunk(spoken("left")))  # A request that was given up.
            requests = [spoken("yes"), pcm(hiss(2)), b"", b"\0", bytes(9000), spoken("no")]
            assert [await transcribe(client, r) for r in requests] == ["yes", "", "", "", "", "no"]
            await client.write_event(Ping("é").event())
            assert Pong.from_event(await client.read_event()).text == "é"

    against_a_service(scenario)


@both_recipes
def test_the_answer_comes_once_and_before_the_audio_stops(recipe):
    async def scenario(port):
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(Transcribe().event())
            await client.write_event(chunk(pcm(join(1, "yes", 0.6)[0])))
            assert Transcript.from_event(await client.read_event()).text == "yes"
            await client.write_event(chunk(spoken("left")))
            await client.write_event(AudioStop().event())
            assert await transcribe(client, spoken("down")) == "down"

    against_a_service(scenario, trained(recipe))


def test_a_live_request_with_no_word_is_ended(monkeypatch):
    monkeypatch.setattr(wyoming_requests, "PATIENCE_SECONDS", 0.2)

    async def scenario(port):
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(Transcribe().event())
            answer = asyncio.create_task(client.read_event())
            while not answer.done():
                await client.write_event(chunk(pcm(hiss(0.05))))
                await asyncio.sleep(0.05)
            assert Transcript.from_event(answer.result()).text == ""

    against_a_service(scenario)


@both_recipes
def test_words_are_wake_words_too_for_any_time(recipe):
    async def scenario(port):
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(Describe().event())
            info = Info.from_event(await client.read_event())
            assert [word.name for word in info.wake[0].models] == list(trained(recipe).words)
            assert not info.asr[0].requires_external_vad
            assert not info.asr[0].prefers_auto_gain_enabled
            assert not info.asr[0].prefers_noise_reduction_enabled
            await client.write_event(Detect(["left"]).event())
            await client.write_event(AudioStart(RATE, 2, 1).event())
            for data in spoken("yes"), pcm(hiss(40)), spoken("left"), spoken("left"):
                await client.write_event(chunk(data))
            first, second = [Detection.from_event(await client.read_event()) for _ in range(2)]
            assert first.name == second.name == "left"
            assert 42_000 < first.timestamp < second.timestamp
            for event in AudioStop().event(), chunk(spoken("yes")), AudioStop().event():
                await client.write_event(event)
            assert NotDetected.is_type((await client.read_event()).type)
            await client.write_event(Detect(["hello"]).event())
            assert "no word 'hello'" in Error.from_event(await client.read_event()).text

    against_a_service(scenario, trained(recipe))


@pytest.mark.parametrize("form", [(16_000, 1, 1), (22_050, 2, 2), (44_100, 3, 1), (48_000, 4, 6)])
def test_any_rate_width_and_channels(form):
    rate, width, channels = form
    samples = audio.resample(audio.Audio(join(0.3, "down", 0.3)[0], RATE), rate).samples
    wide = np.repeat(samples * 2**31, channels).astype("<i4").view(np.uint8).reshape(-1, 4)
    data = (wide[:, 4 - width :] ^ (128 if width == 1 else 0)).tobytes()

    async def scenario(port):
        assert await ask(port, data, form) == "down"

    against_a_service(scenario)


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([chunk(b"ab", rate=0)], "sample rate"),
        ([chunk(b"ab", rate="fast")], "whole numbers"),
        ([chunk(b"ab", width=9)], "width"),
        ([chunk(b"ab", channels=0)], "channels"),
        ([chunk(b"ab"), chunk(b"ab", rate=8000)], "changed format"),
        ([chunk(bytes(2 * RATE))] * 31, "too long"),
        ([chunk(bytes(1 << 20), 192_000, 4, 8)] * 8 + [chunk(b"ab", 192_000, 4, 8)], "too long"),
    ],
)
def test_bad_audio_gets_an_error_event(events, cause):
    async def scenario(port):
        async with AsyncTcpClient(HOST, port) as client:
            for event in events:
                await client.write_event(event)
            assert cause in Error.from_event(await client.read_event()).text

    against_a_service(scenario)


@pytest.mark.parametrize(
    ("data", "answer"),
    [
        (b'{"type": "audio-chunk", "payload_length": 4000000000}\n', b"2 MB at most"),
        (b'{"type": "audio-chunk"}\n', b"well-formed"),
        (b"[1]\n", b"well-formed"),
        (b"GET / HTTP/1.1\r\n", None),
        (b"x" * 70_000, None),
    ],
    ids=["huge", "no format", "no object", "a browser", "no end of line"],
)
def test_a_client_of_another_protocol_is_disconnected(data, answer):
    async def scenario(port):
        reader, writer = await asyncio.open_connection(HOST, port)
        writer.write(data)
        reply = b""
        with suppress(ConnectionResetError):
            reply = await reader.read()
        writer.close()
        if answer is None:
            assert reply == b""
        else:
            assert answer in reply
        assert await ask(port, spoken("go")) == "go"

    against_a_service(scenario)


def test_a_silent_client_is_disconnected(monkeypatch):
    monkeypatch.setattr(serve, "IDLE_SECONDS", 0.01)

    async def scenario(port):
        async with AsyncTcpClient(HOST, port) as client:
            assert await client.read_event() is None

    against_a_service(scenario)


def test_when_full_the_longest_silent_client_makes_room(monkeypatch):
    monkeypatch.setattr(serve, "MAX_CLIENTS", 2)

    async def scenario(port):
        async with AsyncTcpClient(HOST, port) as busy, AsyncTcpClient(HOST, port) as silent:
            assert await transcribe(busy, spoken("yes")) == "yes"
            assert await ask(port, spoken("no")) == "no"
            assert await silent.read_event() is None
            assert await transcribe(busy, spoken("go")) == "go"

    against_a_service(scenario)


def test_a_port_in_use_is_named():
    async def scenario(port):
        with pytest.raises(RecognizerError, match=f"port {port}: "):
            async with serve.Service(demo_model()).running(HOST, port):
                pass

    against_a_service(scenario)


def test_the_command_describes_itself_on_loopback_and_stops_on_ctrl_c(tmp_path):
    async def describe(port):
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(Describe().event())
            return Info.from_event(await client.read_event())

    demo_model().save(tmp_path / "lights.model")
    command = "-m recognizer serve lights.model --port 0 --language de --language ar"
    with subprocess.Popen(
        [sys.executable, *command.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            port = re.search(r"tcp://127\.0\.0\.1:(\d+)", process.stderr.readline())[1]
            (program,) = asyncio.run(describe(int(port))).asr
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, "")
    (model,) = program.models
    assert program.installed and model.installed
    assert (model.name, model.languages) == ("lights", ["de", "ar"])


def test_the_command_serves_on_once_nobody_reads_its_log(tmp_path):
    async def requests(port):
        async with AsyncTcpClient(HOST, port) as client:
            heard = [await transcribe(client, spoken(word)) for word in ("yes", "no", "go")]
            await client.write_event(chunk(b"", rate=1))
            return heard, (await client.read_event()).type

    demo_model().save(tmp_path / "m")
    with subprocess.Popen(
        [sys.executable, "-m", "recognizer", "serve", tmp_path / "m", "--port", "0"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            port = re.search(r":(\d+)\. ", process.stderr.readline())[1]
            process.stderr.close()
            assert asyncio.run(requests(int(port))) == (["yes", "no", "go"], "error")
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait() == 130
