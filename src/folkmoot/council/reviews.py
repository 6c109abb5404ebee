"""What people do to a case: answer, correct, reveal, cancel, expire and erase it."""

from __future__ import annotations

from collections.abc import Callable

from folkmoot.council.recorder import Recorder, event, now
from folkmoot.errors import ConflictError, InputError
from folkmoot.events import Event, Kind
from folkmoot.models import Answer, Case, Status

# Each step, and the statuses that it can be taken from.
_ALLOWED: dict[Kind, tuple[Status, ...]] = {
    "resolved": ("review",),
    "corrected": ("decided", "resolved"),
    "retried": ("review",),
    "cancelled": ("pending", "review"),
    "expired": ("review",),
    "erased": ("decided", "resolved", "cancelled", "expired"),
}

Step = Callable[[Case], Event | None]


async def take(recorder: Recorder, case_id: str, step: Step) -> Case:
    """Record the event that `step` makes of the stored case, starting over if another gets in first."""

    async def attempt() -> Case:
        while True:
            case = await recorder.get(case_id)
            made = step(case)
            if made is None:
                return case
            if change := await recorder.record(case, made):
                await recorder.announce(change)
                return change.case

    return await recorder.shielded(attempt())


def require(case: Case, kind: Kind) -> None:
    if case.erased and kind != "erased":
        raise ConflictError(f"Case {case.id!r} was erased, so it cannot be {kind}.")
    if case.status in _ALLOWED[kind]:
        return
    state, fix = f"is {case.status}", ""
    if case.status == "resolved":
        last = case.answers[-1]
        state = f"was already answered {last.decision!r} by {last.reviewer}"
    elif case.status == "review":
        state, fix = "is in review", " Resolve it instead."
    elif case.status == "pending":
        fix = " Wait for its votes."
    if kind == "resolved" and case.status in _ALLOWED["corrected"]:
        fix = " To change its decision, correct it."
    raise ConflictError(f"Case {case.id!r} {state}, so it cannot be {kind} now.{fix}")


def answer(kind: Kind, decision: str, reviewer: str, note: str) -> Step:
    def step(case: Case) -> Event:
        require(case, kind)
        option = case.item.match(decision) if isinstance(decision, str) else None
        if option is None:
            wanted = ", ".join(map(repr, case.item.options)) if case.item.options else "any text"
            raise InputError(f"{str(decision)[:80]!r} is not an option of case {case.id!r}. Give {wanted}.")
        at = now()
        given = Answer(decision=option, reviewer=reviewer, at=at, blind=case.hidden, note=note)
        return Event(kind=kind, case_id=case.id, at=at, answer=given)

    return step


def close(kind: Kind, actor: str | None, note: str | None = None) -> Step:
    """Cancel, expire or erase. Repeating the first two changes nothing."""

    def step(case: Case) -> Event | None:
        if case.status == kind:
            return None
        require(case, kind)
        return event(kind, case.id, actor=actor, note=note or None)

    return step


def withdraw(actor: str | None) -> Step:
    """Cancel a case only if it is still open."""
    return lambda case: close("cancelled", actor)(case) if case.status in _ALLOWED["cancelled"] else None


def reveal(actor: str | None) -> Step:
    def step(case: Case) -> Event | None:
        blind = case.status == "review" and case.blind
        return event("revealed", case.id, actor=actor, blind=False) if blind else None

    return step
