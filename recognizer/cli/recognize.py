"""`recognizer recognize`."""

import json
from typing import Annotated, Any

import typer

from recognizer.cli import common
from recognizer.cli.console import expand_wildcards
from recognizer.errors import AudioError, ParameterError
lazy from recognizer.parallel.threads import job_count, map_threads
lazy from recognizer.recognition.model import Recognizer


def recognize(
    model: common.Model,
    audio: Annotated[
        list[str],
        typer.Argument(metavar="AUDIO", help="Files of one word each; - is standard input."),
    ],
    as_json: common.Json = False,
    sequence: Annotated[
        bool, typer.Option("--sequence", help="Each file holds several words, such as a PIN.")
    ] = False,
    word: Annotated[
        str | None,
        typer.Option(metavar="WORD", help="Give the clamped score under this word's model."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="List the N best words.")
    ] = None,
    threshold: common.Thresholds = None,
    jobs: common.Jobs = None,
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
        raise typer.Exit(
            _print_sequences(recognizer, expand_wildcards(audio), least, as_json, jobs)
        )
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
    raise typer.Exit(int(failed))


def _print_sequences(
    model: Recognizer, paths: list[str], threshold: float | None, as_json: bool, jobs: int | None
) -> int:
    """Return the exit status."""

    def decoded(path: str) -> dict[str, Any]:
        try:
            words = model.recognize_sequence(path, threshold=threshold)
        except AudioError as error:
            return {"path": path, "error": str(error)}
        return {"path": path, "words": [own._asdict() for own in words]}

    status = 0
    for line in map_threads(decoded, paths, job_count(jobs)):
        if "error" in line:
            status = 1
            common.say(f"error: {line['error']}")
        if as_json:
            print(json.dumps(line, allow_nan=False))
        elif "words" in line:
            words = (f"{own['word']} ({own['confidence']:.2f})" for own in line["words"])
            print(common.printable(f"{line['path']}: {', '.join(words) or 'no word'}"))
    return status
