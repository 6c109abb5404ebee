"""From the counts to the report."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from folkmoot.policies.budget.policy import ErrorBudget
from folkmoot.policies.judge import Judge
from folkmoot.policies.protocol import Policy
from folkmoot.reporting import agents
from folkmoot.reporting.budget import DrawnSample, budget_report
from folkmoot.reporting.counting import MOST_OPTIONS, OTHER_CATEGORIES, TaskFacts
from folkmoot.reporting.counts import Counts, Group, Span, Stretch, absorb, added, share
from folkmoot.reporting.error import Measurement, measure
from folkmoot.reporting.figures import BudgetReport, CategoryReport, OptionReport, Period, Shadow
from folkmoot.reporting.options import option_reports
from folkmoot.reporting.report import Report
from folkmoot.reporting.tracker import Tracker

# For a policy that has no confidence of its own.
_CONFIDENCE = 0.9
# Samples speak for the options once they were drawn from this share of the decisions.
_SAMPLED_ENOUGH = 0.9
_WORST_FIRST = ("exceeded", "unproven", "kept")


@dataclass
class Coverage:
    """What a report covers, and the evidence about it that the tracker does not hold.

    `samples` are all those that were drawn from within its period, oldest first.
    """

    stretches: list[Stretch]
    task: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    samples: Sequence[DrawnSample] = ()
    run_forecasts: Mapping[str, Mapping[str, object]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        keys = {key for stretch in self.stretches for key in stretch.scopes}
        scopes = {key: (key.partition("\t")[0], key.partition("\t")[2]) for key in sorted(keys)}
        self.scopes = {key: scope for key, scope in scopes.items() if self.task in (None, scope[0])}

    def tasks_that_decided(self) -> set[str]:
        """Those that decided a live case alone in this period, whichever task the report covers."""
        keys = {key for one in self.stretches for key, counts in one.scopes.items() if counts.alone}
        return {key.removesuffix("\t") for key in keys if key.endswith("\t")}

    def spans(self, wanted: Callable[[str, str], bool]) -> list[Span]:
        """The counts over time of the scopes whose task and run are wanted."""
        keys = {key for key, scope in self.scopes.items() if wanted(*scope)}
        return [
            Span(one.start, one.end, added([own for key, own in one.scopes.items() if key in keys]))
            for one in self.stretches
        ]


def build_report(tracker: Tracker, judge: Judge, covered: Coverage) -> Report:
    task, all_time = covered.task, covered.since is None and covered.until is None
    by_scope = {
        scope: added([one.scopes[key] for one in covered.stretches if key in one.scopes])
        for key, scope in covered.scopes.items()
    }
    counts, policy = added(by_scope.values()), judge.policy_for(task)
    facts = {name: own for name, own in sorted(tracker.tasks.items()) if task in (None, name)}
    # No one budget covers the cases of tasks that have different policies.
    mixed = any(judge.policy_for(name) is not policy for name in facts)
    live = covered.spans(lambda _, run: not run)
    measured = measure(live, _confidence(policy))
    budget, budgets = _budgets(covered, judge, live, measured, mixed)
    in_runs = sum(own.alone for (_, run), own in by_scope.items() if run)
    scaled = Group()
    for (_, run), own in by_scope.items():
        absorb(scaled, agents.all_cases(own.whole, unchecked_run=bool(run and not own.bands)))
    uneven_work = any(own.uneven_work for own in facts.values())
    works, categories = agents.visible_work(counts, uneven_work), _categories(facts) if all_time else []
    reports = agents.agent_reports(works, counts.whole, scaled, categories, judge.trust)
    costs = [agent.cost for agent in reports if agent.cost is not None]
    shadow = Shadow(cases=counts.shadow, answered=counts.shadow_answered, wrong=counts.shadow_wrong)
    upheld = [case_id for own in facts.values() for case_id in own.upheld_cases] if all_time else []
    return Report(
        budget_status=budget.status,
        budget=budget,
        budgets=tuple(budgets),
        task=task,
        since=covered.since,
        until=covered.until,
        policy=None if mixed else tracker.policy(task),
        policy_status=_each_status(facts, judge) if any(facts) and not task else _status(policy, task),
        max_error=None if mixed else getattr(policy, "max_error", None),
        cases=counts.cases,
        decided_alone=counts.alone,
        automated=share(counts.alone, counts.cases),
        statuses=agents.largest_first(counts.statuses),
        waiting_blind=counts.hidden,
        reasons=agents.largest_first(counts.reasons),
        error=measured.error.replace(unchecked=measured.error.unchecked + in_runs, in_runs=in_runs),
        options=tuple(_options(by_scope, facts, budget if not budget.run else None, budgets)),
        shadow=shadow if shadow.cases else None,
        agents=tuple(reports),
        position_bias=tuple(agents.position_bias(counts)),
        panel=agents.panel_report(scaled),
        text_model=agents.text_model(counts, scaled),
        cost=sum(costs) if costs and len(costs) == len(reports) else None,
        cost_leaves_out_blind=uneven_work and any(work.asked for work in counts.hidden_work.values()),
        saved=agents.savings(works),
        dissents_upheld=counts.upheld,
        latest_dissents_upheld=tuple(upheld),
        categories=tuple(
            CategoryReport(task=one.task, category=one.name, cases=_size(one), decided_alone=one.sums.alone)
            for one in categories
        ),
        periods=tuple(_periods(covered, measured)),
        samples_waiting=sum(one.waiting for one in covered.samples if task in (None, one.task)),
    )


def _confidence(policy: Policy) -> float:
    return float(getattr(policy, "confidence", _CONFIDENCE))


def _budgets(
    covered: Coverage, judge: Judge, live: list[Span], measured: Measurement, mixed: bool
) -> tuple[BudgetReport, list[BudgetReport]]:
    """The status that leads the report, and that of each task and run."""
    tasks = sorted({task for task, run in covered.scopes.values() if not run})
    deciding = covered.tasks_that_decided()

    def report(task: str | None, run: str, spans: list[Span], found: Measurement | None) -> BudgetReport:
        policy = judge.policy_for(
            task or next((t for t, r in covered.scopes.values() if run == r != ""), None)
        )
        # A sample of all tasks is one of this task if no other has decided a case alone.
        tasks_of_samples = (task, None) if deciding == {task} else (task,)
        samples = [
            one
            for one in covered.samples
            if (one.run or "") == run and (task is None or one.task in tasks_of_samples)
        ]
        max_error = None if mixed and task is None and not run else getattr(policy, "max_error", None)
        made = budget_report(spans, found or measure(spans, _confidence(policy)), samples, max_error)
        return made.replace(task=task, run=run or None, **covered.run_forecasts.get(run, {}))

    def scope(task: str | None, run: str) -> BudgetReport:
        if not run and len(tasks) == 1:
            return report(task, run, live, None if mixed else measured)
        return report(task, run, covered.spans(lambda t, r: r == run and task in (None, t)), None)

    runs = sorted({run for _, run in covered.scopes.values() if run})
    each = [*[scope(task, "") for task in tasks], *[scope(covered.task, run) for run in runs]]
    together = each[0] if len(tasks) == 1 else report(covered.task, "", live, measured)
    limited = [one for one in each if one.decided_alone and one.max_error is not None]
    worst = min(limited, key=lambda one: _WORST_FIRST.index(one.status), default=together)
    speaks_for_all = together.decided_alone and together.max_error is not None
    if together.status == "exceeded" or (speaks_for_all and worst.status != "exceeded"):
        return together, each
    return worst, each


def _options(
    by_scope: Mapping[tuple[str, str], Counts],
    facts: Mapping[str, TaskFacts],
    together: BudgetReport | None,
    budgets: Sequence[BudgetReport],
) -> list[OptionReport]:
    reports = []
    for budget in budgets:
        task = budget.task or ""
        if budget.run or not budget.decided_alone or task not in facts:
            continue
        if len(names := sorted(facts[task].options)) <= MOST_OPTIONS:
            wider = [together] if together and together.task is None else []
            sampled = any(one.sampled_from >= _SAMPLED_ENOUGH * one.decided_alone for one in (budget, *wider))
            options = by_scope[task, ""].options
            reports += option_reports(task or None, names, options, budget.confidence, sampled)
    return reports


def _periods(covered: Coverage, measured: Measurement) -> list[Period]:
    periods = []
    for stretch, interval in zip(covered.stretches, measured.intervals, strict=True):
        own = [counts for key, counts in stretch.scopes.items() if key in covered.scopes]
        if own:
            periods.append(
                Period(
                    start=datetime.fromtimestamp(stretch.start, UTC),
                    end=datetime.fromtimestamp(stretch.end, UTC),
                    cases=sum(counts.cases for counts in own),
                    decided_alone=sum(counts.alone for counts in own),
                    error=interval,
                )
            )
    return periods


def _status(policy: Policy, task: str | None) -> str | None:
    """What the policy says of itself, for this task if it keeps tasks apart."""
    if not (describe := getattr(policy, "describe", None)):
        return None
    by_task = task is not None and "task" in inspect.signature(describe).parameters
    status: str | None = describe(task=task) if by_task else describe()
    return status


def _each_status(facts: Mapping[str, TaskFacts], judge: Judge) -> str | None:
    """Each task earns its own automation, so no one status stands for all of them."""
    sentences = []
    for name in filter(None, facts):
        policy = judge.policy_for(name)
        if policy is not judge.policy:
            sentences.append(f"Task {name!r} has a policy of its own.")
        if status := _status(policy, name):
            sentences.append(f"Task {name!r}: {status}")
    # Given None, an error budget describes every task.
    no_task = "" if isinstance(judge.policy, ErrorBudget) else None
    if "" in facts and (status := _status(judge.policy, no_task)):
        sentences.append(f"Cases with no task: {status}")
    return " ".join(sentences) or None


def _size(category: agents.NamedCategory) -> int:
    return category.sums.easy.cases + category.sums.hard.cases


def _categories(facts: Mapping[str, TaskFacts]) -> list[agents.NamedCategory]:
    """The largest first."""
    found = [
        agents.NamedCategory(
            task or None,
            "(all others)" if key == OTHER_CATEGORIES else own.spellings.get(key),
            sums,
            key != OTHER_CATEGORIES,
        )
        for task, own in facts.items()
        for key, sums in sorted(own.categories.items())
    ]
    return sorted(filter(_size, found), key=lambda one: -_size(one))
