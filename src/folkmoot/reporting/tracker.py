"""Fold the log into the counts that reports are made from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter

from folkmoot.events import ALERT_KINDS, Alert, Change
from folkmoot.models import Case
from folkmoot.reporting.counting import TaskFacts, count_case, count_check, scope_key
from folkmoot.reporting.counts import Counts, Stretch, absorb, joined
from folkmoot.reporting.failing_agents import FailingAgents
from folkmoot.reporting.timeline import Timeline, to_json

# These change nothing that is counted. A draw only queues its cases.
_NOT_COUNTED = frozenset({"erased", "qualified", "sampled", "unchecked", *ALERT_KINDS})


@dataclass(slots=True)
class _State:
    """All that a snapshot holds beside the timeline.

    Attributes:
        tasks, policies: By task name, where "" stands for the cases with no task.
        reopened: Spot checks that are being judged again, by case id, with their first chance.
    """

    tasks: dict[str, TaskFacts] = field(default_factory=dict)
    policies: dict[str, str] = field(default_factory=dict)
    latest_policy: str | None = None
    reopened: dict[str, float] = field(default_factory=dict)
    failing: FailingAgents = field(default_factory=FailingAgents)


@cache
def _state_type() -> TypeAdapter[_State]:
    return TypeAdapter(_State)


class Tracker:
    """The learner behind the report, which every council runs."""

    key = "report/5"

    def __init__(self) -> None:
        self.restore(None)

    @property
    def tasks(self) -> dict[str, TaskFacts]:
        return self._state.tasks

    def policy(self, task: str | None) -> str | None:
        """The name of the policy that gave the latest verdict, on one task or on any."""
        return self._state.policies.get(task) if task else self._state.latest_policy

    def alerts(self) -> list[Alert]:
        return self._state.failing.alerts

    def snapshot(self) -> bytes:
        return to_json(self._state) + b"\n" + self.timeline.snapshot()

    def restore(self, snapshot: bytes | None) -> None:
        state, _, timeline = (snapshot or b"").partition(b"\n")
        self._state = _state_type().validate_json(state) if snapshot else _State()
        self.timeline = Timeline(timeline if snapshot else None)

    def observe(self, change: Change) -> None:
        _, event, before, case = change
        if case.history or event.kind in _NOT_COUNTED:
            return
        state, task = self._state, case.item.task or ""
        stretch = self.timeline.to_change(case.created_at.timestamp())
        counts = _counts(stretch, case)
        facts = state.tasks.get(task) or state.tasks.setdefault(task, TaskFacts())
        if before is not None and before.status != "pending":
            stretch.cases -= 1
            count_case(counts, facts, before, -1)
            if before.verdict and before.verdict.reason == "spot_check" and case.verdict != before.verdict:
                state.reopened.setdefault(case.id, before.verdict.check_chance)
        if case.status != "pending":
            stretch.cases += 1
            count_case(counts, facts, case, 1)
            if before is not None and before.status == "pending":
                state.failing.observe(change)
        if event.verdict and event.verdict.policy:
            state.policies[task] = state.latest_policy = event.verdict.policy
        chance = state.reopened.pop(case.id, None) if state.reopened and not case.hidden else None
        if chance and not (case.verdict and case.verdict.reason == "spot_check"):
            # The check counts as lost. Dropping it would drop the doubtful ones first.
            count_check(counts.undone, chance, None, 1)


def recounted(whole: Stretch, start: float, end: float, cases: Iterable[Case]) -> Stretch:
    """The part of a stretch from `start` to `end`, given the cases that were submitted in it."""
    part = Stretch(start, end)
    facts: dict[str | None, TaskFacts] = {}
    for case in cases:
        if case.status != "pending" and not case.history:
            part.cases += 1
            own = facts.get(case.item.task) or facts.setdefault(case.item.task, TaskFacts())
            count_case(_counts(part, case), own, case, 1)
    for key, counts in part.scopes.items():
        # Which part these fell in is not known, and counting them in both errs on the safe side.
        absorb(counts.undone, whole.scopes[key].undone if key in whole.scopes else {})
    return part


def without(whole: Stretch, start: float, end: float, cases: Iterable[Case]) -> Stretch:
    """The part of a stretch from `start` to `end`, given all of its other cases."""
    part, rest = joined([whole]), recounted(Stretch(start, end), start, end, cases)
    absorb(part.scopes, rest.scopes, -1)
    scopes = {key: counts for key, counts in part.scopes.items() if any(counts.statuses.values())}
    return Stretch(start, end, whole.cases - rest.cases, scopes)


def _counts(stretch: Stretch, case: Case) -> Counts:
    key = scope_key(case)
    return stretch.scopes.get(key) or stretch.scopes.setdefault(key, Counts())
