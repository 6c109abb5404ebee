"""With save_calls: which agents to ask next, and when to stop."""

from __future__ import annotations

from folkmoot.policies.budget.constants import (
    GIVE_UP_RISK_MULTIPLE,
    HOPE_RISK_MULTIPLE,
    STAGES,
    WHOLE_PANEL_CASES,
    WHOLE_PANEL_EVERY,
)
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.task_state import TaskState
from folkmoot.policies.budget.votes import Votes


def next_agents(state: TaskState, budget: Budget, votes: Votes, draw: int) -> list[str]:
    """`draw` is a random number that is the same whenever this case is seen."""
    waiting = [vote.agent for vote in state.scorer.in_order(votes.agents) if not vote.asked]
    asked = len(votes.agents) - len(waiting)
    if _asks_all_at_once(state, draw):
        return waiting
    if asked < STAGES[0]:
        return waiting[: STAGES[0] - asked]
    if votes.choices and _is_settled(state, budget, votes):
        return []
    return waiting[:1] if asked < STAGES[-1] else waiting


def order_asked(state: TaskState, votes: Votes, draw: int) -> tuple[str, ...]:
    """Empty if the whole panel was asked at once."""
    if _asks_all_at_once(state, draw) and all(vote.asked for vote in votes.agents):
        return ()
    return tuple(vote.agent for vote in state.scorer.in_order(votes.agents))


def _asks_all_at_once(state: TaskState, draw: int) -> bool:
    return state.account.cases <= WHOLE_PANEL_CASES or not state.scorer.worth or draw % WHOLE_PANEL_EVERY == 0


def _is_settled(state: TaskState, budget: Budget, votes: Votes) -> bool:
    """Whether the case is safe enough to decide, or so doubtful that more votes could not help."""
    assessment = state.assess(votes, budget)
    if assessment.risk is None or assessment.reason in ("option_limit", "new_agent"):
        return False
    risk, threshold = assessment.ranking.risk, state.result.risk_threshold or budget.max_error
    if risk <= threshold:
        return True
    threshold = max(threshold, budget.max_error)
    if risk < GIVE_UP_RISK_MULTIPLE * threshold:
        return False
    stated = max((vote.confidence for vote in votes.agents if vote.confidence is not None), default=None)
    for choice in set(votes.choices):
        agreeing = [
            v if v.asked else v._replace(choice=choice, confidence=stated, asked=True) for v in votes.agents
        ]
        if state.rank(votes._replace(agents=tuple(agreeing))).risk <= HOPE_RISK_MULTIPLE * threshold:
            return False
    return True
