"""`folkmoot check`."""

from collections.abc import Callable
from itertools import starmap
from typing import Annotated

import typer

from folkmoot.cli.command import JsonOption, TaskOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.exits import DONE, FAILED
from folkmoot.cli.items import DataOption, OptionsOption, build_item
from folkmoot.cli.terminal import print_json, say
from folkmoot.cli.views import show_ballot
from folkmoot.errors import ConfigError

_PROBE = "A customer was charged twice for one order and asks for the second charge back."


def register(app: typer.Typer) -> None:
    add_command(app, check)


async def check(
    place: Place,
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="A trial item.", show_default=False)] = _PROBE,
    task: TaskOption = None,
    options: OptionsOption = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the config and try each agent once.

    The arbiter is tried too, and nothing is stored. Exit 1 when an agent fails, with the cause and the fix.
    With no --task or --options, the trial item belongs to the config's first task, if it has one.
    An agent that is limited to other tasks is tried on the first of its own.
    """
    import asyncio

    from folkmoot.agents.protocol import Agent
    from folkmoot.config import load_config
    from folkmoot.models import Ballot, Failure

    config = load_config(place.config)
    if not (task or options):
        task = next(iter(config.tasks()), None)
    item = build_item(text, options or (None if task else "approve,deny"), data, task=task)
    trial = place._replace(store=":memory:")

    async def probe(name: str, build: Callable[[], Agent]) -> Ballot:
        try:
            agent = build()
        except ConfigError as error:
            return Ballot(agent=name, state="failed", failure=Failure(cause="config", message=str(error)))
        own = sorted(getattr(getattr(agent, "seat", None), "tasks", ()))
        asked = item.replace(task=own[0], options=None) if own and task not in own else item
        # Alone on its council, an agent is asked whatever its categories and expertise are.
        async with trial.council(agents=[agent], quorum=None, top_k=None, debate=None) as council:
            return (await council.decide(asked)).ballots[0]

    ballots = await asyncio.gather(*starmap(probe, config.agent_builders()))
    if not any(ballot.failure and ballot.failure.cause == "config" for ballot in ballots):
        trial.council()  # some faults, such as a repeated name, show only in the whole panel
    working = sum(ballot.failure is None for ballot in ballots)
    ok = working == len(ballots)
    if as_json:
        print_json({"ok": ok, "ballots": ballots})
    else:
        say(f"{working} of {len(ballots)} agents answered.", bold=True)
        for ballot in ballots:
            show_ballot(ballot)
    raise typer.Exit(DONE if ok else FAILED)
