"""Each agent's accuracy and cost, and what the panel and the text model add."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from folkmoot.estimators.exact import weighted_bounds
from folkmoot.policies.position_bias import PositionBias
from folkmoot.policies.protocol import TrustModel, trust_score
from folkmoot.reporting.counts import Agreement, Category, Counts, Group, Work, absorb, share
from folkmoot.reporting.figures import AgentReport, CategoryAccuracy, PanelReport, Savings, TextModelReport

# Each end of an accuracy's interval holds at this confidence, so the interval is one of 95%.
_EACH_END = 0.975
_NOTHING = 1e-6


class NamedCategory(NamedTuple):
    """`is_real` is false for the one that takes all the categories past the limit."""

    task: str | None
    name: str | None
    sums: Category
    is_real: bool


def largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: counts[name] for name in sorted(counts, key=lambda n: (-counts[n], n)) if counts[name]}


def all_cases(category: Category, *, unchecked_run: bool = False) -> Group:
    """The sums as if every case had been answered. They are empty unless both groups have been sampled."""
    total, easy = Group(), category.easy
    if unchecked_run and category.alone and easy.weight < easy.cases - _NOTHING:
        return total  # corrections to some of a run's decisions are no sample of them
    for group in (easy, category.hard):
        if group.weight > _NOTHING:
            scale = group.cases / group.weight
            absorb(total, group, scale)
            total.text.squares += (scale * scale - scale) * group.text.squares
            for name, agreement in group.agreement.items():
                total.agreement[name].squares += (scale * scale - scale) * agreement.squares
        elif group.cases:
            return Group()
    return total


def _accuracy(plain: Iterable[Agreement | None], weighted: Agreement | None) -> dict[str, Any]:
    counted, weighted = [one for one in plain if one], weighted or Agreement()
    accuracy = share(weighted.right, weighted.voted)
    low, high = weighted_bounds(weighted.right, weighted.voted, weighted.squares, _EACH_END)
    return {
        "answered": sum(one.answered for one in counted),
        "agreed": sum(one.agreed for one in counted),
        "accuracy": accuracy,
        "low": None if accuracy is None else low,
        "high": None if accuracy is None else high,
    }


def _both(category: Category, key: str) -> list[Agreement | None]:
    return [category.easy.agreement.get(key), category.hard.agreement.get(key)]


def visible_work(counts: Counts, uneven_work: bool) -> dict[str, Work]:
    works: dict[str, Work] = {}
    absorb(works, counts.work)
    if not uneven_work:
        absorb(works, counts.hidden_work)
    return works


def agent_reports(
    works: Mapping[str, Work],
    whole: Category,
    scaled: Group,
    categories: Sequence[NamedCategory],
    trust: TrustModel,
) -> list[AgentReport]:
    by_category = [(one, all_cases(one.sums).agreement) for one in categories]
    agents = []
    for key, work in sorted(works.items()):
        if not work.asked:
            continue
        agent, _, version = key.partition("\n")
        cost = max(0.0, round(work.cost, 9))
        within = [
            CategoryAccuracy(
                task=one.task,
                category=one.name,
                trust=trust_score(trust, agent, version, one.name, one.task) if one.is_real else None,
                **_accuracy(_both(one.sums, key), agreement.get(key)),
            )
            for one, agreement in by_category
            if any(own and own.answered for own in _both(one.sums, key))
        ]
        agents.append(
            AgentReport(
                agent=agent,
                version=version,
                asked=work.asked,
                failures=largest_first(work.failures),
                calls=work.calls,
                input_tokens=work.input_tokens,
                output_tokens=work.output_tokens,
                cost=cost if work.priced == work.asked else None,
                known_cost=cost,
                dissents_upheld=sum(own.upheld for own in _both(whole, key) if own),
                categories=tuple(within),
                **_accuracy(_both(whole, key), scaled.agreement.get(key)),
            )
        )
    return agents


def savings(works: Mapping[str, Work]) -> Savings | None:
    """Each vote that was not asked for is priced at that agent's mean."""
    skipped = [work for work in works.values() if work.skipped]
    if not skipped:
        return None
    calls = sum(work.skipped for work in skipped)
    priced = all(work.priced for work in skipped)
    return Savings(
        calls=calls,
        share=calls / (calls + sum(work.asked for work in works.values())),
        cost=round(sum(work.skipped * work.cost / work.priced for work in skipped), 9) if priced else None,
    )


def position_bias(counts: Counts) -> list[PositionBias]:
    """Open blind reviews count too: a reviewer is not told in which order an agent saw the answers."""
    by_agent: dict[str, Work] = {}
    for key, work in (*counts.work.items(), *counts.hidden_work.items()):
        if work.compared:
            absorb(by_agent.setdefault(key.partition("\n")[0], Work()), work)
    return [
        PositionBias.of(name, w.compared, w.firsts, w.fair_firsts) for name, w in sorted(by_agent.items())
    ]


def text_model(counts: Counts, scaled: Group) -> TextModelReport | None:
    accuracy = _accuracy([counts.whole.easy.text, counts.whole.hard.text], scaled.text)
    if not (accuracy["answered"] or counts.without_agents):
        return None
    return TextModelReport(
        panel_accuracy=share(scaled.text.panel_right, scaled.text.voted),
        decided_without_agents=counts.without_agents,
        **accuracy,
    )


def panel_report(group: Group) -> PanelReport | None:
    if group.voters <= _NOTHING:
        return None
    # An agent that voted on few cases may have had only easy ones, or luck.
    most = max(agreement.voted for agreement in group.agreement.values())
    regulars = {name: one for name, one in sorted(group.agreement.items()) if one.voted >= most / 2}
    name = max(regulars, key=lambda name: regulars[name].right / regulars[name].voted)
    best = regulars.pop(name)
    least = weighted_bounds(best.right, best.voted, best.squares, _EACH_END).low
    ahead = all(
        weighted_bounds(a.right, a.voted, a.squares, _EACH_END).high < least for a in regulars.values()
    )
    return PanelReport(
        accuracy=group.panel_right / group.weight,
        best_agent=name.partition("\n")[0] if ahead else None,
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
