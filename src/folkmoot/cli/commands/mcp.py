"""`folkmoot mcp`."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, redirect_stdout
from typing import Annotated

import typer

from folkmoot.cli.command import add_command
from folkmoot.cli.config_and_store import Place


def register(app: typer.Typer) -> None:
    add_command(app, mcp)


async def mcp(
    place: Place,
    all_cases: Annotated[
        bool, typer.Option("--all-cases", help="Let the client read cases that it did not ask.")
    ] = False,
) -> None:
    """Serve the council to an MCP client.

    It speaks on standard input and output. The client can ask and read cases. It cannot answer a review.
    """
    from folkmoot.extras import require

    require("mcp", "mcp")
    from folkmoot.mcp import build_server

    # A Python agent may print, as it is imported or as it votes. Only the SDK may see the real output.
    @asynccontextmanager
    async def serving(_: object) -> AsyncIterator[None]:
        with redirect_stdout(sys.stderr):
            yield

    with redirect_stdout(sys.stderr):
        council = place.council()
    async with council:
        await build_server(council, all_cases=all_cases, lifespan=serving).run_stdio_async()
