"""`recognizer recognize`."""

import json
from typing import Annotated

import typer

from recognizer.cli import common
from recognizer.cli.console import expand_wildcards


def recognize(
    model: common.Model,
    audio: Annotated[
        list[str],
        typer.Argument(metavar="AUDIO...", help="Files of one word each; - is standard input."),
    ],
    as_json: common.Json = False,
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
    """
    recognizer, failed = common.open_model(model, threshold), False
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
