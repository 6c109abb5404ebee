"""Notice when a task's decisions are shown to be over the budget, whatever the policy's model says.

This is the report's lower bound, over the decisions since the task's warm-up last began. It follows from
the log alone, so every process stops automating at the same event.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from folkmoot.estimators.chances import band_of, odds_against
from folkmoot.events import Change
from folkmoot.models import Case
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.evidence import labels_of, measured_right

# Chosen, not derived: on fewer decisions, a handful of corrections would restart a sound task.
LEAST_DECISIONS = 100
ALERTS_KEPT = 10


@dataclass
class Overrun:
    """The evidence against one task's decisions.

    Attributes:
        decisions: The cases decided alone.
        known: Those of them that a correction, a later outcome or a sample's answer has shown wrong.
        checkable: Those of them that had a chance of a spot check.
        caught: By band of chance, the number of spot checks that found an error and the sum of their odds.
    """

    decisions: int = 0
    known: int = 0
    checkable: int = 0
    caught: dict[int, tuple[int, float]] = field(default_factory=dict)

    def note(self, change: Change, budget: Budget) -> str | None:
        """Take in a change to one of these cases. If they are now over the budget, say so in words."""
        case = change.case
        if change.event.kind == "decided":
            self.decisions += 1
            self.checkable += bool(case.verdict and case.verdict.check_chance)
            worse = self.decisions == LEAST_DECISIONS
        else:
            worse = self._count(case, 1) > (self._count(change.before, -1) if change.before else False)
        if not worse or self.decisions < LEAST_DECISIONS:
            return None
        low = max(self.known, self._fewest_wrong(budget)) / self.decisions
        if low <= budget.max_error:
            return None
        return (
            f"at least {low:.1%} of {self.decisions:,} decisions were wrong, "
            f"which is over the {budget.max_error * 100:g}% budget"
        )

    def _count(self, case: Case, sign: int) -> bool:
        """Add or take away the error that this case shows. Says whether it shows one."""
        verdict, labels, key = case.verdict, labels_of(case), case.item.key
        if not (verdict and labels and verdict.recommendation is not None):
            return False
        if verdict.automatic and key(labels[-1].decision) != key(verdict.recommendation):
            self.known += sign
            return True
        if verdict.reason == "spot_check" and measured_right(case, verdict.recommendation) is False:
            checks, odds = self.caught.get(band := band_of(verdict.check_chance), (0, 0.0))
            self.caught[band] = checks + sign, odds + sign * odds_against(verdict.check_chance)
            return True
        return False

    def _fewest_wrong(self, budget: Budget) -> float:
        # The bound is more than half a standard error below the plain estimate, so most calls end here.
        estimate = sum([odds for _, odds in self.caught.values()])
        variance = sum([odds**2 / checks for checks, odds in self.caught.values() if checks])
        if estimate - math.sqrt(variance) / 2 <= budget.max_error * self.decisions:
            return 0.0
        import numpy as np

        from folkmoot.estimators.sequence import Caught, fewest_wrong

        bands = sorted(self.caught, reverse=True)
        checks, odds = np.array([self.caught[band] for band in bands], dtype=float).T
        cases, risk = np.array([[float(self.checkable)]]), (1 - budget.confidence) / 2
        return float(fewest_wrong(bands, cases, Caught(checks[None], odds[None]), risk)[0])
