"""`folkmoot cancel` and `erase`."""

from typing import Annotated

import typer

from folkmoot.cli.command import CaseId, JsonOption, NoteOption, ReviewerOption, add_command, person
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.prompts import confirm
from folkmoot.cli.terminal import remark
from folkmoot.cli.views import show_outcome


def register(app: typer.Typer) -> None:
    add_command(app, cancel)
    add_command(app, erase)


async def cancel(
    place: Place,
    id: CaseId,
    note: NoteOption = "",
    reviewer: ReviewerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Withdraw a pending case or a review."""
    async with place.records() as council:
        show_outcome(await council.cancel(id, actor=person(reviewer), note=note), as_json)


async def erase(
    place: Place,
    id: CaseId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    reviewer: ReviewerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove a case's text and data for good.

    Its reasoning, notes and open answers go too. The audit log still verifies. Other cases that
    hold the same text are named.
    """
    async with place.records() as council:
        copies = await council.copies(id)
        if not yes:
            confirm(f"Erase case {id!r} for good?")
        show_outcome(await council.erase(id, actor=person(reviewer)), as_json)
    if copies:
        remark(f"These other cases hold the same text, and were not erased: {', '.join(copies)}")
