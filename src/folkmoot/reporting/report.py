"""The report, as a value. Shares run from 0 to 1, and None means that a figure is not known."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from folkmoot.models import Value


class Interval(Value):
    """The share that is wrong of `cases` decided alone, the last of them submitted at `until`."""

    cases: int
    until: datetime
    estimate: float | None
    low: float
    high: float


class MeasuredError(Value):
    """What spot checks say of the cases decided alone.

    `interval` covers all that had a chance of a check, and allows for any answer to the open blind
    reviews. `settled` is given when those widen it: it stops before them. `unchecked` cases had no chance
    of a check; `in_runs` of them are rows whose run measured its own error. `lost` checks were revealed,
    expired or cancelled. `overruled` cases were decided alone and then corrected.
    """

    status: Literal["unmeasured", "not_enough_evidence", "measured"]
    confidence: float
    interval: Interval | None = None
    settled: Interval | None = None
    more_checks: int = 0
    checks: int = 0
    wrong: int = 0
    lost: int = 0
    unchecked: int = 0
    in_runs: int = 0
    overruled: int = 0


class Shadow(Value):
    """Cases that shadow mode kept from being decided alone: `wrong` of the `answered` blind ones differ."""

    cases: int
    answered: int
    wrong: int


class Accuracy(Value):
    """An agent `agreed` with a person on some of the `answered` cases, which are mostly the hard ones.

    `accuracy` corrects for that: it is the estimate for all the cases on which the agent voted.
    """

    answered: int
    agreed: int
    accuracy: float | None


class CategoryAccuracy(Accuracy):
    task: str | None = None
    category: str | None
    trust: float | None


class AgentReport(Accuracy):
    """One version of one agent. `cost` is in US dollars, and None if that of any ballot is unknown."""

    agent: str
    version: str
    asked: int
    failures: dict[str, int]
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    known_cost: float
    dissents_upheld: int
    categories: tuple[CategoryAccuracy, ...]


class PanelReport(Value):
    """The panel's recommendation as if it always stood, and the best agent beside it on the same cases."""

    accuracy: float
    best_agent: str
    best_agent_accuracy: float
    accuracy_beside_best: float
    votes: float
    independent_votes: float | None


class CategoryReport(Value):
    task: str | None = None
    category: str | None
    cases: int
    decided_alone: int


class Period(Value):
    """The cases submitted from `start` to `end`. `error` covers all the cases up to `end`."""

    start: datetime
    end: datetime
    cases: int
    decided_alone: int
    error: Interval | None


class Report(Value):
    """How a council is doing. It covers one `task`, or all cases. `cases` counts those with a verdict.

    `waiting_blind` reviews add nothing that depends on their votes, so `reasons` leaves them out.
    """

    task: str | None = None
    policy: str | None
    policy_status: str | None
    max_error: float | None
    cases: int
    decided_alone: int
    automated: float | None
    statuses: dict[str, int]
    waiting_blind: int
    reasons: dict[str, int]
    error: MeasuredError
    shadow: Shadow | None
    agents: tuple[AgentReport, ...]
    panel: PanelReport | None
    cost: float | None
    cost_leaves_out_blind: bool
    dissents_upheld: int
    latest_dissents_upheld: tuple[str, ...]
    categories: tuple[CategoryReport, ...]
    periods: tuple[Period, ...]
