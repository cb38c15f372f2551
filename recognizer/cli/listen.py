"""`recognizer listen`."""

import json
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import click
lazy import numpy as np

from recognizer.cli import common
from recognizer.errors import AudioError, ParameterError
from recognizer.outputs import LABELS, check_outputs, write_output
lazy from recognizer.audio import stream
lazy from recognizer.audio.reading import gathered
lazy from recognizer.corpora.audacity import is_track
lazy from recognizer.listening.actions import Actions
lazy from recognizer.listening.listener import AWAKE_SECONDS, Listener
lazy from recognizer.listening.microphone import open_microphone
lazy from recognizer.recognition.results import Result


@click.command
@common.model
@click.argument(
    "audio", required=False, help="A file, or - for standard input. The microphone by default."
)
@common.as_json
@click.option("--wake", metavar="WORD", help="Let other words count only just after this one.")
@click.option("--awake", type=float, metavar="SECONDS", help="For how long they do: 5 by default.")
@click.option("--run", metavar="COMMAND", help="Run this for each word, with it as last argument.")
@click.option(
    "--pause",
    type=float,
    metavar="SECONDS",
    help="Allow a break this long within a word: 0.1 to 5.",
)
@common.rate
@click.option("--device", metavar="NAME", help="The microphone's number or name.")
@click.option("--labels", metavar="FILE", help="Write the words as Audacity labels.")
@click.option("--rejected", is_flag=True, help="Also print the sounds that are no word, and why.")
@common.any_sound
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="Keep the N best words in the JSON."
)
@common.thresholds
def listen(
    model: str,
    audio: str | None,
    as_json: bool,
    wake: str | None,
    awake: float | None,
    run: str | None,
    pause: float | None,
    rate: int | None,
    device: str | None,
    labels: str | None,
    rejected: bool,
    any_sound: bool,
    top: int | None,
    threshold: Sequence[str],
) -> None:
    """Print each word as it is spoken. Ctrl-C stops.

    \b
    Example:
      recognizer listen commands
      recognizer listen commands --wake go --run notify-send
      recognizer listen commands session.flac --labels session.txt
    """
    if device is not None and audio is not None:
        raise ParameterError("--device picks a microphone, so it does not go with AUDIO")
    if awake is not None and wake is None:
        raise ParameterError("--awake needs --wake")
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, earlier))
    # A command's output must not get among the lines of JSON.
    actions = None if run is None else Actions(run, _note, 2 if as_json else None)
    recognizer = common.open_model(model, threshold)
    if audio is None:
        rate, blocks = open_microphone(device, rate, lambda: _note("audio was dropped"))
    else:
        rate, blocks = stream(audio, rate)
    if is_file := bool(audio and os.path.isfile(audio)):
        blocks = gathered(blocks)
    # A file can be heard again, so an earlier track waits for the end, where an equal one passes.
    if labels is not None and not (is_file and is_track(labels)):
        check_outputs([(labels, LABELS)], [model, audio])
    listener = Listener(
        recognizer,
        rate,
        pause_seconds=pause,
        rejected=rejected,
        any_sound=any_sound,
        wake=wake,
        awake_seconds=AWAKE_SECONDS if awake is None else awake,
    )
    track = bytearray()
    endings: list[BaseException] = []
    with actions or nullcontext():
        try:
            if audio is None:
                common.say("Listening. Ctrl-C stops.")
            for result in listener.listen(_until_stopped(blocks, endings)):
                if labels is not None and result.word is not None:
                    word = common.printable(result.word)
                    track += f"{result.start:.6f}\t{result.end:.6f}\t{word}\n".encode()
                result.path = audio
                print(_line(result, as_json, top), flush=True)
                if actions and result.word is not None:
                    actions(result)
        finally:
            if labels is not None:
                write_output(labels, LABELS, bytes(track))
        if endings:
            raise endings[0]


def _note(message: str) -> None:
    common.say(f"note: {message}")


def _line(result: Result, as_json: bool, top: int | None) -> str:
    if as_json:
        return json.dumps(result.to_dict(top), allow_nan=False)
    when = "" if result.word else f" at {result.start:.2f}-{result.end:.2f} s"
    return common.describe(result) + when


def _until_stopped(
    blocks: Iterator[np.ndarray], endings: list[BaseException]
) -> Iterator[np.ndarray]:
    """Put off Ctrl-C and damaged input until the last word has been reported."""
    try:
        yield from blocks
    except (KeyboardInterrupt, AudioError) as ending:
        endings.append(ending)
