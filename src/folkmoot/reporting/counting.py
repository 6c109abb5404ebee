"""What one case adds to the counts. That follows from its present state alone.

So every change, be it an answer, a correction or a retry, takes away what the case added before (with a
`sign` of -1) and adds what it is now.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from folkmoot.estimators.chances import band_of, odds_against
from folkmoot.models import Case, Verdict, category_key
from folkmoot.policies.evidence import Label, labels_of, measured_right
from folkmoot.policies.position_bias import first_place
from folkmoot.reporting.counts import Agreement, Band, Category, Counts, Group, Option, Work
from folkmoot.tally import tally

MOST_CATEGORIES = 500
MOST_OPTIONS = 30
# It cannot be the key of a real category, which has no line break.
OTHER_CATEGORIES = "\n"
_UPHELD_CASES_KEPT = 10
# A run holds such a row with no verdict on its votes, so it cannot be a spot check.
_NOT_JUDGED = ("pooled", "unfinished")


@dataclass(slots=True)
class TaskFacts:
    """What is kept for the whole life of one task, and not for each stretch of time.

    Attributes:
        categories, spellings: Keyed by `category_key`. The spelling is the first one seen.
        options: Those seen so far. Once there are more than `MOST_OPTIONS`, none is counted.
        uneven_work: Whether the calls made on a blind review could show how the votes fell.
    """

    categories: dict[str, Category] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    options: dict[str, int] = field(default_factory=dict)
    uneven_work: bool = False
    upheld_cases: list[str] = field(default_factory=list)

    def category(self, name: str | None) -> Category:
        key = category_key(name)
        if found := self.categories.get(key):
            return found
        if len(self.categories) >= MOST_CATEGORIES:
            key = OTHER_CATEGORIES
        elif name:
            self.spellings[key] = name
        return self.categories.setdefault(key, Category())

    def counts_options(self, case: Case) -> bool:
        """Open answers are free text, which a snapshot must not hold."""
        options, seen = case.item.options, self.options
        if not options or case.run or len(seen) > MOST_OPTIONS:
            return False
        for option in options[: MOST_OPTIONS + 1]:
            if option not in seen:
                seen[option] = len(seen)
        return len(seen) <= MOST_OPTIONS


def scope_key(case: Case) -> str:
    return f"{case.item.task or ''}\t{case.run or ''}"


def count_case(counts: Counts, facts: TaskFacts, case: Case, sign: int) -> None:
    verdict = case.verdict
    status: str = case.status
    hidden = status == "review" and case.blind
    if status == "review" and case.held:
        status = "held"
    counts.statuses[status] = counts.statuses.get(status, 0) + sign
    _count_work(counts.hidden_work if hidden else counts.work, facts, case, sign)
    if verdict is None:
        return
    whole, category = counts.whole, facts.category(case.item.category)
    counts.cases += sign
    if hidden and verdict.reason not in _NOT_JUDGED:
        # Whatever its verdict, so that no figure gives that away.
        counts.hidden += sign
        whole.hard.cases += sign
        category.hard.cases += sign
        return
    chance, automatic = verdict.check_chance, verdict.automatic
    groups = (whole.easy, category.easy) if automatic or chance else (whole.hard, category.hard)
    groups[0].cases += sign
    groups[1].cases += sign
    if automatic:
        counts.alone += sign
        whole.alone += sign
        category.alone += sign
        if chance:
            _band(counts.bands, chance).alone += sign
        if verdict.probability is not None:
            counts.forecast += sign * (1 - verdict.probability)
            counts.forecast_cases += sign
        if case.text_scores and not any(ballot.vote for ballot in case.ballots):
            counts.without_agents += sign
        if verdict.recommendation and facts.counts_options(case):
            _option(counts, verdict.recommendation).alone += sign
        if not (case.answers or case.checks):
            return
    else:
        counts.reasons[verdict.reason] = counts.reasons.get(verdict.reason, 0) + sign
    _count_outcome(counts, facts, case, verdict, groups, sign)


def _count_work(works: dict[str, Work], facts: TaskFacts, case: Case, sign: int) -> None:
    ballots = case.ballots
    if case.debate:
        ballots = (*ballots, *case.debate.ballots)
        facts.uneven_work |= case.hidden
    for ballot in ballots:
        # This runs for every vote, and a model's fields are read about twice as fast from its `__dict__`.
        fields = ballot.__dict__
        state, usage, name = fields["state"], fields["usage"], f"{fields['agent']}\n{fields['version']}"
        work = works.get(name) or works.setdefault(name, Work())
        if state == "skipped":
            facts.uneven_work = True
            work.skipped += sign
            continue
        work.asked += sign
        if usage is not None:
            used = usage.__dict__
            work.calls += sign * used["calls"]
            work.input_tokens += sign * used["input_tokens"]
            work.output_tokens += sign * used["output_tokens"]
            if (cost := used["cost"]) is not None:
                work.priced += sign
                work.cost += sign * cost
        if fields["order"] and (place := first_place(ballot)) and any(ballot is own for own in case.ballots):
            work.compared += sign
            work.firsts += sign * place[0]
            work.fair_firsts += sign * place[1]
        if state == "failed" and (failure := ballot.failure):
            work.failures[failure.cause] = work.failures.get(failure.cause, 0) + sign


def _count_outcome(
    counts: Counts, facts: TaskFacts, case: Case, verdict: Verdict, groups: tuple[Group, Group], sign: int
) -> None:
    labels, key = labels_of(case), case.item.key
    recommendation = verdict.recommendation
    right = measured_right(case, recommendation) if labels else None
    if verdict.reason == "shadow":
        counts.shadow += sign
        counts.shadow_answered += sign * (right is not None)
        counts.shadow_wrong += sign * (right is False)
    elif verdict.check_chance and not verdict.automatic:
        count_check(counts.bands, verdict.check_chance, right, sign)
    if not labels:
        return
    if verdict.reason in _NOT_JUDGED:  # the row was answered before its run judged the votes
        votes = [(ballot.position, ballot.weight) for ballot in case.ballots if ballot.position is not None]
        recommendation = tally(votes, key).leader
    answer, advised = key(labels[-1].decision), None if recommendation is None else key(recommendation)
    if verdict.automatic and answer != advised:
        counts.known += sign
        counts.volunteered += sign * (not labels[0].sampled or key(labels[0].decision) == advised)
        counts.overruled += sign * (key(case.decision or "") != advised)
    if facts.counts_options(case):
        _count_options(counts, verdict, labels, right is not None, sign)
    # An answer stands for all the cases that had its chance of being answered blind.
    chance, blind = verdict.check_chance or verdict.blind_chance, labels[0].sampled
    weight = 0.0 if verdict.automatic else blind * (1 + odds_against(chance)) if chance else 1.0
    # In a run without spot checks each answer stands for itself, which is exact once every row has one.
    own_weight = 1.0 if case.run and not verdict.check_chance else weight
    _count_agreement(groups[0], case, answer, advised, sign, own_weight)
    if _count_agreement(groups[1], case, answer, advised, sign, weight):
        counts.upheld += sign
        others = [other for other in facts.upheld_cases if other != case.id]
        facts.upheld_cases = [case.id, *others][:_UPHELD_CASES_KEPT] if sign > 0 else others


def _count_options(counts: Counts, verdict: Verdict, labels: list[Label], measures: bool, sign: int) -> None:
    answer, chosen = labels[-1].decision, verdict.recommendation
    if not verdict.automatic:
        _option(counts, answer).reviewed += sign
    if chosen is None:
        return
    if verdict.automatic:
        option = _option(counts, chosen)
        if measures:
            option.sampled[answer] = option.sampled.get(answer, 0) + sign
        if answer != chosen:
            option.known[answer] = option.known.get(answer, 0) + sign
    elif measures and verdict.check_chance:
        option, odds = _option(counts, chosen), odds_against(verdict.check_chance)
        option.checked[answer] = option.checked.get(answer, 0.0) + sign * odds
        option.checked_squares += sign * odds * odds


def _option(counts: Counts, name: str) -> Option:
    return counts.options.get(name) or counts.options.setdefault(name, Option())


def _band(bands: dict[int, Band], chance: float) -> Band:
    number = band_of(chance)
    return bands.get(number) or bands.setdefault(number, Band())


def count_check(bands: dict[int, Band], chance: float, right: bool | None, sign: int) -> None:
    odds, band = odds_against(chance), _band(bands, chance)
    if right is None:
        band.lost += sign
        band.lost_odds += sign * odds
    elif right:
        band.right += sign
        band.right_odds += sign * odds
    else:
        band.wrong += sign
        band.wrong_odds += sign * odds


def _count_agreement(
    group: Group, case: Case, answer: str, advised: str | None, sign: int, weight: float
) -> bool:
    """Compare each vote with the answer. Says whether the person sided with a dissent."""
    voters = misses = 0
    key = case.item.key
    overruled = advised is not None and answer != advised
    square, weight = sign * weight * weight, sign * weight
    panel_right = weight * (answer == advised)

    def count(agreement: Agreement, right: bool) -> None:
        agreement.answered += sign
        agreement.agreed += sign * right
        agreement.upheld += sign * (right and overruled)
        agreement.voted += weight
        agreement.right += weight * right
        agreement.panel_right += panel_right
        agreement.squares += square

    for ballot in case.ballots:
        if (vote := ballot.vote) is None or (position := vote.position) is None:
            continue
        name, right = f"{ballot.agent}\n{ballot.version}", key(position) == answer
        count(group.agreement.get(name) or group.agreement.setdefault(name, Agreement()), right)
        voters += 1
        misses += not right
    if scores := case.text_scores:
        count(group.text, max(sorted(scores), key=scores.__getitem__) == answer)
    group.weight += weight
    group.panel_right += panel_right
    group.voters += weight * voters
    group.misses += weight * misses
    group.voters_squared += weight * voters * voters
    group.misses_squared += weight * misses * misses
    group.voters_by_misses += weight * voters * misses
    return overruled and misses < voters
