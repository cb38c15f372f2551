"""`recognizer features`."""

import io

import click
lazy import numpy as np

from recognizer.cli import common
from recognizer.errors import ParameterError
from recognizer.outputs import FEATURES, write_output
lazy from recognizer.features.settings import FrontEnd
lazy from recognizer.features.transforms import MFCC
lazy from recognizer.recognition.clips import read_clip, timed_mfcc


@click.command
@click.argument("audio", help="A clip; - is standard input.")
@click.option("--output", "-o", required=True, metavar="FILE", help="A .npy or .csv file to write.")
@click.option("--model", metavar="MODEL", help="Give the frames that its word HMMs take.")
@click.option("--features", metavar="PRESET", help="Or the MFCCs of this front end.")
def features(audio: str, output: str, model: str | None, features: str | None) -> None:
    """Write the features of a clip's spoken part, a row for each frame.

    \b
    Example:
      recognizer features clip.wav -o clip.csv
    """
    if not output.lower().endswith((".npy", ".csv")):
        raise ParameterError(f"{output}: the name must end in .npy or .csv")
    if model and features:
        raise ParameterError("a model has its own front end, so --features does not go with it")
    recording = read_clip(audio)
    if model:
        opened = common.open_model(model)
        seconds, frames = opened.timed_features(recording)
        sizes = {name: len(own.variance) for name, own in opened.acoustics.streams.items()}
    else:
        seconds, frames = timed_mfcc(recording, FrontEnd.load(features or "default"), trim=True)
        sizes = {MFCC: frames.shape[1]}
    data = io.BytesIO()
    if output.lower().endswith(".npy"):
        np.save(data, frames)
    else:
        header = ",".join(["seconds", *(f"{s}_{n}" for s in sizes for n in range(sizes[s]))])
        np.savetxt(
            data, np.column_stack([seconds, frames]), "%.7g", ",", header=header, comments=""
        )
    write_output(output, FEATURES, data.getvalue())
    print(f"Wrote {len(frames):,} frames of {frames.shape[1]} to {common.printable(output)}")
