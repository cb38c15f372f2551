"""Rebuild the built-in encoder, and what ships for the two Whispers, from public sources.

It needs Debian, with the packages ancient, flite and wamerican,
`pip install ".[formats,whisper]" torch`, and Piper as onnx_models.py says. On two cores it takes
about two and a half hours, and 10 GB in the work folder. Finished stages are not repeated.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from common import say
from encoder import knowledge, sounds, sources, synthesis, targets, teacher
from safetensors.numpy import load_file, save_file

from recognizer.features.encoders.checkpoints import HUB_MODELS, whisper_weights

MODELS = Path(__file__).resolve().parent.parent / "models"
TEACHER = "whisper-base"
SAMPLE_FRAMES = 16_000  # Of each source, for the axes and the clusters.


def gather(corpora, work):
    """Save every source. Return the paths of those with speech, and of those without."""
    (folder := work / "sounds").mkdir(parents=True, exist_ok=True)
    found = sources.real(corpora, work / "debian") | synthesis.synthetic()
    for name, (recordings, most_seconds) in found.items():
        if not (folder / f"{name}.json").exists():
            say(f"gathering {name}")
            sounds.save(folder / name, recordings, most_seconds)
    speech = sorted(found.keys() - sources.NO_SPEECH.keys())
    return ([folder / name for name in names] for names in (speech, sources.NO_SPEECH))


def taught(source, model, work):
    """Return a Whisper's frames for a source, or for the sample of it that is given."""
    path, frames = work / model / f"{source.name}.npy", source.ragged.bounds[-1]
    if not path.exists() or len(np.load(path, "r")) < frames:
        say(f"running {model} on {source.name}")
        path.parent.mkdir(exist_ok=True)
        np.save(path, teacher.taught(source, whisper_weights(model)))
    return np.load(path, "r")[:frames]


def trained(speech, no_speech, work):
    from encoder import student

    speech, no_speech = (list(map(sounds.Sounds, own)) for own in (speech, no_speech))
    weights = wanted = None
    for plan in student.ROUNDS:
        if not (path := work / f"student-{plan.name}.safetensors").exists():
            frames = [taught(source, TEACHER, work) for source in speech]
            wanted = wanted or targets.targets(speech, frames, np.random.default_rng(0))
            keep = partial(save_file, filename=path.with_suffix(".partial"))
            student.train(speech, wanted, no_speech, plan, weights, keep)
            path.with_suffix(".partial").rename(path)
        weights = load_file(path)
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that corpora/README.md describes")
    parser.add_argument("work", type=Path, help="a folder for the sound and the teacher's frames")
    names = "encoder", *HUB_MODELS
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    speech, no_speech = gather(args.corpora, args.work)
    samples = [sounds.Sounds(path, SAMPLE_FRAMES) for path in speech + no_speech]
    for name in args.only:
        rng = np.random.default_rng(0)
        if name == "encoder":
            tensors = knowledge.of_student(
                trained(speech, no_speech, args.work),
                samples[: len(speech)],
                samples[len(speech) :],
                rng,
            )
        else:
            frames = [taught(source, name, args.work) for source in samples]
            tensors = knowledge.of_whisper(
                whisper_weights(name), samples[: len(speech)], frames, rng
            )
        path = MODELS / f"{name}.safetensors"
        save_file({key: np.ascontiguousarray(array) for key, array in tensors.items()}, path)
        print(f"{path.name}: {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
