"""ErrorBudget's rulings and its standing, in plain words."""

from __future__ import annotations

from folkmoot.models import Verdict
from folkmoot.policies.budget.task_budget import Experience, Ruling
from folkmoot.policies.budget.threshold import Limits
from folkmoot.policies.budget.votes import Viewed, name_of

NAME = "error-budget"

_WHY = {
    "new_agent": "An agent is new, or has a new version, and has yet to earn trust.",
    "new_category": "This category has yet to earn trust.",
    "tie": "Another option scores the same.",
}


def verdict_for(
    viewed: Viewed, ruling: Ruling, experience: Experience, limits: Limits, blind_chance: float
) -> Verdict:
    ranking, risk, reason, check_chance = ruling
    best = viewed.position(ranking.best)
    words = [
        f"{best!r} scores best." if risk is None else f"{best!r} is right with probability {1 - risk:.1%}."
    ]
    if reason in ("within_budget", "uncertain"):
        words.append(f"The threshold is {limits.least_probability:.1%}.")
    else:
        words.append(_WHY.get(reason) or status(experience))
    heaviest = [name_of(agent) for agent in ranking.heaviest]
    if heaviest:
        words.append(f"Weighed most: {' and '.join(heaviest)}.")
    choices = [one.choice for one in viewed.view.said if one.choice is not None]
    backers = choices.count(ranking.best)
    if 2 * backers < len(choices) and max(map(choices.count, choices)) > backers:
        words.append("More agents chose another option, but past answers favour this one.")
    return Verdict(
        recommendation=None if ranking.tied else best,
        automatic=reason == "within_budget",
        reason=reason,
        rationale=" ".join(words),
        policy=NAME,
        alignment="aligned"
        if reason == "within_budget"
        else "conflict"
        if backers < len(choices)
        else "partial",
        share=backers / len(choices),
        probability=None if risk is None else 1 - risk,
        lead=heaviest[0] if heaviest else None,
        check_chance=check_chance,
        blind_chance=blind_chance,
        figures={"era": experience.state.era},
    )


def status(experience: Experience) -> str:
    state, budget = experience.state, f"{experience.budget.max_error * 100:g}%"
    if state.limits.threshold:
        return f"Within the {budget} budget, cases are decided alone from a probability of " + (
            f"{state.limits.least_probability:.1%}."
        )
    if experience.out_of_reach:
        return (
            f"The {budget} budget is out of reach: even the safest tenth of the cases is wrong about "
            f"{state.limits.best_error:.1%} of the time. Improve the panel or raise max_error."
        )
    if state.answers and not state.account.cases:
        return f"So far there are only runs, and each proves the {budget} budget on its own answers."
    since = f" since {state.era_cause}" if state.era_cause else ""
    return f"Warming up: the {budget} budget is not yet proven (blind answers{since}: {state.answers})."
