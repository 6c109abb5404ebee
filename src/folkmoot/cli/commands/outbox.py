"""`folkmoot outbox status`, `replay`, `discard` and `remove`."""

from typing import Annotated

import typer

from folkmoot.cli.command import CaseId, JsonOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.prompts import confirm
from folkmoot.cli.terminal import print_json, print_table, say

_NAME_HELP = "The handler's or webhook's name."


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="See and replay the deliveries to handlers and webhooks.")
    add_command(group, status)
    add_command(group, replay)
    add_command(group, discard)
    add_command(group, remove)
    app.add_typer(group, name="outbox")


async def status(
    place: Place,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most failures to list.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """Show each destination's backlog, and the oldest failed deliveries."""
    async with place.records() as council:
        backlogs, failed = await council.destinations(), await council.failed_deliveries(limit=limit)
    if as_json:
        print_json({"destinations": backlogs, "failed": failed})
    elif not backlogs:
        say("This store has no handler or webhook yet.")
    else:
        print_table(
            ("DESTINATION", "RUNNING", "UNREAD EVENTS", "WAITING", "FAILED"),
            [(b.destination, "yes" if b.running else "no", b.unread, b.waiting, b.failed) for b in backlogs],
        )
        if failed:
            say()
            print_table(
                ("DESTINATION", "CASE", "ATTEMPTS", "NEXT (UTC)", "ERROR"),
                [(f.destination, f.case_id, f.attempts, f"{f.retry_at:%H:%M:%S}", f.error) for f in failed],
            )


async def replay(
    place: Place,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help=_NAME_HELP)] = None,
    id: Annotated[str | None, typer.Option("--id", help="Only this case.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Have failed deliveries tried again now.

    The service or application that runs the destination delivers them.
    """
    async with place.records() as council:
        count = await council.redeliver(name, case_id=id)
    if as_json:
        print_json({"due": count})
    else:
        say(f"Failed deliveries now due: {count:,}. Follow them with: folkmoot outbox status")


async def discard(
    place: Place,
    name: Annotated[str, typer.Argument(metavar="NAME", help=_NAME_HELP)],
    id: CaseId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Give up on a failed delivery, so that its case's later outcomes go on."""
    async with place.records() as council:
        if not yes:
            confirm(f"Never deliver the failed outcome of case {id!r} to {name!r}?")
        await council.discard_delivery(name, id)
    say("Discarded.")


async def remove(
    place: Place,
    name: Annotated[str, typer.Argument(metavar="NAME", help=_NAME_HELP)],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Forget a retired handler or webhook, and all that it is still owed."""
    async with place.records() as council:
        if not yes:
            confirm(f"Never deliver what {name!r} is still owed?")
        await council.remove_destination(name)
    say("Removed.")
