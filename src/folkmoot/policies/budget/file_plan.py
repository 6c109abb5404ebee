"""The error budget for a file, where all the votes are in before the first answer.

The first round is a random sample. Each later one asks about rows that need a person in any case, and about
as many of the safe rows as free more rows than they cost. When no such round is left, the rows within the
thresholds are decided, all at once, and the rest go to people. Deciding once keeps the bound honest: a file
has no later cases with which to win back a lucky look.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection

import numpy as np

from folkmoot.errors import ConfigError
from folkmoot.models import Case, Verdict
from folkmoot.policies.budget import explanations
from folkmoot.policies.budget.assessment import Assessment, Assessor
from folkmoot.policies.budget.constants import (
    FIRST_ROUND_MULTIPLE,
    FIRST_ROUND_RANGE,
    FIRST_ROUND_SHARE,
    LEAST_ANSWERS,
)
from folkmoot.policies.budget.file_outlook import answers_range
from folkmoot.policies.budget.file_rows import PICKED_BY_TEXT, FileRows
from folkmoot.policies.budget.file_scores import ScoredFile
from folkmoot.policies.budget.file_text import most_doubt, text_doubt, wave_size
from folkmoot.policies.budget.labels import Labels
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.refit_result import RefitResult
from folkmoot.policies.budget.scoring.design import Places
from folkmoot.policies.budget.scoring.stages import Scorer
from folkmoot.policies.budget.threshold import Horizon
from folkmoot.policies.budget.votes import Votes
from folkmoot.policies.budget.warm_up import fewest_answers, is_out_of_reach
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
        self._result = RefitResult()
        self._assessor = Assessor(Scorer(), self._result)
        self._deferred: list[tuple[str, Votes, bool]] = []
        self._shared: dict[Votes, Votes] = {}
        self._waits_for_votes = False
        self.vote: list[str] = []
        self._decided: set[str] = set()
        self._picked: set[str] = set()

    def add(self, hearing: Hearing, blind: bool) -> None:
        self._rows.add_open(hearing.item.id, self._rows.case_votes(hearing.item, hearing).votes, blind)

    def defer(self, hearing: Hearing, blind: bool) -> None:
        votes = self._rows.case_votes(hearing.item, hearing).votes
        self._deferred.append((hearing.item.id, self._shared.setdefault(votes, votes), blind))

    def wait_for_votes(self) -> None:
        self._waits_for_votes = True

    def count(self, case: Case) -> None:
        self._rows.add_closed(case)

    def plan(self, final: bool = False, room: int | None = None) -> Plan:
        kinds = [*self._rows.kinds, *self._shared]
        unknown = self._unknown_options.difference(*{votes.options or () for votes in kinds})
        if unknown and kinds:
            raise ConfigError(explanations.unknown_option(min(unknown)))
        plan = self._background(lambda: self._plan(final, room))()
        self._decided = set(plan.decide)
        return plan

    def judge(self, hearing: Hearing) -> Verdict:
        case_votes, result = self._rows.case_votes(hearing.item, hearing), self._result
        ranking, grounds = self._assessor.rank(case_votes.votes), self._assessor.grounds(case_votes.votes)
        risk = result.calibration(ranking.risk) if result.thresholds else None
        reason = "within_budget" if hearing.item.id in self._decided else "uncertain" if risk else "warm_up"
        why = "A run's rows are decided together, once enough of them have been answered."
        if self._decided:
            why = f"The threshold is {result.least_probability:.1%}."
        figures = {PICKED_BY_TEXT: 1.0} if case_votes.votes.text and hearing.item.id in self._picked else None
        return explanations.verdict_for(
            case_votes, Assessment(ranking, risk, reason), grounds, why, 1.0, figures
        )

    def _plan(self, final: bool, room: int | None) -> Plan:
        rows, budget = self._rows, self._budget
        examples = rows.examples(self._labels_of_task)
        blind_answers = sum([times for example, times in examples.items() if example.is_proof])
        open_rows = len(rows.ids) + len(self._deferred)
        first = np.clip(FIRST_ROUND_MULTIPLE * math.sqrt(open_rows + rows.answers), *FIRST_ROUND_RANGE)
        if room is not None:
            first = min(first, max(fewest_answers(budget), FIRST_ROUND_SHARE * (room + rows.answers)))
        is_first = not rows.account.decisions and blind_answers < (LEAST_ANSWERS if final else first / 2)
        voted = len(rows.ids)
        self._sort_deferred(wait=is_first and not final)
        count = len(rows.ids)
        if not (count or rows.account.decisions) or (self.vote and self._waits_for_votes):
            return Plan([], [], open_rows, False, None, None)
        draws = np.fromiter(map(self._draw, rows.ids), float, count)
        scored = ScoredFile(rows, examples, draws, budget)
        if is_first:
            # Rows whose votes have been seen would measure nothing, so they come last.
            sample = np.argsort(draws + ~rows.blind)[: max(int(first) - blind_answers, rows.answers)]
            # Answers are kept back from guarded rows for as many as the scorer's priors say it may take.
            needed = min(open_rows, open_rows - len(scored.possible) + 2 * len(sample))
            likely = answers_range(list(rows.kinds), rows.kind_of, open_rows, len(sample), budget)
            return Plan(self._named(sample), [], needed, False, None, None, answers_range=likely)

        result, affordable = scored.affordable(Horizon(count, scored.caution, ends=True))
        self._result = result
        self._assessor = Assessor(Scorer({stage: fit.model for stage, fit in scored.fits.items()}), result)
        if not (scored.is_warmed_up or rows.account.decisions):
            affordable = affordable[:0]
        hopeless = not scored.is_warmed_up and is_out_of_reach(blind_answers, result.best_error, budget)
        reachable = scored.reachable() if hopeless or (final and count and not len(affordable)) else None
        unvoted = np.arange(voted, count)
        if not final and len(affordable) < count:
            ask, hoped = scored.next_round(len(affordable), room)
            if len(ask):
                self._picked = set(self._named(np.setdiff1d(ask, scored.possible)))
                doubtful = np.setdiff1d(unvoted, scored.possible)
                self.vote += self._named(doubtful)
                ask = ask[~np.isin(ask, doubtful)]
                return Plan(self._named(ask), [], count - hoped, hopeless, None, None, reachable)

        rest = np.setdiff1d(np.arange(count), affordable)
        self.vote += self._named(rest[rest >= voted])
        rest = rest[rest < voted]
        ask = rest[np.lexsort((draws[rest], -scored.risk[rest]))]
        error, bound = scored.error_of(len(affordable), result)
        return Plan(
            self._named(ask), self._named(np.sort(affordable)), len(ask), hopeless, error, bound, reachable
        )

    def _sort_deferred(self, *, wait: bool) -> None:
        """Choose the deferred rows that need votes now, and plan for those that their text may settle.

        With `wait`, only the pilot needs votes.
        """
        rows, doubtful = self._rows, []
        rows.size_pilot(len(self._deferred))
        voted = len(rows.ids) + rows.closed
        for id, votes, blind in self._deferred:
            if rows.in_pilot(id):
                self.vote.append(id)
            elif wait:
                continue
            elif (doubt := text_doubt(votes)) <= most_doubt(self._budget):
                rows.add_open(id, votes, blind)
            else:
                doubtful.append((-doubt, self._draw(id), id))
        self.vote = self.vote or [id for *_, id in sorted(doubtful)[: wave_size(len(doubtful), voted)]]

    def _named(self, rows: Places) -> list[str]:
        return [self._rows.ids[row] for row in rows.tolist()]
