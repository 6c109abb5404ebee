"""The account of errors: what has been decided alone, and what kind of cases are coming."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

from folkmoot.policies.budget.votes import View

_MOST_DECIDED = 1500
_MOST_TRAFFIC = 1000
# Decisions fade, as the answers that vouch for them are replaced: by half in this many cases.
_HALF_LIFE = 100_000


class Budget(NamedTuple):
    max_error: float
    confidence: float

    @property
    def z(self) -> float:
        return NormalDist().inv_cdf(self.confidence)

    @property
    def sample_z(self) -> float:
        """Answers grow scarce as soon as they look good, which preserves their luck. So half the tail."""
        return NormalDist().inv_cdf((1 + self.confidence) / 2)

    @property
    def doubt(self) -> float:
        """The prior suits nine panels in ten. A higher confidence has to allow for stranger ones."""
        return max(1.0, self.z / NormalDist().inv_cdf(0.9))

    def price(self, threshold: float) -> float:
        """How many more cases at the threshold can be decided for one more error to spend."""
        return 1 / max(threshold - self.max_error, self.max_error / 2)


class Decided(NamedTuple):
    """It stands for `cases` decisions that were about as risky."""

    view: View
    choice: str
    risk: float
    cases: float = 1.0


def thinned(decided: Iterable[Decided], most: int, fade: float = 1.0) -> list[Decided]:
    """At most so many that stand for all: a systematic sample in order of risk, which keeps their mix."""
    totals: dict[tuple[View, str], float] = defaultdict(float)
    risks = {}
    for view, choice, risk, cases in decided:
        totals[view, choice] += cases * fade
        risks[view, choice] = risk
    if len(totals) <= most:
        return [Decided(*key, risks[key], cases) for key, cases in totals.items()]
    step = sum(totals.values()) / most
    kept, owed = [], step / 2
    for key in sorted(totals, key=risks.__getitem__):
        steps, owed = divmod(owed + totals[key], step)
        if steps:
            kept.append(Decided(*key, risks[key], steps * step))
    return kept


@dataclass
class Account:
    """Since the panel last changed. `debt` is the errors over budget from before that."""

    debt: float = 0.0
    decided: list[Decided] = field(default_factory=list)
    traffic: list[View] = field(default_factory=list)
    cases: int = 0
    thinned_at: int = 0

    def note_case(self, view: View) -> None:
        self.cases += 1
        self.traffic.append(view)
        if len(self.traffic) > _MOST_TRAFFIC:
            del self.traffic[0]

    def note_decision(self, decided: Decided) -> None:
        self.decided.append(decided)
        if len(self.decided) > _MOST_DECIDED:
            fade = 0.5 ** ((self.cases - self.thinned_at) / _HALF_LIFE)
            self.decided, self.thinned_at = thinned(self.decided, 2 * _MOST_DECIDED // 3, fade), self.cases
