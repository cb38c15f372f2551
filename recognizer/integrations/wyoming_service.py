"""A Wyoming speech-to-text and wake word service, for Home Assistant. It needs the `serve` extra.

The package's server reads whatever length a client announces and waits for ever, so connections
are handled here, with the package's events and framing.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import cast

from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect

from recognizer import __version__
from recognizer.audio.samples import Refusal
from recognizer.errors import RecognizerError
from recognizer.integrations.wyoming_requests import Request, Transcription, Waking
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result

MAX_CLIENTS = 64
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


def _info(model: Recognizer, name: str, languages: Sequence[str]) -> Info:
    """Home Assistant lists an installed program under the languages of its installed models."""
    maker, codes = Attribution(name="word-recognizer", url=""), list(languages)
    program = f"recognizer ({name})", maker, True, "Recognizes single spoken words", __version__
    offered = AsrModel(name, maker, True, f"{len(model.words)} words", None, codes)
    # Its voice detector misses short words, and gain control and noise reduction change them.
    speech_to_text = AsrProgram(
        *program,
        [offered],
        requires_external_vad=False,
        prefers_auto_gain_enabled=False,
        prefers_noise_reduction_enabled=False,
    )
    wake_words = [WakeModel(word, maker, True, word, None, codes, word) for word in model.words]
    return Info(asr=[speech_to_text], wake=[WakeProgram(*program, wake_words)])


class Service:
    """Answers each request as soon as it hears a word.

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
        request: Request = Transcription(self._model, announced=False)
        task = cast(asyncio.Task, asyncio.current_task())
        while message := await _receive(reader):
            self._clients[task] = self._clients.pop(task)
            if isinstance(message, AudioChunk):
                if request.add(message):
                    await self._answer(request, False, writer)
            elif isinstance(message, Ping):
                await _send(Pong(message.text).event(), writer)
            elif isinstance(message, Detect):
                request = Waking(self._model, message.names or ())
            elif Describe.is_type(message.type):
                await _send(self._info.event(), writer)
            elif Transcribe.is_type(message.type):
                request = Transcription(self._model, announced=True)
            elif AudioStart.is_type(message.type):
                request = request.again(announced=True)
            elif AudioStop.is_type(message.type):
                await self._answer(request, True, writer)
                request = request.again(announced=False)
            await asyncio.sleep(0)  # Reading from a full buffer gives no other client a turn.

    async def _answer(self, request: Request, last: bool, writer: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        for event, result in await loop.run_in_executor(self._pool, request.hear, last):
            await _send(event, writer)
            self._on_result(result)


async def _receive(reader: asyncio.StreamReader) -> AudioChunk | Detect | Ping | Event | None:
    """Return the next event, parsed if its data is used, or None at the end."""
    try:
        async with asyncio.timeout(IDLE_SECONDS):
            event = await async_read_event(reader)
        if event and AudioChunk.is_type(event.type):
            return AudioChunk.from_event(event)
        if event and Detect.is_type(event.type):
            return Detect([str(name) for name in Detect.from_event(event).names or ()])
        if event and Ping.is_type(event.type):
            return Ping(str(Ping.from_event(event).text or "").encode(errors="replace").decode())
    except AttributeError, KeyError, TypeError, RecursionError:  # The package checks no field.
        raise Refusal("not a well-formed Wyoming event") from None
    return event


async def _send(event: Event, writer: asyncio.StreamWriter) -> None:
    async with asyncio.timeout(IDLE_SECONDS):
        await async_write_event(event, writer)
