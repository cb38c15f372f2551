import os
import shutil
from pathlib import Path

import pytest

from recognizer.features.encoders import checkpoints

ROOT = Path(__file__).parent.parent


def need(available, what):
    """Skip for want of something outside the checkout, except in CI, where that is a failure."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def real_corpora():
    """The folder that holds digits/, commands/, arabic/ and noise/ (see corpora/README.md)."""
    folder = Path(os.environ.get("RECOGNIZER_CORPORA", ROOT.parent / "shared" / "corpora"))
    need((folder / "digits" / "train.csv").exists(), "the real corpora in $RECOGNIZER_CORPORA")
    return folder.resolve()


@pytest.fixture(scope="session")
def program():
    """Return a function that finds a program on PATH."""

    def find(name):
        need(shutil.which(name), name)
        return shutil.which(name)

    return find


@pytest.fixture(scope="session")
def whisper_tiny():
    """The hub's folder of whisper-tiny. Only CI downloads it."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache("openai/whisper-tiny", "model.safetensors")
    need(cached or os.environ.get("CI"), "whisper-tiny: train once with it")
    return checkpoints.downloaded("whisper-tiny")
