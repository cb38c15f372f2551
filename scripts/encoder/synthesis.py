"""Synthetic speech: the same words in several voices, which no real source offers at this size."""

import re
import subprocess
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnx_models import call, spoken

from encoder.sounds import Recording
from encoder.sources import shuffled
from recognizer import audio

WORDS = 2400
DICTIONARY = Path("/usr/share/dict/american-english")  # Debian's wamerican
# The English words of the measured tasks, and their homophones.
LEFT_OUT = re.findall(
    r"\w+",
    """zero one won two to too three four for fore five six seven eight ate nine yes no know up down
    left right write rite on off stop go bed bird cat dog happy house marvin sheila tree wow
    backward forward follow learn visual computer jarvis snowboy""",
)
PIPER = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/john/medium/en_US-john-medium",
    "en/en_GB/cori/high/en_GB-cori-high",
)
SLOW_VOICE_WORDS = 700  # The high-quality voice takes six times as long.
FLITE = "awb", "rms", "slt", "kal16"


def words():
    """Return mostly short words: their many near neighbours are what there is to learn."""
    plain = sorted(set(re.findall(r"^[a-z]{2,8}$", DICTIONARY.read_text(), re.M)) - set(LEFT_OUT))
    stems = [word for word in plain if word[:-1] not in LEFT_OUT and not re.search("[^s]s$", word)]
    short, long = (shuffled([w for w in stems if (len(w) < 6) == own]) for own in (True, False))
    return shuffled(short[: WORDS * 3 // 4] + long[: WORDS // 4])


def piper(name):
    model, _ = (
        hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx", ".onnx.json")
    )
    rng = np.random.default_rng(0)
    for word in words()[: SLOW_VOICE_WORDS if "high" in name else None]:
        pace, text = rng.uniform(0.9, 1.3), word + rng.choice(list("..!?"))
        yield Recording(audio.Audio(*call(spoken, model, text, pace)), name, word)


def flite():
    rng = np.random.default_rng(0)
    for word in words():
        for voice in rng.permutation(FLITE)[:2].tolist():
            pace = f"duration_stretch={rng.uniform(0.85, 1.3)}"
            command = "flite", "-voice", voice, "--setf", pace, "-t", word, "-o", "/dev/stdout"
            sound = audio.read(subprocess.run(command, capture_output=True, check=True).stdout)
            yield Recording(sound, voice, word)


def synthetic():
    """As ``sources.real``."""
    found = {f"piper-{name.split('/')[2]}": piper(name) for name in PIPER} | {"flite": flite()}
    return {name: (recordings, np.inf) for name, recordings in found.items()}
