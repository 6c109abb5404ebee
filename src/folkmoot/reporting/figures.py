"""The report, as a value. Shares run from 0 to 1, and None means that a figure is not known."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from folkmoot.estimators.exact import BudgetStatus
from folkmoot.models import Value
from folkmoot.policies.position_bias import PositionBias


class BudgetReport(Value):
    """Whether the cases decided alone are within `max_error`: all live ones, one `task`'s, or one `run`'s.

    `low` and `high` rest on no model, and each holds at `confidence` however often it is read. A `task`
    of "" stands for the cases with no task.

    Attributes:
        known_errors: Decisions that a correction, a later outcome or a sample's answer has shown wrong.
        samples, sampled_from: How many samples were drawn from these cases, and how many cases they cover.
        sample_size: While the status is "unproven", the size of a sample that would probably settle it.
        forecast: The error that the policy's own model expects. It proves nothing.
        forecast_bound: For a run, the model's upper bound. The two are the figures that the run gave.
    """

    status: BudgetStatus
    task: str | None = None
    run: str | None = None
    max_error: float | None
    confidence: float
    decided_alone: int
    known_errors: int
    low: float
    high: float
    samples: int
    sampled_from: int
    sample_size: int | None = None
    forecast: float | None
    forecast_bound: float | None = None

    @property
    def unmeasured(self) -> bool:
        """Whether `low` and `high` say no more than the known errors do, as before any sample or check."""
        return self.high >= 1 > self.low and round(self.low * self.decided_alone) <= self.known_errors


class Estimate(Value):
    """A figure and its interval. The `estimate` is None while no answer speaks for it."""

    estimate: float | None
    low: float
    high: float


class OptionReport(Value):
    """One option of one task, on live cases. `reviewed` counts the reviews in which a person chose it.

    `confusion` splits the cases decided alone as this option by their right answer, in numbers of cases.
    """

    task: str | None
    option: str
    decided_alone: int
    reviewed: int
    recall: Estimate | None
    precision: Estimate | None
    confusion: dict[str, Estimate]


class Savings(Value):
    """The votes that `save_calls` did not ask for: their number, their share, and their likely cost."""

    calls: int
    share: float
    cost: float | None


class Interval(Value):
    """The share that is wrong of `cases` decided alone, the last of them submitted at `until`."""

    cases: int
    until: datetime
    estimate: float | None
    low: float
    high: float


class MeasuredError(Value):
    """What spot checks and known errors say of the live cases decided alone.

    `interval` covers all that had a chance of a check, and allows for any answer to the open blind
    reviews. `settled` is given when those widen it: it stops before them. `unchecked` cases had no chance
    of a check; `in_runs` of them are rows of runs, each with its own error. `lost` checks were revealed,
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

    `accuracy` corrects for that: it is the estimate for all the cases on which the agent voted. `low` and
    `high` are its approximate 95% interval.
    """

    answered: int
    agreed: int
    accuracy: float | None
    low: float | None
    high: float | None


class TextModelReport(Accuracy):
    """The text model's best option taken alone, and the policy's recommendation on the same cases."""

    panel_accuracy: float | None
    decided_without_agents: int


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
    """The panel's recommendation as if it always stood, and the best agent beside it on the same cases.

    `best_agent` is None unless its interval lies above that of every other agent.
    """

    accuracy: float
    best_agent: str | None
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


class Figures(Value):
    """How a council is doing. It covers one `task` or all, from `since` up to `until` or at all times.

    `budget` is the evidence for `budget_status`, and `budgets` has the same for each task and each run.
    `cases` counts those with a verdict. A report on a period has no `categories`.
    `reviewers` says in words how often a second reviewer agreed with the first. `could_rejudge` counts
    those of the oldest waiting reviews that `rejudge` would now decide.
    `waiting_blind` reviews add nothing that depends on their votes, so `reasons` leaves them out.
    """

    budget_status: BudgetStatus
    budget: BudgetReport
    budgets: tuple[BudgetReport, ...]
    task: str | None = None
    since: datetime | None = None
    until: datetime | None = None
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
    options: tuple[OptionReport, ...]
    shadow: Shadow | None
    agents: tuple[AgentReport, ...]
    position_bias: tuple[PositionBias, ...]
    panel: PanelReport | None
    text_model: TextModelReport | None
    cost: float | None
    cost_leaves_out_blind: bool
    saved: Savings | None
    dissents_upheld: int
    latest_dissents_upheld: tuple[str, ...]
    categories: tuple[CategoryReport, ...]
    periods: tuple[Period, ...]
    samples_waiting: int = 0
    reviewers: str | None = None
    could_rejudge: int = 0
