"""What the last refit's scorer and thresholds say about a case. Cases with equal votes share the work."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from folkmoot.policies.budget.constants import TEXT_MATTERS_MULTIPLE
from folkmoot.policies.budget.refit_result import RefitResult, Threshold
from folkmoot.policies.budget.scoring.model import Ranking
from folkmoot.policies.budget.scoring.stages import Scorer
from folkmoot.policies.budget.votes import Votes

_REMEMBERED = 2_000


class Assessment(NamedTuple):
    """Whether a case may be decided alone, which it may if `reason` is "within_budget".

    Attributes:
        risk: The calibrated chance that `ranking.best` is wrong, once there is the evidence to state it.
        threshold: The limit for one option that holds the case back, if one does.
    """

    ranking: Ranking
    risk: float | None
    reason: str
    check_chance: float = 0.0
    threshold: Threshold | None = None


class Grounds(NamedTuple):
    """Why a case's best choice scores best.

    Attributes:
        strongest: The two agents that add most to its score.
        share: Its share of the votes, or None if there are none.
        outvoted: Another choice has more votes.
        text_mattered: The votes alone would give another choice, or a clearly higher risk.
    """

    strongest: tuple[str, ...]
    share: float | None
    outvoted: bool
    text_mattered: bool


class Assessor:
    """Each attribute is a function of a case's votes."""

    def __init__(self, scorer: Scorer, result: RefitResult) -> None:
        # These do not refer to `self`, so their memory is freed as soon as the next refit takes over.
        rank = self.rank = lru_cache(_REMEMBERED)(lambda votes: scorer.model(votes).rank(votes))
        self.by_thresholds = lru_cache(_REMEMBERED)(lambda v: _by_thresholds(scorer, result, v, rank(v)))
        self.grounds = lru_cache(_REMEMBERED)(partial(_grounds, scorer, rank))


def _by_thresholds(scorer: Scorer, result: RefitResult, votes: Votes, ranking: Ranking) -> Assessment:
    risk = result.calibration(ranking.risk)
    if ranking.tied:
        return Assessment(ranking, risk, "tie")
    model, chance = scorer.model(votes), 0.0
    for threshold in result.thresholds:
        if (loss := model.loss(votes, ranking, threshold.limit)) is None:
            continue
        if threshold.value < loss <= threshold.next_value:
            chance = max(chance, 1 - threshold.next_part)
        elif loss > threshold.value:
            if threshold.limit.kind == "error":
                return Assessment(ranking, risk, "uncertain")
            return Assessment(ranking, risk, "option_limit", threshold=threshold)
        chance = max(chance, threshold.checks.chance(loss, threshold.value))
    return Assessment(ranking, risk, "within_budget", round(chance, 3))


def _grounds(scorer: Scorer, rank: Callable[[Votes], Ranking], votes: Votes) -> Grounds:
    (best, risk, _, _), choices = rank(votes), votes.choices
    if not choices:
        return Grounds((), None, outvoted=False, text_mattered=True)
    backers, alone = choices.count(best), rank(Votes(votes.category, votes.options, votes.agents))
    return Grounds(
        scorer.model(votes).strongest_backers(votes, best),
        backers / len(choices),
        outvoted=2 * backers < len(choices) and max(map(choices.count, choices)) > backers,
        text_mattered=alone.best != best or alone.risk > TEXT_MATTERS_MULTIPLE * risk,
    )
