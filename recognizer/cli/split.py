"""`recognizer split`."""

from typing import Annotated

import typer

from recognizer.cli import common
from recognizer.cli.listen import AnySound, Pause, Rate
from recognizer.errors import AudioError, CorpusError, ParameterError

QUIET_PEAK = 2**-5  # Under this, takes are turned up so that 16 bits hold them well.


def split(
    audio: Annotated[
        str, typer.Argument(metavar="AUDIO", help="One word said many times; - is standard input.")
    ],
    word: Annotated[str, typer.Option("--word", metavar="WORD", help="The word that is said.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="CORPUS", help="The corpus folder to add to.")
    ],
    pause: Pause = None,
    rate: Rate = None,
    any_sound: AnySound = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the takes only.")] = False,
) -> None:
    """Cut a recording of one repeated word into takes. No take is ever overwritten.

    \b
    Example:
      recognizer split lights.wav --word lights -o my-words/
    """
    from recognizer.audio import Audio, stream, wav_bytes
    from recognizer.audio.sources import name_of
    from recognizer.corpora import add_take, word_folder
    from recognizer.corpora.corpus import counted
    from recognizer.live.segmenter import PAUSE_SECONDS, Segmenter
    from recognizer.live.splitting import why_not_takes

    try:
        word_folder(word)
    except CorpusError as error:
        raise ParameterError(f"--word: {error}") from None
    rate, blocks = stream(audio, rate)
    segmenter = Segmenter(rate, PAUSE_SECONDS if pause is None else pause)
    # Read it all first, so that a damaged recording adds nothing and can be given again.
    sounds = [sound for block in blocks for sound in segmenter.feed(block)] + segmenter.flush()
    reasons = why_not_takes(sounds, rate, any_sound)
    takes = []
    for sound, reason in zip(sounds, reasons, strict=True):
        when = f"{sound.start:.2f}-{sound.end:.2f} s"
        if reason:
            common.say(f"left out {when}: {reason}")
        else:
            takes.append((sound.samples, when))
    if not takes:
        raise AudioError(f"{name_of(audio)}: found no word with a pause around it")
    peak = max(float(abs(samples).max()) for samples, _ in takes)
    gain = 0.5 / peak if peak < QUIET_PEAK else 1
    for samples, when in takes:
        if dry_run:
            print(when)
        else:
            path = add_take(output, word, wav_bytes(Audio(samples * gain, rate)))
            print(f"{common.printable(str(path))} ({when})")
    common.say(f"{'Found' if dry_run else 'Saved'} {counted(len(takes), 'take')} of {word}")
