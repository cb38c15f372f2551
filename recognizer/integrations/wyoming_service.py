"""A Wyoming speech-to-text service, which Home Assistant can use. It needs the `serve` extra.

The package's server reads whatever length a client announces and waits for ever, so connections
are handled here, with the package's events and framing.
"""

import asyncio
import io
import wave
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import cast

from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Describe, Info
from wyoming.ping import Ping, Pong

from recognizer import __version__
from recognizer.audio.samples import Refusal, check_format
from recognizer.errors import RecognizerError
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result

MAX_CLIENTS = 64
MAX_SECONDS = 30
MAX_AUDIO_BYTES = 8 << 20
MAX_EVENT_BYTES = 2 << 20
IDLE_SECONDS = 60.0
THREADS = 2


class _BoundedReader:
    """The two calls that ``async_read_event`` makes. asyncio itself bounds a line."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.readline, self._reader = reader.readline, reader

    async def readexactly(self, size: int) -> bytes:
        if size > MAX_EVENT_BYTES:
            raise Refusal(f"an event may hold {MAX_EVENT_BYTES >> 20} MB at most")
        return await self._reader.readexactly(size)


class _Recording:
    """One request's audio. Every chunk states its format, so none is taken from AudioStart."""

    def __init__(self) -> None:
        self._format: tuple[int, int, int] | None = None
        self._pcm = bytearray()

    def add(self, chunk: AudioChunk) -> None:
        stated = rate, width, channels = chunk.rate, chunk.width, chunk.channels
        if not all(type(number) is int for number in stated) or not 1 <= width <= 4:
            raise Refusal("rate, width and channels must be whole numbers, and width 1 to 4")
        check_format(rate, channels)
        if self._format not in (None, stated):
            raise Refusal("the audio changed format within a request")
        room = min(MAX_AUDIO_BYTES, MAX_SECONDS * rate * width * channels)
        if len(self._pcm) + len(chunk.audio) > room:
            raise Refusal(f"too long: the limit is {MAX_SECONDS} s and {MAX_AUDIO_BYTES >> 20} MB")
        self._format = stated
        self._pcm += chunk.audio

    def recognize(self, model: Recognizer) -> Result:
        rate, width, channels = self._format or (1, 1, 1)
        if not (frames := len(self._pcm) // (width * channels)):
            return Result(reason="no audio")
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as file:
            file.setparams((channels, width, rate, frames, "NONE", ""))
            file.writeframes(memoryview(self._pcm)[: frames * width * channels])
        return model.recognize(buffer.getvalue())


def _info(model: Recognizer, name: str, languages: Sequence[str]) -> Info:
    """Home Assistant lists an installed program under the languages of its installed models."""
    maker = Attribution(name="word-recognizer", url="")
    offered = AsrModel(name, maker, True, f"{len(model.words)} words", None, list(languages))
    about = "Recognizes single spoken words"
    return Info(
        asr=[AsrProgram(f"recognizer ({name})", maker, True, about, __version__, [offered])]
    )


class Service:
    """Answers each request with the word that ``recognize`` gives, or with an empty transcript.

    ``on_result`` hears of every answer, and ``on_refusal`` of why a client was turned away.
    """

    def __init__(
        self,
        model: Recognizer,
        name: str = "words",
        languages: Sequence[str] = ("en",),
        on_result: Callable[[Result], None] = lambda result: None,
        on_refusal: Callable[[str], None] = lambda cause: None,
    ) -> None:
        self._model, self._info = model, _info(model, name, languages)
        self._on_result, self._on_refusal = on_result, on_refusal
        self._pool = ThreadPoolExecutor(THREADS)
        self._clients: dict[asyncio.Task, None] = {}  # The one silent for longest comes first.

    @asynccontextmanager
    async def running(self, host: str = "127.0.0.1", port: int = 10300) -> AsyncIterator[int]:
        """Serve while the context lasts. Yields the port, which the system picks if it is 0."""
        try:
            server = await asyncio.start_server(self._accept, host, port)
        except (OSError, UnicodeError) as error:
            raise RecognizerError(f"cannot listen on {host}, port {port}: {error}") from None
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            server.close()
            for task in self._clients:
                task.cancel()
            await asyncio.gather(*self._clients, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Refusing the newcomer instead would let stalled clients lock the others out.
        if len(self._clients) >= MAX_CLIENTS:
            del self._clients[stalest := next(iter(self._clients))]
            stalest.cancel()
        task = asyncio.create_task(self._attend(reader, writer))
        self._clients[task] = None
        task.add_done_callback(lambda _: writer.transport.abort())
        task.add_done_callback(lambda _: self._clients.pop(task, None))

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.transport.set_write_buffer_limits(0)  # A reply is out before the next is made.
        with suppress(OSError, EOFError):  # It left, or it stalled: TimeoutError is an OSError.
            try:
                await self._converse(cast(asyncio.StreamReader, _BoundedReader(reader)), writer)
            except (Refusal, RecognizerError) as cause:
                self._on_refusal(str(cause))
                await _send(Error(str(cause), "refused").event(), writer)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        recording, task = _Recording(), cast(asyncio.Task, asyncio.current_task())
        while message := await _receive(reader):
            self._clients[task] = self._clients.pop(task)
            if isinstance(message, AudioChunk):
                recording.add(message)
            elif isinstance(message, Ping):
                await _send(Pong(message.text).event(), writer)
            elif Describe.is_type(message.type):
                await _send(self._info.event(), writer)
            elif Transcribe.is_type(message.type) or AudioStart.is_type(message.type):
                recording = _Recording()
            elif AudioStop.is_type(message.type):
                loop = asyncio.get_running_loop()
                result = await loop.run_in_executor(self._pool, recording.recognize, self._model)
                recording = _Recording()
                await _send(Transcript(result.word or "").event(), writer)
                self._on_result(result)
            await asyncio.sleep(0)  # Reading from a full buffer gives no other client a turn.


async def _receive(reader: asyncio.StreamReader) -> AudioChunk | Ping | Event | None:
    """Return the next event, parsed if its data is used, or None at the end."""
    try:
        async with asyncio.timeout(IDLE_SECONDS):
            event = await async_read_event(reader)
        if event and AudioChunk.is_type(event.type):
            return AudioChunk.from_event(event)
        if event and Ping.is_type(event.type):
            return Ping(str(Ping.from_event(event).text or "").encode(errors="replace").decode())
    except (AttributeError, KeyError, TypeError, RecursionError):  # The package checks no field.
        raise Refusal("not a well-formed Wyoming event") from None
    return event


async def _send(event: Event, writer: asyncio.StreamWriter) -> None:
    async with asyncio.timeout(IDLE_SECONDS):
        await async_write_event(event, writer)
