"""Whether the budget was kept, and the same for each task, run and option, in plain words."""

from __future__ import annotations

import math
import shlex
from datetime import datetime
from itertools import groupby

from folkmoot.estimators.exact import LARGEST_SAMPLE
from folkmoot.reporting.figures import BudgetReport, Estimate, Figures, OptionReport
from folkmoot.reporting.section import Section, between, percent, some

_MOST_SCOPES = 30
_MOST_CONFUSION_COLUMNS = 8


def budget_section(report: Figures) -> Section:
    budget = report.budget
    # Until a sample says more, the run's own figures are the best that there are.
    leads = budget.forecast_bound is not None and budget.status == "unproven"
    lines = [*_forecast(budget), _finding(budget)] if leads else [_finding(budget)]
    if budget.known_errors:
        lines.append(
            f"Known to be wrong, from corrections, later outcomes and samples: {budget.known_errors:,} "
            f"({percent(budget.known_errors / budget.decided_alone)})."
        )
    if budget.status == "unproven" and 0 < budget.sampled_from < budget.decided_alone:
        lines.append(f"Samples were drawn from {budget.sampled_from:,} of them, and say nothing of the rest.")
    if budget.sample_size:
        lines += _advice(report, budget, budget.sample_size)
    if not leads:
        lines += _forecast(budget)
    if covers := _covers(report):
        lines.append(f"This report covers {covers}.")
    return Section(f"Error budget: {budget.status}", lines)


def _forecast(budget: BudgetReport) -> list[str]:
    if budget.forecast is None:
        return []
    if budget.forecast_bound is None:
        return [f"The policy's own forecast is {percent(budget.forecast)}. That is no proof."]
    return [
        f"The run's own estimate: about {percent(budget.forecast)} of its decided rows are wrong; "
        f"the bound is {percent(budget.forecast_bound)}. "
        "Both rest on the policy's model, so they are no proof."
    ]


def _finding(budget: BudgetReport) -> str:
    if not budget.decided_alone:
        return "No case has been decided alone, so there is no error to bound."
    where = f" in {_scope(budget)}" if budget.run or budget.task else ""
    cases = f"{some(budget.decided_alone, 'case')} decided alone{where}"
    sure = f"with {budget.confidence * 100:g}% confidence"
    found = f"Of the {cases}, {between(budget.low, budget.high)} are wrong. Each end holds {sure}."
    if budget.unmeasured:
        found = f"No sample or spot check bounds the error of the {cases} yet."
    if budget.max_error is None:
        return f"{found} No one budget applies to them."
    limit = f"the {budget.max_error * 100:g}% budget"
    if budget.status == "kept":
        most = percent(math.ceil(budget.high * 1000 - 1e-9) / 1000)
        return f"Within {limit}: at most {most} of the {cases} are wrong, {sure}."
    if budget.status == "exceeded":
        least = percent(math.floor(budget.low * 1000 + 1e-9) / 1000)
        return f"Over {limit}: at least {least} of the {cases} are wrong, {sure}."
    if budget.unmeasured:
        return f"{found} So {limit} is neither proven nor disproven."
    return f"{found} That does not settle {limit}."


def _advice(report: Figures, budget: BudgetReport, size: int) -> list[str]:
    if size >= LARGEST_SAMPLE:
        return ["The error seems too close to the budget for a sample of any practical size to settle it."]
    if report.samples_waiting:
        return [f"Answer the {some(report.samples_waiting, 'sampled case')} in the queue: `folkmoot review`."]
    options = {"--task": budget.task, "--run": budget.run}
    options |= {"--since": _moment(report.since), "--until": _moment(report.until)}
    given = "".join(f" {name} {shlex.quote(value)}" for name, value in options.items() if value)
    return [f"A sample of {size:,} would probably settle it: `folkmoot sample draw --size {size}{given}`"]


def _moment(at: datetime | None) -> str | None:
    return at.isoformat().replace("+00:00", "Z") if at else None


