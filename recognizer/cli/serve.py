"""`recognizer serve`."""

from collections.abc import Sequence
from pathlib import Path
lazy import asyncio

import click

from recognizer.cli import common
from recognizer.errors import ParameterError, require
lazy from recognizer.integrations.wyoming_service import Service


@click.command
@common.model
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="0.0.0.0 lets other machines connect."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=10300, metavar="N", help="0 picks a free one."
)
@click.option(
    "--language",
    multiple=True,
    metavar="CODE",
    help="A language to offer, en by default. May be repeated.",
)
@common.thresholds
def serve(
    model: str, host: str, port: int, language: Sequence[str], threshold: Sequence[str]
) -> None:
    """Offer a model to Home Assistant, as a Wyoming service for speech-to-text and wake words.

    \b
    Example:
      recognizer serve commands --port 10300
    """
    if not host:  # To asyncio that means every interface, which an unset variable must not.
        raise ParameterError("--host cannot be empty")
    require("wyoming", "wyoming", "`serve`")

    service = Service(
        common.open_model(model, threshold),
        Path(model).stem,
        list(language) or ["en"],
        lambda result: common.say(common.describe(result)),
        lambda cause: common.say(f"refused a client: {cause}"),
    )

    async def run() -> None:
        async with service.running(host, port) as bound:
            address = f"[{host}]" if ":" in host else host
            common.say(f"Serving on tcp://{address}:{bound}. Ctrl-C stops.")
            await asyncio.Event().wait()

    asyncio.run(run())
