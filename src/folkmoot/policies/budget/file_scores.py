"""A run's open rows under the scorer: which the budget covers, and which are worth an answer."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from folkmoot.policies.budget.categories import CategoryTests, Grouping, GroupNames, group_names
from folkmoot.policies.budget.constants import (
    ANSWERS_TO_SORT_OUT,
    FILE_CAUTION,
    FORECAST_ROWS,
    LEAST_CHECK_COST,
    LEAST_ROUND_SHARE,
    SAFEST_SHARE,
    SAMPLE_GROWTHS,
    SAVING_CALLS_CAUTION,
    SCORED_AT_ONCE,
    SIFTED_CAUTION,
    TEXT_ROUND_GROWTH,
    WIDER_BUDGETS,
)
from folkmoot.policies.budget.file_rows import PICKED_BY_TEXT, FileRows
from folkmoot.policies.budget.file_text import TEXT_ALONE, by_stage, stage_of
from folkmoot.policies.budget.forecast import Forecast
from folkmoot.policies.budget.limits import Budget, Limit
from folkmoot.policies.budget.refit_result import RefitResult
from folkmoot.policies.budget.scoring.design import Array, Mask, Places
from folkmoot.policies.budget.scoring.fitting import Fit
from folkmoot.policies.budget.scoring.model import Model
from folkmoot.policies.budget.scoring.prediction import Predictions
from folkmoot.policies.budget.scoring.stages import WHOLE_PANEL
from folkmoot.policies.budget.threshold import Horizon, set_thresholds
from folkmoot.policies.budget.votes import Example, Votes
from folkmoot.policies.budget.warm_up import fewest_answers, is_warmed_up


class ScoredFile:
    """A run's open rows under a scorer fitted to its answers. `draws` has a fixed random number for each."""

    def __init__(self, rows: FileRows, examples: Counter[Example], draws: Array, budget: Budget) -> None:
        self._rows, self._draws, self._budget = rows, draws, budget
        self._kinds, self._kind_of = list(rows.kinds), rows.kind_of
        self._has_text = any(votes.text for votes in self._kinds)
        sifted = any(example.advice[0] == PICKED_BY_TEXT for example in examples if example.advice)
        self.caution = SIFTED_CAUTION if sifted else FILE_CAUTION
        stages = {WHOLE_PANEL: examples}
        if rows.has_unvoted:
            self.caution *= SAVING_CALLS_CAUTION
            stages, examples = by_stage(examples, rows.drawn(), budget)
        # The second fit uses the spreads that the first has learned.
        width = budget.prior_width
        self.fits = {stage: Fit(own, Fit(own, Model(), width).model, width) for stage, own in stages.items()}
        self._stage_of = stage_of if rows.has_unvoted else lambda votes: WHOLE_PANEL
        self._losses: dict[Limit, Array] = {}
        self._tied = np.zeros(len(draws), bool)
        self.risk = self._loss(budget.error_limit)
        self._safest_first = np.lexsort((draws, self.risk))

        size = min(len(draws), FORECAST_ROWS)
        sample = self._safest_first[((np.arange(size) + 0.5) * len(draws) / max(size, 1)).astype(np.intp)]
        sample = sample[np.argsort(draws[sample])]
        coming = Counter(self._kinds[kind] for kind in self._kind_of[sample].tolist())
        self._forecast = Forecast(
            self.fits,
            self._stage_of,
            rows.account,
            coming,
            examples,
            extrapolates=self._has_text and not sifted,
        )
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
                predictions = Predictions(self.fits, self._stage_of, cases)
                chances.append(predictions.loss(limit).chance)
                tied.append(predictions.tied)
            self._losses[limit] = np.concatenate(chances)[self._kind_of]
            self._tied = np.concatenate(tied)[self._kind_of]
        return self._losses[limit]

    def _test_categories(self, sample: list[Votes]) -> list[tuple[Grouping, str] | None]:
        """For each kind of row, the group whose test it fails, if any."""
        tests, calibrated = CategoryTests(), self._forecast.calibration(self._budget.error_limit)
        answers = [
            (self._group_names(votes), t._replace(risk=calibrated(t.risk))) for votes, t in self._trials
        ]
        for one in (*[one for one, _ in answers], *map(self._group_names, sample)):
            tests.note_case(one)
        tests.note_answers(answers, self._budget)
        names = list(map(self._group_names, self._kinds))
        failed = {one: tests.test(one, self._budget)[0] for one in set(names)}
        return [(grouping, one[0]) if (grouping := failed[one]) else None for one in names]

    def _group_names(self, votes: Votes) -> GroupNames:
        """Rows without votes are tested as if they had a panel of their own, with no agent on it."""
        return group_names(votes._replace(agents=()) if self._stage_of(votes) == TEXT_ALONE else votes)

    @cached_property
    def possible(self) -> Places:
        """With no margin at all, these rows would be decided. The others need a person in any case."""
        return self.affordable(Horizon(len(self.risk), caution=0.0, ends=True), tested=False)[1]

    @cached_property
    def is_warmed_up(self) -> bool:
        return is_warmed_up([trial for _, trial in self._trials], self._budget)

    def reachable(self) -> tuple[float, int] | None:
        """The narrowest wider budget that the answers so far support, and the rows that it would decide."""
        trials, horizon = (
            [trial for _, trial in self._trials],
            Horizon(len(self.risk), self.caution, ends=True),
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
            loss = self._loss(threshold.limit)
            # The leading digits of a row's random number have already chosen the rows to ask about.
            in_part = (loss <= threshold.next_value) & (self._draws * 1000 % 1 < threshold.next_part)
            within &= (loss <= threshold.value) | in_part
        safest = self._safest_first[within[self._safest_first]]
        return result, safest[: int(overall.share * len(self.risk) + 1e-3)]

    def next_round(self, affordable: int, room: int | None) -> tuple[Places, int]:
        """The rows to ask about, if another round is worth it, and how many rows it hopes to decide."""
        count, answers = len(self.risk), self._rows.answers
        possible = self.possible
        doubtful = np.setdiff1d(np.arange(count), possible)
        doubtful = doubtful[np.lexsort((self._draws[doubtful], -self.risk[doubtful]))]
        scarce = room is not None and room < count - affordable
        sample, hoped = self._sample(possible, room if scarce else None)
        if scarce:  # the answers will not reach the doubtful rows, so all of them go to measuring
            return sample, hoped
        half = len(doubtful) // 2
        most = max(answers, half if answers >= ANSWERS_TO_SORT_OUT else 0)
        if self._has_text:  # what the text model learns from these rows may settle the other doubtful ones
            least, greatest = TEXT_ROUND_GROWTH
            most = int(np.clip(half, least * answers, greatest * answers))
        ask = np.concatenate([sample, doubtful[:most]])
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
        for size in dict.fromkeys([0, *sizes] if self.is_warmed_up else sizes[1:]):
            horizon = Horizon(count, self.caution, ends=True, more_answers=size)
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
        curve = self._forecast.curve(self._budget.error_limit, len(self.risk), result.thresholds[1:])
        if not (cases := curve.cases[0] + deciding):
            return None, None
        bound = curve.bound(self._budget, self.caution)
        error, most = (
            float(np.interp(cases, curve.cases, losses) / cases) for losses in (curve.losses, bound)
        )
        return error, most
