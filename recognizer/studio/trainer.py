"""Check and train in the background, and keep the last model beside the corpus."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from recognizer.diagnostics.checking import check
from recognizer.errors import CorpusError, ModelError, RecognizerError
from recognizer.files import write_atomically
from recognizer.recognition.model import Recognizer, load
from recognizer.studio.library import Library
from recognizer.training.fitting import train

MODEL, OUTCOME = "words.model", "training.json"


def _signature(keys: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(sorted(keys)).encode()).hexdigest()


class Trainer:
    """One run at a time. Until a run succeeds, the model before it stays in use."""

    def __init__(self, library: Library, recipe: str, jobs: int | None) -> None:
        self.library, self.recipe, self.jobs = library, recipe, jobs
        self.status: dict[str, Any] = {"running": False, "error": None}
        self.model: Recognizer | None = None
        self._lock = threading.Lock()
        with suppress(ModelError):  # None yet, or another version's: the page offers to train.
            self.model = load(library.own(MODEL))

    def start(self) -> None:
        with self._lock:
            if not self.status["running"]:
                self._progress("Checking", "starting", 0, 1)
                threading.Thread(target=self._run, daemon=True).start()

    def _progress(self, task: str, stage: str, done: int, total: int) -> None:
        stage = f"{task}: {stage}"
        self.status = {"running": True, "stage": stage, "done": int(done), "total": int(total)}

    def _run(self) -> None:
        error: str | None = "training failed; the terminal that started the studio says why"
        try:
            self._train()
            error = None
        except (RecognizerError, OSError) as cause:
            error = str(cause)
        finally:
            self.status = {"running": False, "error": error}

    def _train(self) -> None:
        library, takes = self.library, self.library.takes()
        if not any(take.is_word for take in takes.values()):
            raise CorpusError("record a take of a word first")
        report = check(takes.values(), jobs=self.jobs, progress=partial(self._progress, "Checking"))
        keys = {take.path: key for key, take in takes.items()}
        findings = [
            {
                "kind": finding.kind,
                "word": finding.word,
                "take": keys.get(finding.path or ""),
                "other": finding.other,
                "message": finding.message.replace(f"{library.root}{os.sep}", ""),
            }
            for finding in report.findings
        ]
        library.remember(OUTCOME, {**library.recall(OUTCOME, dict), "findings": findings})
        if not any(report.words.values()):
            raise CorpusError("no take holds a word; check the microphone and record again")
        ready = [take for take in takes.values() if not take.is_word or report.words[take.word]]
        model = train(
            ready, self.recipe, jobs=self.jobs, progress=partial(self._progress, "Training")
        )
        # Not `save`, which would keep a damaged file.
        write_atomically(library.own(MODEL), model.to_bytes())
        library.remember(OUTCOME, {"findings": findings, "takes": _signature(takes)})
        self.model = model

    def outcome(self, keys: Iterable[str]) -> dict[str, Any]:
        """Describe the last model, and what was found in the takes that are still there."""
        saved, present, model = self.library.recall(OUTCOME, dict), set(keys), self.model
        findings = [f for f in saved.get("findings", []) if f["take"] in present or not f["take"]]
        summary = model and {
            "words": model.words,
            "takes": model.training["takes"],
            "current": saved.get("takes") == _signature(present),
        }
        return {"model": summary, "findings": findings, "training": self.status}
