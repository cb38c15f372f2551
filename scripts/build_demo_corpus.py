"""Synthesise the demo corpus with espeak-ng.

Usage: python scripts/build_demo_corpus.py [FOLDER]
"""

import argparse
import csv
import subprocess
from pathlib import Path

import numpy as np
import soundfile

from recognizer import audio

RATE = 16_000
WORDS = ("down", "go", "left", "no", "right", "stop", "up", "yes")
OTHER_WORDS = (
    *("banana", "chair", "elephant", "fish", "garden", "hello"),
    *("kitchen", "music", "orange", "purple", "seven", "window"),
)
# espeak-ng voice variants.
TRAIN_VOICES = (
    *("m1", "m3", "m4", "m6", "m7", "f1", "f3"),
    *("f4", "Andy", "Annie", "linda", "steph", "david", "john"),
)
TEST_VOICES = ("m5", "f2", "Denis", "belinda")
TAKES = 2
MARGIN_SECONDS = 0.06
# Coarse steps under the noise floor cost nothing audible, and FLAC stores them in far fewer bytes.
STEP = 2.0**-9


def synthesise(word: str, voice: str, random: np.random.Generator) -> np.ndarray:
    speed, pitch = random.integers(150, 211), random.integers(35, 66)
    command = ["espeak-ng", "--stdout", "-v", f"en-us+{voice}", f"-s{speed}", f"-p{pitch}", word]
    wav = subprocess.run(command, check=True, capture_output=True).stdout
    samples = audio.resample(audio.read(wav), RATE).samples
    samples = samples / np.abs(samples).max()
    loud = np.flatnonzero(np.abs(samples) > 0.02)
    samples = np.pad(samples[loud[0] : loud[-1] + 1], round(MARGIN_SECONDS * RATE))
    samples = samples * random.uniform(0.5, 0.8) + random.normal(0, STEP / 2, len(samples))
    return np.round(samples / STEP) * STEP


def write_part(folder: Path, name: str, takes: list[tuple[str, str, int]]) -> None:
    with open(folder / f"{name}.csv", "w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["path", "word", "speaker"])
        for word, voice, take in takes:
            # Other words are filed as "not a word", so the folder's vocabulary is the manifests'.
            label = word if word in WORDS else "_unknown_"
            path = f"{label}_{voice}_{take}.flac"
            random = np.random.default_rng(list(path.encode()))
            soundfile.write(
                folder / path, synthesise(word, voice, random), RATE, "PCM_16", compression_level=1
            )
            rows.writerow([path, word, voice])


def main() -> None:
    parser = argparse.ArgumentParser(description="Synthesise the demo corpus with espeak-ng.")
    default = Path(__file__).parent.parent / "corpora" / "demo"
    parser.add_argument("folder", nargs="?", type=Path, default=default)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, voices in (("train", TRAIN_VOICES), ("test", TEST_VOICES)):
        write_part(folder, name, [(w, v, t) for w in WORDS for v in voices for t in range(TAKES)])
    others = [(w, TEST_VOICES[n % len(TEST_VOICES)], n) for n, w in enumerate(OTHER_WORDS)]
    write_part(folder, "other", others)


if __name__ == "__main__":
    main()
