"""Check and train in the background, and keep the last model beside the corpus."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

from recognizer.diagnostics.checking import check
from recognizer.errors import CorpusError, ModelError, ParameterError, RecognizerError
from recognizer.features.encoders import checkpoints
from recognizer.files import write_atomically
from recognizer.recognition.model import Recognizer, load
from recognizer.studio.catalogue import Take, signature
from recognizer.studio.findings import Findings
from recognizer.studio.library import Library
from recognizer.training.fitting import train
from recognizer.training.recipe import BUILT_IN

MODEL, OUTCOME, SETTINGS = "words.model", "training.json", "settings.json"
# How many times the usual odds a word needs.
STRICTNESS = {"loosest": 1 / 16, "loose": 1 / 4, "usual": 1, "strict": 4, "strictest": 16}
CHOICES = {"strictness": (*STRICTNESS,), "encoder": (BUILT_IN, *checkpoints.HUB_MODELS)}
DEFAULTS = {"strictness": "usual", "encoder": BUILT_IN}
CHECKING, LEARNING = "Checking the takes", "Learning the words"
# The part of the one progress bar that each stage fills.
STAGES = {
    (CHECKING, "Reading"): (0, 0.1),
    (CHECKING, "Comparing takes"): (0.1, 0.35),
    (LEARNING, "Reading"): (0.35, 0.45),
    (LEARNING, "Baum-Welch"): (0.55, 0.95),
}


class Trainer:
    """One run at a time. Until a run succeeds, the model before it stays in use."""

    def __init__(self, library: Library, recipe: str, jobs: int | None) -> None:
        self.library, self.recipe, self.jobs = library, recipe, jobs
        self.status: dict[str, Any] = {"running": False, "error": None}
        saved = library.recall(SETTINGS, dict)
        self.settings = DEFAULTS | {k: v for k, v in saved.items() if v in CHOICES.get(k, ())}
        self._outcome, self._lock = library.recall(OUTCOME, dict), threading.RLock()
        if "findings" in self._outcome and "trained_on" not in self._outcome:
            self._outcome = Findings(library.root, library.takes()).migrated(self._outcome)
            self._remember()
        self.model: Recognizer | None = None
        self.damage: str | None = None  # Why the model that is there cannot be used.
        if (path := library.own(MODEL)).exists():
            try:
                self.model = load(path)
            except ModelError as error:
                self.damage = str(error).removeprefix(f"{path}: ")

    def _remember(self, **changes: Any) -> None:
        self._outcome = {"trained_on": ""} | self._outcome | changes
        self.library.remember(OUTCOME, self._outcome)

    def choose(self, name: str, value: str) -> None:
        """Change a setting. The strictness changes the model at once."""
        if value not in CHOICES.get(name, ()):
            raise ParameterError(f"no {name} {value!r}")
        with self._lock:
            if name == "strictness" and self.model:
                usual = self._outcome.get("threshold", self.model.decision.threshold)
                self._keep(self.model.with_threshold(usual), value)
            self.settings[name] = value
            self.library.remember(SETTINGS, self.settings)

    def _keep(self, model: Recognizer, strictness: str, **outcome: Any) -> None:
        usual, factor = model.decision.threshold, STRICTNESS[strictness]
        if factor != 1:
            model = model.with_threshold(round(factor * usual / (factor * usual + 1 - usual), 4))
        # Not `save`, which would keep a damaged file.
        write_atomically(self.library.own(MODEL), model.to_bytes())
        self._remember(threshold=usual, **outcome)
        self.model, self.damage = model, None

    def start(self) -> None:
        with self._lock:
            if not self.status["running"]:
                self.status = {"running": True, "stage": CHECKING, "share": 0}
                threading.Thread(target=self._run, daemon=True).start()

    def _progress(self, task: str, stage: str = "", done: int = 0, total: int = 1) -> None:
        low, high = STAGES.get((task, stage), (0, 0))
        share = max(low + (high - low) * done / total, self.status["share"])
        self.status = {"running": True, "stage": task, "share": share}

    def _run(self) -> None:
        error: str | None = "training failed; the terminal that started the studio says why"
        try:
            self._train(self.settings["encoder"])
            error = None
        except (RecognizerError, OSError) as cause:
            error = str(cause).replace(f"{self.library.root}/", "")
        finally:
            self.status = {"running": False, "error": error}

    def _train(self, encoder: str) -> None:
        takes = self.library.takes()
        utterances = [take.utterance for take in takes.values()]
        if not any(take.is_word for take in utterances):
            raise CorpusError("record a take of a word first")
        if encoder != BUILT_IN and not checkpoints.is_downloaded(encoder):
            self._progress(f"Downloading {checkpoints.HUB_MODELS[encoder]} MB")
            checkpoints.downloaded(encoder)
        report = check(utterances, jobs=self.jobs, progress=partial(self._progress, CHECKING))
        with self._lock:
            self._remember(findings=Findings(self.library.root, takes).saved(report.findings))
        if not any(report.words.values()):
            raise CorpusError("no take holds a word; check the microphone and record again")
        model = train(
            [take for take in utterances if not take.is_word or report.words[take.word]],
            self.recipe,
            encoder=None if encoder == BUILT_IN else encoder,
            jobs=self.jobs,
            progress=partial(self._progress, LEARNING),
        )
        with self._lock:
            trained_on = signature(takes.values())
            self._keep(model, self.settings["strictness"], trained_on=trained_on, encoder=encoder)

    def outcome(self, takes: Mapping[str, Take]) -> dict[str, Any]:
        """Describe the last model, and those findings of the last check that still hold."""
        with self._lock:
            saved, model = self._outcome, self.model
        summary = model and {
            "words": model.words,
            "takes": model.training["takes"],
            "current": saved.get("trained_on") == signature(takes.values()),
            "encoder": saved.get("encoder", BUILT_IN),
        }
        return {
            "model": summary,
            "damage": self.damage,
            "findings": Findings(self.library.root, takes).holding(saved.get("findings", [])),
            "training": self.status,
            "settings": self.settings,
            "downloads": {
                name: 0 if checkpoints.is_downloaded(name) else megabytes
                for name, megabytes in checkpoints.HUB_MODELS.items()
            },
        }
