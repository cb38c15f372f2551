"""Run a command in this process, or Python in another."""

import io
import os
import subprocess
import sys

import pytest

from recognizer import cli


def run(capsys, *arguments):
    """Return the exit status, standard output and standard error."""
    with pytest.raises(SystemExit) as exited:
        cli.main(list(map(str, arguments)))
    return exited.value.code, *capsys.readouterr()


def pipe_in(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def python(*arguments, env=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300, **options}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | dict(env), **options)


def printed_by(code, *arguments, **options):
    """Return the standard output of code that must succeed in a new process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
