"""What the last refit found: the thresholds that cases are judged by until the next one."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from folkmoot.policies.budget.calibration import Calibration
from folkmoot.policies.budget.limits import Limit
from folkmoot.policies.budget.spot_checks import SpotChecks


@dataclass(frozen=True)
class Threshold:
    """A case is within `limit` if the uncalibrated chance that it counts against it is at most `value`.

    Attributes:
        share: The share of the coming cases that the limit has room for.
        next_value, next_part: There is also room for this part of the cases from `value` up to this. That
            matters where many cases have equal votes. A stream sends the others to spot checks.
        overspent: The losses that are thought to be over the limit so far.
        missing: How many more blind answers it would take to prove a limit for one option.
        binding: How likely the limit is to hold any case back, from 0 to 1.
    """

    limit: Limit
    value: float = 0.0
    share: float = 0.0
    checks: SpotChecks = field(default_factory=SpotChecks)
    overspent: float = 0.0
    missing: int = 0
    binding: float = 1.0
    next_value: float = 0.0
    next_part: float = 0.0


@dataclass(frozen=True)
class RefitResult:
    """A scope's thresholds: that for all errors first, then those for single options.

    Attributes:
        best_error: The error rate to expect from the safest tenth of the cases.
        debts: By the name of each limit, the losses that are thought to be over it so far.
        failure: The type of the exception that the last refit raised, if it did.
    """

    thresholds: tuple[Threshold, ...] = ()
    calibration: Calibration = field(default_factory=Calibration)
    best_error: float = 0.0
    debts: dict[str, float] = field(default_factory=dict)
    failure: str | None = None

    @cached_property
    def risk_threshold(self) -> float:
        """The threshold for all errors, on the uncalibrated risk. At 0, nothing is decided alone."""
        return self.thresholds[0].value if self.thresholds else 0.0

    @cached_property
    def is_automating(self) -> bool:
        return self.risk_threshold > 0

    @cached_property
    def least_probability(self) -> float:
        return 1 - self.calibration(self.risk_threshold)
