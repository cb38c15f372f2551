"""`recognizer serve`."""

from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer

from recognizer.cli import common
from recognizer.errors import ParameterError, require
lazy from recognizer.integrations.wyoming_service import Service


def serve(
    model: common.Model,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines connect.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")
    ] = 10300,
    language: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="A language to offer, en by default. May be repeated."),
    ] = None,
    threshold: common.Thresholds = None,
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
        language or ["en"],
        lambda result: common.say(common.describe(result)),
        lambda cause: common.say(f"refused a client: {cause}"),
    )

    async def run() -> None:
        async with service.running(host, port) as bound:
            address = f"[{host}]" if ":" in host else host
            common.say(f"Serving on tcp://{address}:{bound}. Ctrl-C stops.")
            await asyncio.Event().wait()

    asyncio.run(run())
