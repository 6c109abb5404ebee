"""`folkmoot list` and `show`."""

import shlex
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from folkmoot.cli.command import (
    CaseId,
    CategoryFilter,
    JsonOption,
    ReviewerOption,
    TaskFilter,
    add_command,
    person,
)
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.decision_records import RecordOption, open_record, write_record
from folkmoot.cli.terminal import print_json, say
from folkmoot.cli.views import show_case, show_cases, show_words, task_words

if TYPE_CHECKING:
    from folkmoot.facade.council import Council

# Spelled out because importing the models would slow --help; a test keeps the two equal.
StatusChoice = Literal["pending", "decided", "review", "resolved", "cancelled", "expired", "all"]


def register(app: typer.Typer) -> None:
    add_command(app, list_cases, "list")
    add_command(app, show)


async def list_cases(
    place: Place,
    status: Annotated[
        StatusChoice | None,
        typer.Option(help="Which cases to list: reviews by default, but all with --search or --answered-by."),
    ] = None,
    task: TaskFilter = None,
    category: CategoryFilter = None,
    search: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Only cases whose text, id or data hold all of these.")
    ] = None,
    answered_by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only cases that this person answered, latest first.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most cases to list.")] = 50,
    after: Annotated[str | None, typer.Option(metavar="ID", help="Start after this case.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the cases in review, or others.

    Reviews come most urgent first, then oldest; other cases come newest first.
    """
    status = status or ("all" if search or answered_by else "review")
    async with place.records() as council:
        found = await council.cases(
            None if status == "all" else status,
            task=task,
            category=category,
            search=search,
            answered_by=answered_by,
            order="queue" if status == "review" else "newest",
            after=after,
            limit=limit,
        )
        # Only the config says which policy judges the cases.
        advise = found and status == "review" and place.has_config and not (as_json or after)
        covered = await _covered(council, task) if advise else 0
    if as_json and status != "review":
        cases = [case.for_backend() for case in found]
    else:  # a case that is queued for a recheck must not turn up among the decided ones
        cases = [case.for_reviewer() for case in found if status in ("review", "all") or not case.recheck]
    if as_json:
        print_json(cases)
    elif not cases:
        say("No cases." if status == "all" else f"No cases with status {status}. Try --status all.")
    else:
        show_cases(cases)
        if len(found) == limit:
            say(f"There may be more: add --after {shlex.quote(found[-1].id)}")
        if covered:
            say(f"About {covered:,} of the waiting reviews could be decided now. Run `folkmoot rejudge`.")


async def _covered(council: "Council", task: str | None) -> int:
    from folkmoot.operations.backlog import Backlog
    from folkmoot.operations.base import runtime_of

    runtime = await runtime_of(council)
    return await Backlog(runtime.recorder, runtime.runner.judge, task).covered()


async def show(
    place: Place,
    id: CaseId,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Show a blind review's votes; its answer then is not blind.")
    ] = False,
    record: RecordOption = None,
    reviewer: ReviewerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show one case with its votes and answers."""
    async with place.records() as council:
        case = await (council.reveal(id, actor=person(reviewer)) if reveal else council.get(id))
    with open_record(record) as file:
        write_record(file, case.for_reviewer())
    if as_json:
        print_json(case.for_backend())
    else:
        show_words(task_words(council.tasks, case.item))
        show_case(case.for_reviewer())
