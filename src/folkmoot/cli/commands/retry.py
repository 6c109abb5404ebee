"""`folkmoot retry`."""

from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.command import JsonOption, ReviewerOption, add_command, person
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.exits import DONE, FAILED, NEEDS_PERSON, exit_code
from folkmoot.cli.terminal import complain, print_json, say
from folkmoot.cli.views import show_status, show_votes
from folkmoot.errors import ConflictError, NotFoundError

if TYPE_CHECKING:
    from folkmoot.facade.council import Council
    from folkmoot.models import Case

_IN_FLIGHT = 32
_PAGE = 1_000


def register(app: typer.Typer) -> None:
    add_command(app, retry)


async def retry(
    place: Place,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="The cases to retry.")] = None,
    reviewer: ReviewerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask again the agents that failed.

    With no ID: every review with a failed agent, and every case that a dead process left pending. A blind
    review is not retried. The exit code is that of `ask`, for the case that fared worst.
    """
    import asyncio

    actor = person(reviewer)
    codes: set[int] = set()
    done: list[Case] = []
    async with place.council(create=False) as council:
        todo = iter(dict.fromkeys(ids or await _unfinished(council)))

        async def work() -> None:
            for id in todo:
                try:
                    case = await council.get(id)
                    pending = case.status == "pending"
                    case = await (council.decide(case.item) if pending else council.retry(id, actor=actor))
                except (ConflictError, NotFoundError) as error:
                    complain(error)
                    codes.add(FAILED)
                    continue
                codes.add(exit_code(case))
                if as_json:
                    done.append(case.for_reviewer())
                else:
                    show_status(case)
                    show_votes(case.for_reviewer())

        await asyncio.gather(*[work() for _ in range(_IN_FLIGHT)])
    if as_json:
        print_json(sorted(done, key=lambda case: case.created_at))
    elif not codes:
        say("Nothing to retry.")
    raise typer.Exit(FAILED if FAILED in codes else NEEDS_PERSON if NEEDS_PERSON in codes else DONE)


async def _unfinished(council: "Council") -> list[str]:
    ids: list[str] = []
    for status in ("pending", "review"):
        after = None
        while page := await council.cases(status, order="oldest", after=after, limit=_PAGE):
            after = page[-1].id
            for case in page:
                if status == "pending":
                    ids += [left.id for left in await council.store.abandoned(1, case.id)]
                elif any(ballot.state == "failed" for ballot in case.for_reviewer().ballots):
                    ids.append(case.id)
    return ids
