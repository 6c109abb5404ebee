"""Several policies on the same votes, as a table and as plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from folkmoot.estimators.exact import binomial_bounds
from folkmoot.replay.simulation import OptionScore, Score
from folkmoot.reporting.plot import BLUE, GREEN, GREY, ORANGE, PURPLE, Line, percent_axis, plot
from folkmoot.reporting.words import Section, percent

_OPTIONS_SHOWN = 8
# Each end of a two-sided 95% interval.
_ONE_SIDED = 0.975


class PolicyResult(NamedTuple):
    """`policy` is its label, and `max_error` its budget if it has one. The rest are its limits by option."""

    policy: str
    max_error: float | None
    score: Score
    min_recall: Mapping[str, float] = {}
    min_precision: Mapping[str, float] = {}

    @property
    def label(self) -> str:
        return self.policy if self.max_error is None else f"{self.policy} {self.max_error * 100:g}%"


def table(results: Sequence[PolicyResult], seed: int) -> Section:
    headings = ("Policy", "Decided alone", "Wrong of those", "Reviews", "Calls a case")
    rows = []
    for result in results:
        score = result.score
        over = result.max_error is not None and (score.wrong_share or 0) > result.max_error
        wrong = percent(score.wrong_share) + (" (over)" if over else "")
        calls = f"{score.calls / score.cases:.1f}"
        rows.append((result.label, percent(score.decided_share), wrong, f"{score.reviewed:,}", calls))
    about = f"{results[0].score.cases:,} cases, seed {seed}. A policy learns the truth only from its reviews."
    return Section("Policies on recorded votes", [about], headings, rows)


def option_tables(results: Sequence[PolicyResult]) -> list[Section]:
    """Recall and precision for each option, unless all answers are open."""
    rows = []
    for result in results:
        limited = {*result.min_recall, *result.min_precision}
        worst = sorted(result.score.options, key=lambda one: 1 if one.recall is None else one.recall)
        shown = limited | {one.option for one in worst[:_OPTIONS_SHOWN]}
        rows += [_option_row(result, one) for one in result.score.options if one.option in shown]
    about = [
        "Recall: of an option's cases, the share not decided alone as another.",
        "Precision: of the cases decided alone as it, the share that is right. Intervals are at 95%.",
    ]
    if len(rows) < sum([len(result.score.options) for result in results]):
        about.append(f"These are the options with a limit, and the {_OPTIONS_SHOWN} with the lowest recall.")
    headings = ("Policy", "Option", "Cases", "Recall", "Precision")
    return [Section("Each option", about, headings, rows)] if rows else []


def _option_row(result: PolicyResult, one: OptionScore) -> tuple[str, ...]:
    recall = _share(one.cases - one.missed, one.cases, result.min_recall.get(one.option, 0))
    precision = _share(one.right, one.decided, result.min_precision.get(one.option, 0))
    return result.label, one.option, f"{one.cases:,}", recall, precision


def _share(hits: int, size: int, least: float) -> str:
    if not size:
        return percent(None)
    low, high = binomial_bounds(hits, size, _ONE_SIDED)
    under = f", under {least * 100:g}%" if hits / size < least else ""
    return f"{percent(hits / size)} ({low:.0%} to {high:.0%}){under}"


def charts(results: Sequence[PolicyResult], *, standalone: bool = False) -> list[tuple[str, str]]:
    """Automation against error; then, if there are budgets, how much of each was used."""
    curves: dict[str, list[tuple[float, Score]]] = {}
    for result in results:
        error = (result.score.wrong_share or 0) if result.max_error is None else result.max_error
        curves.setdefault(result.policy, []).append((error, result.score))
    budgeted = {result.policy for result in results if result.max_error is not None}
    automation, spending = [], []
    for (policy, curve), colour in zip(curves.items(), cycle((BLUE, ORANGE, GREEN, PURPLE, GREY))):
        automation.append(Line(policy, sorted([(at, score.decided_share) for at, score in curve]), colour))
        if policy in budgeted:
            spending.append(Line(policy, sorted([(at, s.wrong_share or 0) for at, s in curve]), colour))
    top = max(error for curve in curves.values() for error, _ in curve)
    title = "Share decided alone, against error"
    across = percent_axis(top, "Error budget, or a fixed rule's error")
    found = [
        (title, plot(title, automation, across, percent_axis(1, "Decided alone"), standalone=standalone))
    ]
    if spending:
        top = max(max(point) for line in spending for point in line.points)
        spending.append(Line("The budget", [(0, 0), (top, top)], GREY, True))
        title = "Error made, against the budget"
        axes = percent_axis(top, "Error budget"), percent_axis(top, "Wrong")
        found.append((title, plot(title, spending, *axes, standalone=standalone)))
    return found
