"""The error budget for a file, where all the votes are in before the first answer."""

from __future__ import annotations

import math
from array import array
from collections import Counter
from itertools import chain

import numpy as np
import numpy.typing as npt

from folkmoot.models import Case, Verdict
from folkmoot.policies.budget.account import Account, Decided
from folkmoot.policies.budget.explanations import NAME, verdict_for
from folkmoot.policies.budget.forecast import Forecast, Totals
from folkmoot.policies.budget.scoring.fitting import Array, Posterior, on_one_core
from folkmoot.policies.budget.scoring.stages import WHOLE
from folkmoot.policies.budget.task_budget import Experience, Ruling
from folkmoot.policies.budget.threshold import Limits
from folkmoot.policies.budget.votes import Example, View, Viewed
from folkmoot.policies.budget.warm_up import LEAST_ANSWERS, Trial, out_of_reach, proven
from folkmoot.policies.case_hash import HASH_RANGE, case_hash
from folkmoot.policies.protocol import Hearing, Plan

Rows = npt.NDArray[np.intp]

_FIRST_ROUND = 40
_GROWTH = 0.5
# Until there are this many answers, the rows to ask about are a plain random sample.
_RANDOM_ANSWERS = 100
# The rows that stand for all the others in a forecast.
_SAMPLE = 2000
# A stream can win back what it overspends on a lucky look. A file cannot, so its margin is this much wider.
_CAUTION = 1.3
# While answers are still to come it is wider again, and only rows that they can hardly affect are decided.
_EARLY_CAUTION = 1.8
# Another round of measuring must promise to free this many rows for each that it costs.
_WORTH = 2.0


