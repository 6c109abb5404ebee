"""The report in plain words, the same for a terminal and for a page."""

from __future__ import annotations

from collections.abc import Mapping

from folkmoot.reporting.budget_words import budget_section, option_sections, scopes_section
from folkmoot.reporting.figures import Accuracy, AgentReport, Figures, Interval, MeasuredError
from folkmoot.reporting.section import Section as Section
from folkmoot.reporting.section import between, some
from folkmoot.reporting.section import percent as percent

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
    "measuring": "drawn to measure its run",
    "pooled": "held until its run has more answers",
    "unfinished": "held until a failed agent is asked again",
    "policy_error": "the policy failed",
}


def sections(report: Figures) -> list[Section]:
    """The first says whether the budget was kept, and the second how much was decided alone."""
    if not report.cases:
        return [
            budget_section(report),
            Section("Decided alone", ["No case has been judged.", *_policy(report)]),
        ]
    found = [
        budget_section(report),
        _automation(report),
        _error(report),
        scopes_section(report),
        Section("Reviewers", [report.reviewers] if report.reviewers else []),
        *option_sections(report),
        _reasons(report),
        _agents(report),
        Section("Position bias", [str(bias) for bias in report.position_bias]),
        _panel(report),
        _text_model(report),
        _categories(report),
    ]
    return [section for section in found if section.lines or section.rows]


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _policy(report: Figures) -> list[str]:
    named = [f"Policy: {report.policy}."] if report.policy else []
    return [" ".join([*named, report.policy_status])] if report.policy_status else named


def _automation(report: Figures) -> Section:
    lines = [f"{percent(report.automated)}: {report.decided_alone:,} of {some(report.cases, 'case')}."]
    cases = alone = 0
    for period in reversed(report.periods):
        cases, alone = cases + period.cases, alone + period.decided_alone
        if cases >= max(100, report.cases / 10):
            break
    if cases < report.cases:
        lines.append(f"Of the latest {cases:,}: {percent(alone / cases)}.")
    statuses = {"in review" if name == "review" else name: count for name, count in report.statuses.items()}
    lines += [f"Now: {_listed(statuses)}.", *_policy(report)]
    if report.could_rejudge:
        waiting = some(report.could_rejudge, "waiting review")
        lines.append(f"The policy could now decide {waiting} or more alone: run `folkmoot rejudge`.")
    return Section("Decided alone", lines)


def _measurement(error: MeasuredError, now: Interval, waiting: int) -> list[str]:
    sure = f"with {error.confidence:.0%} confidence"
    if error.status == "measured":
        lines = [f"About {percent(now.estimate)}; {between(now.low, now.high)} {sure}."]
    else:
        more = some(error.more_checks, "more answered spot check")
        guess = f"about {percent(now.estimate)}, and " if error.checks >= _CHECKS_FOR_A_GUESS else ""
        lines = [
            f"Not enough evidence; it takes about {more}.",
            f"So far it is {guess}{between(now.low, now.high)} {sure}.",
        ]
    if waiting:
        lines.append(f"That allows for any answer to {some(waiting, 'open blind review')}.")
    if settled := error.settled:
        lines[-1] += (
            f" For the first {settled.cases:,} decided alone, it is {between(settled.low, settled.high)}."
        )
    return lines


def _error(report: Figures) -> Section:
    error, shadow = report.error, report.shadow
    if error.interval:
        lines = _measurement(error, error.interval, report.waiting_blind)
    else:
        lines = [] if report.decided_alone else ["Unmeasured: no case has been decided alone."]
    if unchecked := error.unchecked - error.in_runs:
        lines.append(f"Unmeasured: {some(unchecked, 'case')} that had no chance of a spot check.")
        if not error.interval and report.policy != "error-budget":
            lines.append("To measure it, give the policy spot_check = 0.05.")
    if error.in_runs:
        lines.append(f"Left out here: {some(error.in_runs, 'row')} of runs. Each run has its own error.")
    if error.interval and report.budget.samples and not report.budget.run:
        lines.append("Samples are left out here. The budget's bounds at the top include them.")
    if error.checks:
        lines.append(f"Spot checks answered blind: {error.checks:,}, of which {error.wrong:,} differed.")
    if error.lost:
        lines.append(f"Spot checks with no blind answer: {error.lost:,}. The upper end counts them as wrong.")
    if error.overruled:
        lines.append(f"Decided alone and later corrected: {error.overruled:,}.")
    if shadow:
        lines.append(
            f"Shadow mode held back {some(shadow.cases, 'case')} that would have been decided alone. "
            f"Of {shadow.answered:,} answered blind, {shadow.wrong:,} differed."
        )
    return Section("Error measured by spot checks", lines)


