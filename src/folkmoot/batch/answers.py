"""Answers that come many at a time, from a sheet or a data frame. If any is not valid, none is stored."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from folkmoot.council.reviews import answer
from folkmoot.errors import FolkmootError, InputError
from folkmoot.models import Case
from folkmoot.tasks import Tasks

_FAULTS_SHOWN = 5


class Answering(Protocol):
    """What it takes of a council to store answers."""

    tasks: Tasks

    async def get(self, id: str, /) -> Case: ...

    async def resolve(self, id: str, decision: str, /, *, reviewer: str, note: str) -> Case: ...


class Given(NamedTuple):
    """One row's cells, as text. `answer` is empty if the row has none."""

    row: int
    case: str
    answer: str
    note: str


async def store_answers(council: Answering, rows: Iterable[Given], reviewer: str, where: str) -> set[str]:
    """Store the answers that are new, and return their cases' ids. `where` names the table in an error."""
    faults = []
    new: dict[str, tuple[str, str]] = {}
    for row, id, given, note in rows:
        try:
            option = given and _new_answer(await council.get(id), given, reviewer, note)
            if option and new.setdefault(id, (option, note)) != (option, note):
                raise InputError(f"An earlier row gives case {id!r} another answer or note.")
        except FolkmootError as error:
            faults.append(f"Row {row}: {error}")
    if faults:
        more = f" And {len(faults) - _FAULTS_SHOWN:,} more rows." if len(faults) > _FAULTS_SHOWN else ""
        raise InputError(f"Mend or clear these answers in {where}. {' '.join(faults[:_FAULTS_SHOWN])}{more}")
    for id, (option, note) in new.items():
        await council.resolve(id, option, reviewer=reviewer, note=note)
    return set(new)


def _new_answer(case: Case, given: str, reviewer: str, note: str) -> str | None:
    """The option that a cell gives, unless it is already stored. Raises if it cannot be stored."""
    # Our own files put an apostrophe before what could be a formula, and people copy it.
    option = case.item.match(given) or case.item.match(given.removeprefix("'")) or given
    if any(case.item.key(old.decision) == case.item.key(option) for old in case.answers):
        return None
    answer("resolved", option, reviewer, note)(case)
    return option
