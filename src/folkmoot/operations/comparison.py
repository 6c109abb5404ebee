"""What `qualify` returns: each new version of an agent beside the old one, on the same answered cases."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from folkmoot.estimators.exact import binomial_bounds
from folkmoot.models import Ballot, Case, Value, total_usage
from folkmoot.policies.evidence import labels_of
from folkmoot.runs.estimate import Estimate

# Each end of a two-sided 95% interval.
_ONE_SIDED = 0.975


class VersionScore(Value):
    """How often a version gave the person's answer. A failure or an abstention is not right.

    `low` and `high` are an exact 95% interval on its `accuracy`. `cost` is that of all its votes on these
    cases in US dollars, or None if it is unknown.
    """

    version: str
    cases: int
    right: int
    failed: int
    accuracy: float
    low: float
    high: float
    cost: float | None


class ChangedVote(Value):
    """A case on which the two versions differ. A position is None where a version gave none."""

    case_id: str
    old: str | None
    new: str | None
    answer: str
    outcome: str


class AgentComparison(Value):
    """`old` is None for an agent that is new. The `outcome` of a change is "fixed", "broke" or "neither"."""

    agent: str
    old: VersionScore | None
    new: VersionScore
    changed: tuple[ChangedVote, ...]


class TaskComparison(Value):
    """The shares are the policy's forecast, if any, of the cases decided alone, before spot checks."""

    task: str | None
    agents: tuple[AgentComparison, ...]
    share_before: float | None
    share_after: float | None


class Qualification(Value):
    """One comparison for each task that has a new version of an agent.

    Attributes:
        calls, cost: What this call used. The cost is in US dollars, for the agents whose price is known.
        stopped: Why it ended early, if it did. The same call goes on from there.
        estimate: In a dry run, the calls that are still to be made.
    """

    tasks: tuple[TaskComparison, ...] = ()
    calls: int = 0
    cost: float = 0.0
    stopped: str | None = None
    estimate: Estimate | None = None


def compare_agents(cases: Sequence[Case], versions: Mapping[str, str]) -> tuple[AgentComparison, ...]:
    """A comparison for each agent whose version in `versions` has later ballots on these cases."""
    found = [_compare(cases, agent, version) for agent, version in versions.items()]
    return tuple(filter(None, found))


def _compare(cases: Sequence[Case], agent: str, version: str) -> AgentComparison | None:
    old: list[tuple[Case, Ballot]] = []
    new: list[tuple[Case, Ballot]] = []
    changed = []
    for case in cases:
        later = next((b for b in case.later_ballots if (b.agent, b.version) == (agent, version)), None)
        if later is None or case.erased:
            continue
        new.append((case, later))
        others = [
            b for b in (*case.ballots, *case.later_ballots) if b.agent == agent and b.version != version
        ]
        if not others:
            continue
        earlier = others[-1]
        old.append((case, earlier))
        if case.item.key(earlier.position or "") != case.item.key(later.position or ""):
            outcome = (
                "fixed" if _is_right(case, later) else "broke" if _is_right(case, earlier) else "neither"
            )
            answer = labels_of(case)[-1].decision
            changed.append(
                ChangedVote(
                    case_id=case.id, old=earlier.position, new=later.position, answer=answer, outcome=outcome
                )
            )
    if not new:
        return None
    return AgentComparison(
        agent=agent, old=_score(old) if old else None, new=_score(new), changed=tuple(changed)
    )


def _is_right(case: Case, ballot: Ballot) -> bool:
    key = case.item.key
    return ballot.position is not None and key(ballot.position) == key(labels_of(case)[-1].decision)


def _score(votes: Sequence[tuple[Case, Ballot]]) -> VersionScore:
    """The cases come oldest first, so the last one names the latest of several old versions."""
    ballots = [ballot for _, ballot in votes]
    right = sum([_is_right(*vote) for vote in votes])
    low, high = binomial_bounds(right, len(votes), _ONE_SIDED)
    return VersionScore(
        version=ballots[-1].version,
        cases=len(votes),
        right=right,
        failed=sum([ballot.state == "failed" for ballot in ballots]),
        accuracy=right / len(votes),
        low=low,
        high=high,
        cost=total_usage(ballots).cost if any(ballot.usage for ballot in ballots) else None,
    )
