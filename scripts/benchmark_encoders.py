"""The benchmark's section on encoders: our whole recognition against a peer's network alone."""

import sys
from functools import partial
from pathlib import Path

from benchmark_tasks import at_most_per_word, spread
from common import command, interleaved, print_table, run
from onnx_models import call, embeddings

import recognizer
from recognizer import audio

CLIPS, FILES, TAKES = 100, 10, 5


def _each(work, items):
    return lambda: [work(item) for item in items]


def _spoken_part(model, sound):
    """Return the samples that our own Whisper is given, so that the peer gets no more."""
    times = model.speech(sound).centre_seconds
    return sound.samples[round(times[0] * sound.rate) :][: len(times) * model.front_end.hop]


def encoders(args, task_named, work):
    from peers import torch_whisper

    task = task_named("commands")
    sounds, files = list(map(audio.read, spread(task.paths, CLIPS))), spread(task.paths, FILES)
    accurate = task.model("accurate")
    embedded = partial(call, embeddings, [sound.samples for sound in sounds])
    whisper = recognizer.train(at_most_per_word(task.train, TAKES), encoder="whisper-base")
    whisper.save(file := work / "whisper.model")
    in_torch = _each(torch_whisper.Encoder(), [_spoken_part(whisper, sound) for sound in sounds])
    pairs = {
        "`accurate`, a clip at a time": (_each(accurate.recognize, sounds), embedded),
        "`accurate`, in a batch": (partial(accurate.recognize_many, sounds, jobs=1), embedded),
        "`whisper-base`, a clip at a time": (_each(whisper.recognize, sounds), in_torch),
        f"`whisper-base`, a new process on {FILES} files": (
            partial(command, "recognize", file, *files, "--jobs", "1"),
            partial(run, sys.executable, Path(torch_whisper.__file__), *files),
        ),
    }
    rows = []
    for name, pair in pairs.items():
        interleaved(pair, 1)
        clips = FILES if "process" in name else CLIPS
        ours, theirs = (1000 * seconds.wall / clips for seconds in interleaved(pair, 3))
        peer = "PyTorch" if "whisper" in name else "openWakeWord"
        rows.append([name, f"{ours:.1f}", peer, f"{theirs:.1f}", f"{theirs / ours:.1f}x"])
    print_table(
        "Wall time a clip, on one thread",
        ("Work", "Ours, ms", "Against", "That, ms", "Ratio"),
        rows,
    )
