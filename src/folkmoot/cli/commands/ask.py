"""`folkmoot ask`."""

import secrets
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.command import JsonOption, ReviewerOption, TaskOption, add_command, person
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.context_files import ContextOption, sort_arguments, with_context
from folkmoot.cli.decision_records import RecordOption, open_record, write_record
from folkmoot.cli.exits import FAILED, NEEDS_PERSON, exit_code
from folkmoot.cli.items import DataOption, OptionsOption, build_item
from folkmoot.cli.question_council import Models, council_for
from folkmoot.cli.terminal import complain, print_json, remark, say
from folkmoot.cli.views import show_status, show_votes
from folkmoot.errors import InputError

if TYPE_CHECKING:
    from folkmoot.models import Case


def register(app: typer.Typer) -> None:
    add_command(app, ask)


async def ask(
    place: Place,
    arguments: Annotated[
        list[str], typer.Argument(metavar="TEXT", help="What is to be decided; - reads standard input.")
    ],
    task: TaskOption = None,
    options: OptionsOption = None,
    context: ContextOption = None,
    debate: Annotated[bool, typer.Option("--debate", help="Let agents that disagree argue it out.")] = False,
    rounds: Annotated[int | None, typer.Option(min=1, max=10, help="The debate's most rounds; 2.")] = None,
    record: RecordOption = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND:NAME",
            help="A model for the panel, in place of the config's. KIND: openai, anthropic or ollama.",
        ),
    ] = None,
    arbiter: Annotated[
        str | None, typer.Option(metavar="KIND:NAME", help="A model that weighs the debate's arguments.")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The OpenAI-compatible server of models with no KIND.")
    ] = None,
    api_key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The environment variable with that server's key.")
    ] = None,
    deadline: Annotated[float | None, typer.Option(help="Seconds for the votes and the debate.")] = None,
    id: Annotated[
        str | None, typer.Option("--id", help="The case's id. A known case is not run again.")
    ] = None,
    category: Annotated[str | None, typer.Option(help="Picks the agents, and the trust that counts.")] = None,
    data: DataOption = None,
    urgency: Annotated[int, typer.Option(help="Higher comes first in the queue.")] = 0,
    blind: Annotated[
        bool, typer.Option("--blind", help="Do not show a blind review's votes, so that its answer counts.")
    ] = False,
    reviewer: ReviewerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put one case to the panel.

    Without --task or --options the answer is open. With --model no config is needed. Exit 0: decided;
    3: needs a person; 1: no agent answered, or another failure; 2: wrong usage.
    """
    import asyncio

    from folkmoot.cli.progress import decide_aloud

    if (rounds or arbiter) and not debate:
        raise InputError("--rounds and --arbiter are for a debate. Add --debate.")
    if (base_url or api_key_env) and not (base_url and (model or arbiter)):
        raise InputError("--base-url is for --model, and --api-key-env for --base-url. Add what is missing.")
    if blind and (debate or record):
        raise InputError("--debate and --record show the votes. Leave them out, or leave out --blind.")
    text, files = sort_arguments(arguments, context or ())
    id = secrets.token_hex(6) if id is None else id  # short enough to type
    item = build_item(text, options, data, id=id, task=task, category=category, urgency=urgency)
    council = council_for(
        place, Models(model or (), arbiter, base_url, api_key_env), debate, rounds, deadline
    )
    item = council.tasks.complete(with_context(item, files))
    with open_record(record) as file:
        async with council:
            aloud = debate or (sys.stderr.isatty() and not blind)
            try:
                case = await (decide_aloud(council, item) if aloud else council.decide(item))
            except asyncio.CancelledError:
                remark(f"Stopped. The votes so far are kept: ask again with --id {shlex.quote(item.id)}")
                raise
            if unblinded := case.hidden and not blind:
                # The asker is about to see the votes, so an answer can no longer count as blind.
                case = await council.reveal(case.id, actor=person(reviewer))
        code = exit_code(case)
        case = case.for_backend()
        if as_json:
            print_json(case)
        else:
            show_status(case)
            show_votes(case, explain=bool(debate or record))
        if code == FAILED:
            complain(_failure(case, can_retry=not model))
            raise typer.Exit(code)
        write_record(file, case)
    if unblinded and not (debate or record):
        remark("You have seen the votes, so the answer will not measure the error. --blind would hide them.")
    if debate and not case.debate:
        remark("There was no debate: that takes a quorum that disagrees, on a new case that goes to review.")
    if record:
        remark(f"The decision record is in {record}.")
    if code == NEEDS_PERSON and not as_json:
        say(f"Answer it with: folkmoot resolve {shlex.quote(case.id)} DECISION")
    raise typer.Exit(code)


def _failure(case: "Case", *, can_retry: bool) -> str:
    if case.status != "review":
        return f"Case {case.id!r} is {case.status}. Ask again under a new id."
    again = f"run: folkmoot retry {shlex.quote(case.id)}" if can_retry else "ask again under a new id."
    return f"No agent answered. Fix the causes, then {again}"