def _reasons(report: Figures) -> Section:
    counts = {REASONS.get(name, name.replace("_", " ")): count for name, count in report.reasons.items()}
    if report.waiting_blind:
        counts["hidden until answered"] = report.waiting_blind
    rows = [(why, f"{count:,}", percent(count / report.cases)) for why, count in counts.items()]
    return Section("Why cases went to review", (), ("Reason", "Cases", "Share"), rows)


def _names(report: Figures) -> list[str]:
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


def _accuracy(marks: Accuracy) -> str:
    if marks.low is None or marks.high is None:
        return "too few answers" if marks.answered else "no answers yet"
    return f"{percent(marks.accuracy)} ({between(marks.low, marks.high, short=True)})"


def _agents(report: Figures) -> Section:
    lines = []
    if any(agent.answered for agent in report.agents):
        lines.append("People see mostly the hard cases, so agreement with them understates an agent.")
        if any(agent.accuracy is not None for agent in report.agents):
            lines.append("Accuracy corrects for that: it is an estimate for all cases, with a 95% interval.")
        else:
            lines.append("Accuracy on all cases takes blind answers, to spot checks and to other reviews.")
    if any(agent.accuracy is None for agent in report.agents):
        lines.append("Only answers to live cases and to runs count here. History given to `learn` does not.")
    if len({agent.agent for agent in report.agents}) < len(report.agents):
        lines.append("An agent has a row for each version. A task's words are part of its version.")
    if report.cost is not None:
        lines.append(f"The agents cost {_dollars(report.cost)} in all.")
    if saved := report.saved:
        worth = "" if saved.cost is None else f", worth about {_dollars(saved.cost)}"
        lines.append(f"save_calls saved {some(saved.calls, 'call')} ({percent(saved.share)}){worth}.")
    if report.cost_leaves_out_blind:
        lines.append("Calls on open blind reviews are left out until those are answered.")
    rows = [
        (name, _accuracy(a), _agreed(a), f"{a.asked:,}", _cost(a), _listed(a.failures) or "none")
        for name, a in zip(_names(report), report.agents, strict=True)
    ]
    return Section("Agents", lines, ("Agent", "Accuracy", "Agreed", "Asked", "Cost", "Failures"), rows)


def _panel(report: Figures) -> Section:
    lines = []
    if panel := report.panel:
        if panel.best_agent:
            lines.append(
                f"The best single agent, {panel.best_agent}, is right on "
                f"{percent(panel.best_agent_accuracy)} of its cases. "
                f"On the same cases the panel is right on {percent(panel.accuracy_beside_best)}."
            )
        else:
            lines.append(f"The panel is right on {percent(panel.accuracy)} of the cases.")
            lines.append("The agents' intervals overlap, so the answers do not show which of them is ahead.")
        if panel.independent_votes is not None:
            lines.append(
                f"Its {round(panel.votes, 1):g} votes a case are worth {panel.independent_votes:.1f} "
                "independent ones, going by how often the agents are wrong together."
            )
    if report.dissents_upheld:
        upheld = zip(_names(report), [agent.dissents_upheld for agent in report.agents], strict=True)
        by_agent = ", ".join(f"{name} {count:,}" for name, count in upheld if count)
        lines.append(f"A person sided with a dissent on {some(report.dissents_upheld, 'case')}: {by_agent}.")
        if report.latest_dissents_upheld:
            lines.append(f"The latest: {', '.join(report.latest_dissents_upheld[:3])}.")
    return Section("The panel", lines)


def _text_model(report: Figures) -> Section:
    lines = []
    if (model := report.text_model) and model.accuracy is not None:
        lines.append(f"Alone, it is right on {_accuracy(model)} of the cases that it scored.")
        lines.append(
            f"With the agents' votes, the policy is right on {percent(model.panel_accuracy)} of them."
        )
    elif model and model.answered:
        lines.append(f"Alone, it agreed with a person on {_agreed(model)} answered cases.")
    if model and model.decided_without_agents:
        lines.append(f"It decided {some(model.decided_without_agents, 'case')} with no call to an agent.")
    return Section("The text model", lines)


def _categories(report: Figures) -> Section:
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
