"""`recognizer inspect`."""

import json
from collections.abc import Sequence
from typing import Any

import click

from recognizer.cli import common
from recognizer.cli.tables import print_table
from recognizer.errors import ParameterError
from recognizer.outputs import PLOT, check_outputs
lazy from recognizer.diagnostics.description import describe
lazy from recognizer.diagnostics.explanation import explain
lazy from recognizer.diagnostics.plot import write_plot
lazy from recognizer.recognition.results import Result

LISTED = 10  # Candidates, or items of a list.


def _text(value: Any) -> str:
    """Spell out any JSON value, as each recipe records its own."""
    if isinstance(value, dict):
        return ", ".join(f"{key.replace('_', ' ')} {_text(own)}" for key, own in value.items())
    if isinstance(value, list):
        rest = f" and {len(value) - LISTED:,} more" if len(value) > LISTED else ""
        return f"[{', '.join(map(_text, value[:LISTED]))}{rest}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _print_entries(title: str, entries: dict[str, Any]) -> None:
    print(f"\n{title}")
    for key, value in entries.items():
        lines = list(map(_text, value if isinstance(value, list) else [value]))
        if len(lines) > LISTED:
            lines[LISTED:] = [f"and {len(lines) - LISTED:,} more"]
        for line in filter(None, lines):
            print(common.printable(f"  {key}: {line}"))


def _print_records(title: str, records: list[dict[str, Any]]) -> None:
    print_table(title, list(records[0]), [list(map(_text, own.values())) for own in records])


def _print_model(name: str, described: dict[str, Any]) -> None:
    words, front_end = described["words"], described["front_end"]
    states, gaussians = (sum(word[key] for word in words) for key in ("states", "gaussians"))
    size = f"{len(words):,} words at {front_end['rate']} Hz"
    print(f"{common.printable(name)}: {size}, {states:,} states, {gaussians:,} Gaussians")
    _print_records("Words", words)
    _print_records("Streams", described["streams"])
    _print_entries("Front end", front_end)
    _print_entries("Training", described["training"])


def _print_result(result: Result) -> None:
    print(f"{common.printable(str(result.path))}: {common.describe(result)}")
    rows = [
        [word, f"{score:.2f}", f"{result.candidates[0].log_likelihood - score:.2f}", f"{share:.1%}"]
        for word, score, share in result.candidates
    ]
    print_table("Candidates", ["word", "log-likelihood", "behind", "posterior"], rows, limit=LISTED)


@click.command
@common.model
@click.argument("audio", required=False, help="A clip to explain; - is standard input.")
@click.option("--plot", metavar="FILE.png", help="Draw why the clip's word won: PNG, SVG or PDF.")
@click.option("--word", metavar="WORD", help="Align the clip with this word, not with the best.")
@common.as_json
@common.thresholds
def inspect(
    model: str,
    audio: str | None,
    plot: str | None,
    word: str | None,
    as_json: bool,
    threshold: Sequence[str],
) -> None:
    """Describe a model and its training, or show why it gives a clip its word.

    \b
    Example:
      recognizer inspect words.model clip.wav --plot why.png
    """
    if (plot or word) and audio is None:
        raise ParameterError("--plot and --word are about one clip: give AUDIO after the model")
    check_outputs([(plot, PLOT)], [model, audio])
    recognizer = common.open_model(model, threshold)
    if audio is None:
        if as_json:
            print(json.dumps(describe(recognizer)))
        else:
            _print_model(model, describe(recognizer))
        return
    explanation = explain(recognizer, audio, word=word)
    if plot:
        write_plot(explanation, plot)
    if as_json:
        described = explanation.result.to_dict() | {"alignment": explanation.alignment()}
        print(json.dumps(described, allow_nan=False))
    else:
        _print_result(explanation.result)
