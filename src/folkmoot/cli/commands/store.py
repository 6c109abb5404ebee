"""`folkmoot store copy`."""

from typing import Annotated

import typer

from folkmoot.cli.command import JsonOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.terminal import print_json, say


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Move a store to PostgreSQL.")
    add_command(group, copy)
    app.add_typer(group, name="store")


async def copy(
    place: Place,
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty PostgreSQL database.")],
    as_json: JsonOption = False,
) -> None:
    """Copy a SQLite store to PostgreSQL, whole, and verify the copy.

    Stop whatever uses the store first. It is left as it is.
    """
    from folkmoot.store.copy import copy as copy_store

    async with place.database() as database:
        result = copy_store(database, url)
    if as_json:
        print_json(result)
    else:
        say(f"Copied and verified {result.events:,} events.", colour="green")
        say(f"Head: {result.head}")
        say("Now set `store` in the config to that URL, and start `folkmoot worker`.")
