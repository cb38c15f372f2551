"""`recognizer train`."""

import time
from collections.abc import Iterable, Sequence

import click

from recognizer.cli import common
from recognizer.outputs import MODEL, check_output
from recognizer.wording import counted
lazy import recognizer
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


@click.command
@common.corpus
@common.output
@click.option(
    "--recipe",
    default="accurate",
    metavar="NAME",
    help="accurate, or fast: no encoder, and fewer changed copies of the takes.",
)
@click.option(
    "--features",
    default="default",
    metavar="PRESET",
    help="default, classic, static, telephone, librosa, whisper or a TOML file.",
)
@click.option(
    "--states",
    type=click.IntRange(1),
    metavar="N",
    help="States a word. Sized from the data by default.",
)
@click.option(
    "--mixtures",
    type=click.IntRange(1),
    metavar="N",
    help="Gaussians a state. Sized from the data by default.",
)
@click.option(
    "--mmi/--no-mmi", default=None, help="End with MMI training. By default accurate does."
)
@click.option(
    "--encoder",
    metavar="NAME",
    help="built-in (accurate's default), none, whisper-tiny or whisper-base, which "
    "download once, or a folder that holds a Whisper.",
)
@common.thresholds
@common.split
@common.pattern
@common.seed
@common.jobs
@common.scheduler
def train(
    corpus: str,
    output: str,
    recipe: str,
    features: str,
    states: int | None,
    mixtures: int | None,
    mmi: bool | None,
    encoder: str | None,
    threshold: Sequence[str],
    split: str | None,
    pattern: str | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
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