class BudgetPool:
    """Keeps an account of its own, so that each file earns its decisions on its own answers."""

    def __init__(self, experience: Experience) -> None:
        self._experience, self._budget = experience, experience.budget
        self._ids: list[str] = []
        self._views: dict[View, int] = {}
        self._view_of = array("I")
        self._account = Account()
        self._answered: set[int] = set()
        self._model = experience.state.scorers.models[WHOLE]
        self._limits = Limits()
        self._decided: set[str] = set()

    def add(self, hearing: Hearing) -> None:
        self._ids.append(hearing.item.id)
        self._view_of.append(
            self._views.setdefault(Viewed(hearing.item, hearing.ballots).view, len(self._views))
        )

    def count(self, case: Case) -> None:
        viewed, verdict = Viewed(case.item, case.ballots), case.verdict
        if verdict and verdict.automatic and verdict.policy == NAME and verdict.probability is not None:
            choice = viewed.choice(verdict.recommendation or "")
            self._account.note_decision(Decided(viewed.view, choice, 1 - verdict.probability))
        elif case.answers:
            self._answered.add(case_hash(case.id))

    def plan(self, final: bool = False) -> Plan:
        with on_one_core():
            return self._plan(final)

    def _plan(self, final: bool) -> Plan:
        budget, rows, answers = self._budget, len(self._ids), len(self._answered)
        examples, trials = self._evidence()
        posterior = Posterior(examples, self._model, budget.doubt)
        self._model = posterior.model
        risk = self._risks()
        # A fixed random number for each row, so that a plan does not depend on the order of the file.
        luck = np.array([(case_hash(f"{case_id}\0{answers}") + 0.5) / HASH_RANGE for case_id in self._ids])
        safest = np.lexsort((luck, risk))
        sample, size = self._sample(safest[risk[safest] < 1]), max(_FIRST_ROUND, int(_GROWTH * answers))
        if not (self._account.decided or (sample and len(trials) >= LEAST_ANSWERS)):
            return Plan(self._named(np.argsort(luck)[:size]), [], rows, False, None, None)

        forecast = Forecast({WHOLE: posterior}, lambda _: WHOLE, self._account.decided, sample, examples)
        totals = forecast.after(float((risk < 1).sum()))
        affordable = self._affordable(totals)
        threshold = float(risk[safest[affordable - 1]]) if affordable else budget.max_error
        ready = bool(self._account.decided) or proven(trials, budget)
        if not ready or not (final or self._account.decided or affordable == rows):
            ask = np.argsort(-np.log(luck) / self._interest(risk, threshold, ready))[:size]
            # Answers narrow the bound by their square root. Those on rows that it covers cost decisions.
            freed = self._affordable(totals, math.sqrt(answers / (answers + size))) - affordable
            lost = np.maximum(threshold - risk[ask], 0).sum() * budget.price(threshold)
            if not (ready and affordable) or answers < _RANDOM_ANSWERS or freed > _WORTH * lost:
                hopeless = not ready and out_of_reach(len(trials), forecast.best_error, budget)
                hoped = 0 if hopeless else self._affordable(totals, 0.5)
                needed = min(rows, rows - hoped + size // 2)
                return Plan(self._named(ask), [], needed, hopeless, None, None)

        last_look = final or affordable == rows
        now = affordable if last_look else min(affordable, self._affordable(totals, _EARLY_CAUTION))
        decide = self._named(np.sort(safest[:now]))
        self._limits, self._decided = Limits(threshold, calibrated=forecast.calibrated), set(decide)
        # The most doubtful rows need a person in any case, and their answers may free those at the margin.
        needed = rows - affordable
        ask = safest[affordable:][::-1][: max(_FIRST_ROUND // 2, min(needed // 2, 2 * answers))]
        if not (cases := totals.cases[0] + now):
            return Plan(self._named(ask), decide, needed, False, None, None)
        error, bound = (
            float(np.interp(cases, totals.cases, errors) / cases)
            for errors in (totals.errors, totals.bound(budget, _CAUTION))
        )
        return Plan(self._named(ask), decide, needed, False, error, bound)

    def _named(self, rows: Rows) -> list[str]:
        return [self._ids[row] for row in rows]

    def _evidence(self) -> tuple[Counter[Example], list[Trial]]:
        """Answers from outside the file, or on an agent's old version, count as earlier ones."""
        views = chain(self._views, (one.view for one in self._account.decided))
        agents = {one.agent for view in views for one in view.said}
        examples: Counter[Example] = Counter()
        trials = []
        for key, (example, mark) in self._experience.answered():
            own = key in self._answered and agents.issuperset(one.agent for one in example.view.said)
            examples[example._replace(earlier=not own)] += 1
            if own and mark:
                trials.append(mark.trial(example))
        return examples, trials

    def _risks(self) -> Array:
        """By row. A tie is never decided, so its risk is 1."""
        risks = [1.0 if ranking.tied else ranking.risk for ranking in map(self._model.rank, self._views)]
        by_row: Array = np.array(risks)[np.asarray(self._view_of, np.intp)]
        return by_row

    def _sample(self, rows: Rows) -> Counter[View]:
        """The views of rows at even steps among these."""
        views, size = list(self._views), min(len(rows), _SAMPLE)
        steps = ((np.arange(size) + 0.5) * len(rows) / max(size, 1)).astype(np.intp)
        return Counter(views[self._view_of[row]] for row in rows[steps])

    def _affordable(self, totals: Totals, caution: float = 1.0) -> int:
        """How many more rows, safest first, the budget covers. Between two cuts the bound is convex."""
        room = self._budget.max_error * totals.cases - totals.bound(self._budget, _CAUTION * caution)
        if not (room >= 0).any():
            return 0
        cut = int(np.flatnonzero(room >= 0)[-1])
        cases = np.interp(0, -room[cut : cut + 2], totals.cases[cut : cut + 2])
        return int(cases - totals.cases[0] + 1e-3)

    def _interest(self, risk: Array, threshold: float, ready: bool) -> Array:
        """How much an answer on each row tells, for the review that it adds."""
        if len(self._answered) < _RANDOM_ANSWERS:
            return np.ones(len(risk))
        risk = np.maximum(risk, 1e-4)
        if not ready:
            return np.minimum(1.0, self._budget.max_error / risk) ** 2
        # A doubtful row needs a person anyway, and its answer improves the ranking of the rest.
        capped = np.minimum(risk, threshold)
        interest: Array = np.sqrt(capped / np.maximum(1 - capped / threshold, 0.2))
        return interest

    def judge(self, hearing: Hearing) -> Verdict:
        viewed = Viewed(hearing.item, hearing.ballots)
        ranking = self._model.rank(viewed.view)
        risk = self._limits.calibrated(ranking.risk) if self._limits.threshold else None
        reason = "within_budget" if hearing.item.id in self._decided else "uncertain" if risk else "warm_up"
        return verdict_for(viewed, Ruling(ranking, risk, reason), self._experience, self._limits, 1.0)
