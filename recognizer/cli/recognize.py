"""`recognizer recognize`."""

import json
import sys
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import click

from recognizer.cli import common
from recognizer.cli.console import expand_wildcards
from recognizer.errors import AudioError, ParameterError
lazy from recognizer.parallel.threads import job_count, map_threads
lazy from recognizer.recognition.batches import each_clip, in_batches
lazy from recognizer.recognition.model import Recognizer

SEQUENCE_CLIPS = 32  # In a batch. Each is several words long.


@click.command
@common.model
@click.argument(
    "audio", nargs=-1, required=True, help="Files of one word each; - is standard input."
)
@common.as_json
@click.option("--sequence", is_flag=True, help="Each file holds several words, such as a PIN.")
@click.option("--word", metavar="WORD", help="Give the clamped score under this word's model.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="List the N best words.")
@common.thresholds
@common.jobs
def recognize(
    model: str,
    audio: Sequence[str],
    as_json: bool,
    sequence: bool,
    word: str | None,
    top: int | None,
    threshold: Sequence[str],
    jobs: int | None,
) -> None:
    """Say which word each recording holds, or why it holds none.

    \b
    Example:
      recognizer recognize commands my.wav --top 3
      recognizer recognize digits pin.wav --sequence
    """
    if sequence and (word is not None or top is not None):
        raise ParameterError("--word and --top are for single words, not for --sequence")
    recognizer, failed = common.open_model(model, threshold), False
    if sequence:
        for_all = [value for value, own in common.parse_thresholds(threshold) if own is None]
        least = for_all[-1] if for_all else None
        sys.exit(_print_sequences(recognizer, expand_wildcards(audio), least, as_json, jobs))
    for result in recognizer.recognize_each(expand_wildcards(audio), word=word, jobs=jobs):
        if result.error:
            failed = True
            common.say(f"error: {result.error}")
        if as_json:
            print(json.dumps(result.to_dict(top), allow_nan=False))
        elif not result.error:
            print(f"{common.printable(str(result.path))}: {common.describe(result)}")
            for name, score, probability in result.candidates[:top] if top else ():
                print(f"  {probability:6.1%}  {score:10.2f}  {common.printable(name)}")
            if word is not None and result.log_free is not None:
                print(f"  clamped {result.log_clamped:.2f}, free {result.log_free:.2f}")
    sys.exit(int(failed))


def _print_sequences(
    model: Recognizer,
    paths: Sequence[str],
    threshold: float | None,
    as_json: bool,
    jobs: int | None,
) -> int:
    """Return the exit status."""

    def decoded(batch: list[str]) -> list[dict[str, Any]]:
        outcomes = each_clip(partial(model.sequences, threshold=threshold), batch, model.acoustics)
        return [
            {"path": path, "error": str(own)}
            if isinstance(own, AudioError)
            else {"path": path, "words": [word._asdict() for word in own]}
            for path, own in zip(batch, outcomes, strict=True)
        ]

    status, batches = 0, in_batches(paths, model.acoustics, SEQUENCE_CLIPS)
    for line in chain.from_iterable(map_threads(decoded, batches, job_count(jobs))):
        if "error" in line:
            status = 1
            common.say(f"error: {line['error']}")
        if as_json:
            print(json.dumps(line, allow_nan=False))
        elif "words" in line:
            words = (f"{own['word']} ({own['confidence']:.2f})" for own in line["words"])
            print(common.printable(f"{line['path']}: {', '.join(words) or 'no word'}"))
    return status
