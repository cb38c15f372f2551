"""The studio's routes, and the server that runs them."""

import json
import os
import socket
from contextlib import suppress
from importlib.resources import files
from typing import Annotated, Any

import uvicorn
from fastapi import Depends, FastAPI, Query, Request, Response

from recognizer import audio
from recognizer.corpora import NOT_WORDS
from recognizer.errors import AudioError, ModelError, RecognizerError
from recognizer.features.endpoints import FAULTS, speech_in
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import HIGHEST_CHOSEN_RATE, FrontEnd
from recognizer.recognition.model import Recognizer
from recognizer.studio.guard import guard, refusal
from recognizer.studio.library import GoneError, Library
from recognizer.studio.trainer import MODEL, Trainer

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


async def _body(request: Request) -> bytes:
    return await request.body()


Upload = Annotated[bytes, Depends(_body)]


def _json(value: Any) -> Response:
    """Answer in ASCII, which carries even a file name that is not UTF-8."""
    return Response(json.dumps(value), media_type="application/json")


def _as_take(upload: bytes, word: str) -> bytes:
    """Return the upload as plain WAV, unless training would have to leave it out."""
    recording = audio.read(upload)
    front_end = FrontEnd(rate=min(recording.rate, HIGHEST_CHOSEN_RATE))
    fault = FAULTS[speech_in([recording], Filterbank.of(front_end)).faults[0]]
    if fault and word not in NOT_WORDS:
        raise AudioError(f"the take was not saved: it is {fault}")
    return audio.wav_bytes(recording)


def _state(library: Library, trainer: Trainer) -> dict[str, Any]:
    takes = library.takes()
    by_word: dict[str, list] = {word: [] for word in library.words()}
    for key, take in takes.items():
        by_word.setdefault(take.word, []).append({"id": key, "name": os.path.basename(take.path)})
    return {
        "folder": library.root.name,
        "words": [
            {"word": word, "isWord": word not in NOT_WORDS, "takes": own}
            for word, own in by_word.items()
        ],
        "deleted": [
            {"id": key, "word": own[0].word, "names": [os.path.basename(t.path) for t in own]}
            for key, own in library.deleted().items()
        ],
        **trainer.outcome(takes),
    }


def create_app(
    corpus: str | os.PathLike[str], recipe: str = "accurate", jobs: int | None = None
) -> FastAPI:
    """Return the studio of a corpus folder, which is made if need be."""
    library = Library(corpus)
    trainer = Trainer(library, recipe, jobs)
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from the network.
    app.middleware("http")(guard)
    pages = {
        file.name: (file.read_bytes(), MEDIA_TYPES[suffix])
        for file in files("recognizer.studio").iterdir()
        if (suffix := os.path.splitext(file.name)[1]) in MEDIA_TYPES
    }

    def state(**more: Any) -> Response:
        return _json(_state(library, trainer) | more)

    def model() -> Recognizer:
        if trainer.model is None:
            raise ModelError("there is no model yet; train one first")
        return trainer.model

    @app.exception_handler(RecognizerError)
    @app.exception_handler(OSError)
    def explain(request: Request, error: Exception) -> Response:
        return refusal(404 if isinstance(error, GoneError) else 400, str(error))

    @app.get("/api/state")
    def get_state() -> Response:
        return state()

    @app.post("/api/words")
    def add_word(word: str) -> Response:
        return state(word=library.add_word(word))

    @app.delete("/api/words")
    def delete_word(word: str) -> Response:
        library.delete_word(word)
        return state()

    @app.post("/api/takes")
    def add_take(word: str, upload: Upload, replaces: str | None = None) -> Response:
        library.add_take(word, _as_take(upload, word))
        if replaces:
            library.delete_take(replaces)
        return state()

    @app.get("/api/takes/{key}")
    def play_take(key: str) -> Response:
        return Response(audio.wav_bytes(audio.read(library.take(key).path)), media_type="audio/wav")

    @app.delete("/api/takes/{key}")
    def delete_take(key: str) -> Response:
        library.delete_take(key)
        return state()

    @app.post("/api/deleted/{key}/restore")
    def restore(key: str) -> Response:
        library.restore(key)
        return state()

    @app.post("/api/training")
    def start_training() -> Response:
        trainer.start()
        return _json(trainer.status)

    @app.get("/api/training")
    def get_training() -> Response:
        return _json(trainer.status)

    @app.post("/api/recognize")
    def recognize(upload: Upload, pause: Annotated[float, Query(ge=0, le=60)] = 0) -> Response:
        return _json(model().recognize(upload, pause_seconds=pause).to_dict(top=3))

    @app.get("/api/model")
    def download() -> Response:
        model()
        headers = {"Content-Disposition": f'attachment; filename="{MODEL}"'}
        return Response(library.own(MODEL).read_bytes(), 200, headers, "application/octet-stream")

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
