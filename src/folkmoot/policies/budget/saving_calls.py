"""With save_calls: which agents to ask next, and when to stop."""

from __future__ import annotations

from folkmoot.policies.budget.scoring.stages import STAGES
from folkmoot.policies.budget.task_budget import Experience
from folkmoot.policies.budget.votes import Said, View

# The whole panel is asked on the first so many cases, and then on one case in so many, so that the
# order of asking can change.
_FULL_CASES = 40
_FULL_EVERY = 50
# A case is given up at this multiple of the threshold, unless the rest could bring it down to this share.
_FAR, _HOPE = 3.5, 0.7


def next_agents(experience: Experience, view: View, draw: int) -> list[str]:
    """`draw` is a random number that is the same whenever this case is seen."""
    state = experience.state
    waiting = [one.agent for one in state.scorers.in_order(view.said) if not one.asked]
    asked = len(view.said) - len(waiting)
    if _at_once(experience, draw):
        return waiting
    if asked < STAGES[0]:
        return waiting[: STAGES[0] - asked]
    if any(one.choice is not None for one in view.said) and _settled(experience, view):
        return []
    return waiting[:1] if asked < STAGES[-1] else waiting


def order_asked(experience: Experience, view: View, draw: int) -> tuple[str, ...]:
    """Empty if the whole panel was asked at once."""
    if _at_once(experience, draw) and all(one.asked for one in view.said):
        return ()
    return tuple(one.agent for one in experience.state.scorers.in_order(view.said))


def _at_once(experience: Experience, draw: int) -> bool:
    state = experience.state
    return state.account.cases <= _FULL_CASES or not state.scorers.worth or draw % _FULL_EVERY == 0


def _settled(experience: Experience, view: View) -> bool:
    """Whether the case is safe enough to decide, or beyond the help of more votes."""
    ruling, max_error = experience.rule(view), experience.budget.max_error
    if ruling.risk is None:
        return False
    risk, threshold = ruling.ranking.risk, experience.state.limits.threshold or max_error
    if risk <= threshold:
        return True
    if risk < _FAR * max(threshold, max_error):
        return False
    stated = max((one.confidence for one in view.said if one.confidence is not None), default=None)
    for choice in {one.choice for one in view.said} - {None}:
        agreeing = (one if one.asked else Said(one.agent, choice, stated) for one in view.said)
        if experience.rank(view._replace(said=tuple(agreeing))).risk <= _HOPE * max(threshold, max_error):
            return False
    return True
