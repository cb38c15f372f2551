"""The studio's routes, and the server that runs them."""

import json
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Annotated, Any

import numpy as np
import uvicorn
from fastapi import Depends, FastAPI, Query, Request, Response

from recognizer import audio
from recognizer.audio.samples import Refusal, check_format, named
from recognizer.errors import AudioError, ModelError, RecognizerError
from recognizer.recognition.clips import read_clip
from recognizer.recognition.model import Recognizer
from recognizer.studio.guard import guard, refusal
from recognizer.studio.library import GoneError, Library
from recognizer.studio.state import shape, state_of
from recognizer.studio.streams import TakeStream, TryStream, as_take
from recognizer.studio.trainer import Trainer

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# The page keeps a take that was not saved, unless the answer is 422: it held no word.
STATUSES: dict[type, int] = {GoneError: 404, AudioError: 422}
MOST_STREAMS = 8  # A closed page leaves its stream behind.


async def _body(request: Request) -> bytes:
    return await request.body()


Upload = Annotated[bytes, Depends(_body)]


def _json(value: Any) -> Response:
    """Answer in ASCII, which carries even a file name that is not UTF-8."""
    return Response(json.dumps(value), media_type="application/json")


def _add_changes(app: FastAPI, library: Library, trainer: Trainer) -> None:
    """Add the routes that answer with the new state."""
    saved: set[str] = set()

    def state(**more: Any) -> Response:
        return _json(state_of(library, trainer) | more)

    @app.get("/api/state")
    def get_state() -> Response:
        return state()

    @app.post("/api/words")
    def add_word(word: str) -> Response:
        return state(word=library.add_word(word))

    @app.put("/api/words")
    def rename_word(word: str, to: str) -> Response:
        return state(word=library.rename_word(word, to))

    @app.delete("/api/words")
    def delete_word(word: str) -> Response:
        library.delete_word(word)
        return state()

    @app.post("/api/takes")
    def add_take(
        word: str, upload: Upload, replaces: str | None = None, once: str | None = None
    ) -> Response:
        """A page that got no answer sends its take again, with the same ``once``."""
        with library.lock:
            if once not in saved:
                library.add_take(word, as_take(upload, word), replaces)
                saved.update(filter(None, [once]))
        return state()

    @app.put("/api/takes/{key}")
    def move_take(key: str, word: str) -> Response:
        library.move_take(key, word)
        return state()

    @app.delete("/api/takes/{key}")
    def delete_take(key: str) -> Response:
        library.delete_take(key)
        return state()

    @app.post("/api/deleted/{key}/restore")
    def restore(key: str) -> Response:
        library.restore(key)
        return state()

    @app.put("/api/settings/{name}")
    def choose(name: str, value: str) -> Response:
        trainer.choose(name, value)
        return state()


def _model(trainer: Trainer) -> Recognizer:
    if trainer.model is None:
        raise ModelError("there is no model yet; train one first")
    return trainer.model


def _add_streams(app: FastAPI, trainer: Trainer) -> None:
    """Add the routes for the microphone, which comes in pieces of 16-bit samples."""
    streams: dict[str, TakeStream | TryStream] = {}

    def opened(rate: int, make: Callable[[], TakeStream | TryStream]) -> Response:
        try:
            check_format(rate, 1)
        except Refusal as cause:
            raise named("microphone", cause) from None
        streams[key := os.urandom(8).hex()] = make()
        for old in list(streams)[:-MOST_STREAMS]:
            streams.pop(old, None)
        return _json(key)

    @app.post("/api/streams/take")
    def open_take(
        rate: int, pause: Annotated[float, Query(gt=0, le=60)], any_sound: bool = False
    ) -> Response:
        return opened(rate, lambda: TakeStream(rate, pause, any_sound))

    @app.post("/api/streams/try")
    def open_try(rate: int) -> Response:
        return opened(rate, lambda: TryStream(rate, _model(trainer)))

    @app.put("/api/streams/{key}")
    def feed(key: str, upload: Upload, last: bool = False) -> Response:
        if not (stream := streams.get(key)):
            raise GoneError("the studio was started anew; try again")
        samples = np.frombuffer(upload, "<i2", len(upload) // 2) / np.float32(32768)
        return _json(stream.feed(samples, last))


def create_app(
    corpus: str | os.PathLike[str],
    recipe: str = "accurate",
    jobs: int | None = None,
    pattern: str | None = None,
) -> FastAPI:
    """Return the studio of a corpus folder, which is made if need be."""
    library = Library(corpus, pattern)
    trainer = Trainer(library, recipe, jobs)
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from the network.
    app.middleware("http")(guard)
    _add_changes(app, library, trainer)
    _add_streams(app, trainer)
    pages = {
        file.name: (file.read_bytes(), MEDIA_TYPES[suffix])
        for file in (files("recognizer.studio") / "page").iterdir()
        if (suffix := os.path.splitext(file.name)[1]) in MEDIA_TYPES
    }

    @app.exception_handler(RecognizerError)
    @app.exception_handler(OSError)
    def explain(request: Request, error: Exception) -> Response:
        return refusal(STATUSES.get(type(error), 400), str(error))

    @app.get("/api/takes/{key}")
    def play_take(key: str) -> Response:
        wav = audio.wav_bytes(read_clip(library.playable(key).utterance))
        return Response(wav, media_type="audio/wav")

    @app.get("/api/takes/{key}/shape")
    def get_shape(key: str) -> Response:
        return _json(shape(read_clip(library.playable(key).utterance)))

    @app.post("/api/training")
    def start_training() -> Response:
        trainer.start()
        return _json(trainer.status)

    @app.get("/api/training")
    def get_training() -> Response:
        return _json(trainer.status)

    @app.get("/api/model")
    def download() -> Response:
        return Response(_model(trainer).to_bytes(), media_type="application/octet-stream")

    @app.get("/")
    @app.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in pages:
            raise GoneError("no such page")
        return Response(pages[name][0], media_type=pages[name][1])

    return app


def listen_on(port: int) -> socket.socket:
    """Bind to loopback. Port 0 is any free one."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise RecognizerError(f"port {port}: {cause}; choose another with --port") from None


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until Ctrl-C."""
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
