"""Step 6: how often a case that could be decided alone goes to a blind review all the same.

A check narrows the bound, which frees other cases, and it costs a review. Neyman's allocation with unequal
costs balances the two: the chance of a check is proportional to sqrt(variance / cost). A case near the
threshold is cheap to check, because deciding it would have used the budget that frees another such case.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from folkmoot.policies.budget.constants import (
    CHECK_RANGE,
    CHECK_SHARE,
    EARLY_CHECKS,
    ERRORS_TO_SAMPLE,
    LEAST_CHECK_COST,
    LEAST_DEVIATION,
)
from folkmoot.policies.budget.limits import Budget, Limit


@dataclass(frozen=True)
class SpotChecks:
    """The chances of a check under one limit.

    Attributes:
        price: The number of cases that one more loss to spend would free.
        level: Scales all chances.
        least: The chance for the safest-looking cases, where only answers can find a blind spot.
    """

    price: float = 0.0
    level: float = 0.0
    least: float = CHECK_RANGE[0]

    @classmethod
    def planned(
        cls, budget: Budget, limit: Limit, threshold: float, deviation: float, answers: float, need: float
    ) -> SpotChecks:
        """`deviation` and `answers` are the forecast's. `need` is the chance that the limit binds."""
        # A further decision also raises the allowed losses, except where the limit is on recall.
        earned = 0.0 if limit.kind == "recall" else limit.rate
        price = 1 / max(threshold - earned, min(limit.rate, budget.max_error) / 2)
        level = CHECK_SHARE * math.sqrt(need * price * budget.z / (2 * max(deviation, LEAST_DEVIATION)))
        lacking = max(0.0, 1 - answers * limit.rate / ERRORS_TO_SAMPLE) if limit.kind == "error" else 0.0
        return cls(price, level, CHECK_RANGE[0] + EARLY_CHECKS * lacking * math.sqrt(need))

    def chance(self, loss: float, threshold: float) -> float:
        cost = max((threshold - loss) * self.price, LEAST_CHECK_COST)
        chance = self.level * math.sqrt(loss * (1 - loss) / cost)
        return min(CHECK_RANGE[1], max(self.least, chance))
