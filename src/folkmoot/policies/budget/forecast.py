"""How many of the cases decided alone will prove wrong, if the safest of some more cases join them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from folkmoot.policies.budget.account import Budget, Decided
from folkmoot.policies.budget.calibration import calibrate
from folkmoot.policies.budget.scoring.fitting import Array, Posterior
from folkmoot.policies.budget.votes import Example, View
from folkmoot.policies.budget.warm_up import SLICE

_CUTS = 60
# The prior counts for as many answers as would hold this many errors.
_PRIOR_ERRORS = 5
# A forecast with its own answer left out strays a little from those of the cases like it.
_SLACK = 1.1

StageOf = Callable[[View], int]


class Totals(NamedTuple):
    """By cut: the cases decided alone, their errors with a standard deviation, and answers on their like."""

    cases: Array
    errors: Array
    deviation: Array
    answers: Array

    def bound(self, budget: Budget, caution: float = 1.0) -> Array:
        """An upper bound on the errors. `caution` multiplies its margin.

        What is unknown is in log odds, so this is a lognormal quantile. But a few lucky answers lower the
        forecast and its deviation together, and answers on doubtful cases can vouch for safe ones only
        through the model. So the margin is never less than a plain sample of `answers` would need.
        """
        rate, spread = budget.max_error, self.deviation / np.maximum(self.errors, 1e-9)
        quantile = self.errors * np.exp(np.minimum(caution * budget.z * spread, 5))
        sampled = self.cases * rate * (1 - rate) * (1 + self.cases / (self.answers + _PRIOR_ERRORS / rate))
        bound: Array = np.maximum(quantile, self.errors + caution * budget.sample_z * np.sqrt(sampled))
        return bound


class Forecast:
    """Past decisions are scored again with all that has been learned since they were made.

    Cut 0 adds no case. Cut n adds the share `shares[n]` of `coming`, up to a risk of `thresholds[n]`.
    """

    def __init__(
        self,
        posteriors: Mapping[int, Posterior],
        stage_of: StageOf,
        decided: Sequence[Decided],
        coming: Mapping[View, float],
        examples: Mapping[Example, int],
    ) -> None:
        cases = [*((one.view, one.choice) for one in decided), *((view, None) for view in coming)]
        stages: dict[int, list[int]] = defaultdict(list)
        for n, (view, _) in enumerate(cases):
            stages[stage_of(view)].append(n)
        self._parts = [(at, posteriors[s].outlook([cases[n] for n in at])) for s, at in stages.items()]
        scored = np.zeros(len(cases))
        for at, outlook in self._parts:
            scored[at] = outlook.risk
        stated, wrong, times = _unseen(posteriors, stage_of, examples)
        self.calibrated = calibrate(stated, wrong, times)
        self._risk = self.calibrated(scored)
        self._past = np.append([one.cases for one in decided], np.zeros(len(coming)))

        risk, share = scored[len(decided) :], np.fromiter(coming.values(), float)
        share /= share.sum()
        self.thresholds: Array = np.append(0, _cuts(risk, share))
        self._added = np.zeros((len(self.thresholds), len(cases)))
        self._added[1:, len(decided) :] = share * (risk <= self.thresholds[1:, None])
        self.shares: Array = self._added.sum(axis=1)
        self.rates: Array = self._added @ self._risk / np.maximum(self.shares, 1e-9)
        self.best_error = float(self.rates[np.argmax(self.shares >= SLICE)])
        # The answers that speak for a cut are those on cases like the ones that it lets through, or that
        # have been let through before.
        usual = np.quantile(scored, 0.9, weights=self._past, method="inverted_cdf") if decided else 0
        riskiest = np.maximum(self.thresholds, usual)
        self._answers = (stated <= riskiest[:, None] * _SLACK) @ times

    def after(self, cases: float) -> Totals:
        """The deviation counts both the luck of each case and what is unknown about the scorer."""
        counts = self._past + cases * self._added
        # Each stage decides cases of its own kind, and it is the answers on those that vouch for it.
        unknown = sum(outlook.variance(counts[:, at]) for at, outlook in self._parts)
        luck = counts @ (self._risk * (1 - self._risk))
        return Totals(counts.sum(axis=1), counts @ self._risk, np.sqrt(luck + unknown), self._answers)


def _unseen(posteriors: Mapping[int, Posterior], stage_of: StageOf, examples: Mapping[Example, int]) -> Array:
    """For this panel's blind answers: the risk as if unseen, whether it was wrong, and how many times."""
    stages: dict[int, list[Example]] = defaultdict(list)
    for example in examples:
        if example.shown is None and not example.earlier:
            stages[stage_of(example.view)].append(example)
    columns = [np.zeros((3, 0))]
    for stage, blind in stages.items():
        outlook = posteriors[stage].outlook([(example.view, None) for example in blind])
        wrong = np.array([e.answer != best for e, best in zip(blind, outlook.choices, strict=True)], float)
        columns.append(np.array([outlook.left_out(wrong), wrong, [examples[e] for e in blind]]))
    return np.hstack(columns)


def _cuts(risk: Array, share: Array) -> Array:
    """Risks at even steps of the share. Many cases that are all alike also get a cut just below them."""
    if not len(risk):
        return risk
    order = np.argsort(risk, kind="stable")
    places = np.searchsorted(share[order].cumsum(), np.linspace(0, 1, _CUTS + 1)[1:] - 1e-9)
    places = np.concatenate([places, places[share[order][places] > 1 / _CUTS] - 1])
    return np.unique(risk[order][places[places >= 0]]) + 1e-9
