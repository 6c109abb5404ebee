"""When a refit starts and when it takes effect. Both are counted in events, so timing changes no decision."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from folkmoot.policies.budget.account import Account
from folkmoot.policies.budget.constants import (
    LEAST_NEW_ANSWERS,
    LEAST_NEW_CASES,
    MOST_NEW_CASES,
    REFIT_GROWTH,
    REFIT_ROWS_PER_EVENT,
)
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.refit_result import RefitResult
from folkmoot.policies.budget.scoring.stages import Scorer
from folkmoot.policies.budget.votes import Example

Findings = tuple[Scorer, RefitResult]


class RefitInput(NamedTuple):
    """A copy of all that a refit reads, so that it can run on another thread.

    `automating` says that the warm-up is behind us. `costs` is None unless calls are being saved.
    """

    budget: Budget
    scorer: Scorer
    automating: bool
    examples: list[Example]
    account: Account
    costs: dict[str, float] | None

    @property
    def events_to_wait(self) -> int:
        return 1 + (len(self.examples) + len(self.account.recent)) // REFIT_ROWS_PER_EVENT


@dataclass
class RefitSchedule:
    """Counts what has come in since the last refit started.

    Attributes:
        events_to_wait: Until the running refit takes effect; 0 if none is running.
        findings: Its result, once that has been collected for a snapshot.
    """

    new_cases: int = 0
    new_labels: int = 0
    events_to_wait: int = 0
    findings: Findings | None = None

    def is_due(self, labels: int, cases: int, automating: bool) -> bool:
        """New cases matter only while they are being decided alone, since they then change the account."""
        if self.new_labels >= LEAST_NEW_ANSWERS + REFIT_GROWTH * labels:
            return True
        return automating and self.new_cases >= min(MOST_NEW_CASES, LEAST_NEW_CASES + REFIT_GROWTH * cases)
