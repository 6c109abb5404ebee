"""The ErrorBudget policy: its settings, its verdicts, and the changes that it learns from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import TypeVar

import orjson
from pydantic import TypeAdapter

from folkmoot.errors import ConfigError
from folkmoot.events import Alert, Change
from folkmoot.models import Case, Verdict
from folkmoot.policies.budget import explanations
from folkmoot.policies.budget.labels import example_of
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.progress import WarmUp, warm_up_of
from folkmoot.policies.budget.saving_calls import next_agents, order_asked
from folkmoot.policies.budget.task_budget import TaskBudget
from folkmoot.policies.budget.task_state import TaskState
from folkmoot.policies.budget.votes import CaseVotes, Example
from folkmoot.policies.case_hash import case_hash
from folkmoot.policies.evidence import Label, label_of, scope_of
from folkmoot.policies.protocol import Background, Hearing, Pool
from folkmoot.ranges import OPEN_SHARE, Range

T = TypeVar("T")

_CONFIDENCE = Range(float, "above 0.5 and below 1, such as 0.9", gt=0.5, lt=1)
_MINIMUM = Range(float, "a share from 0 to below 1, such as 0.95 for 95%", ge=0, lt=1)


@dataclass
class _Learned:
    """What a snapshot holds: each task's state, and which options with a limit have been seen in a case."""

    tasks: dict[str, TaskState] = field(default_factory=dict)
    options_seen: list[str] = field(default_factory=list)


_LEARNED = TypeAdapter(_Learned)


