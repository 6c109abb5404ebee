"""Step 3, for each kind of case: show on its own blind answers that the scorer is not far off there.

The warm-up speaks only for the mix of cases that it saw. So each category has a sequential probability
ratio test (Wald 1945) of "errors are as frequent as forecast" against "they are far more frequent". The
prior chance of being far off is the share of the scope's categories that seem to be so (empirical Bayes),
which shortens the test once several have proved alike. Sets of options and sets of seated agents are
tested in the same way, since either can bring in cases of a new kind.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import Literal

from folkmoot.policies.budget.constants import (
    EVIDENCE_RANGE,
    FAR_OFF_MULTIPLE,
    GAP_WEIGHT,
    LEAST_CATEGORY_ANSWERS,
    LEAST_FAR_OFF_SHARE,
    LEAST_RISK_MULTIPLE,
    LOW_RISK,
    MOST_FAR_OFF,
    MOST_NAMES,
    RECURS_AFTER,
    TOLERANCE_RANGE,
    TOLERANCE_SHARE,
    WHOLE_SCOPE_SHARE,
)
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.votes import Votes
from folkmoot.policies.budget.warm_up import Trial

Grouping = Literal["category", "options", "agents"]
GroupNames = tuple[str, str, str]

_RARE = "rare"


def evidence_of_fit(trial: Trial, budget: Budget) -> float:
    """The log likelihood ratio of one blind answer, for "as forecast" against "far off"."""
    risk = max(trial.risk, LEAST_RISK_MULTIPLE * budget.max_error)
    far_off = risk + min(MOST_FAR_OFF, FAR_OFF_MULTIPLE * budget.max_error)
    if risk > max(LOW_RISK, budget.max_error) or far_off >= 1:
        return 0.0
    return math.log(risk / far_off if trial.wrong else (1 - risk) / (1 - far_off))


@dataclass(slots=True)
class _Group:
    """One category, or one set of options or agents.

    Attributes:
        gap: The running mean of the number of cases from one of its cases to the next.
        evidence: The log likelihood ratio of its answers.
        far_off: The posterior chance that the scorer is far off here, as of its last answer.
    """

    cases: int = 0
    last_case: int = 0
    gap: float = 1.0
    answers: int = 0
    evidence: float = 0.0
    far_off: float = 0.0


@dataclass
class _Groups:
    """One way to group a scope's cases. Groups with fewer than `recurs_after` cases are tested as one."""

    recurs_after: int
    groups: dict[str, _Group] = field(default_factory=dict)
    answers: int = 0
    answered_groups: int = 0
    far_off_groups: float = 0.0

    def note_case(self, name: str, number: int) -> None:
        """`number` counts all the scope's cases."""
        groups = self.groups
        group = groups[name] = groups.pop(name) if name in groups else _Group()  # the last seen comes last
        if not group.cases:
            if len(groups) > MOST_NAMES:
                del groups[next(iter(groups))]
        elif change := number - group.last_case - group.gap:
            group.gap += max(GAP_WEIGHT, 1 / group.cases) * change
        group.cases, group.last_case = group.cases + 1, number
        if group.cases < self.recurs_after and name != _RARE:
            self.note_case(_RARE, number)

    def _find(self, name: str) -> _Group | None:
        group = self.groups.get(name)
        return group if (group.cases if group else 0) >= self.recurs_after else self.groups.get(_RARE)

    def note_answers(self, answers: Iterable[tuple[str, float]]) -> None:
        """Each answer is its group's name and its log likelihood ratio."""
        groups = {}
        for name, evidence in answers:
            if group := self._find(name):
                groups[id(group)] = group
                self.answers += 1
                self.answered_groups += not group.answers
                group.answers += 1
                group.evidence += evidence
        for group in groups.values():
            group.evidence = min(EVIDENCE_RANGE[1], max(EVIDENCE_RANGE[0], group.evidence))
            far_off = self._far_off(group)
            self.far_off_groups, group.far_off = self.far_off_groups + far_off - group.far_off, far_off

    def _far_off(self, group: _Group) -> float:
        """Bayes' rule, with the other groups' posteriors as the prior (Laplace's rule of succession)."""
        prior = max(
            LEAST_FAR_OFF_SHARE, (1 + self.far_off_groups - group.far_off) / (1 + self.answered_groups)
        )
        return prior / (prior + (1 - prior) * math.exp(group.evidence))

    def doubt(self, name: str, budget: Budget) -> float | None:
        """The chance that the scorer is far off in this group, or None if that is too high to go on."""
        group = self._find(name)
        if group is None or group.answers < LEAST_CATEGORY_ANSWERS:
            return None
        if group.answers >= WHOLE_SCOPE_SHARE * self.answers:
            return 0.0
        tolerance = min(TOLERANCE_RANGE[1], max(TOLERANCE_RANGE[0], TOLERANCE_SHARE * group.gap))
        far_off = self._far_off(group)
        return far_off if far_off <= tolerance * (1 - budget.confidence) else None


@dataclass
class CategoryTests:
    """A scope's tests by category, by set of options and by set of seated agents. A case must pass all."""

    groupings: dict[Grouping, _Groups] = field(
        default_factory=lambda: {
            "category": _Groups(0),
            "options": _Groups(RECURS_AFTER),
            "agents": _Groups(RECURS_AFTER),
        }
    )
    cases: int = 0

    def knows_category(self, category: str) -> bool:
        return category in self.groupings["category"].groups

    def note_case(self, names: GroupNames) -> None:
        self.cases += 1
        for n, groups in enumerate(self.groupings.values()):
            groups.note_case(names[n], self.cases)

    def note_answers(self, answers: Iterable[tuple[GroupNames, Trial]], budget: Budget) -> None:
        """A stream gives its answers one at a time, and a file all at once."""
        telling = [
            (names, evidence) for names, trial in answers if (evidence := evidence_of_fit(trial, budget))
        ]
        for n, groups in enumerate(self.groupings.values()):
            groups.note_answers([(names[n], evidence) for names, evidence in telling])

    def test(self, names: GroupNames, budget: Budget) -> tuple[Grouping | None, float]:
        """The test that a case fails, if any, and the chance that the scorer is far off for it."""
        worst = 0.0
        for n, (grouping, groups) in enumerate(self.groupings.items()):
            if (doubt := groups.doubt(names[n], budget)) is None:
                return grouping, 1.0
            if doubt > worst:
                worst = doubt
        return None, worst


@lru_cache(2_000)
def group_names(votes: Votes) -> GroupNames:
    return votes.category, _digest(votes.options), _digest(tuple([vote.agent for vote in votes.agents]))


@lru_cache(1_000)
def _digest(names: tuple[str, ...] | None) -> str:
    return blake2b(repr(names).encode(), digest_size=6).hexdigest()