def _covers(report: Figures) -> str:
    ends = [f"{word} {_moment(at)}" for word, at in (("from", report.since), ("before", report.until)) if at]
    parts = [f"the cases submitted {' and '.join(ends)}"] if ends else []
    return " in ".join([*parts, f"the task {report.task!r}"] if report.task else parts)


def _scope(budget: BudgetReport) -> str:
    return f"run {budget.run!r}" if budget.run else f"task {budget.task!r}" if budget.task else "no task"


def _bounds(budget: BudgetReport) -> str:
    if not budget.decided_alone:
        return "-"
    return "unmeasured" if budget.unmeasured else between(budget.low, budget.high, short=True)


def scopes_section(report: Figures) -> Section:
    title = "By task and run"
    if len(report.budgets) < 2:
        return Section(title)
    rows = [
        (
            _scope(one),
            one.status,
            percent(one.max_error),
            f"{one.decided_alone:,}",
            f"{one.known_errors:,}",
            _bounds(one),
            percent(one.forecast)
            + ("" if one.forecast_bound is None else f", bound {percent(one.forecast_bound)}"),
        )
        for one in report.budgets[:_MOST_SCOPES]
    ]
    lines = [f"These are the first {len(rows)}; the JSON has them all."] * (len(report.budgets) > len(rows))
    tasks = [one for one in report.budgets if not one.run and one.decided_alone]
    if len(tasks) > 1 and report.budget.task is None and not report.budget.run:
        lines.append("Each task's bounds use only its own evidence, so they differ from those on all cases.")
        if report.budget.samples > sum(one.samples for one in tasks):
            lines.append("A sample of all tasks counts for no single one. To prove one, draw with --task.")
    if any(one.forecast_bound is not None for one in report.budgets):
        lines.append("A run's forecast and bound are the estimate and the bound that the run gave.")
    headings = ("Scope", "Status", "Budget", "Alone", "Known wrong", "Measured error", "Forecast")
    return Section(title, lines, headings, rows)


def option_sections(report: Figures) -> list[Section]:
    found = []
    for task, group in groupby(report.options, key=lambda option: option.task):
        options, of = list(group), f" of task {task!r}" if task else ""
        rows = [
            (o.option, f"{o.decided_alone:,}", f"{o.reviewed:,}", _rate(o.recall), _rate(o.precision))
            for o in options
        ]
        lines = [
            "Recall is the share of an option's true cases that were not decided alone as something else.",
            "Precision is the share that is right of the cases decided alone as it.",
        ]
        found.append(
            Section(f"Options{of}", lines, ("Option", "Alone", "Reviewed", "Recall", "Precision"), rows)
        )
        found.append(_confusion(f"Confusion table{of}", options))
    return found


def _confusion(title: str, options: list[OptionReport]) -> Section:
    decided = [option for option in options if option.decided_alone]
    if len(options) <= _MOST_CONFUSION_COLUMNS:
        rows = [(one.option, *map(_cases, one.confusion.values())) for one in decided]
        lines = ["The estimated number of cases decided alone. The columns are the right answers."]
        return Section(title, lines, ("Decided as", *[one.option for one in options]), rows)
    pairs = [
        (one.option, answer, _cases(cases))
        for one in decided
        for answer, cases in one.confusion.items()
        if answer != one.option and (cases.estimate or cases.low)
    ]
    return Section(title, (), ("Decided as", "Right answer", "Estimated cases"), pairs)


def _rate(rate: Estimate | None) -> str:
    if rate is None:
        return "-"
    span = between(rate.low, rate.high, short=True)
    return span if rate.estimate is None else f"{percent(rate.estimate)} ({span})"


def _cases(cases: Estimate) -> str:
    span = f"{math.floor(cases.low + 1e-6):,} to {math.ceil(cases.high - 1e-6):,}"
    return span if cases.estimate is None else f"{cases.estimate:,.0f} ({span})"
