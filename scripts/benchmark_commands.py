"""The benchmark's section on growth: each command on an input, and on one ten times as large.

The inputs are digits, whose speed nothing was tuned on.
"""

import asyncio
import os
import subprocess
import sys
from functools import partial

import numpy as np
import soundfile
from benchmark_tasks import at_most_per_word, by_word
from common import print_table, say, timed, write_manifest

import recognizer
from recognizer import audio

SIZES = 200, 2000  # Takes.
PAUSE_SECONDS = 0.6
# A process's peak starts from its parent's, so a small one stands between.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _recording(path, rows):
    """Write the takes one after another, with pauses, over faint noise."""
    sounds = [audio.read(row[0]) for row in rows]
    pause = np.zeros(round(PAUSE_SECONDS * sounds[0].rate), "f")
    samples = np.concatenate([part for sound in sounds for part in (pause, sound.samples / 2)])
    samples += np.random.default_rng(0).normal(0, 2e-4, len(samples))
    soundfile.write(path, samples, sounds[0].rate, "PCM_16")
    return path


def _calls(task, size, work):
    """Return the arguments of each command, by its name in the table."""
    rows, out = at_most_per_word(task.train, size // 10), ["-o", work / "out.model"]
    corpus, paths = write_manifest(work / f"{size}.csv", rows), [row[0] for row in rows]
    talk = _recording(work / f"{size}.wav", rows)
    sevens = _recording(work / f"{size}-sevens.wav", (by_word(rows)["seven"] * 10)[:size])
    return {
        "`train`": ["train", corpus, *out],
        "`recognize`": ["recognize", "digits", *paths],
        "`recognize --sequence`": ["recognize", "digits", "--sequence", *paths],
        "`evaluate --report`": ["evaluate", "digits", corpus, "--report", work / "report.html"],
        "`compare`": ["compare", "digits", "commands", corpus],
        "`crossval --recipe fast`": ["crossval", corpus, "--recipe", "fast"],
        "`check`": ["check", corpus],
        "`adapt`": ["adapt", "digits", corpus, *out],
        "`add`": ["add", "commands", corpus, *out],
        "`listen`, to a file": ["listen", "digits", talk],
        "`split`": ["split", sevens, "--word", "seven", "-o", work / f"{size}-takes"],
    }


def _process(arguments):
    call = [sys.executable, "-c", MEASURED, sys.executable, "-m", "recognizer", *arguments]
    seconds, peak = timed(partial(subprocess.check_output, call, stderr=subprocess.DEVNULL))
    return seconds.wall, f"{int(peak) / 1024:.0f}"


async def _requests(model, sounds):
    """Ask a Wyoming service for each clip's word, one after another, in chunks of 64 ms."""
    from wyoming.asr import Transcribe
    from wyoming.audio import AudioChunk, AudioStart, AudioStop
    from wyoming.client import AsyncTcpClient

    from recognizer.integrations.wyoming_service import Service

    async with Service(model, "digits", ["en"], lambda _: None, say).running(
        "127.0.0.1", 0
    ) as port:
        for samples, rate in sounds:
            data, size = (samples * 32767).astype("<i2").tobytes(), 2 * round(0.064 * rate)
            chunks = (AudioChunk(rate, 2, 1, data[at:][:size]) for at in range(0, len(data), size))
            async with AsyncTcpClient("127.0.0.1", port) as client:
                for message in Transcribe(), AudioStart(rate, 2, 1), *chunks, AudioStop():
                    await client.write_event(message.event())
                await client.read_event()


def _in_python(task, size):
    model = recognizer.load("digits")
    sounds = [audio.read(row[0]) for row in at_most_per_word(task.train, size // 10)]
    works = {
        "`model.recognize`, one by one": lambda: list(map(model.recognize, sounds)),
        "`serve`, a request for each": lambda: asyncio.run(_requests(model, sounds)),
    }
    return {name: (timed(work)[0].wall, "") for name, work in works.items()}


def commands(args, task_named, work):
    task, columns = task_named("digits"), []
    for size in SIZES:
        say(f"commands: {size:,} takes")
        found = {name: _process(own) for name, own in _calls(task, size, work).items()}
        columns.append(found | _in_python(task, size))
    rows = []
    for name in columns[0]:
        (small, few_mb), (large, many_mb) = (column[name] for column in columns)
        rows.append(
            [name, f"{small:.1f}", f"{large:.1f}", f"{large / small:.1f}x", few_mb, many_mb]
        )
    small, large = (f"{size:,} takes" for size in SIZES)
    header = "Work", f"{small}, s", f"{large}, s", "Growth", f"{small}, MB", f"{large}, MB"
    print_table(f"Wall time on {os.cpu_count()} cores, and peak memory", header, rows)
