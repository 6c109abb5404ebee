"""A case that kills each process that runs it goes to review, so that the next process survives.

The cases that were running beside it were interrupted just as often. To tell them apart, each gets a
last try on which no other such case runs, and only one that is interrupted on that try is given up.
"""

from __future__ import annotations

from collections.abc import Sequence

from folkmoot.council.panel import Member
from folkmoot.council.recorder import event
from folkmoot.events import Event, merge
from folkmoot.models import Ballot, Case, Failure, Transcript, Verdict

# Last tries run one at a time, which is slow. Two restarts in a row, as in a deployment, must not cause it.
TRIES_TOGETHER = 3

_CRASHED = Failure(
    cause="crashed",
    message="The process stopped each time that this agent was asked about this item.",
    fix="Answer the case, or find why the item crashes the agent and then retry.",
)
_VERDICT = Verdict(
    reason="crashed",
    rationale="The process crashed or was stopped each time that it ran this case, so it is not run again.",
)


def give_up(case: Case, seated: Sequence[Member]) -> Event:
    """The event that sends the case to review. Agents with no vote count as failed, so a retry asks them."""
    if case.verdict:  # it had been judged, and the crashes came in its debate
        debate = Transcript(ended="failed", recommendation=case.verdict.recommendation)
        return event(
            "escalated", case.id, ballots=case.ballots, verdict=case.verdict, blind=case.blind, debate=debate
        )
    voted = {ballot.agent for ballot in case.ballots if ballot.vote}
    spent = {ballot.agent: ballot.usage for ballot in case.ballots}
    lost = tuple(
        Ballot(
            agent=member.name,
            version=member.version,
            state="failed",
            weight=member.seat.weight,
            failure=_CRASHED,
            usage=spent.get(member.name),
        )
        for member in seated
        if member.name not in voted
    )
    return event("escalated", case.id, ballots=merge(case.ballots, lost), verdict=_VERDICT, blind=False)
