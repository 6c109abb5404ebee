"""How often a second reviewer's blind answer agrees with the first answer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from folkmoot.estimators.exact import binomial_bounds
from folkmoot.models import Case, Value

# One side of a 95% interval.
_CONFIDENCE = 0.975


class Agreed(Value):
    """Of so many `pairs` of answers, so many `agreed`. `low` and `high` are the exact 95% interval."""

    pairs: int
    agreed: int
    share: float | None
    low: float
    high: float


class Disagreement(Value):
    """Two people's answers to one case. They are None for an open answer that has been erased."""

    case_id: str
    first: str | None
    first_by: str
    second: str | None
    second_by: str


class Agreement(Value):
    """`over_budget` says that the whole interval shows more disagreement than the error `budget` allows.

    Each pair counts for both of its people in `by_reviewer`. `statement` gives the finding in words.
    """

    overall: Agreed
    by_reviewer: dict[str, Agreed]
    disagreements: tuple[Disagreement, ...]
    budget: float | None
    over_budget: bool
    statement: str


def agreement_of(cases: Iterable[Case], budget: float | None) -> Agreement:
    """Compare each blind second answer with the first as it was given, whatever was corrected since."""
    pairs: list[bool] = []
    by_reviewer: dict[str, list[bool]] = defaultdict(list)
    disagreements = []
    for case in cases:
        for second in [check for check in case.checks if check.source == "second" and check.blind]:
            first = case.answers[0]
            agreed = case.item.key(first.decision) == case.item.key(second.decision)
            for kept in (pairs, by_reviewer[first.reviewer], by_reviewer[second.by]):
                kept.append(agreed)
            if not agreed:
                readable = bool(case.item.options) or not case.erased
                disagreement = Disagreement(
                    case_id=case.id,
                    first=first.decision if readable else None,
                    first_by=first.reviewer,
                    second=second.decision if readable else None,
                    second_by=second.by,
                )
                disagreements.append(disagreement)
    overall = _agreed(pairs)
    over_budget = budget is not None and 1 - overall.high > budget
    return Agreement(
        overall=overall,
        by_reviewer={name: _agreed(by_reviewer[name]) for name in sorted(by_reviewer)},
        disagreements=tuple(disagreements),
        budget=budget,
        over_budget=over_budget,
        statement=_statement(overall, budget, over_budget),
    )


def _agreed(pairs: Sequence[bool]) -> Agreed:
    count, agreed = len(pairs), sum(pairs)
    low, high = binomial_bounds(agreed, count, _CONFIDENCE) if count else (0.0, 1.0)
    return Agreed(pairs=count, agreed=agreed, share=agreed / count if count else None, low=low, high=high)


def _statement(overall: Agreed, budget: float | None, over_budget: bool) -> str:
    if overall.share is None:
        return "No review has a second answer yet. Set second_reviews to the share that should get one."
    found = (
        f"Reviewers agreed on {overall.agreed:,} of the {overall.pairs:,} reviews that two of them answered: "
        f"{overall.share:.1%} (95% interval {overall.low:.1%} to {overall.high:.1%})."
    )
    if budget is None or 1 - overall.share <= budget:
        return found
    if over_budget:
        return (
            f"{found} They disagree more often than the {budget * 100:g}% error budget allows, and no panel "
            "can fix that. Read the disagreements, and make the guidelines clearer or raise the budget."
        )
    return f"{found} They may disagree more often than the {budget * 100:g}% error budget allows."
