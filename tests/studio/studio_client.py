"""The studio's server, called as its page calls it."""

import time

import numpy as np
from fastapi.testclient import TestClient
from one_voice import one_voice, wav

from recognizer.studio.app import create_app


def open_studio(folder, recipe="fast", pattern=None):
    return TestClient(create_app(folder, recipe, 1, pattern), base_url="http://127.0.0.1:8737")


def add(studio, word, take=None, **query):
    take = take or one_voice("yes", 1)[0]
    return studio.post("/api/takes", params={"word": word, **query}, content=wav(take))


def takes(studio):
    """Return the ids of each word's takes, the oldest first."""
    *words, _ = studio.get("/api/state").json()["words"]
    return {entry["word"]: [take["id"] for take in entry["takes"][::-1]] for entry in words}


def train(studio):
    status = studio.post("/api/training").json()
    while status["running"]:
        time.sleep(0.02)
        status = studio.get("/api/training").json()
    return studio.get("/api/state").json()


def tried(studio, take):
    key = studio.post("/api/streams/try", params={"rate": take.rate}).json()
    samples = np.round(32767 * take.samples).astype("<i2").tobytes()
    return studio.put(f"/api/streams/{key}?last=true", content=samples).json()["answers"]
