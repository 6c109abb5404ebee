"""`folkmoot token create`, `list`, `revoke` and `link`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from folkmoot.cli.command import JsonOption, add_command
from folkmoot.cli.commands.serve import PORT
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.terminal import print_json, print_table, say

if TYPE_CHECKING:
    from folkmoot.store.access import Access

TokenName = Annotated[str, typer.Argument(metavar="NAME", help="The person or program that holds it.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Make, list and revoke the service's tokens.")
    add_command(group, create)
    add_command(group, list_tokens, "list")
    add_command(group, revoke)
    add_command(group, link)
    app.add_typer(group, name="token")


@asynccontextmanager
async def _access(place: Place, *, create: bool = False) -> AsyncIterator["Access"]:
    from folkmoot.store.access import Access

    async with place.database(create=create) as database:
        yield Access(database)


async def create(
    place: Place,
    name: TokenName,
    role: Annotated[Literal["submitter", "reviewer", "admin"], typer.Option(help="What it may do.")],
) -> None:
    """Print a new token, and nothing else.

    It is not kept, so it cannot be shown again. NAME goes into the record with each answer.
    """
    async with _access(place, create=True) as access:
        say(await access.create(name, role))


async def list_tokens(place: Place, as_json: JsonOption = False) -> None:
    """List the tokens' names and roles."""
    async with _access(place) as access:
        tokens = await access.tokens()
    if as_json:
        print_json(tokens)
    elif tokens:
        rows = [(token.name, token.role, f"{token.created_at:%Y-%m-%d %H:%M} UTC") for token in tokens]
        print_table(("NAME", "ROLE", "CREATED"), rows)
    else:
        say("No tokens. Make one with `folkmoot token create NAME --role ROLE`.")


async def revoke(place: Place, name: TokenName) -> None:
    """End a token, its sessions and its streams."""
    async with _access(place) as access:
        await access.revoke(name)
    say(f"Revoked {name}.")


async def link(
    place: Place,
    name: TokenName,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", envvar="FOLKMOOT_URL", help="The service's address, if not its latest."
        ),
    ] = None,
) -> None:
    """Print a link that signs in to the inbox as NAME.

    It works once, within an hour.
    """
    from folkmoot.server.origins import origin_of, sign_in_link

    async with _access(place) as access:
        origin = origin_of(url or await access.address() or f"http://127.0.0.1:{PORT}")
        say(sign_in_link(origin, await access.link(name)))
