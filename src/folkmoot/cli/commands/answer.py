"""`folkmoot resolve` and `correct`."""

from typing import Annotated

import typer

from folkmoot.cli.command import CaseId, JsonOption, NoteOption, ReviewerOption, add_command, person
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.views import show_outcome

Decision = Annotated[str, typer.Argument(metavar="DECISION", help="One of the options, or an open answer.")]


def register(app: typer.Typer) -> None:
    add_command(app, resolve)
    add_command(app, correct)


async def resolve(
    place: Place,
    id: CaseId,
    decision: Decision,
    note: NoteOption = "",
    reviewer: ReviewerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer one case that is in review."""
    async with place.records() as council:
        show_outcome(await council.resolve(id, decision, reviewer=person(reviewer), note=note), as_json)


async def correct(
    place: Place,
    id: CaseId,
    decision: Decision,
    note: NoteOption = "",
    reviewer: ReviewerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Overrule an answer or an automatic decision.

    Both stay in the record, and only the correction is learned from.
    """
    async with place.records() as council:
        show_outcome(await council.correct(id, decision, reviewer=person(reviewer), note=note), as_json)
