"""`recognizer train`."""

import time
from collections.abc import Iterable
from typing import Annotated

import typer

from recognizer.cli import common
from recognizer.outputs import MODEL, check_output
lazy import recognizer
lazy from recognizer.corpora.corpus import counted
lazy from recognizer.recognition.model import Recognizer

OBJECTIVES = {"ml": "ML objective (log-likelihood a frame)", "mmi": "MMI objective (a clip)"}


def save(model: Recognizer, output: str, done: str, details: Iterable[str] = ()) -> None:
    """Write a model, and tell what its making read and left out."""
    if read := model.training.get("read"):
        common.say(read)
    for line in model.training.get("notes", []):
        common.say(f"note: {line}")
    left_out = model.training.get("left_out", [])
    for line in left_out:
        common.say(f"left out {line}")
    for line in details:
        common.say(line)
    model.save(output)
    count = f", {len(left_out):,} left out" if left_out else ""
    print(f"{done}{count}. Wrote {common.printable(output)}")


def train(
    corpus: common.Corpus,
    output: common.Output,
    recipe: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="accurate, or fast: no encoder, and fewer changed copies of the takes.",
        ),
    ] = "accurate",
    features: Annotated[
        str,
        typer.Option(
            metavar="PRESET",
            help="default, classic, static, telephone, librosa, whisper or a TOML file.",
        ),
    ] = "default",
    states: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="States a word. Sized from the data by default."),
    ] = None,
    mixtures: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Gaussians a state. Sized from the data by default."),
    ] = None,
    mmi: Annotated[
        bool | None,
        typer.Option("--mmi/--no-mmi", help="End with MMI training. By default accurate does."),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="built-in (accurate's default), none, whisper-tiny or whisper-base, which "
            "download once, or a folder that holds a Whisper.",
        ),
    ] = None,
    threshold: common.Thresholds = None,
    split: common.Split = None,
    pattern: common.Pattern = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
) -> None:
    """Train a model on a folder per word, a manifest, or any common corpus layout.

    \b
    Example:
      recognizer train my-words/ -o words.model
    """

    check_output(output, MODEL)
    common.parse_thresholds(threshold)  # A slip should not cost a whole training run.
    began = time.perf_counter()
    with common.progress_bar() as progress:
        model = recognizer.train(
            corpus,
            recipe,
            features=features,
            states=states,
            mixtures=mixtures,
            mmi=mmi,
            encoder=encoder,
            seed=seed,
            split=split,
            pattern=pattern,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    objectives = [
        f"{OBJECTIVES[name]} by iteration: {' '.join(f'{value:.4g}' for value in values)}"
        for name, values in model.training["objectives"].items()
    ]
    size = f"{counted(len(model.words), 'word')} on {counted(model.training['takes'], 'take')}"
    model = common.with_thresholds(model, threshold)
    save(model, output, f"Trained {size} in {time.perf_counter() - began:.1f} s", objectives)
