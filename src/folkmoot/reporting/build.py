"""From the counts to the report."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from folkmoot.policies.judge import Judge
from folkmoot.policies.protocol import Policy, TrustModel, trust_score
from folkmoot.reporting.counts import OTHER_CATEGORIES, Agreement, Category, Counts, Group, Work, absorb
from folkmoot.reporting.error import measure
from folkmoot.reporting.report import (
    AgentReport,
    CategoryAccuracy,
    CategoryReport,
    PanelReport,
    Period,
    Report,
    Shadow,
)
from folkmoot.reporting.tracker import Tracker

# What is left of a weighted sum when all that was added to it has been taken away again.
_NOTHING = 1e-6


def build_report(tracker: Tracker, judge: Judge, task: str | None = None) -> Report:
    counts, trust, policy = tracker.counts(task), judge.trust, judge.policy_for(task)
    # No one budget covers the cases of tasks that have different policies.
    mixed = not task and any(judge.policy_for(name) is not policy for name in tracker.tasks)
    error, intervals = measure(counts)
    periods = [
        Period(
            start=datetime.fromtimestamp(stretch.start, UTC),
            end=datetime.fromtimestamp(stretch.end, UTC),
            cases=stretch.cases,
            decided_alone=stretch.alone,
            error=interval,
        )
        for stretch, interval in zip(counts.stretches, intervals, strict=True)
    ]
    whole = Category()
    for category in counts.categories.values():
        absorb(whole, category)
    cases, hidden = _size(whole), sum(stretch.hidden for stretch in counts.stretches)
    agents = _agents(counts, whole, trust)
    costs = [agent.cost for agent in agents if agent.cost is not None]
    shadow = Shadow(cases=counts.shadow, answered=counts.shadow_answered, wrong=counts.shadow_wrong)
    return Report(
        task=task,
        policy=None if mixed else counts.policy,
        policy_status=_status(policy, task) if task or not tracker.tasks else _each_status(tracker, judge),
        max_error=None if mixed else getattr(policy, "max_error", None),
        cases=cases,
        decided_alone=whole.alone,
        automated=_share(whole.alone, cases),
        statuses=_largest_first(counts.statuses),
        waiting_blind=hidden,
        reasons=_largest_first(counts.reasons),
        error=error,
        shadow=shadow if shadow.cases else None,
        agents=tuple(agents),
        panel=_panel(_all_cases(whole)),
        cost=sum(costs) if costs and len(costs) == len(agents) else None,
        cost_leaves_out_blind=counts.uneven_work and any(work.asked for work in counts.hidden_work.values()),
        dissents_upheld=counts.upheld,
        latest_dissents_upheld=tuple(counts.upheld_cases),
        categories=tuple(
            CategoryReport(**_names(counts, name), cases=_size(category), decided_alone=category.alone)
            for name, category in _by_size(counts.categories)
        ),
        periods=tuple(periods),
    )


def _status(policy: Policy, task: str | None) -> str | None:
    """What the policy says of itself, for this task if it keeps tasks apart."""
    if not (describe := getattr(policy, "describe", None)):
        return None
    by_task = task and "task" in inspect.signature(describe).parameters
    status: str | None = describe(task=task) if by_task else describe()
    return status


def _each_status(tracker: Tracker, judge: Judge) -> str | None:
    """Each task earns its own automation, so no one status stands for all of them."""
    sentences = []
    for name in tracker.tasks:
        policy = judge.policy_for(name)
        if policy is not judge.policy:
            sentences.append(f"Task {name!r} has a policy of its own.")
        if status := _status(policy, name):
            sentences.append(f"Task {name!r}: {status}")
    in_tasks = sum(sum(tracker.counts(name).statuses.values()) for name in tracker.tasks)
    if in_tasks < sum(tracker.counts().statuses.values()) and (status := _status(judge.policy, None)):
        sentences.append(f"Cases with no task: {status}")
    return " ".join(sentences) or None


def _share(part: float, whole: float) -> float | None:
    return min(1.0, max(0.0, part / whole)) if whole > _NOTHING else None


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: counts[name] for name in sorted(counts, key=lambda n: (-counts[n], n)) if counts[name]}


def _size(category: Category) -> int:
    return category.easy.cases + category.hard.cases


def _by_size(categories: Mapping[str, Category]) -> list[tuple[str, Category]]:
    used = [pair for pair in categories.items() if _size(pair[1])]
    return sorted(used, key=lambda pair: (-_size(pair[1]), pair[0]))


def _names(counts: Counts, key: str) -> dict[str, Any]:
    """The task and the category that a key of `counts.categories` stands for."""
    if key == OTHER_CATEGORIES:
        return {"task": None, "category": "(all others)"}
    return {"task": key.partition("\t")[0] or None, "category": counts.spellings.get(key)}


def _all_cases(category: Category) -> Group:
    """The sums as if every case had been answered. They are empty unless both groups have been sampled."""
    total = Group()
    for group in (category.easy, category.hard):
        if group.weight > _NOTHING:
            absorb(total, group, group.cases / group.weight)
        elif group.cases:
            return Group()
    return total


def _agreement(category: Category) -> dict[str, Agreement]:
    """Each agent's plain counts, with its weighted sums scaled to all of the category's cases."""
    agreement: dict[str, Agreement] = {}
    absorb(agreement, category.easy.agreement)
    absorb(agreement, category.hard.agreement)
    scaled = _all_cases(category).agreement
    for name, own in agreement.items():
        estimate = scaled.get(name) or Agreement()
        own.voted, own.right = estimate.voted, estimate.right
    return agreement


def _accuracy(agreement: Agreement) -> dict[str, Any]:
    return {
        "answered": agreement.answered,
        "agreed": agreement.agreed,
        "accuracy": _share(agreement.right, agreement.voted),
    }


def _agents(counts: Counts, whole: Category, trust: TrustModel) -> list[AgentReport]:
    works: dict[str, Work] = {}
    absorb(works, counts.work)
    if not counts.uneven_work:
        absorb(works, counts.hidden_work)
    overall = _agreement(whole)
    by_category = [(name, _agreement(category)) for name, category in _by_size(counts.categories)]
    agents = []
    for key, work in sorted(works.items()):
        if not work.asked:
            continue
        agent, _, version = key.partition("\n")
        own, cost = overall.get(key) or Agreement(), max(0.0, round(work.cost, 9))
        categories = [
            CategoryAccuracy(
                **_names(counts, name),
                trust=None
                if name == OTHER_CATEGORIES
                else trust_score(trust, agent, version, **_names(counts, name)),
                **_accuracy(agreement[key]),
            )
            for name, agreement in by_category
            if key in agreement and agreement[key].answered
        ]
        agents.append(
            AgentReport(
                agent=agent,
                version=version,
                asked=work.asked,
                failures=_largest_first(work.failures),
                calls=work.calls,
                input_tokens=work.input_tokens,
                output_tokens=work.output_tokens,
                cost=cost if work.priced == work.asked else None,
                known_cost=cost,
                dissents_upheld=own.upheld,
                categories=tuple(categories),
                **_accuracy(own),
            )
        )
    return agents


def _panel(group: Group) -> PanelReport | None:
    if group.voters <= _NOTHING:
        return None
    # An agent that voted on few cases may have had only easy ones, or luck.
    most = max(agreement.voted for agreement in group.agreement.values())
    regulars = sorted(name for name, agreement in group.agreement.items() if agreement.voted >= most / 2)
    name = max(regulars, key=lambda name: group.agreement[name].right / group.agreement[name].voted)
    best = group.agreement[name]
    return PanelReport(
        accuracy=group.panel_right / group.weight,
        best_agent=name.partition("\n")[0],
        best_agent_accuracy=best.right / best.voted,
        accuracy_beside_best=best.panel_right / best.voted,
        votes=group.voters / group.weight,
        independent_votes=_independent_votes(group),
    )


def _independent_votes(group: Group) -> float | None:
    """Votes a case, divided by how much more their misses vary than those of independent agents would."""
    rate, votes = group.misses / group.voters, group.voters / group.weight
    apart = sum(m.right * (1 - m.right / m.voted) for m in group.agreement.values() if m.voted > _NOTHING)
    together = group.misses_squared - 2 * rate * group.voters_by_misses + rate**2 * group.voters_squared
    if apart <= _NOTHING or together <= _NOTHING:
        return None
    return min(votes, max(1.0, votes * apart / together))
