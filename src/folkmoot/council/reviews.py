"""What people do to a case: answer, correct, reveal, cancel, expire and erase it."""

from __future__ import annotations

from collections.abc import Callable

from folkmoot.council.recorder import Recorder, event, now, unchecked_event
from folkmoot.errors import ConflictError, FolkmootError, InputError
from folkmoot.events import Event, Kind
from folkmoot.models import Answer, Case, Check, Recheck, Status, as_word

# Each step, and the statuses that it can be taken from.
_ALLOWED: dict[Kind, tuple[Status, ...]] = {
    "resolved": ("review",),
    "corrected": ("decided", "resolved"),
    "reported": ("decided", "resolved"),
    "retried": ("review",),
    "cancelled": ("pending", "review"),
    "expired": ("review",),
    "erased": ("decided", "resolved", "cancelled", "expired"),
}

Step = Callable[[Case], Event | None]


async def take(recorder: Recorder, case_id: str, step: Step) -> Case:
    """Record the event that `step` makes of the stored case, starting over if another gets in first."""
    return await recorder.shielded(_take(recorder, case_id, step))


async def _take(recorder: Recorder, case_id: str, step: Step) -> Case:
    change = None
    if isinstance(case_id, str) and (known := recorder.reviews.pop(case_id)):
        try:
            made = step(known)
        except FolkmootError:  # only the stored case can be grounds for a refusal
            made = None
        change = await recorder.record(known, made) if made else None
    while change is None:
        case = await recorder.get(case_id)
        if (made := step(case)) is None:
            return case
        change = await recorder.record(case, made)
    await recorder.announce(change)
    return change.case


def require(case: Case, kind: Kind) -> None:
    if case.erased and kind != "erased":
        raise ConflictError(f"Case {case.id!r} was erased, so it cannot be {kind}.")
    if case.status in _ALLOWED[kind] or (case.recheck and kind in ("resolved", "expired")):
        return
    if case.recheck and kind in ("retried", "cancelled"):
        raise ConflictError(
            f"Case {case.id!r} is {case.status}, and is queued only to check that, so it cannot be {kind}. "
            "Answer it, or expire it to take it out of the queue."
        )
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


def require_awaited(case: Case, reviewer: str) -> None:
    """Refuse unless this person can `resolve` the case."""
    require(case, "resolved")
    if not case.awaits(reviewer):
        raise ConflictError(f"{reviewer} has already answered case {case.id!r}. It waits for someone else.")


def option_of(case: Case, decision: str) -> str:
    word = as_word(decision) if case.item.options else decision
    option = case.item.match(word) if isinstance(word, str) else None
    if option is None:
        wanted = ", ".join(map(repr, case.item.options)) if case.item.options else "any text"
        raise InputError(f"{str(decision)[:80]!r} is not an option of case {case.id!r}. Give {wanted}.")
    return option


def is_blind_for(case: Case, reviewer: str) -> bool:
    """Whether an answer from this person would now be given without the votes."""
    if case.recheck:  # whoever has corrected the case has seen its votes
        return not case.votes_seen and all(answer.reviewer != reviewer for answer in case.answers)
    return case.hidden


def answer(
    kind: Kind, decision: str, reviewer: str, note: str, *, ask_again: bool = False, was_blind: bool = False
) -> Step:
    """Resolve or correct. With `ask_again`, a resolved review stays queued for a second reviewer.

    `was_blind` says that the answer was given a moment ago, before the votes were revealed.
    """

    def step(case: Case) -> Event:
        if kind == "resolved":
            require_awaited(case, reviewer)
        require(case, kind)
        option, at = option_of(case, decision), now()
        blind = kind == "resolved" and (was_blind or is_blind_for(case, reviewer))
        if kind == "resolved" and case.recheck:
            check = Check(
                source=case.recheck,
                decision=option,
                by=reviewer,
                at=at,
                blind=blind,
                note=note,
                after_answers=len(case.answers),
            )
            return Event(kind="checked", case_id=case.id, at=at, check=check)
        given = Answer(decision=option, reviewer=reviewer, at=at, blind=blind, note=note)
        recheck: Recheck | None = "second" if ask_again and not case.votes_seen else None
        return unchecked_event(kind=kind, case_id=case.id, at=at, answer=given, recheck=recheck)

    return step


def correct(decision: str, reviewer: str, note: str, idempotency_key: str | None) -> Step:
    """Overrule a decision. Repeating the latest answer, or a request under the same key, changes nothing."""

    def step(case: Case) -> Event | None:
        made = answer("corrected", decision, reviewer, note)(case)
        assert made and made.answer
        said = _what_was_said(made.answer)
        for key, place in case.correction_keys:
            if key == idempotency_key and case.answers[place].reviewer == made.answer.reviewer:
                if _what_was_said(case.answers[place]) == said:
                    return None
                raise ConflictError(
                    f"Another correction of case {case.id!r} had this idempotency key. Use a new one."
                )
        # After a later check or outcome, saying the same again overrules that, so it is no repeat.
        checked_since = any(check.after_answers == len(case.answers) for check in case.checks)
        if case.answers and _what_was_said(case.answers[-1]) == said and not checked_since:
            return None
        return Event(
            kind="corrected", case_id=case.id, at=made.at, answer=made.answer, idempotency_key=idempotency_key
        )

    return step


def _what_was_said(given: Answer) -> tuple[str, str, str]:
    return given.reviewer, given.decision, given.note


def report_outcome(truth: str, source: str, note: str) -> Step:
    """Record a truth that came later. Repeating the latest one changes nothing."""

    def step(case: Case) -> Event | None:
        require(case, "reported")
        option, key = option_of(case, truth), case.item.key
        earlier = [check for check in case.checks if check.source == "outcome"]
        if earlier and key(earlier[-1].decision) == key(option):
            return None
        at, answers = now(), len(case.answers)
        check = Check(source="outcome", decision=option, by=source, at=at, note=note, after_answers=answers)
        return Event(kind="reported", case_id=case.id, at=at, check=check)

    return step


def close(kind: Kind, actor: str | None, note: str | None = None) -> Step:
    """Cancel, expire or erase. Repeating the first two changes nothing."""

    def step(case: Case) -> Event | None:
        if case.status == kind:
            return None
        require(case, kind)
        if kind == "expired" and case.recheck:  # its decision stands, and there is nothing to deliver
            return event("unchecked", case.id, actor=actor)
        return event(kind, case.id, actor=actor, note=note or None)

    return step


def withdraw(actor: str | None) -> Step:
    """Cancel a case only if it is still open."""
    return lambda case: close("cancelled", actor)(case) if case.status in _ALLOWED["cancelled"] else None


def reveal(actor: str | None) -> Step:
    def step(case: Case) -> Event | None:
        if case.recheck:
            return None if case.votes_seen else event("revealed", case.id, actor=actor)
        blind = case.status == "review" and case.blind
        return event("revealed", case.id, actor=actor, blind=False) if blind else None

    return step
