"""Measure `listen` and `recognize --sequence`, and print the tables of docs/listening.md.

It needs Debian, for talk and music that nothing was trained on: they are unpacked into WORK.
"""

import argparse
import csv
import resource
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice, product
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import TESTS, WAKE_WORDS, edits, positive, print_machine, print_table, takes
from encoder import sources
from phrases import broken
from rooms import RATE, heard_in, one_after_another, room, samples_of
from synthetic_noises import noise_scenes

import recognizer
from recognizer import Listener, Utterance, audio
from recognizer.evaluation.recordings import Listening

SECTIONS = "own", "wake", "shipped", "strings", "cost"
SPEAKERS = 4
ROOMS = ("boiler", 40), ("boiler", 10), ("music", 10), ("talk", 20), ("talk", 10)
DUTCH_MINUTES = 50
WAKE_TAKES = 5


class Folders(NamedTuple):
    corpora: Path
    work: Path


@cache
def sound(folders, name):
    """Return a background, or a long recording to count false words in."""
    rng, corpora, debian = np.random.default_rng(0), folders.corpora, folders.work / "debian"

    def packaged(package, pattern):
        return (
            audio.resample(own.sound, RATE).samples
            for own in sources.packaged([package], pattern, debian)
        )

    if name == "boiler":
        return samples_of(corpora / "noise" / "boiler.flac")
    if name == "talk":
        return one_after_another(map(samples_of, sorted((corpora / "talk").iterdir())), rng, (0, 0))
    if name == "music":
        tracks = sorted(sources.unpacked("asterisk-moh-opsound-g722", debian).rglob("*.g722"))
        return one_after_another((sources.read(track).samples for track in tracks), rng, (0, 0))
    if name == "an hour of talk":
        dutch = one_after_another(
            packaged("fillets-ng-data-nl", r"/(nl)/[^/]*\.ogg$"), rng, (0, 0.5)
        )
        return np.concatenate([sound(folders, "talk"), dutch[: DUTCH_MINUTES * 60 * RATE]])
    scenes = *noise_scenes(5, rng), *noise_scenes(5, rng, sound(folders, "boiler"))
    return np.concatenate([sound(folders, "music"), *scenes])


def own_takes(corpora, task, speaker):
    """Return one speaker's training takes, and their test takes."""
    manifests, count, stop = (["train", "test"], 5, 10) if task == "digits" else (["dev"], 3, 4)
    listed = [take for name in manifests for take in takes(corpora / task / f"{name}.csv")]
    name, by_word = sorted({take.speaker for take in listed})[speaker], defaultdict(list)
    for take in sorted(listed, key=lambda take: (len(take.path), take.path)):
        by_word[take.word] += [take] * (take.speaker == name)
    parts = slice(count), slice(count, stop)
    return [[take for own in by_word.values() for take in own[part]] for part in parts]


def without_words(folders, model):
    names = "an hour of talk", "music and noise"
    return {name: heard_in(model, sound(folders, name), []) for name in names}


def own_voice(folders, task, speaker, seed):
    rng, (training, tests) = (
        np.random.default_rng([seed, speaker]),
        own_takes(folders.corpora, task, speaker),
    )
    model, boiler = recognizer.train(training, seed=seed, jobs=1), sound(folders, "boiler")
    found = {
        f"{background}, {under} dB": heard_in(
            model, *room(tests, sound(folders, background), under, rng)
        )
        for background, under in ROOMS
    }
    found["gaps of 0.02 to 0.25 s"] = heard_in(model, *room(tests, boiler, 40, rng, (0.02, 0.25)))
    training, tests = ([broken(t, rng.uniform(0.2, 0.9)) for t in own] for own in (training, tests))
    slow = recognizer.train(training, seed=seed, jobs=1)
    found["breaks of 0.2 to 0.9 s"] = heard_in(slow, *room(tests, boiler, 40, rng))
    return f"own {task}", found | without_words(folders, model)


def wake_word(folders, word, seed):
    listed = [
        Utterance(str(path), word) for path in sorted((folders.corpora / "wake" / word).iterdir())
    ]
    model = recognizer.train(listed[seed * WAKE_TAKES :][:WAKE_TAKES], seed=seed, jobs=1)
    noisy = room(listed[50:], sound(folders, "boiler"), 10, np.random.default_rng(seed))
    return "wake word", {"boiler, 10 dB": heard_in(model, *noisy)} | without_words(folders, model)


def shipped(folders, name):
    model, rng = recognizer.load(name), np.random.default_rng(0)
    tests = takes(folders.corpora / name / TESTS[name])[::3]
    found = {
        f"{background}, {under} dB": heard_in(
            model, *room(tests, sound(folders, background), under, rng)
        )
        for background, under in ROOMS
    }
    return f"shipped {name}", found | without_words(folders, model)


