"""`folkmoot shadow`."""

from typing import Annotated, Literal

import typer

from folkmoot.cli.command import JsonOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.terminal import print_json


def register(app: typer.Typer) -> None:
    add_command(app, shadow)


async def shadow(
    place: Place,
    switch: Annotated[Literal["on", "off"] | None, typer.Argument(help="Leave it out to look.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Send every case to review, or stop doing so.

    Every process on the store follows within about a second.
    """
    async with place.records() as council:
        on = await council.shadow(None if switch is None else switch == "on")
    if as_json:
        print_json({"shadow": on})
    elif on:
        held = " The config says `shadow = true`; remove that to end it." if switch == "off" else ""
        typer.echo(f"Shadow mode is on: every case goes to review.{held}")
    else:
        typer.echo("Shadow mode is off: the policy decides what it can.")
