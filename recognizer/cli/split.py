"""`recognizer split`."""

import os
from itertools import pairwise

import click
lazy import numpy as np

from recognizer.cli import common
from recognizer.errors import AudioError, CorpusError, ParameterError
from recognizer.wording import counted
lazy from recognizer.audio import Audio, stream, wav_bytes
lazy from recognizer.audio.sources import name_of
lazy from recognizer.corpora import word_folder
lazy from recognizer.corpora.discovery import listed_folders
lazy from recognizer.corpora.takes import add_takes
lazy from recognizer.listening.segmenter import PAUSE_SECONDS, Segment
lazy from recognizer.listening.splitting import find_takes

QUIET_PEAK = 2**-5  # Under this, takes are turned up so that 16 bits hold them well.


@click.command
@click.argument("audio", help="One word said many times; - is standard input.")
@click.option("--word", required=True, metavar="WORD", help="The word that is said.")
@click.option(
    "--output", "-o", required=True, metavar="CORPUS", help="The corpus folder to add to."
)
@click.option(
    "--pause",
    type=float,
    metavar="SECONDS",
    help="The quiet that ends a take: 0.1 to 5. Found by default.",
)
@common.rate
@common.any_sound
@click.option("--dry-run", is_flag=True, help="List the takes only.")
def split(
    audio: str,
    word: str,
    output: str,
    pause: float | None,
    rate: int | None,
    any_sound: bool,
    dry_run: bool,
) -> None:
    """Cut a recording of one repeated word into takes. No take is ever overwritten.

    \b
    Example:
      recognizer split lights.wav --word lights -o my-words/
    """
    try:
        word_folder(word)
    except CorpusError as error:
        raise ParameterError(f"--word: {error}") from None
    rate, blocks = stream(audio, rate)
    # Read it all first, so that a damaged recording adds nothing and can be given again.
    recording = Audio(np.concatenate([np.empty(0, np.float32), *blocks]), rate)
    takes = []
    for sound, reason in find_takes(recording, pause, any_sound):
        if reason:
            common.say(f"left out {_when(sound)}: {reason}")
        else:
            takes.append(sound)
    if not takes:
        raise AudioError(f"{name_of(audio)}: found no word with a pause around it")
    if pause is None and any(b.start - a.end < PAUSE_SECONDS for a, b in pairwise(takes)):
        common.say(
            f"note: some takes were under {PAUSE_SECONDS:g} s apart; "
            f"if those are parts of one word, give --pause {PAUSE_SECONDS:g}"
        )
    peak = max(float(abs(take.samples).max()) for take in takes)
    gain = 0.5 / peak if peak < QUIET_PEAK else 1
    if dry_run:
        print(*map(_when, takes), sep="\n")
    else:
        wavs = (wav_bytes(Audio(take.samples * gain, rate)) for take in takes)
        for path, take in zip(add_takes(output, word, wavs), takes, strict=True):
            print(f"{common.printable(str(path))} ({_when(take)})")
    common.say(f"{'Found' if dry_run else 'Saved'} {counted(len(takes), 'take')} of {word}")
    if os.path.isdir(output) and output in listed_folders(output):
        common.say(f"warning: {output}: a table lists its takes, so add these to that table")


def _when(sound: Segment) -> str:
    return f"{sound.start:.2f}-{sound.end:.2f} s"
