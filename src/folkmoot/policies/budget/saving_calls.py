"""With save_calls: which agents to ask next, and when to stop.

The text model goes first, and then the agents, best for their cost first. Asking goes on while the expected
value of the information is more than its cost (Howard 1966). Both are counted in reviews:

- Deciding a case of risk r saves (threshold - r) / (threshold - max_error) reviews, because the errors that
  it does not use free other cases. Above the threshold it saves none.
- More votes pay if they agree with the best choice. The risk is a martingale, which gives their chance of
  doing so: (risk after dissent - r) / (risk after dissent - risk after agreement).
"""

from __future__ import annotations

from folkmoot.policies.budget.constants import (
    AGENTS_ASKED_FIRST,
    HOPED_THRESHOLD_MULTIPLE,
    ONE_AGENT_EVERY,
    PANEL_COST,
    SHARE_LEFT_TO_FREE,
    STAGES,
    WHOLE_PANEL_CASES,
    WHOLE_PANEL_EVERY,
)
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.task_state import TaskState
from folkmoot.policies.budget.votes import AgentVote, Votes


def next_agents(state: TaskState, budget: Budget, votes: Votes, draw: int) -> list[str]:
    """`draw` is a random number that is the same whenever this case is seen."""
    waiting = [vote.agent for vote in state.scorer.in_order(votes.agents) if not vote.asked]
    asked = len(votes.agents) - len(waiting)
    if _asks_all_at_once(state, draw):
        return waiting
    if votes.text is None and asked < AGENTS_ASKED_FIRST:
        return waiting[: AGENTS_ASKED_FIRST - asked]
    # Only votes can show that the text has stopped meaning what it did, so some cases always get one.
    if not asked and (draw % ONE_AGENT_EVERY == 0 or state.text_drift.is_suspect):
        return waiting[:1]
    if votes.can_be_scored and not _is_worth_asking(state, budget, votes, waiting):
        return []
    return waiting[:1] if asked < STAGES[-1] else waiting


def order_asked(state: TaskState, votes: Votes, draw: int) -> tuple[str, ...]:
    """Empty if the whole panel was asked at once."""
    if _asks_all_at_once(state, draw) and all(vote.asked for vote in votes.agents):
        return ()
    return tuple(vote.agent for vote in state.scorer.in_order(votes.agents))


def asked_regardless(state: TaskState, votes: Votes, draw: int) -> tuple[AgentVote, ...]:
    """The votes that were asked for whatever the case looked like. Only those can show drift."""
    if votes.text is None:
        return tuple(state.scorer.in_order(votes.agents)[:AGENTS_ASKED_FIRST])
    return votes.agents if _asks_all_at_once(state, draw) else ()


def _asks_all_at_once(state: TaskState, draw: int) -> bool:
    return state.account.cases <= WHOLE_PANEL_CASES or not state.scorer.worth or draw % WHOLE_PANEL_EVERY == 0


def _is_worth_asking(state: TaskState, budget: Budget, votes: Votes, waiting: list[str]) -> bool:
    assessment = state.assess(votes, budget)
    if assessment.risk is None or assessment.reason in ("option_limit", "new_agent", "tie"):
        return True
    threshold = max(state.result.risk_threshold, HOPED_THRESHOLD_MULTIPLE * budget.max_error)
    price = 1 / max(threshold - budget.max_error, budget.max_error)

    binding = 1.0
    if state.result.is_automating:  # errors that are not used are worth less once few cases are left to free
        overall = state.result.thresholds[0]
        binding = min(overall.binding, ((1 - overall.share) / SHARE_LEFT_TO_FREE) ** 2)

    def saved(risk: float) -> float:
        """A budget with room to spare makes every decision worth one review, whatever its risk."""
        return binding * (threshold - risk) * price + 1 - binding if risk <= threshold else 0.0

    best, risk = assessment.ranking.best, assessment.ranking.risk
    now = saved(risk) if risk <= (state.result.risk_threshold or threshold) else 0.0
    after_dissent = (1 + risk) / 2
    stated = max((vote.confidence for vote in votes.agents if vote.confidence is not None), default=None)
    for count in sorted({1, len(waiting)} if waiting else ()):
        agreeing = [
            vote._replace(choice=best, confidence=stated, asked=True)
            if vote.agent in waiting[:count]
            else vote
            for vote in votes.agents
        ]
        after = min(risk, 1 - state.rank(votes._replace(agents=tuple(agreeing))).chances[best])
        gain = (after_dissent - risk) / (after_dissent - after) * saved(after) - now
        if gain > PANEL_COST * count / len(votes.agents):
            return True
    return False