class ErrorBudget:
    """Decides alone as many cases as it can within these limits, which hold in `confidence` of all runs.

    It holds what it has learned, so give each council its own.

    Args:
        max_error: The share of the cases decided alone that may differ from the reviewer's answer.
        confidence: Raising it sends more cases to review.
        save_calls: Ask the agents a few at a time, and only while they could matter.
        min_recall: By option: of the cases whose right answer it is, the share that must not be decided
            alone as something else. A common option has 0.5 by default, and 0 lifts that.
        min_precision: By option: of the cases decided alone as it, the share that must be right.
        learn_text: Have a small model learn from the items' text and data, and score with it too.
    """

    name = explanations.NAME

    def __init__(
        self,
        max_error: float,
        confidence: float = 0.9,
        save_calls: bool = False,
        *,
        min_recall: Mapping[str, float] | None = None,
        min_precision: Mapping[str, float] | None = None,
        learn_text: bool = True,
    ) -> None:
        self.max_error = OPEN_SHARE.check("max_error", max_error)
        self.confidence = _CONFIDENCE.check("confidence", confidence)
        self.save_calls = save_calls
        self.learn_text = learn_text
        self.min_recall = _minimums("min_recall", min_recall)
        self.min_precision = _minimums("min_precision", min_precision)
        self._budget = Budget(self.max_error, self.confidence, self.min_recall, self.min_precision)
        settings = [self.max_error, self.confidence, save_calls, self.min_recall, self.min_precision]
        self.key = f"error-budget/4/{orjson.dumps(settings).decode()}"
        self._background: Background = _at_once
        self._options_expected: frozenset[str] = frozenset()
        self.restore(None)

    def compute_in(self, background: Background) -> None:
        self._background = background

    def refit_needed_by(self, change: Change) -> Callable[[], object] | None:
        task = self._tasks.get(change.case.item.task or "")
        return task.refit_needed_next if task else None

    def expect_options(self, options: Collection[str]) -> None:
        self._options_expected = frozenset(options)

    @property
    def _unknown_options(self) -> set[str]:
        """Those with a limit that no task declares and no case has had. Such a limit protects nothing."""
        return self._options_unseen - self._options_expected

    def judge(self, hearing: Hearing) -> Verdict:
        case_votes = CaseVotes(hearing.item, hearing.ballots, hearing.text_scores)
        votes, state = case_votes.votes, self._state(hearing.item.task)
        assessment = state.assess(votes, self._budget)
        why = explanations.why(assessment, state.result) or explanations.status(state, self._budget)
        if self._options_unseen and (unknown := self._unknown_options.difference(votes.options or ())):
            assessment = assessment._replace(reason="unknown_option", check_chance=0.0)
            why = explanations.unknown_option(min(unknown))
        blind_chance = state.blind_chance(assessment, self._budget)
        grounds = state.assessor.grounds(votes)
        return explanations.verdict_for(
            case_votes, assessment, grounds, why, blind_chance, {"cases": state.cases}
        )

    def describe(self, task: str | None = None) -> str:
        """Where a task stands, in words. With None, where each task stands."""
        names = [task] if task is not None else sorted(self._tasks) or [""]
        lines = {name: explanations.status(self._state(name), self._budget) for name in names}
        return " ".join(f"{name}: {line}" if name and task is None else line for name, line in lines.items())

    def warm_up(self, task: str | None = None) -> WarmUp | None:
        """How far a task is from being decided alone, or None if it is not warming up."""
        return warm_up_of(self._state(task), self._budget)

    def refitted(self, versions: Mapping[str, str] | None = None, task: str | None = None) -> ErrorBudget:
        """A copy that has been refitted on all that this policy has seen, and that learns no more.

        With `versions`, by agent, the copy takes those versions to have gone live on `task`.
        """
        twin = copy(self)
        twin.restore(self.snapshot())
        if versions:
            twin._task(task).rehearse(versions)
        for budget in twin._tasks.values():
            budget.refit_now()
        return twin

    def expected_share(self, task: str | None = None, max_error: float | None = None) -> float:
        """The share of a task's coming cases that could be decided alone, before spot checks.

        It is a forecast from the labels so far, at this policy's budget or at another `max_error`.
        """
        budget = self._tasks.get(task or "")
        return (
            budget.expected_share(OPEN_SHARE.check("max_error", max_error or self.max_error))
            if budget
            else 0.0
        )

    def pool(self, draw: Callable[[str], float]) -> Pool:
        from folkmoot.policies.budget.file_plan import FilePlan  # SciPy is slow to import

        return FilePlan(
            self._budget, lambda task: self._state(task).labels, self._unknown_options, draw, self._background
        )

    @property
    def asks_in_turn(self) -> bool:
        return self.save_calls

    def ask_next(self, hearing: Hearing) -> list[str]:
        item = hearing.item
        votes = CaseVotes(item, hearing.ballots, hearing.text_scores).votes
        return next_agents(self._state(item.task), self._budget, votes, case_hash(item.id))

    def observe(self, change: Change) -> None:
        case, label, kind = change.case, label_of(change), change.event.kind
        live, later = scope_of(case).kind == "task", change.event.later_ballots
        if not ((live and kind in ("decided", "escalated")) or later or (label and label.worth.teaches)):
            return
        case_votes = CaseVotes(case.item, case.ballots, case.text_scores)
        if not case_votes.votes.can_be_scored:
            return
        if self._options_unseen:
            self._options_unseen.difference_update(case.item.options or ())
        task = self._task(case.item.task)
        if later:
            task.note_later_votes(case_hash(case.id), [case_votes.agent_vote(b) for b in later if b.vote])
            return
        # A case of history comes with its label, and also shows what kind of cases to expect.
        first_seen = change.before is None or change.before.status == "pending"
        if label.source == "history" if label else first_seen:
            task.note_case(case.id, case_votes.votes)
            for ballot in case.ballots if self.save_calls else ():
                if ballot.usage and ballot.usage.cost:
                    task.note_cost(ballot.agent, ballot.usage.cost)
        verdict = case.verdict if case.verdict and case.verdict.policy == self.name else None
        if label:
            outside = not live or _is_before_restart(task.state, verdict)
            self._learn_label(
                task, case, example_of(case, case_votes, label)._replace(outside=outside), label
            )
        elif verdict and verdict.reason == "spot_check":
            task.note_check()
        elif verdict and case.status == "decided" and case.decision:
            task.note_decision(case_votes.votes, case_votes.choice(case.decision))
        if live and verdict and (label or kind == "decided") and not _is_before_restart(task.state, verdict):
            task.check_overrun(change)

    def alerts(self) -> list[Alert]:
        """The latest times that a task was shown to be over the budget."""
        return [alert for task in self._tasks.values() for alert in task.state.alerts]

    def _learn_label(self, task: TaskBudget, case: Case, example: Example, label: Label) -> None:
        key, state = case_hash(case.id), task.state
        if not example.outside and label.source in ("blind", "shown") and case.item.options:
            state.account.note_review(example.answer)
        if self.save_calls:
            example = example._replace(order=order_asked(state, example.votes, key))
        task.note_label(key, example, label.worth)

    def _state(self, name: str | None) -> TaskState:
        task = self._tasks.get(name or "")
        return task.state if task else TaskState()

    def _task(self, name: str | None) -> TaskBudget:
        return self._tasks.get(name or "") or self._add_task(name or "", TaskState())

    def _add_task(self, name: str, state: TaskState) -> TaskBudget:
        self._tasks[name] = TaskBudget(
            state, self._budget, self.save_calls, lambda work: self._background(work)
        )
        return self._tasks[name]

    def snapshot(self) -> bytes:
        for task in self._tasks.values():
            task.collect_refit()
        seen = sorted({limit.option for limit in self._budget.option_limits} - self._options_unseen)
        return _LEARNED.dump_json(_Learned({name: task.state for name, task in self._tasks.items()}, seen))

    def restore(self, snapshot: bytes | None) -> None:
        learned = _LEARNED.validate_json(snapshot) if snapshot else _Learned()
        self._tasks: dict[str, TaskBudget] = {}
        for name, state in learned.tasks.items():
            self._add_task(name, state)
        self._options_unseen = {limit.option for limit in self._budget.option_limits} - {
            *learned.options_seen
        }


def _is_before_restart(state: TaskState, verdict: Verdict | None) -> bool:
    """Whether this policy gave the verdict before the task's warm-up last began."""
    figures = (verdict and verdict.figures) or {}
    return figures.get("cases", state.cases) < state.restarted_at


def _minimums(name: str, given: Mapping[str, float] | None) -> dict[str, float]:
    if not isinstance(given or {}, Mapping):
        raise ConfigError(f'{name} maps options to shares, such as {{"fraud": 0.95}}; got {given!r}.')
    checked = {
        str(option): _MINIMUM.check(f"{name}[{option!r}]", least) for option, least in (given or {}).items()
    }
    return dict(sorted(checked.items()))


def _at_once(work: Callable[[], T]) -> Callable[[], T]:
    result = work()
    return lambda: result
