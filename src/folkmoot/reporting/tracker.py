"""Fold the log into `Counts`.

A case adds to the counts by its present state alone. So every change, be it an answer, a correction or
a retry, takes away what the case added before and adds what it is now.
"""

from __future__ import annotations

from bisect import bisect_right
from functools import cache
from operator import attrgetter

import orjson
from pydantic import TypeAdapter

from folkmoot.estimators.chances import band_of, odds_against
from folkmoot.events import Change
from folkmoot.models import Case, Verdict, category_key
from folkmoot.policies.evidence import labels_of, measured_right, scope_of
from folkmoot.reporting.counts import (
    OTHER_CATEGORIES,
    Agreement,
    Band,
    Category,
    Counts,
    Group,
    Stretch,
    Work,
    absorb,
)

MOST_CATEGORIES = 500
MOST_STRETCHES = 64
_UPHELD_CASES_KEPT = 10
# A run holds such a row with no verdict on its votes, so it cannot be a spot check.
_NOT_JUDGED = ("pooled", "unfinished")
# The key of the counts of all cases. No task can have this name.
_ALL = ""
_START = attrgetter("start")


@cache
def _stored() -> TypeAdapter[dict[str, Counts]]:
    return TypeAdapter(dict[str, Counts])


class Tracker:
    """The learner behind the report, which every council runs."""

    key = "report/3"

    def __init__(self) -> None:
        self.restore(None)

    def counts(self, task: str | None = None) -> Counts:
        """The counts of one task's cases, or with None of all cases."""
        return self._counters[task or _ALL].counts if (task or _ALL) in self._counters else Counts()

    @property
    def tasks(self) -> list[str]:
        """The names of the tasks that have cases."""
        return sorted(self._counters.keys() - {_ALL})

    def snapshot(self) -> bytes:
        counts = {name: counter.counts for name, counter in self._counters.items()}
        return orjson.dumps(counts, option=orjson.OPT_NON_STR_KEYS)

    def restore(self, snapshot: bytes | None) -> None:
        stored = _stored().validate_json(snapshot) if snapshot else {_ALL: Counts()}
        self._counters = {name: _Counter(counts) for name, counts in stored.items()}

    def observe(self, change: Change) -> None:
        self._counters[_ALL].observe(change)
        if task := change.case.item.task:
            if task not in self._counters:
                self._counters[task] = _Counter(Counts())
            self._counters[task].observe(change)