def print_rooms(runs):
    table = defaultdict(lambda: defaultdict(list))
    for task, found in runs:
        for name, recording in found.items():
            table[name][task].append(recording)
    tasks = list(dict.fromkeys(task for task, _ in runs))

    def cell(recordings):
        heard = Listening(recordings, 0)
        if not heard.words:
            return f"{heard.an_hour(heard.counts.false):.1f} an hour" if recordings else ""
        right, wrong, _, false = (100 * count / heard.words for count in heard.counts)
        return f"{right:.1f} ({wrong + false:.1f})"

    rows = [[name, *(cell(own[task]) for task in tasks)] for name, own in table.items()]
    usual = [own for name, own in table.items() if name.endswith("dB")]
    delays = (Listening([each for own in usual for each in own[task]], 0).delays for task in tasks)
    rows.append(["delay: median, 95%", *("{:.2f} s, {:.2f} s".format(*own) for own in delays)])
    print_table("Percent heard (wrong or extra), and false words", ["Room", *tasks], rows)


def print_strings(corpora):
    with open(corpora / "strings" / "dev.csv", encoding="utf-8") as file:
        rows, model = list(csv.DictReader(file)), recognizer.load("digits")
    found = (model.recognize_sequence(corpora / "strings" / row["path"]) for row in rows)
    said = [row["words"].split() for row in rows]
    errors = [
        edits([own.word for own in words], own) for words, own in zip(found, said, strict=True)
    ]
    cells = sum(errors), sum(map(len, said)), np.count_nonzero(errors), len(rows)
    print_table("Digit strings", ["Errors", "Words", "Wrong strings", "Strings"], [cells])


def live_cost(model, talk, minutes):
    """Return the percent of a core, the slowest chunk, and the peak memory early and at the end."""
    listener, size, slowest, peaks = Listener(model, RATE), RATE // 20, 0, []
    chunks, began = (
        cycle(np.split(talk[: len(talk) // size * size], len(talk) // size)),
        time.process_time(),
    )
    for _ in range(minutes):
        for chunk in islice(chunks, 60 * RATE // size):
            before = time.perf_counter()
            listener.feed(chunk)
            slowest = max(slowest, time.perf_counter() - before)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)  # Linux gives kB.
    share = (time.process_time() - began) / (60 * minutes)
    return (
        f"{100 * share:.2f}%",
        f"{1000 * slowest:.0f} ms",
        f"{peaks[len(peaks) // 10]:.0f} MB, then {peaks[-1]:.0f} MB",
    )


def print_cost(folders, fresh):
    model, rows = recognizer.train(own_takes(folders.corpora, "arabic", 0)[0], jobs=1), []
    for copies, minutes in (1, 60), (25, 5):
        words = (
            replace(w, name=f"{w.name} {n}") for n in range(copies) for w in model.acoustics.words
        )
        larger = replace(model, acoustics=model.acoustics.with_words(words))
        talk = sound(folders, "talk")[: 180 * RATE]
        rows.append([len(larger.words), minutes, *fresh.apply(live_cost, (larger, talk, minutes))])
    header = [
        "Words",
        "Minutes",
        "Of a core",
        "Slowest chunk",
        "Peak memory, at a tenth and the end",
    ]
    print_table("Constant talk, in chunks of 50 ms", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that corpora/README.md describes")
    parser.add_argument("work", type=Path, help="a folder for two Debian packages")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--seeds", type=positive, default=3)
    parser.add_argument("--jobs", type=positive)
    options = parser.parse_args()
    folders, seeds = Folders(options.corpora, options.work), range(options.seeds)
    print_machine()
    if "cost" in options.sections:  # In a process that starts before this one's peak has grown.
        with get_context("spawn").Pool(1) as fresh:
            print_cost(folders, fresh)
    jobs = {
        "own": (own_voice, product(("digits", "arabic"), range(SPEAKERS), seeds)),
        "wake": (wake_word, product(WAKE_WORDS, seeds)),
        "shipped": (shipped, [("commands",)]),
    }
    wanted = (jobs[name] for name in options.sections if name in jobs)
    if work := [partial(job, folders, *own) for job, each in wanted for own in each]:
        for name in "an hour of talk", "music and noise":  # Unpack them only once.
            sound(folders, name)
        with ProcessPoolExecutor(options.jobs) as pool:
            print_rooms([future.result() for future in list(map(pool.submit, work))])
    if "strings" in options.sections:
        print_strings(options.corpora)


if __name__ == "__main__":
    main()
