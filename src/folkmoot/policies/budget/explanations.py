"""ErrorBudget's verdicts, and where a task stands, in plain words."""

from __future__ import annotations

from functools import lru_cache

from folkmoot.models import Alignment, Verdict, unchecked
from folkmoot.policies.budget.assessment import Assessment, Grounds
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.refit_result import RefitResult, Threshold
from folkmoot.policies.budget.task_state import TaskState
from folkmoot.policies.budget.votes import CaseVotes
from folkmoot.policies.budget.warm_up import fewest_answers, is_out_of_reach

NAME = "error-budget"

_new_verdict = unchecked(Verdict)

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
    grounds: Grounds,
    why: str,
    blind_chance: float,
    figures: dict[str, float] | None = None,
) -> Verdict:
    ranking, risk, reason, check_chance, _ = assessment
    best, automatic = case_votes.position(ranking.best), reason == "within_budget"
    alignment: Alignment = "aligned" if automatic else "partial" if grounds.share in (1, None) else "conflict"
    return _new_verdict(
        recommendation=None if ranking.tied else best,
        automatic=automatic,
        reason=reason,
        rationale=f"{best!r} {_rationale(None if risk is None else round(1 - risk, 3), why, grounds)}",
        policy=NAME,
        alignment=alignment,
        share=grounds.share,
        probability=None if risk is None else 1 - risk,
        lead=grounds.strongest[0] if grounds.strongest else None,
        check_chance=check_chance,
        blind_chance=blind_chance,
        figures=figures,
    )


@lru_cache(2_000)
def _rationale(probability: float | None, why: str, grounds: Grounds) -> str:
    """What follows the name of the best choice."""
    words = [
        "scores best."
        if probability is None
        else f"is right with probability {min(0.999, probability):.1%}.",
        why,
    ]
    if grounds.strongest:
        words.append(f"Weighed most: {' and '.join(grounds.strongest)}.")
    if grounds.text_mattered:
        words.append("The text model's reading of the item counted for this option.")
    if grounds.outvoted:
        words.append("More agents chose another option, but past answers favour this one.")
    return " ".join(words)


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
