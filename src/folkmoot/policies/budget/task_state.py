"""All that ErrorBudget has learned about one task, and what that says about a new case."""

from __future__ import annotations

from dataclasses import dataclass, field

from folkmoot.events import Alert
from folkmoot.policies.budget.account import Account
from folkmoot.policies.budget.assessment import Assessment, Assessor
from folkmoot.policies.budget.categories import CategoryTests, group_names
from folkmoot.policies.budget.constants import (
    BLIND_ANSWERS,
    DOUBT_CHECKS,
    ERROR_DRIFT_ALERT,
    FREQUENT_CHECKS,
    LEAST_ANSWERS,
    LEAST_BLIND_SHARE,
    NEAR_THRESHOLD,
    WAITING_CHECKS,
)
from folkmoot.policies.budget.drift import TextDrift, VoteDrift
from folkmoot.policies.budget.labels import Labels
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.overrun import Overrun
from folkmoot.policies.budget.refit_result import RefitResult
from folkmoot.policies.budget.refit_schedule import RefitSchedule
from folkmoot.policies.budget.scoring.stages import Scorer
from folkmoot.policies.budget.versions import Versions
from folkmoot.policies.budget.votes import AgentVote, Votes
from folkmoot.policies.budget.warm_up import fewest_answers, is_out_of_reach

# Only a blind answer can end these, so their reviews are always blind.
_ALWAYS_BLIND = ("warm_up", "new_", "refit_failed", "unknown_option")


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
        self.assessor = Assessor(scorer, result)
        self.rank = self.assessor.rank

    def assess(self, votes: Votes, budget: Budget) -> Assessment:
        assessment, result = self.assessor.by_thresholds(votes), self.result
        if result.failure:
            return Assessment(assessment.ranking, None, "refit_failed")
        new = self.versions.new_in(votes) if self.answers else []
        if not result.is_automating:
            reason = "out_of_reach" if is_out_of_reach(self.answers, result.best_error, budget) else "warm_up"
        elif assessment.reason != "within_budget":
            reason = assessment.reason
        elif (new or self.versions.unproven) and not self._stands_without(new, votes):
            reason = "new_agent"
        else:
            failed, doubt = self.categories.test(group_names(votes), budget)
            if not failed:
                chance = max(DOUBT_CHECKS * doubt, FREQUENT_CHECKS * bool(new or self._is_wary(budget)))
                if chance > assessment.check_chance:
                    return assessment._replace(check_chance=round(chance, 3))
                return assessment
            reason = f"new_{failed}"
        known = self.answers >= LEAST_ANSWERS and self.categories.knows_category(votes.category) and not new
        threshold = assessment.threshold if reason == "option_limit" else None
        return Assessment(assessment.ranking, assessment.risk if known else None, reason, 0.0, threshold)

    def blind_chance(self, assessment: Assessment, budget: Budget) -> float:
        """Blind answers on cases just outside the threshold can move it, and cost no extra review."""
        near = NEAR_THRESHOLD * max(self.result.risk_threshold, budget.max_error)
        if assessment.ranking.risk <= near or assessment.reason.startswith(_ALWAYS_BLIND):
            return 1.0
        return max(LEAST_BLIND_SHARE, min(1.0, BLIND_ANSWERS / (1 + self.answers)))

    def _is_wary(self, budget: Budget) -> bool:
        """Frequent checks end a probation, and soon settle whether a run of errors was bad luck.

        Where answers lag, more checks than can end the probation would only add to the backlog.
        """
        if self.error_drift > ERROR_DRIFT_ALERT:
            return True
        return self.probation is not None and self.checks_waiting < WAITING_CHECKS * fewest_answers(budget)

    def _stands_without(self, new: list[AgentVote], votes: Votes) -> bool:
        """Whether the proven agents are at least half of the panel, and would decide the same alone."""
        unproven = {*self.versions.unproven, *[vote.agent for vote in new]}
        others, doubted = votes.without(unproven), sum([vote.agent in unproven for vote in votes.agents])
        if not others.choices or 2 * doubted > len(votes.agents):
            return False
        alone = self.assessor.by_thresholds(others)
        return alone.reason == "within_budget" and alone.ranking.best == self.rank(votes).best
