"""`recognizer studio`."""

lazy import threading
lazy import webbrowser

import click

from recognizer.cli import common
from recognizer.errors import require
lazy from recognizer.studio.app import create_app, listen_on, run


@click.command
@click.argument("corpus", help="The folder for the takes. It may be new.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8737, metavar="N", help="0 picks a free one."
)
@click.option("--browser/--no-browser", default=True, help="Open the page in the default browser.")
@common.pattern
@common.jobs
def studio(corpus: str, port: int, browser: bool, pattern: str | None, jobs: int | None) -> None:
    """Record your own words, train on them and try the model, in a page on this machine.

    \b
    Example:
      recognizer studio my-words/
    """
    for module in "fastapi", "uvicorn":
        require(module, "fastapi uvicorn", "the studio")

    with listen_on(port) as listener:
        app = create_app(corpus, jobs=jobs, pattern=pattern)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        print(f"The studio is at {address} (Ctrl-C stops it)", flush=True)
        if browser:  # Opening some browsers blocks until they close.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        run(app, listener)
