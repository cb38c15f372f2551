"""What the measuring scripts share: tasks, arguments, clocks, WAV corpora and Markdown tables."""

import argparse
import csv
import os
import platform
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import recognizer
from recognizer import corpora, shipped
from recognizer.parallel.threads import job_count

RECIPES = ("fast", "accurate")
TESTS = {"digits": "test.csv", "commands": "dev.csv", "arabic": "dev.csv"}
WAKE_WORDS = "computer", "jarvis", "snowboy"


class Seconds(NamedTuple):
    cpu: float  # User and system, with child processes.
    wall: float


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def argument_parser(description, sections):
    """Return a parser that takes the corpora's folder and a choice of sections and recipes."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path, help="the folder that corpora/README.md describes")
    parser.add_argument("--sections", nargs="+", choices=sections, default=sections)
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=RECIPES)
    return parser


def takes(manifest):
    """Return a manifest's utterances, or exit with the reason."""
    try:
        return corpora.load(manifest).utterances
    except recognizer.RecognizerError as error:
        sys.exit(f"error: {error}")


def write_manifest(path, rows):
    """Write ``(path, word, speaker)`` rows."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "word", "speaker"), *rows])
    return path


def edits(found, said):
    """Return how many words must be changed, added or dropped to turn one list into the other."""
    row = list(range(len(said) + 1))
    for count, word in enumerate(found, 1):
        before, row = row, [count]
        for at, wanted in enumerate(said):
            row.append(min(before[at] + (word != wanted), before[at + 1] + 1, row[at] + 1))
    return row[-1]


def warm_up(recipe):
    """Train and recognize once, so that imports and compilation stay off the clock."""
    demo = takes(shipped.folder("corpora") / "demo" / "train.csv")
    model = recognizer.train(demo, recipe, jobs=1)
    model.recognize_many(demo * 10, jobs=1)


def _now():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime, time.perf_counter()


def timed(work, least=0.0):
    """Repeat ``work()`` for at least ``least`` seconds. Return its mean time and last result."""
    (cpu, wall), runs = _now(), 0
    while not runs or time.perf_counter() - wall < least:
        result, runs = work(), runs + 1
    cpu_after, wall_after = _now()
    return Seconds((cpu_after - cpu) / runs, (wall_after - wall) / runs), result


def interleaved(works, runs):
    """Return the median times of each work, over runs that take turns."""
    rounds = [[timed(work)[0] for work in works] for _ in range(runs)]
    return [Seconds(*map(median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]


def run(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"error: {' '.join(map(str, arguments[:6]))} failed:\n{done.stderr[-2000:]}")


def command(*arguments):
    run(sys.executable, "-m", "recognizer", *arguments)


def say(message):
    print(message, file=sys.stderr, flush=True)


def print_machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    print(
        f"{next(names, platform.machine())}, {job_count(None)} cores, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.2f} at the start."
    )


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for cells in header, ["---"] * len(header), *rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
