"""The report in plain words, the same for a terminal and for a page."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from folkmoot.reporting.report import Accuracy, AgentReport, Interval, MeasuredError, Report

_MOST_CATEGORIES = 30
_CHECKS_FOR_A_GUESS = 30
REASONS = {
    "spot_check": "drawn for a spot check",
    "shadow": "shadow mode",
    "warm_up": "the policy was warming up",
    "uncertain": "too uncertain for the budget",
    "out_of_reach": "the budget was out of reach",
    "crashed": "its process crashed each time",
    "new_category": "a new category",
    "new_agent": "a new agent or version",
    "conflict": "the agents disagreed",
    "partial": "the agents agreed only in part",
    "tie": "a tie",
    "no_quorum": "too few agents voted",
    "rule": "a rule on the item",
    "veto": "an agent's veto",
    "pooled": "held until its run has more answers",
    "unfinished": "held until a failed agent is asked again",
    "policy_error": "the policy failed",
}


class Section(NamedTuple):
    """Sentences, then a table if it has rows. All of it is plain text, still to be escaped."""

    title: str
    lines: Sequence[str] = ()
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def sections(report: Report) -> list[Section]:
    """The first says how much was decided alone, and the second how much of that is wrong."""
    if not report.cases:
        return [Section("Decided alone", ["No case has been judged yet.", *_policy(report)])]
    found = [_automation(report), _error(report), _reasons(report), _agents(report), _panel(report)]
    return [section for section in (*found, _categories(report)) if section.lines or section.rows]


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _policy(report: Report) -> list[str]:
    named = [f"Policy: {report.policy}."] if report.policy else []
    return [" ".join([*named, report.policy_status])] if report.policy_status else named


def _automation(report: Report) -> Section:
    lines = [f"{percent(report.automated)}: {report.decided_alone:,} of {_some(report.cases, 'case')}."]
    cases = alone = 0
    for period in reversed(report.periods):
        cases, alone = cases + period.cases, alone + period.decided_alone
        if cases >= max(100, report.cases / 10):
            break
    if cases < report.cases:
        lines.append(f"Of the latest {cases:,}: {percent(alone / cases)}.")
    statuses = {"in review" if name == "review" else name: count for name, count in report.statuses.items()}
    if report.task:
        lines.insert(0, f"This report covers the task {report.task!r}.")
    return Section("Decided alone", [*lines, f"Now: {_listed(statuses)}.", *_policy(report)])


def _range(interval: Interval) -> str:
    low, high = math.floor(interval.low * 1000) / 1000, math.ceil(interval.high * 1000) / 1000
    return f"between {percent(low)} and {percent(high)}"


def _measurement(error: MeasuredError, now: Interval, waiting: int) -> list[str]:
    sure = f"with {error.confidence:.0%} confidence"
    if error.status == "measured":
        lines = [f"About {percent(now.estimate)}; {_range(now)} {sure}."]
    else:
        more = _some(error.more_checks, "more answered spot check")
        guess = f"about {percent(now.estimate)}, and " if error.checks >= _CHECKS_FOR_A_GUESS else ""
        lines = [f"Not enough evidence; it takes about {more}.", f"So far it is {guess}{_range(now)} {sure}."]
    if waiting:
        lines.append(f"That allows for any answer to {_some(waiting, 'open blind review')}.")
    if settled := error.settled:
        lines[-1] += f" For the first {settled.cases:,} decided alone, it is {_range(settled)}."
    return lines


def _error(report: Report) -> Section:
    error, shadow = report.error, report.shadow
    if error.interval:
        lines = _measurement(error, error.interval, report.waiting_blind)
    else:
        lines = [] if report.decided_alone else ["Unmeasured: no case has been decided alone."]
    if unchecked := error.unchecked - error.in_runs:
        lines.append(f"Unmeasured: {_some(unchecked, 'case')} that had no chance of a spot check.")
        if not error.interval and report.policy != "error-budget":
            lines.append("To measure it, give the policy spot_check = 0.05.")
    if error.in_runs:
        lines.append(f"Rows of files, whose error `folkmoot run` measures and prints: {error.in_runs:,}.")
    if report.max_error is not None:
        lines.append(f"The budget is {percent(report.max_error)}.")
    if error.checks:
        lines.append(f"Spot checks answered blind: {error.checks:,}, of which {error.wrong:,} differed.")
    if error.lost:
        lines.append(f"Spot checks with no blind answer: {error.lost:,}. The upper end counts them as wrong.")
    if error.overruled:
        lines.append(f"Decided alone and later corrected: {error.overruled:,}.")
    if shadow:
        lines.append(
            f"Shadow mode held back {_some(shadow.cases, 'case')} that would have been decided alone. "
            f"Of {shadow.answered:,} answered blind, {shadow.wrong:,} differed."
        )
    return Section("Error of the cases decided alone", lines)


def _reasons(report: Report) -> Section:
    counts = {REASONS.get(name, name.replace("_", " ")): count for name, count in report.reasons.items()}
    if report.waiting_blind:
        counts["hidden until answered"] = report.waiting_blind
    rows = [(why, f"{count:,}", percent(count / report.cases)) for why, count in counts.items()]
    return Section("Why cases went to review", (), ("Reason", "Cases", "Share"), rows)


def _names(report: Report) -> list[str]:
    """A version is shown only where it tells two rows apart."""
    names = [agent.agent for agent in report.agents]
    return [a.agent if names.count(a.agent) == 1 else f"{a.agent} ({a.version})" for a in report.agents]


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.6f}".rstrip("0")


def _cost(agent: AgentReport) -> str:
    if agent.cost is not None:
        return _dollars(agent.cost)
    return f"unknown, over {_dollars(agent.known_cost)}" if agent.known_cost else "unknown"


def _agreed(marks: Accuracy) -> str:
    return f"{marks.agreed:,} of {marks.answered:,}"


def _agents(report: Report) -> Section:
    lines = []
    if any(agent.answered for agent in report.agents):
        lines.append("People see mostly the hard cases, so agreement with them understates an agent.")
        if any(agent.accuracy is not None for agent in report.agents):
            lines.append("Accuracy corrects for that: it is an estimate for all cases.")
        else:
            lines.append("Accuracy on all cases takes blind answers, to spot checks and to other reviews.")
    if report.cost is not None:
        lines.append(f"The agents cost {_dollars(report.cost)} in all.")
    if report.cost_leaves_out_blind:
        lines.append("Calls on open blind reviews are left out until those are answered.")
    rows = [
        (name, percent(a.accuracy), _agreed(a), f"{a.asked:,}", _cost(a), _listed(a.failures) or "none")
        for name, a in zip(_names(report), report.agents, strict=True)
    ]
    return Section("Agents", lines, ("Agent", "Accuracy", "Agreed", "Asked", "Cost", "Failures"), rows)


def _panel(report: Report) -> Section:
    lines = []
    if panel := report.panel:
        lines.append(
            f"The best single agent, {panel.best_agent}, is right on {percent(panel.best_agent_accuracy)} "
            f"of its cases. On the same cases the panel is right on {percent(panel.accuracy_beside_best)}."
        )
        if panel.independent_votes is not None:
            lines.append(
                f"Its {round(panel.votes, 1):g} votes a case are worth {panel.independent_votes:.1f} "
                "independent ones, going by how often the agents are wrong together."
            )
    if report.dissents_upheld:
        upheld = zip(_names(report), [agent.dissents_upheld for agent in report.agents], strict=True)
        by_agent = ", ".join(f"{name} {count:,}" for name, count in upheld if count)
        lines.append(f"A person sided with a dissent on {_some(report.dissents_upheld, 'case')}: {by_agent}.")
        if report.latest_dissents_upheld:
            lines.append(f"The latest: {', '.join(report.latest_dissents_upheld[:3])}.")
    return Section("The panel", lines)


def _categories(report: Report) -> Section:
    if len(report.categories) < 2:
        return Section("By category")
    by_agent = [
        {(within.task, within.category): within for within in agent.categories} for agent in report.agents
    ]

    def cell(marks: Accuracy | None) -> str:
        return "-" if marks is None else _agreed(marks) if marks.accuracy is None else percent(marks.accuracy)

    rows = [
        (
            ": ".join(filter(None, [None if report.task else row.task, row.category])) or "(none)",
            f"{row.cases:,}",
            percent(row.decided_alone / row.cases),
            *[cell(own.get((row.task, row.category))) for own in by_agent],
        )
        for row in report.categories[:_MOST_CATEGORIES]
    ]
    lines = ["Each agent's accuracy; or, where that cannot be estimated yet, how often it agreed."]
    if len(report.categories) > len(rows):
        lines.append(f"These are the largest {len(rows)} of {len(report.categories)}; the JSON has them all.")
    return Section("By category", lines, ("Category", "Cases", "Alone", *_names(report)), rows)
