"""Run a command for each word, without holding up the listening."""

import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from recognizer.errors import ParameterError
from recognizer.recognition.results import Result

TURN_SECONDS = 1.0  # The next command waits this long for one to end, so quick ones keep order.
MOST_RUNNING = 32
SHELL_ONLY = {"|", "||", "&", "&&", ";", ">", ">>", "<", "2>"}


def _arguments(command: str) -> list[str]:
    try:  # A backslash is part of a path on Windows.
        arguments = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise ParameterError(f"--run {command}: {str(error).lower()}") from None
    if not arguments:
        raise ParameterError("--run needs a command")
    if odd := sorted(SHELL_ONLY.intersection(arguments) | {"{word}", "{}"} & set(arguments)):
        raise ParameterError(
            f"--run {command}: no shell reads {odd[0]}, and the word comes as the last argument; "
            "for a shell, give sh -c '... \"$RECOGNIZER_WORD\" ...'"
        )
    if not (program := shutil.which(os.path.expanduser(arguments[0]))):
        raise ParameterError(f"--run {command}: no program {arguments[0]!r} that can be run")
    if program.lower().endswith((".bat", ".cmd")):
        raise ParameterError(f"--run {command}: a batch file would read the word as a command")
    return [program, *arguments[1:]]


class Actions:
    """The word is the command's last argument, and is in its environment too. No shell reads it.

    Leaving the context waits for the commands, unless it is left by an exception.
    """

    def __init__(self, command: str, on_fault: Callable[[str], None], output: int | None) -> None:
        self._arguments, self._on_fault, self._output = _arguments(command), on_fault, output
        self._starter = ThreadPoolExecutor(1)
        self._running: list[threading.Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._starter.shutdown(cancel_futures=kind is KeyboardInterrupt)
        for thread in () if kind else self._running:
            thread.join()

    def __call__(self, result: Result) -> None:
        self._starter.submit(self._start, result)

    def _start(self, result: Result) -> None:
        self._running = [thread for thread in self._running if thread.is_alive()]
        if len(self._running) >= MOST_RUNNING:
            self._on_fault(f"no command for {result.word!r}: {MOST_RUNNING} are still running")
            return
        self._running.append(
            thread := threading.Thread(target=self._run, args=[result], daemon=True)
        )
        thread.start()
        thread.join(TURN_SECONDS)

    def _run(self, result: Result) -> None:
        names = "word", "confidence", "start", "end"
        values = {f"RECOGNIZER_{name.upper()}": str(getattr(result, name)) for name in names}
        try:  # Standard input may be the sound, which the command must not take.
            status = subprocess.call(
                [*self._arguments, str(result.word)],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                env=os.environ | values,
            )
        except (OSError, ValueError) as error:
            self._on_fault(f"the command for {result.word!r} did not start: {error}")
        else:
            if status:
                self._on_fault(f"the command for {result.word!r} ended with status {status}")
