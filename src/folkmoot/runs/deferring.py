"""With save_calls, a run's rows wait without votes, and get them only when a round calls for them."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

from folkmoot.council.panel import Member
from folkmoot.council.recorder import Recorder, event
from folkmoot.events import Event, merge
from folkmoot.models import Ballot, Case, Verdict
from folkmoot.policies.protocol import Hearing

_DEFERRED = Verdict(reason="pooled", rationale="No agent is asked until a round needs this row's votes.")


@runtime_checkable
class SavingPool(Protocol):
    """A pool that can decide rows without votes.

    Attributes:
        vote: After `plan`, the deferred rows that need votes. The plan makes do without those votes.
    """

    vote: list[str]

    def defer(self, hearing: Hearing, blind: bool) -> None:
        """Like `add`, for a row on which no agent has been asked yet."""

    def wait_for_votes(self) -> None:
        """Say that the rows in `vote` will get their votes, so a plan that leaves any is of no use."""


def is_unasked(case: Case) -> bool:
    return bool(case.ballots) and all(ballot.state == "skipped" for ballot in case.ballots)


def is_deferred(case: Case) -> bool:
    return case.standing == "held" and is_unasked(case)


async def open_deferred(recorder: Recorder, seated: list[Member], first: Event, case: Case) -> int | None:
    """Store a new case and hold it. Returns its place in the log, or None if its id is taken.

    If the process stops between the two steps, the case is left pending, and is voted on like any other.
    """
    if (opened := await recorder.record(None, first, case, False)) is None:
        return None
    skipped = [Ballot(agent=m.name, version=m.version, state="skipped", weight=m.seat.weight) for m in seated]
    step = event("held", case.id, ballots=merge((), tuple(skipped)), verdict=_DEFERRED, blind=True)
    try:
        held = await recorder.record(opened.case, step)
    finally:
        recorder.store.release(case.id)
    if held:
        await recorder.announce(held)
    return opened.seq
