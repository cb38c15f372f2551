"""Measure `listen`, and print a Markdown table.

    python scripts/measure_listening.py CORPORA [--recipe fast] [--model commands=FILE]...

CORPORA holds commands/, arabic/ and noise/ (see corpora/README.md). A task with no --model is
trained on its train.csv. Words come from dev.csv.
"""

import argparse
import resource
import time
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from listening_streams import RATE, Spoken, noise_scenes, word_stream

import recognizer
from recognizer import Listener, Recognizer, Result, audio, corpora

TASKS = ("commands", "arabic")
CHUNK = RATE // 20  # What the microphone delivers.
SEED = 2024  # The defaults were tuned on other seeds.

Row = tuple[str, str]  # What, and the figure.


def read(path: str | Path) -> np.ndarray:
    return audio.resample(audio.read(path), RATE).samples


def chunks(samples: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (samples[at : at + size] for at in range(0, len(samples), size))


def hear(model: Recognizer, stream: np.ndarray) -> list[tuple[Result, float]]:
    """Return each word, with the seconds of audio that had been fed when it was reported."""
    listener, heard, fed = Listener(model, RATE), [], 0
    for chunk in chunks(stream, CHUNK):
        fed += len(chunk)
        heard += [(result, fed / RATE) for result in listener.feed(chunk)]
    return heard + [(result, fed / RATE) for result in listener.flush()]


def score(
    spoken: list[Spoken], alone: list[Result], heard: list[tuple[Result, float]]
) -> tuple[int, int, np.ndarray]:
    """Return the wrong or missed words, the insertions, and the right words' delays.

    A reported word belongs to the clip that it overlaps most. Its delay counts from where
    `recognize` ends the word in that clip alone.
    """
    first, stop = np.array([clip[1:] for clip in spoken]).T / RATE
    found: list[list[tuple[str | None, float]]] = [[] for _ in spoken]
    inserted, delays = 0, []
    for result, when in heard:
        overlap = np.minimum(stop, result.end) - np.maximum(first, result.start)
        if overlap.max() > 0:
            found[overlap.argmax()].append((result.word, when))
        else:
            inserted += 1
    for clip, own, words in zip(spoken, alone, found, strict=True):
        inserted += max(0, len(words) - 1)
        right = [when for word, when in words if word == clip.word]
        delays += [when - clip.first / RATE - (own.end or 0) for when in right[:1]]
    return len(spoken) - len(delays), inserted, np.array(delays)


def word_rows(name: str, model: Recognizer, stream: np.ndarray, spoken: list[Spoken]) -> list[Row]:
    alone = model.recognize_many([stream[clip.first : clip.stop] for clip in spoken], RATE, jobs=1)
    baseline = sum(own.word != clip.word for own, clip in zip(alone, spoken, strict=True))
    began = time.process_time()
    heard = hear(model, stream)
    core = 100 * (time.process_time() - began) * RATE / len(stream)
    wrong, inserted, delays = score(spoken, alone, heard)
    ours, theirs = 100 * (wrong + inserted) / len(spoken), 100 * baseline / len(spoken)
    errors = f"{ours:.1f}% ({wrong} + {inserted} inserted, of {len(spoken)})"
    late = int((delays > 0.5).sum())
    delay = "median {:.2f} s, 95% by {:.2f} s, at worst {:.2f} s; ".format(
        *np.percentile(delays, [50, 95, 100])
    )
    return [
        (f"Word errors, {name}", f"{errors}; `recognize` {theirs:.1f}%"),
        (f"Delay, {name}", f"{delay}{late} of {len(delays)} after 0.5 s"),
        (f"CPU, {name}", f"{core:.2f}% of a core"),
    ]


def chunk_row(model: Recognizer, stream: np.ndarray) -> Row:
    sizes = (37, 160, 1023, RATE, len(stream))
    runs = [list(Listener(model, RATE, rejected=True).listen(chunks(stream, n))) for n in sizes]
    same = bool(runs[0]) and all(run == runs[0] for run in runs)
    what = f"Results in chunks of {', '.join(f'{size:,}' for size in sizes)} samples"
    return what, "identical" if same else "different"


def noise_row(name: str, models: dict[str, Recognizer], scenes: Iterable[np.ndarray]) -> Row:
    listeners = {task: Listener(model, RATE) for task, model in models.items()}
    counts = dict.fromkeys(models, 0)
    for scene in chain([np.zeros(5 * RATE, np.float32)], scenes):
        for task, listener in listeners.items():
            counts[task] += len(listener.feed(scene))
    counts = {task: count + len(listeners[task].flush()) for task, count in counts.items()}
    figure = ", ".join(f"{task} {count}" for task, count in counts.items())
    return f"Words in an hour of {name}", figure


def resident_megabytes(model: Recognizer, stream: np.ndarray, hours: int) -> list[float]:
    """Return this process's peak memory after each hour of a looped stream."""
    listener, seconds, peaks = Listener(model, RATE), cycle(chunks(stream, RATE)), []
    for _ in range(hours):
        for second in islice(seconds, 3600):
            listener.feed(second)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)  # Linux gives kB.
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--recipe", default="accurate")
    parser.add_argument("--model", action="append", default=[], metavar="TASK=FILE")
    parser.add_argument("--hours", type=int, default=10, help="of audio for the memory figure")
    options = parser.parse_args()
    given = dict(text.partition("=")[::2] for text in options.model)
    if not given.keys() <= set(TASKS) or options.hours < 2:
        parser.error(f"TASK is one of {', '.join(TASKS)}, and --hours is at least 2")

    # Memory is measured in a process that starts now, before this one's peak has grown.
    with get_context("spawn").Pool(1) as fresh:
        boiler = read(options.corpora / "noise" / "boiler.flac")
        rng, models, rows = np.random.default_rng(SEED), {}, []
        for task in TASKS:
            folder = options.corpora / task
            model = models[task] = (
                recognizer.load(given[task])
                if task in given
                else recognizer.train(folder / "train.csv", options.recipe)
            )
            takes = corpora.load(folder / "dev.csv").utterances
            clips = [(takes[i].word, read(takes[i].path)) for i in rng.permutation(len(takes))]
            rows += word_rows(task, model, *word_stream(clips, boiler, rng))
            stream, spoken = word_stream(clips, boiler, rng, level=False)
            rows += word_rows(f"{task}, clips at their own levels", model, stream, spoken)[:1]
        minute = stream[: 60 * RATE].copy()
        rows.sort(key=lambda row: row[0].partition(",")[0], reverse=True)
        rows.append(chunk_row(model, minute))
        steady = islice(cycle(chunks(boiler, RATE)), 3600)
        rows.append(noise_row("the boiler", models, steady))
        rows.append(noise_row("the boiler, changing level", models, noise_scenes(60, rng, boiler)))
        rows.append(noise_row("synthetic noises and clicks", models, noise_scenes(60, rng)))
        first, *_, last = fresh.apply(resident_megabytes, (model, minute, options.hours))
    figure = f"{first:.1f} MB, then {last:.1f} MB"
    rows.append((f"Peak memory after 1 and {options.hours} hours", figure))

    print("| Measure | Result |\n|---|---|")
    for cells in rows:
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
