"""ErrorBudget's verdicts, and where a task stands, in plain words."""

from __future__ import annotations

from folkmoot.models import Alignment, Verdict
from folkmoot.policies.budget.constants import TEXT_MATTERS_MULTIPLE
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.refit_result import RefitResult, Threshold
from folkmoot.policies.budget.scoring.model import Model, Ranking
from folkmoot.policies.budget.task_state import Assessment, TaskState
from folkmoot.policies.budget.votes import CaseVotes, Votes
from folkmoot.policies.budget.warm_up import fewest_answers, is_out_of_reach

NAME = "error-budget"

_WHY = {
    "new_agent": "An agent is new or has been edited, and the others are not sure enough without it.",
    "new_agents": "This set of agents needs more blind answers of its own before it decides alone.",
    "new_category": "This category needs more blind answers of its own before it is decided alone.",
    "new_options": "This set of options needs more blind answers of its own before it is decided alone.",
    "tie": "Another option scores the same.",
}


def why(assessment: Assessment, result: RefitResult) -> str | None:
    """The sentence for a reason that is about this case, and not about its whole scope."""
    if assessment.reason in ("within_budget", "uncertain"):
        return f"The threshold is {result.least_probability:.1%}."
    if threshold := assessment.threshold:
        return f"That is not sure enough for {_limit(threshold)}.{_missing(threshold)}"
    return _WHY.get(assessment.reason)


def verdict_for(
    case_votes: CaseVotes,
    assessment: Assessment,
    model: Model,
    why: str,
    blind_chance: float,
    figures: dict[str, float] | None = None,
) -> Verdict:
    ranking, risk, reason, check_chance, _ = assessment
    best = case_votes.position(ranking.best)
    score = "scores best" if risk is None else f"is right with probability {min(0.999, 1 - risk):.1%}"
    words = [f"{best!r} {score}.", why]
    if strongest := model.strongest_backers(case_votes.votes, ranking.best):
        words.append(f"Weighed most: {' and '.join(strongest)}.")
    choices = case_votes.votes.choices
    backers = choices.count(ranking.best)
    if case_votes.votes.text and _text_mattered(case_votes.votes, ranking, model):
        words.append("The text model's reading of the item counted for this option.")
    if 2 * backers < len(choices) and max(map(choices.count, choices)) > backers:
        words.append("More agents chose another option, but past answers favour this one.")
    automatic = reason == "within_budget"
    alignment: Alignment = "aligned" if automatic else "conflict" if backers < len(choices) else "partial"
    return Verdict(
        recommendation=None if ranking.tied else best,
        automatic=automatic,
        reason=reason,
        rationale=" ".join(words),
        policy=NAME,
        alignment=alignment,
        share=backers / len(choices) if choices else None,
        probability=None if risk is None else 1 - risk,
        lead=strongest[0] if strongest else None,
        check_chance=check_chance,
        blind_chance=blind_chance,
        figures=figures,
    )


def _text_mattered(votes: Votes, ranking: Ranking, model: Model) -> bool:
    """Whether the votes alone would give another choice, or a clearly higher risk."""
    if not votes.choices:
        return True
    alone = model.rank(votes._replace(text=None))
    return alone.best != ranking.best or alone.risk > TEXT_MATTERS_MULTIPLE * ranking.risk


def status(state: TaskState, budget: Budget) -> str:
    """Where a task stands."""
    result, limit = state.result, _percent(budget.max_error)
    if result.failure:
        return (
            f"Automation has stopped, because the last refit of the error budget raised {result.failure}. "
            "It is tried again as answers arrive, and the log says where it failed."
        )
    if result.is_automating:
        words = [
            f"Aiming at the {limit} budget, it decides cases alone from a probability of "
            f"{result.least_probability:.1%}."
        ]
        if state.probation is not None:
            words.append("Spot checks are frequent until live blind answers agree with the earlier ones.")
        words += [f"It also keeps {_limit(one)}.{_missing(one)}" for one in result.thresholds[1:]]
        return " ".join(words)
    if is_out_of_reach(state.answers, result.best_error, budget):
        return (
            f"The {limit} budget is out of reach: even the safest tenth of the cases is wrong about "
            f"{result.best_error:.1%} of the time. Improve the panel or raise max_error."
        )
    if len(state.labels) and not state.cases:
        return f"So far there are only runs, and each proves the {limit} budget on its own answers."
    if result.thresholds:
        limits = "".join([f" It has to keep {_limit(one)}.{_missing(one)}" for one in result.thresholds[1:]])
        return f"The warm-up is over, but no case is yet sure enough for the {limit} budget.{limits}"
    since = f" It started again because {state.restart_cause}." if state.restart_cause else ""
    if state.answers < (fewest := fewest_answers(budget)):
        return f"Warming up: this task has {state.answers} of at least {fewest} blind answers needed.{since}"
    return f"Warming up: {state.answers} blind answers do not yet prove the {limit} budget.{since}"


def unknown_option(option: str) -> str:
    return f"The policy has a limit for {option!r}, which no case has had as an option. Check its spelling."


def _limit(threshold: Threshold) -> str:
    kind, option, rate = threshold.limit
    return f"a {kind} of {_percent(1 - rate)} for {option!r}"


def _missing(threshold: Threshold) -> str:
    if not threshold.missing:
        return ""
    return f" That limit gets a wider margin until it has {threshold.missing} more blind examples."


def _percent(share: float) -> str:
    return f"{share * 100:g}%"
