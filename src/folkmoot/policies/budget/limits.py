"""What the user asks for: a limit on all errors, limits for single options, and the confidence."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Literal, NamedTuple

from folkmoot.policies.budget.constants import DEFAULT_MISS_RATE, PRIOR_CONFIDENCE

_quantile = NormalDist().inv_cdf


class Limit(NamedTuple):
    """At most the share `rate` of some cases may be lost.

    error:     of the cases decided alone, those that are wrong.
    precision: of the cases decided alone as `option`, those that are wrong.
    recall:    of all the cases whose right answer is `option`, those decided alone as something else.
    """

    kind: Literal["error", "precision", "recall"]
    option: str
    rate: float

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.option}"


@dataclass(frozen=True)
class Budget:
    """All the limits, which hold together with probability `confidence`."""

    max_error: float
    confidence: float
    min_recall: Mapping[str, float] = field(default_factory=dict)
    min_precision: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def error_limit(self) -> Limit:
        return Limit("error", "", self.max_error)

    @cached_property
    def option_limits(self) -> tuple[Limit, ...]:
        """Those that the user set. A minimum of 0 only lifts the default."""
        return (
            *[Limit("recall", option, 1 - least) for option, least in self.min_recall.items() if least],
            *[Limit("precision", option, 1 - least) for option, least in self.min_precision.items() if least],
        )

    def default_limit(self, option: str) -> Limit | None:
        """The recall that an option is owed if the user set none for it."""
        return None if option in self.min_recall else Limit("recall", option, DEFAULT_MISS_RATE)

    @cached_property
    def tail(self) -> float:
        """The chance that each limit may be broken.

        1 - confidence is split among the limits (Bonferroni). The two-sided `sample_z` already halves it.
        """
        return (1 - self.confidence) / max(1, (1 + len(self.option_limits)) / 2)

    @cached_property
    def z(self) -> float:
        return _quantile(1 - self.tail)

    @cached_property
    def sample_z(self) -> float:
        """We sample less once results look good, which biases the error low. So this one is two-sided."""
        return _quantile(1 - self.tail / 2)

    @cached_property
    def prior_width(self) -> float:
        """The factor on the priors' spreads. A higher confidence has to allow for stranger panels."""
        return max(1.0, _quantile(self.confidence) / _quantile(PRIOR_CONFIDENCE))

    def examples_to_prove(self, limit: Limit) -> int:
        """The fewest examples that pass an exact binomial test: the n with (1 - rate)^n <= 1 - confidence."""
        return math.ceil(math.log(1 - self.confidence) / math.log1p(-limit.rate))
