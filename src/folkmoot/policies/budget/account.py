"""The account of one scope: what has been decided alone, and what kind of cases are coming."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from folkmoot.policies.budget.constants import (
    DECISION_HALF_LIFE,
    LEAST_RECENT_CASES,
    MOST_DECISIONS,
    MOST_NAMES,
    MOST_RECENT_CASES,
    RECENT_SHARE,
)
from folkmoot.policies.budget.votes import Votes


class Decision(NamedTuple):
    """A case that was decided alone. After thinning it stands for `cases` that were about as risky."""

    votes: Votes
    choice: str
    risk: float
    cases: float = 1.0


@dataclass
class Account:
    """Covers the time since the panel last changed. Each refit scores its decisions again.

    Attributes:
        debts: By the name of each limit, the losses over it from before that change.
        decisions: A weighted sample of the cases decided alone.
        reviewed: How often people chose each option, on the cases that were not decided alone.
        recent: The latest cases, decided alone or not.
        cases: The number of all cases.
    """

    debts: dict[str, float] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)
    reviewed: dict[str, float] = field(default_factory=dict)
    recent: list[Votes] = field(default_factory=list)
    cases: int = 0
    thinned_at: int = 0

    def note_case(self, votes: Votes) -> None:
        self.cases += 1
        self.recent.append(votes)
        if len(self.recent) > MOST_RECENT_CASES:
            del self.recent[0]

    def note_review(self, option: str) -> None:
        if option in self.reviewed or len(self.reviewed) < MOST_NAMES:
            self.reviewed[option] = self.reviewed.get(option, 0.0) + 1

    def note_decision(self, decision: Decision) -> None:
        self.decisions.append(decision)
        if len(self.decisions) > MOST_DECISIONS:
            fade = 0.5 ** ((self.cases - self.thinned_at) / DECISION_HALF_LIFE)
            self.decisions = thinned(self.decisions, 2 * MOST_DECISIONS // 3, fade)
            self.reviewed = {option: count * fade for option, count in self.reviewed.items()}
            self.thinned_at = self.cases

    def coming(self) -> dict[Votes, float]:
        """The mix of cases to expect: the recent ones, with weights that fall exponentially with age."""
        kept, weight = math.exp(-1 / max(LEAST_RECENT_CASES, RECENT_SHARE * self.cases)), 1.0
        mix: dict[Votes, float] = defaultdict(float)
        for votes in reversed(self.recent):
            mix[votes] += weight
            weight *= kept
        return mix

    def copy(self) -> Account:
        return replace(self, decisions=self.decisions[:], reviewed=dict(self.reviewed), recent=self.recent[:])


def thinned(decisions: Iterable[Decision], most: int, fade: float = 1.0) -> list[Decision]:
    """At most so many that stand for all: a systematic sample in order of risk, which keeps their mix."""
    totals: dict[tuple[Votes, str], float] = defaultdict(float)
    risks = {}
    for votes, choice, risk, cases in decisions:
        totals[votes, choice] += cases * fade
        risks[votes, choice] = risk
    if len(totals) <= most:
        return [Decision(*key, risks[key], cases) for key, cases in totals.items()]
    step = sum(totals.values()) / most
    kept, owed = [], step / 2
    for key in sorted(totals, key=risks.__getitem__):
        steps, owed = divmod(owed + totals[key], step)
        if steps:
            kept.append(Decision(*key, risks[key], steps * step))
    return kept
