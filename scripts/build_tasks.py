"""Lay out the evaluation tasks' folders from the public downloads. See corpora/README.md."""

import argparse
import csv
import hashlib
import shutil
import sys
from pathlib import Path

import soundfile

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
COMMANDS = ("down", "go", "left", "no", "off", "on", "right", "stop", "up", "yes")
# By the SHA-1 of the speaker's id, modulo 5. The fifth group is not used.
COMMANDS_PARTS = ("train", "train", "train", "dev", None)
SILENCE_CLIPS = """
    3 33 158 189 216 252 325 522 580 623 704 727 747 796 835 861 906 926 960 1024 1050 1097
    1115 1141 1212 1257 1292 1342 1389 1428 1516 1649 1680 1708 1753 1791 1836 1915 1936 1953
    2015 2203 2240 2281 2321 2367 2419 2482 2559 2583 2612 2655 2689 2724 2752 2810 2843 2870
    2894 2935 2968 3043 3084 3125 3181 3219 3333 3391 3442 3474 3513 3535 3571 3616 3659 3697
    3767 3826 3853 3867 3915 3947 4010 4038 4072 4123 4173 4223 4300 4383 4431 4466 4490 4529
    4568 4609 4669 4719 4759 4776 4825 4865
"""
ARABIC_DEV = {2, 7, 8, 12, 21, 25}
ARABIC_UNUSED = {3, 4, 10, 14, 26, 28}
ARABIC_TAKES = 4
# Rows in the manifests that the published figures were measured on.
EXPECTED_ROWS = {
    "digits/train.csv": 2700,
    "digits/test.csv": 300,
    "commands/train.csv": 2377,
    "commands/dev.csv": 757,
    "commands/unknown.csv": 207,
    "arabic/train.csv": 2880,
    "arabic/dev.csv": 960,
}

Manifests = dict[str, list[tuple[str, str, str]]]


def to_flac(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(target, *soundfile.read(source, dtype="int16"), subtype="PCM_16")


def clips(download: Path, pattern: str) -> list[Path]:
    found = [path for path in download.glob(pattern) if not path.name.startswith(".")]
    if not found:
        sys.exit(f"{download}: has no {pattern}; is this the unpacked download?")
    return found


def digits(download: Path, out: Path) -> Manifests:
    manifests: Manifests = {"train": [], "test": []}
    (out / "recordings").mkdir(parents=True, exist_ok=True)
    for clip in clips(download, "recordings/*.wav"):
        digit, speaker, take = clip.stem.split("_")
        path = f"recordings/{clip.name}"
        shutil.copyfile(clip, out / path)
        manifests["test" if int(take) < 5 else "train"].append((path, DIGITS[int(digit)], speaker))
    return manifests


def commands(download: Path, out: Path) -> Manifests:
    manifests: Manifests = {"train": [], "dev": [], "unknown": []}
    for folder in (*COMMANDS, "_unknown_"):
        for clip in clips(download, f"{folder}/*.wav"):
            name = clip.name.partition(".")[0]
            word, _, speaker = name.partition("_nohash_")[0].rpartition("_")
            if part := COMMANDS_PARTS[int(hashlib.sha1(speaker.encode()).hexdigest(), 16) % 5]:
                path = f"{folder}/{name}.flac"
                to_flac(clip, out / path)
                manifests["unknown" if word else part].append((path, word or folder, speaker))
    for number in SILENCE_CLIPS.split():
        to_flac(clips(download, f"_silence_/{number}.*")[0], out / f"_silence_/{number}.flac")
    return manifests


def arabic(download: Path, out: Path) -> Manifests:
    manifests: Manifests = {"train": [], "dev": []}
    for clip in clips(download, "dataset/*/*.wav"):
        speaker, _, take = clip.stem.split("_")
        if int(speaker) not in ARABIC_UNUSED and int(take) <= ARABIC_TAKES:
            word = clip.parent.name
            path = f"{word}/{clip.stem}.flac"
            to_flac(clip, out / path)
            manifests["dev" if int(speaker) in ARABIC_DEV else "train"].append(
                (path, word, speaker)
            )
    to_flac(clips(download, "background_noise/boiler.wav")[0], out.parent / "noise/boiler.flac")
    return manifests


def main() -> int:
    builders = {"digits": digits, "commands": commands, "arabic": arabic}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write")
    for name in builders:
        parser.add_argument(f"--{name}", type=Path, metavar="FOLDER", help="the unpacked download")
    arguments = parser.parse_args()
    downloads = {name: folder for name in builders if (folder := getattr(arguments, name))}
    if not downloads:
        parser.error("give at least one download")

    status = 0
    for name, download in downloads.items():
        for part, rows in builders[name](download, arguments.out / name).items():
            manifest = f"{name}/{part}.csv"
            with open(arguments.out / manifest, "w", newline="", encoding="utf-8") as file:
                writer = csv.writer(file, lineterminator="\n")
                writer.writerows([("path", "word", "speaker"), *sorted(rows)])
            print(f"{manifest}: {len(rows)} clips")
            if len(rows) != EXPECTED_ROWS[manifest]:
                print(f"{manifest}: expected {EXPECTED_ROWS[manifest]} clips", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