class _Counter:
    """Keeps one `Counts` level with the changes that it is shown."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts

    def observe(self, change: Change) -> None:
        _, event, before, case = change
        if event.kind == "erased":
            return
        counts = self.counts
        if before is not None and before.status != "pending":
            self._add(before, -1)
            if before.verdict and before.verdict.reason == "spot_check" and case.verdict != before.verdict:
                counts.reopened.setdefault(case.id, before.verdict.check_chance)
        if case.status != "pending":
            self._add(case, 1)
        if event.verdict and event.verdict.policy:
            counts.policy = event.verdict.policy
        if counts.reopened and not case.hidden and (chance := counts.reopened.pop(case.id, None)):
            self._close_reopened(case, chance)

    def _close_reopened(self, case: Case, chance: float) -> None:
        """A check that a second verdict undid is lost. Dropping it would drop the doubtful ones first."""
        if not (case.verdict and case.verdict.reason == "spot_check"):
            _add_check(self._stretch(case), chance, None, 1)

    def _add(self, case: Case, sign: int) -> None:
        counts, verdict, status = self.counts, case.verdict, case.standing
        counts.statuses[status] = counts.statuses.get(status, 0) + sign
        hidden = case.blind and case.status == "review"
        self._add_work(counts.hidden_work if hidden else counts.work, case, sign)
        if verdict is None:
            return
        stretch, category = self._stretch(case), self._category(case)
        stretch.cases += sign
        if hidden and verdict.reason not in _NOT_JUDGED:
            # Whatever its verdict, so that no figure gives that away.
            stretch.hidden += sign
            category.hard.cases += sign
            return
        chance = verdict.check_chance
        group = category.easy if verdict.automatic or chance else category.hard
        group.cases += sign
        if verdict.automatic:
            stretch.alone += sign
            category.alone += sign
            if chance:
                _band(stretch, chance).alone += sign
            elif scope_of(case).kind == "run" and verdict.probability is not None:
                counts.pooled += sign
        else:
            counts.reasons[verdict.reason] = counts.reasons.get(verdict.reason, 0) + sign
        if case.answers or not verdict.automatic:
            self._add_outcome(case, verdict, stretch, group, sign)

    def _add_work(self, works: dict[str, Work], case: Case, sign: int) -> None:
        ballots = case.ballots
        if case.debate:
            ballots = (*ballots, *case.debate.ballots)
            self.counts.uneven_work |= case.hidden
        for ballot in ballots:
            state, usage = ballot.state, ballot.usage
            if state == "skipped":
                self.counts.uneven_work = True
                continue
            name = f"{ballot.agent}\n{ballot.version}"
            work = works.get(name) or works.setdefault(name, Work())
            work.asked += sign
            if usage is not None:
                work.calls += sign * usage.calls
                work.input_tokens += sign * usage.input_tokens
                work.output_tokens += sign * usage.output_tokens
                if (cost := usage.cost) is not None:
                    work.priced += sign
                    work.cost += sign * cost
            if state == "failed" and (failure := ballot.failure):
                work.failures[failure.cause] = work.failures.get(failure.cause, 0) + sign

    def _add_outcome(self, case: Case, verdict: Verdict, stretch: Stretch, group: Group, sign: int) -> None:
        counts, labels, key = self.counts, labels_of(case), case.item.key
        advised = None if verdict.recommendation is None else key(verdict.recommendation)
        answer = key(labels[-1].decision) if labels else None
        right = measured_right(case, verdict.recommendation)
        if verdict.automatic:
            counts.overruled += sign * (answer != advised)
        elif verdict.reason == "shadow":
            counts.shadow += sign
            counts.shadow_answered += sign * (right is not None)
            counts.shadow_wrong += sign * (right is False)
        elif verdict.check_chance:
            _add_check(stretch, verdict.check_chance, right, sign)
        if answer is None:
            return
        # An answer stands for all the cases that had its chance of being answered blind.
        chance, blind = verdict.check_chance or verdict.blind_chance, labels[0].sampled
        weight = 0.0 if verdict.automatic else blind * (1 + odds_against(chance)) if chance else 1.0
        if _add_agreement(group, case, answer, advised, sign, sign * weight):
            counts.upheld += sign
            others = [other for other in counts.upheld_cases if other != case.id]
            counts.upheld_cases = [case.id, *others][:_UPHELD_CASES_KEPT] if sign > 0 else others

    def _category(self, case: Case) -> Category:
        categories, item = self.counts.categories, case.item
        key = f"{item.task or ''}\t{category_key(item.category)}"
        if found := categories.get(key):
            return found
        if len(categories) >= MOST_CATEGORIES:
            key = OTHER_CATEGORIES
        elif item.category:
            self.counts.spellings[key] = item.category
        return categories.setdefault(key, Category())

    def _stretch(self, case: Case) -> Stretch:
        counts, at = self.counts, case.created_at.timestamp()
        stretches = counts.stretches
        if stretches and at < stretches[-1].start:
            return stretches[max(0, bisect_right(stretches, at, key=_START) - 1)]
        if stretches and (at <= (last := stretches[-1]).end or last.cases < counts.stretch_size):
            last.end = max(last.end, at)
            return last
        if len(stretches) == MOST_STRETCHES:
            stretches[:] = map(_join, stretches[::2], stretches[1::2])
            counts.stretch_size *= 2
        stretches.append(Stretch(at, at))
        return stretches[-1]


def _join(earlier: Stretch, later: Stretch) -> Stretch:
    start = earlier.start
    absorb(earlier, later)
    earlier.start, earlier.end = start, later.end
    return earlier


def _band(stretch: Stretch, chance: float) -> Band:
    number = band_of(chance)
    return stretch.bands.get(number) or stretch.bands.setdefault(number, Band())


def _add_check(stretch: Stretch, chance: float, right: bool | None, sign: int) -> None:
    odds, band = odds_against(chance), _band(stretch, chance)
    if right is None:
        band.lost += sign
        band.lost_odds += sign * odds
    elif right:
        band.right += sign
        band.right_odds += sign * odds
    else:
        band.wrong += sign
        band.wrong_odds += sign * odds


def _add_agreement(
    group: Group, case: Case, answer: str, advised: str | None, sign: int, weight: float
) -> bool:
    """Compare each vote with the answer. Says whether the person sided with a dissent."""
    voters = misses = 0
    key = case.item.key
    overruled = advised is not None and answer != advised
    panel_right = weight * (answer == advised)
    for ballot in case.ballots:
        if (vote := ballot.vote) is None or (position := vote.position) is None:
            continue
        name = f"{ballot.agent}\n{ballot.version}"
        agreement = group.agreement.get(name) or group.agreement.setdefault(name, Agreement())
        right = key(position) == answer
        agreement.answered += sign
        agreement.agreed += sign * right
        agreement.upheld += sign * (right and overruled)
        agreement.voted += weight
        agreement.right += weight * right
        agreement.panel_right += panel_right
        voters += 1
        misses += not right
    group.weight += weight
    group.panel_right += panel_right
    group.voters += weight * voters
    group.misses += weight * misses
    group.voters_squared += weight * voters * voters
    group.misses_squared += weight * misses * misses
    group.voters_by_misses += weight * voters * misses
    return overruled and misses < voters
