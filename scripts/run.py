"""Run the project from a checkout with nothing but Python. It sets up .venv when it has to.

python3 scripts/run.py demo           the demo
python3 scripts/run.py test [...]     the tests; further arguments go to pytest
python3 scripts/run.py ARGUMENTS      any other `recognizer` command
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

LEAST_PYTHON = (3, 15)
ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {"demo": "", "test": "[test]"}  # Any other command gets "[all]".


def set_up(what, *command):
    """Run one step. Its output goes to standard error, which leaves standard output to results."""
    print(f"Setting up: {what}", file=sys.stderr, flush=True)
    if subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(f"error: could not {what}")


def install(extras):
    """Install these extras, unless that was done with this pyproject.toml in this place."""
    record = VENV / "installed.txt"
    digest = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not (record.exists() and PYTHON.exists()):
        set_up(f"create {VENV}", sys.executable, "-m", "venv", VENV)
        record.write_text("")
    done = [line for line in record.read_text().split() if line.startswith(digest)]
    if digest + extras not in done:
        pip = PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"
        set_up("install the packages", *pip, "--editable", f".{extras}")
        record.write_text("\n".join([*done, digest + extras]))


def main(arguments):
    if sys.version_info < LEAST_PYTHON:
        sys.exit(f"error: this needs Python 3.15 or newer, not {sys.version.split()[0]}")
    if not arguments:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    install(EXTRAS.get(arguments[0], "[all]"))
    module = "recognizer"
    if arguments[0] == "test":
        module, arguments = "pytest", arguments[1:]
        os.chdir(ROOT)
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()])
    command = [str(PYTHON), "-P", "-m", module, *arguments]  # -P: import nothing from the folder.
    if os.name == "nt":  # There, exec would give the prompt back while the command still runs.
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
