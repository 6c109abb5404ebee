"""Several policies on the same votes, as a table and as plots."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from folkmoot.replay.simulation import Score
from folkmoot.reporting.plot import BLUE, GREEN, GREY, ORANGE, PURPLE, Line, percent_axis, plot
from folkmoot.reporting.words import Section, percent


class PolicyResult(NamedTuple):
    """`policy` is its label, and `max_error` its budget if it has one."""

    policy: str
    max_error: float | None
    score: Score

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
