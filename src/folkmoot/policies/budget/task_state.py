"""All that ErrorBudget has learned about one task, and what that says about a new case."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from folkmoot.events import Alert
from folkmoot.policies.budget.account import Account
from folkmoot.policies.budget.categories import CategoryTests, group_names
from folkmoot.policies.budget.constants import (
    DOUBT_CHECKS,
    ERROR_DRIFT_ALERT,
    FREQUENT_CHECKS,
    LEAST_ANSWERS,
    WAITING_CHECKS,
)
from folkmoot.policies.budget.drift import TextDrift, VoteDrift
from folkmoot.policies.budget.labels import Labels
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.overrun import Overrun
from folkmoot.policies.budget.refit_result import RefitResult, Threshold
from folkmoot.policies.budget.refit_schedule import RefitSchedule
from folkmoot.policies.budget.scoring.model import Ranking
from folkmoot.policies.budget.scoring.stages import Scorer
from folkmoot.policies.budget.versions import Versions
from folkmoot.policies.budget.votes import Votes
from folkmoot.policies.budget.warm_up import fewest_answers, is_out_of_reach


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


@dataclass
class TaskState:
    """This is what a snapshot holds. A restart, when the panel has changed, begins the warm-up again.

    Attributes:
        costs: The running mean of each agent's cost for a call.
        cases: The number of live cases that the task has ever had.
        restarted_at, restart_cause: That number at the last restart, and why it came about.
        answers: The blind answers since then.
        error_drift: The CUSUM on the errors that spot checks find.
        probation: While automation rests on history or on an earlier version of an agent, the log
            likelihood ratio of the live blind answers. Otherwise None.
        checks_waiting: The spot checks drawn in that probation, less its answers.
        overrun: The errors found in its decisions since the last restart.
        alerts: The latest times that those were over the budget.
    """

    scorer: Scorer = field(default_factory=Scorer)
    result: RefitResult = field(default_factory=RefitResult)
    schedule: RefitSchedule = field(default_factory=RefitSchedule)
    labels: Labels = field(default_factory=Labels)
    account: Account = field(default_factory=Account)
    categories: CategoryTests = field(default_factory=CategoryTests)
    versions: Versions = field(default_factory=Versions)
    vote_drift: VoteDrift = field(default_factory=VoteDrift)
    text_drift: TextDrift = field(default_factory=TextDrift)
    costs: dict[str, float] = field(default_factory=dict)
    cases: int = 0
    restarted_at: int = 0
    restart_cause: str = ""
    answers: int = 0
    error_drift: float = 0.0
    probation: float | None = None
    checks_waiting: int = 0
    overrun: Overrun = field(default_factory=Overrun)
    alerts: list[Alert] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.adopt(self.scorer, self.result)

    def adopt(self, scorer: Scorer, result: RefitResult) -> None:
        """Judge by these from now on."""
        self.scorer, self.result = scorer, result
        self.rank = lru_cache(2_000)(lambda votes: scorer.model(votes).rank(votes))

    def assess(self, votes: Votes, budget: Budget) -> Assessment:
        ranking, result = self.rank(votes), self.result
        if result.failure:
            return Assessment(ranking, None, "refit_failed")
        new = self.versions.new_in(votes) if self.answers else []
        known = self.answers >= LEAST_ANSWERS and self.categories.knows_category(votes.category) and not new
        risk = result.calibration(ranking.risk) if known else None
        if not result.is_automating:
            out_of_reach = is_out_of_reach(self.answers, result.best_error, budget)
            return Assessment(ranking, risk, "out_of_reach" if out_of_reach else "warm_up")
        assessment = self._by_thresholds(votes, ranking, risk)
        if assessment.reason != "within_budget":
            return assessment
        unproven = {*self.versions.unproven, *[vote.agent for vote in new]}
        if unproven and not self._stands_without(unproven, votes, ranking.best):
            return Assessment(ranking, risk, "new_agent")
        failed, doubt = self.categories.test(group_names(votes), budget)
        if failed:
            return Assessment(ranking, risk, f"new_{failed}")
        # A run of errors brings frequent checks too, which soon settle whether it was bad luck.
        wary = new or self.error_drift > ERROR_DRIFT_ALERT
        # Where answers lag, more checks than can end the probation would only add to the backlog.
        wary = wary or (
            self.probation is not None and self.checks_waiting < WAITING_CHECKS * fewest_answers(budget)
        )
        chance = max(assessment.check_chance, DOUBT_CHECKS * doubt, FREQUENT_CHECKS if wary else 0.0)
        return Assessment(ranking, result.calibration(ranking.risk), "within_budget", round(chance, 3))

    def _by_thresholds(self, votes: Votes, ranking: Ranking, risk: float | None) -> Assessment:
        if ranking.tied:
            return Assessment(ranking, risk, "tie")
        model, chance = self.scorer.model(votes), 0.0
        for threshold in self.result.thresholds:
            if (loss := model.loss(votes, ranking, threshold.limit)) is None:
                continue
            if threshold.value < loss <= threshold.next_value:
                chance = max(chance, 1 - threshold.next_part)
            elif loss > threshold.value:
                if threshold.limit.kind == "error":
                    return Assessment(ranking, risk, "uncertain")
                return Assessment(ranking, risk, "option_limit", threshold=threshold)
            chance = max(chance, threshold.checks.chance(loss, threshold.value))
        return Assessment(ranking, risk, "within_budget", chance)

    def _stands_without(self, unproven: set[str], votes: Votes, best: str) -> bool:
        """Whether the other agents are at least half of the panel, and would decide the same alone."""
        others = votes.without(unproven)
        if not others.choices or 2 * sum([vote.agent in unproven for vote in votes.agents]) > len(
            votes.agents
        ):
            return False
        ranking = self.rank(others)
        return ranking.best == best and self._by_thresholds(others, ranking, None).reason == "within_budget"
