"""A row's cases over time: which of them stands, and what a new one must know of those before it.

Each function takes all the cases that one row has had, oldest first.
"""

from __future__ import annotations

from collections.abc import Sequence

from folkmoot.council import reviews
from folkmoot.models import Case, Earlier, Item
from folkmoot.runs.sameness import difference
from folkmoot.store.protocol import Store

OPEN = ("pending", "review")

# The actor tells a case that a run replaced from one that a person cancelled.
_RUN = "folkmoot run"
replace_case = reviews.withdraw(_RUN)


async def was_replaced(store: Store, case: Case) -> bool:
    if case.status != "cancelled":
        return False
    return any(c.event.kind == "cancelled" and c.event.actor == _RUN for c in await store.history(case.id))


async def last_by_person(store: Store, cases: Sequence[Case]) -> Case | None:
    """The case that a person answered, corrected or closed last.

    A closed case counts only while it is the newest. Its successor carries `needs_person` from then on.
    """
    touched = [case for case in cases if case.answers]
    if cases[-1].status in ("cancelled", "expired") and not await was_replaced(store, cases[-1]):
        touched.append(cases[-1])
    return max(touched, key=_acted_at, default=None)


def final_case(cases: Sequence[Case], by_person: Case | None, item: Item) -> Case | None:
    """An erasure outlasts any change, and a person's act any that leaves the row's content as it was."""
    if erased := [case for case in cases if case.erased]:
        return erased[-1]
    return by_person if by_person and difference(by_person.item, item) != "content" else None


def last_decision(cases: Sequence[Case]) -> str | None:
    decided = [case for case in cases if case.decision is not None]
    return max(decided, key=_acted_at).decision if decided else None


def earlier_of(cases: Sequence[Case], *, needs_person: bool, votes_seen: bool) -> Earlier:
    delivered = next((case for case in cases if case.decision is not None), cases[-1])
    return Earlier(
        case=delivered.id,
        decision=last_decision(cases),
        needs_person=needs_person or awaits_person(cases[-1]),
        votes_seen=votes_seen,
    )


def awaits_person(case: Case) -> bool:
    return case.earlier is not None and case.earlier.needs_person


def _acted_at(case: Case) -> float:
    if case.answers:
        return case.answers[-1].at.timestamp()
    # A decided case is updated by a sample's answer or an outcome, and neither makes its decision newer.
    return (case.created_at if case.status == "decided" else case.updated_at).timestamp()
