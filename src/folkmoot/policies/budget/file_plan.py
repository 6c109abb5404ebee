"""The error budget for a file, where all the votes are in before the first answer.

The first round is a random sample. Each later one asks about rows that need a person in any case, and about
as many of the safe rows as free more rows than they cost. When no such round is left, the rows within the
thresholds are decided, all at once, and the rest go to people. Deciding once keeps the bound honest: a file
has no later cases with which to win back a lucky look.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from folkmoot.errors import ConfigError
from folkmoot.models import Case, Verdict
from folkmoot.policies.budget import explanations
from folkmoot.policies.budget.categories import CategoryTests, Grouping, group_names
from folkmoot.policies.budget.constants import (
    ANSWERS_TO_SORT_OUT,
    FILE_CAUTION,
    FIRST_ROUND_MULTIPLE,
    FIRST_ROUND_RANGE,
    FIRST_ROUND_SHARE,
    FORECAST_ROWS,
    LEAST_ANSWERS,
    LEAST_CHECK_COST,
    LEAST_ROUND_SHARE,
    ROUND_GROWTH,
    SAFEST_SHARE,
    SAMPLE_GROWTHS,
    SCORED_AT_ONCE,
    WIDER_BUDGETS,
)
from folkmoot.policies.budget.file_rows import FileRows
from folkmoot.policies.budget.forecast import Forecast
from folkmoot.policies.budget.labels import Labels
from folkmoot.policies.budget.limits import Budget, Limit
from folkmoot.policies.budget.refit_result import RefitResult
from folkmoot.policies.budget.scoring.design import Array, Mask, Places
from folkmoot.policies.budget.scoring.fitting import Fit
from folkmoot.policies.budget.scoring.model import Model
from folkmoot.policies.budget.scoring.prediction import Predictions
from folkmoot.policies.budget.scoring.stages import WHOLE_PANEL
from folkmoot.policies.budget.task_state import Assessment
from folkmoot.policies.budget.threshold import Horizon, set_thresholds
from folkmoot.policies.budget.votes import Example, Votes
from folkmoot.policies.budget.warm_up import fewest_answers, is_out_of_reach, is_warmed_up
from folkmoot.policies.protocol import Background, Hearing, Plan


class FilePlan:
    """One round of a run: the `Pool` of ErrorBudget.

    Args:
        labels_of_task: What has been learned outside this run.
        unknown_options: The options that have a limit, and that no case outside this run has had.
        draw: A seeded random number from 0 up to 1 for a case's id.
    """

    def __init__(
        self,
        budget: Budget,
        labels_of_task: Callable[[str], Labels],
        unknown_options: Collection[str],
        draw: Callable[[str], float],
        background: Background,
    ) -> None:
        self._budget, self._labels_of_task, self._draw, self._background = (
            budget,
            labels_of_task,
            draw,
            background,
        )
        self._rows, self._unknown_options = FileRows(draw), set(unknown_options)
        self._model, self._result = Model(), RefitResult()
        self._decided: set[str] = set()

    def add(self, hearing: Hearing, blind: bool) -> None:
        self._rows.add_open(hearing, blind)

    def count(self, case: Case) -> None:
        self._rows.add_closed(case)

    def plan(self, final: bool = False, room: int | None = None) -> Plan:
        unknown = self._unknown_options.difference(*{votes.options or () for votes in self._rows.kinds})
        if unknown and self._rows.ids:
            raise ConfigError(explanations.unknown_option(min(unknown)))
        plan = self._background(lambda: self._plan(final, room))()
        self._decided = set(plan.decide)
        return plan

    def judge(self, hearing: Hearing) -> Verdict:
        case_votes, result = self._rows.case_votes(hearing.item, hearing), self._result
        ranking = self._model.rank(case_votes.votes)
        risk = result.calibration(ranking.risk) if result.thresholds else None
        reason = "within_budget" if hearing.item.id in self._decided else "uncertain" if risk else "warm_up"
        why = "A run's rows are decided together, once enough of them have been answered."
        if self._decided:
            why = f"The threshold is {result.least_probability:.1%}."
        return explanations.verdict_for(case_votes, Assessment(ranking, risk, reason), self._model, why, 1.0)

    def _plan(self, final: bool, room: int | None) -> Plan:
        rows, budget = self._rows, self._budget
        count = len(rows.ids)
        draws = np.fromiter(map(self._draw, rows.ids), float, count)
        examples = rows.examples(self._labels_of_task)
        if not (count or rows.account.decisions):
            return Plan([], [], 0, False, None, None)
        scored = _ScoredFile(rows, examples, draws, budget)
        blind_answers = sum([times for example, times in examples.items() if example.is_proof])
        first = np.clip(FIRST_ROUND_MULTIPLE * math.sqrt(count + rows.answers), *FIRST_ROUND_RANGE)
        first = (
            first
            if room is None
            else min(first, max(fewest_answers(budget), FIRST_ROUND_SHARE * (room + rows.answers)))
        )
        if not rows.account.decisions and blind_answers < (LEAST_ANSWERS if final else first / 2):
            # Rows whose votes have been seen would measure nothing, so they come last.
            sample = np.argsort(draws + ~rows.blind)[: max(int(first) - blind_answers, rows.answers)]
            # Until answers come, this estimate rests on the votes and the scorer's priors alone.
            hoped = len(scored.affordable(Horizon(count, caution=0.0, ends=True), tested=False)[1])
            return Plan(
                self._named(sample), [], min(count, count - hoped + 2 * len(sample)), False, None, None
            )

        self._model = scored.fit.model
        result, affordable = scored.affordable(Horizon(count, FILE_CAUTION, ends=True))
        self._result = result
        if not (scored.is_warmed_up or rows.account.decisions):
            affordable = affordable[:0]
        hopeless = not scored.is_warmed_up and is_out_of_reach(blind_answers, result.best_error, budget)
        reachable = scored.reachable() if hopeless or (final and count and not len(affordable)) else None
        if not final and len(affordable) < count:
            ask, hoped = scored.next_round(len(affordable), room)
            if len(ask):
                return Plan(self._named(ask), [], count - hoped, hopeless, None, None, reachable)

        rest = np.setdiff1d(np.arange(count), affordable)
        ask = rest[np.lexsort((draws[rest], -scored.risk[rest]))]
        error, bound = scored.error_of(len(affordable), result)
        return Plan(
            self._named(ask), self._named(np.sort(affordable)), len(ask), hopeless, error, bound, reachable
        )

    def _named(self, rows: Places) -> list[str]:
        return [self._rows.ids[row] for row in rows.tolist()]


class _ScoredFile:
    """A run's open rows under a scorer fitted to its answers. `draws` has a fixed random number for each."""

    def __init__(self, rows: FileRows, examples: Counter[Example], draws: Array, budget: Budget) -> None:
        self._rows, self._draws, self._budget = rows, draws, budget
        self._kinds, self._kind_of = list(rows.kinds), rows.kind_of
        # The second fit uses the spreads that the first has learned.
        self.fit = Fit(examples, Fit(examples, Model(), budget.prior_width).model, budget.prior_width)
        self._losses: dict[Limit, Array] = {}
        self._tied = np.zeros(len(draws), bool)
        self.risk = self._loss(budget.error_limit)
        self._safest_first = np.lexsort((draws, self.risk))

        size = min(len(draws), FORECAST_ROWS)
        sample = self._safest_first[((np.arange(size) + 0.5) * len(draws) / max(size, 1)).astype(np.intp)]
        sample = sample[np.argsort(draws[sample])]
        coming = Counter(self._kinds[kind] for kind in self._kind_of[sample].tolist())
        self._forecast = Forecast({WHOLE_PANEL: self.fit}, _whole_panel, rows.account, coming, examples)
        self._trials = self._forecast.trials(budget)
        self._failed = self._test_categories([self._kinds[kind] for kind in self._kind_of[sample].tolist()])
        self._passes = np.array([failed is None for failed in self._failed], bool)[self._kind_of]
        self._may_decide = np.array([self._failed[rows.kinds[votes]] is None for votes in coming], bool)

    def _loss(self, limit: Limit) -> Array:
        """By row: the chance that deciding it counts against the limit, or 0 if it cannot."""
        if limit not in self._losses:
            chances, tied = [np.zeros(0)], [np.zeros(0, bool)]
            for start in range(0, len(self._kinds), SCORED_AT_ONCE):
                cases = [(votes, None) for votes in self._kinds[start : start + SCORED_AT_ONCE]]
                predictions = Predictions({WHOLE_PANEL: self.fit}, _whole_panel, cases)
                chances.append(predictions.loss(limit).chance)
                tied.append(predictions.tied)
            self._losses[limit] = np.concatenate(chances)[self._kind_of]
            self._tied = np.concatenate(tied)[self._kind_of]
        return self._losses[limit]

    def _test_categories(self, sample: list[Votes]) -> list[tuple[Grouping, str] | None]:
        """For each kind of row, the group whose test it fails, if any."""
        tests, calibrated = CategoryTests(), self._forecast.calibration(self._budget.error_limit)
        answers = [(group_names(votes), t._replace(risk=calibrated(t.risk))) for votes, t in self._trials]
        for one in (*[one for one, _ in answers], *map(group_names, sample)):
            tests.note_case(one)
        tests.note_answers(answers, self._budget)
        names = list(map(group_names, self._kinds))
        failed = {one: tests.test(one, self._budget)[0] for one in set(names)}
        return [(grouping, one[0]) if (grouping := failed[one]) else None for one in names]

    @cached_property
    def is_warmed_up(self) -> bool:
        return is_warmed_up([trial for _, trial in self._trials], self._budget)

    def reachable(self) -> tuple[float, int] | None:
        """The narrowest wider budget that the answers so far support, and the rows that it would decide."""
        trials, horizon = (
            [trial for _, trial in self._trials],
            Horizon(len(self.risk), FILE_CAUTION, ends=True),
        )
        for multiple in WIDER_BUDGETS:
            wider = replace(self._budget, max_error=round(multiple * self._budget.max_error, 4))
            if wider.max_error < 0.5 and is_warmed_up(trials, wider):
                rows = len(self.affordable(horizon, tested=False, budget=wider)[1])
                if rows >= SAFEST_SHARE * len(self.risk):
                    return wider.max_error, rows
        return None

    def affordable(
        self, horizon: Horizon, *, tested: bool = True, budget: Budget | None = None
    ) -> tuple[RefitResult, Places]:
        """The thresholds, and the rows that the budget covers, safest first.

        Without `tested`, every category is taken to have passed its test.
        """
        self._forecast.allow(self._may_decide | (not tested))
        result = set_thresholds(self._forecast, budget or self._budget, horizon)
        overall, *options = result.thresholds
        within: Mask = ~self._tied & (self._passes | (not tested))
        for threshold in options:
            within &= self._loss(threshold.limit) <= threshold.value
        safest = self._safest_first[within[self._safest_first]]
        return result, safest[: int(overall.share * len(self.risk) + 1e-3)]

    def next_round(self, affordable: int, room: int | None) -> tuple[Places, int]:
        """The rows to ask about, if another round is worth it, and how many rows it hopes to decide."""
        count, answers = len(self.risk), self._rows.answers
        # With no margin at all, these rows would be decided. The others need a person in any case.
        _, possible = self.affordable(Horizon(count, caution=0.0, ends=True), tested=False)
        doubtful = np.setdiff1d(np.arange(count), possible)
        doubtful = doubtful[np.lexsort((self._draws[doubtful], -self.risk[doubtful]))]
        scarce = room is not None and room < count - affordable
        sample, hoped = self._sample(possible, room if scarce else None)
        most = int(ROUND_GROWTH * answers)
        if scarce:  # the answers will not reach the doubtful rows, so all of them go to measuring
            return sample, hoped
        ask = np.concatenate(
            [sample, doubtful[: max(most, len(doubtful) // 2 if answers >= ANSWERS_TO_SORT_OUT else 0)]]
        )
        worthwhile = len(ask) >= LEAST_ROUND_SHARE * answers or not self.is_warmed_up
        return (ask if worthwhile else ask[:0]), hoped

    def _sample(self, possible: Places, room: int | None) -> tuple[Places, int]:
        """The blind sample of these rows after which the most could be decided, and that number."""
        count, max_error = len(self.risk), self._budget.max_error
        candidates = possible[self._rows.blind[possible]]
        if not len(candidates):
            return candidates, len(possible)
        threshold = max(float(self.risk[candidates].max()), 1e-4)
        risk = np.maximum(self.risk[candidates], 1e-4)
        # An answer costs a decision, less the budget that the row would have used. See `spot_checks`.
        cost = np.ones(len(risk))
        if len(possible) < count:
            cost = np.maximum(
                (threshold - risk) / max(threshold - max_error, max_error / 2), LEAST_CHECK_COST
            )
        interest = cost**-0.5 if self.is_warmed_up else np.minimum(1.0, max_error / risk) ** 2
        order = np.argsort(
            -np.log1p(-self._draws[candidates]) / interest
        )  # a weighted sample (Efraimidis 2006)
        so_far = max(fewest_answers(self._budget), sum([t.risk <= threshold for _, t in self._trials]))
        sizes = [min(int(growth * so_far), len(order), room or count) for growth in SAMPLE_GROWTHS]
        decided = {}
        for size in dict.fromkeys(
            [0, *sizes] if self.is_warmed_up else sizes[1:2] if len(order) > 8 * sizes[0] else sizes[:1]
        ):
            horizon = Horizon(count, FILE_CAUTION, ends=True, more_answers=size)
            decided[size] = len(self.affordable(horizon, tested=False)[1]) - cost[order[:size]].sum()
        size = max(decided, key=decided.__getitem__)
        sample = candidates[order[:size]]
        return np.union1d(sample, self._for_tests(candidates[order]))[:room], max(0, int(decided[size]))

    def _for_tests(self, rows: Places) -> Places:
        """The first few of these rows in each category that has yet to pass its test."""
        each = fewest_answers(self._budget) // 2
        taken: Counter[object] = Counter()
        chosen = []
        for row in rows[~self._passes[rows]].tolist():
            taken[group := self._failed[self._kind_of[row]]] += 1
            if taken[group] <= each:
                chosen.append(row)
        return np.array(chosen, np.intp)

    def error_of(self, deciding: int, result: RefitResult) -> tuple[float | None, float | None]:
        """The expected error of all the rows decided alone, these included, and its upper bound."""
        self._forecast.allow(self._may_decide)
        settled = [(threshold.limit, threshold.value) for threshold in result.thresholds[1:]]
        curve = self._forecast.curve(self._budget.error_limit, len(self.risk), settled)
        if not (cases := curve.cases[0] + deciding):
            return None, None
        bound = curve.bound(self._budget, FILE_CAUTION)
        error, most = (
            float(np.interp(cases, curve.cases, losses) / cases) for losses in (curve.losses, bound)
        )
        return error, most


def _whole_panel(votes: Votes) -> int:
    return WHOLE_PANEL
