"""Minority opinions: each dissent is kept, whatever became of it."""

from __future__ import annotations

from collections.abc import Iterable

from folkmoot.deliberation.analyses import Analysis, Collection, select
from folkmoot.deliberation.three_valued import quality_weights
from folkmoot.models import Item


class MinorityOpinion(Analysis):
    """An analysis that differs from the outcome.

    It is `vindicated` if a person later sided with it, and `withdrawn` if its author gave it up in a
    debate.
    """

    vindicated: bool = False
    withdrawn: bool = False


class MinorityOpinions(Collection[MinorityOpinion]):
    """A collection of minority opinions, which can be looked up by problem or by author."""

    holds = MinorityOpinion


def find_dissent(
    analyses: Iterable[Analysis],
    outcome: str | None,
    *,
    problem: str | None = None,
    answer: str | None = None,
    item: Item | None = None,
) -> list[MinorityOpinion]:
    """Every position other than `outcome`, the best argued first. `answer` is a person's later decision."""
    chosen = select(analyses, problem)
    outcome, answer = chosen.side(outcome), chosen.side(answer)
    against = [voter for voter in chosen.voters if voter.position != outcome]
    ranked = sorted(zip(quality_weights(against, item), against, strict=True), key=lambda pair: -pair[0])
    return [MinorityOpinion(**{**vars(one), "vindicated": one.position == answer}) for _, one in ranked]
