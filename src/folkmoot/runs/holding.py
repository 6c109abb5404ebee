"""How a run's case is first judged. It is held, out of the queue, while it waits for an agent or a round."""

from __future__ import annotations

from collections.abc import Sequence

from folkmoot.council.recorder import event
from folkmoot.events import Event, Kind
from folkmoot.models import Ballot, Case, Failure, Verdict
from folkmoot.policies.judge import Judge
from folkmoot.policies.protocol import Policy

# Asking again about the same item would end the same way.
_ABOUT_THE_ITEM = frozenset(
    {"filtered", "invalid", "refusal", "too_large", "too_long", "truncated", "unreadable"}
) | {"crashed", "unseated"}

_UNFINISHED = Verdict(reason="unfinished", rationale="An agent could not be asked. Start the run again.")
_POOLED = Verdict(reason="pooled", rationale="It waits until enough of its run's rows have been answered.")

# The objection that keeps every process from deciding a measuring run's row alone.
MEASURING = "Its run measures a mean, and decides no row alone."


def missed(ballots: Sequence[Ballot]) -> dict[str, Failure]:
    """The failures that another try may cure, by agent."""
    return {b.agent: b.failure for b in ballots if b.failure and b.failure.cause not in _ABOUT_THE_ITEM}


def is_unfinished(case: Case) -> bool:
    return case.standing == "held" and case.verdict is not None and case.verdict.reason == _UNFINISHED.reason


def pools(policy: Policy) -> bool:
    """Whether the policy judges a run's rows together, in rounds."""
    return hasattr(policy, "pool")  # asked for each row, and `isinstance` on a protocol is slow


def _is_measured(case: Case) -> bool:
    return case.guards is not None and MEASURING in (case.guards.objection or "")


def hold(judge: Judge, case: Case, ballots: tuple[Ballot, ...], *, patient: bool = True) -> Event | None:
    """The event that holds or decides a run's case, or None if it is to be judged as any other case is."""
    if patient and missed(ballots):
        verdict, blind = _UNFINISHED, True
    elif not case.held:
        return None
    elif pools(judge.policy_for(case.item.task)) or _is_measured(case):
        verdict, blind = _POOLED, True
    else:
        verdict, blind = judge.judge(case.item, ballots, case.guards)
    kind: Kind = "decided" if verdict.automatic else "held"
    return event(kind, case.id, ballots=ballots, verdict=verdict, blind=blind and not case.votes_seen)
