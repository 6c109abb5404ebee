"""The fitted scorer applied to many cases at once, with the uncertainty of what it predicts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from folkmoot.policies.budget.limits import Limit
from folkmoot.policies.budget.scoring.design import Array, Design, Mask, Matrix, Places
from folkmoot.policies.budget.scoring.features import candidates
from folkmoot.policies.budget.scoring.fitting import Fit
from folkmoot.policies.budget.scoring.model import TIE
from folkmoot.policies.budget.votes import Votes

_NODES, _WEIGHTS = special.roots_hermitenorm(7)
_WEIGHTS /= _WEIGHTS.sum()


class _Part:
    """The cases that one fit scores. `at` has their places among all the cases."""

    def __init__(self, fit: Fit, at: list[int], cases: Sequence[tuple[Votes, str | None]]) -> None:
        self.fit, self.at = fit, np.array(at)
        self.votes = [cases[n][0] for n in at]
        listed = [candidates(votes, None, False) for votes in self.votes]
        design = self.design = Design(listed)
        self.chances = design.chances(np.array([fit.model.effect(effect) for effect in design.effects]))
        self.chosen = design.best(self.chances)
        for place, n in enumerate(at):
            if (choice := cases[n][1]) is not None:
                self.chosen[place] = design.first[place] + listed[place].place(choice)

    def rows_of(self, option: str) -> tuple[Places, Array]:
        """The row that holds this option in each case, and the option's share of that row's chance."""
        design, model = self.design, self.fit.model
        rows = np.append(design.first[1:], len(design.case_of)) - 1  # the unlisted options come last
        shares = np.zeros(len(rows))
        listed = np.flatnonzero(design.choices == option)
        rows[design.case_of[listed]], shares[design.case_of[listed]] = listed, 1.0
        for n in np.flatnonzero(~design.choices[rows].astype(bool)).tolist():
            if (options := self.votes[n].options) and option in options:
                shares[n] = model.share_of_rest(design.choices[self.chosen[n]], option, len(options))
        return rows, shares * [votes.options is not None for votes in self.votes]

    def slopes(self, rows: Places, shares: Array) -> Matrix:
        """The gradient of `shares * chances[rows]` by the terms' weights: p (x - mean of x) in a softmax."""
        chance = shares * self.chances[rows]
        weights = -self.chances * chance[self.design.case_of]
        weights[rows] += chance
        return self.design.by_case(weights)


class Predictions:
    """Each case is given with the choice that was decided, or with None for its best choice.

    Attributes:
        choices: The choice of each case.
        risk: The uncalibrated chance that it is wrong.
    """

    def __init__(
        self,
        fits: Mapping[int, Fit],
        stage_of: Callable[[Votes], int],
        cases: Sequence[tuple[Votes, str | None]],
    ) -> None:
        stages: dict[int, list[int]] = defaultdict(list)
        for n, (votes, _) in enumerate(cases):
            stages[stage_of(votes)].append(n)
        self.parts = [_Part(fits[stage], at, cases) for stage, at in stages.items()]
        self.choices, self.risk = np.empty(len(cases), object), np.zeros(len(cases))
        for part in self.parts:
            self.choices[part.at] = part.design.choices[part.chosen]
            self.risk[part.at] = 1 - part.chances[part.chosen]
        self._losses: dict[Limit, Loss] = {}

    def loss(self, limit: Limit) -> Loss:
        if limit not in self._losses:
            self._losses[limit] = Loss(self, limit)
        return self._losses[limit]

    @cached_property
    def tied(self) -> Mask:
        """Whether another listed choice is as likely as the one chosen."""
        tied = np.zeros(len(self.risk), bool)
        for part in self.parts:
            design = part.design
            equal = (part.chances > TIE * part.chances[part.chosen][design.case_of]) & design.choices.astype(
                bool
            )
            tied[part.at] = np.bincount(design.case_of, equal) > 1
        return tied

    def expected(self, weights: Array) -> dict[str, float]:
        """How many of these weighted cases have each listed option as their right answer."""
        totals: dict[str, float] = defaultdict(float)
        for part in self.parts:
            counted = weights[part.at] * [votes.options is not None for votes in part.votes]
            amounts = part.chances * counted[part.design.case_of]
            for choice, amount in zip(part.design.choices, amounts.tolist(), strict=True):
                if amount and choice is not None:
                    totals[choice] += amount
        return totals


class Loss:
    """What deciding each case would cost one limit. This is `Model.loss` for many cases.

    Attributes:
        covered: Whether the case can count against the limit.
        chance: The uncalibrated chance that it does; 0 where it is not covered.
        is_option: For a limit on recall, the chance that its option is the right answer.
    """

    def __init__(self, predictions: Predictions, limit: Limit) -> None:
        self._parts, self._limit, self._choices = predictions.parts, limit, predictions.choices
        count = len(predictions.risk)
        self.is_option = np.zeros(count)
        if limit.kind == "recall":
            self._rows = [part.rows_of(limit.option) for part in self._parts]
            for part, (rows, shares) in zip(self._parts, self._rows, strict=True):
                self.is_option[part.at] = shares * part.chances[rows]
            self.covered: Mask = (self.is_option > 0) & (self._choices != limit.option)
        else:
            self._rows = [(part.chosen, np.ones(len(part.at))) for part in self._parts]
            self.covered = np.ones(count, bool)
            for part in self._parts if limit.kind == "precision" else ():
                has_options = [votes.options is not None for votes in part.votes]
                self.covered[part.at] = (self._choices[part.at] == limit.option) & has_options
        self.chance: Array = self.covered * (self.is_option if limit.kind == "recall" else predictions.risk)

    def observed(self, answers: Sequence[str]) -> Array:
        """For answered cases: 1 where deciding would have counted against the limit."""
        given = np.array(answers, object)
        lost = given == self._limit.option if self._limit.kind == "recall" else given != self._choices
        observed: Array = 1.0 * (lost & self.covered)
        return observed

    @cached_property
    def _slopes(self) -> list[Matrix]:
        pairs = zip(self._parts, self._rows, strict=True)
        return [part.slopes(rows, shares * self.covered[part.at]) for part, (rows, shares) in pairs]

    def variance(self, counts: Array) -> Array:
        """The posterior variance of the expected loss, for each row of counts by case (the delta method)."""
        total = np.zeros(len(counts))
        for part, slopes in zip(self._parts, self._slopes, strict=True):
            by_effect = counts[:, part.at] @ slopes @ part.design.to_effects
            total += sum(part.fit.variances(part.design.effects, by_effect))
        return total

    @cached_property
    def _log_odds(self) -> tuple[Array, Array, Array]:
        """Each case's log odds of a loss, and their variance from the fitted and the other effects."""
        variances = np.zeros((2, len(self.chance)))
        for part, slopes in zip(self._parts, self._slopes, strict=True):
            variances[:, part.at] = part.fit.variances(part.design.effects, slopes @ part.design.to_effects)
        chance = np.clip(self.chance, 1e-6, 1 - 1e-6)
        fitted, others = variances / (chance * (1 - chance)) ** 2
        return special.logit(chance), fitted, others

    @cached_property
    def mean_chance(self) -> Array:
        """The posterior mean of `chance`. The less is known of such a case, the nearer it is to a half."""
        log_odds, fitted, others = self._log_odds
        return self.covered * _posterior_mean(log_odds, fitted + others)

    def left_out(self, observed: Array) -> LeftOut:
        """For answered cases: what a fit without each one's own answer would have given.

        One Newton step takes the answer back (Pregibon 1981): the variance v of the log odds grows to
        v / (1 - p (1 - p) v), and they move by that times p - y.
        """
        log_odds, variance, others = self._log_odds
        chance = special.expit(log_odds)
        variance = variance / np.maximum(1 - chance * (1 - chance) * variance, 0.1)
        log_odds = log_odds - (observed - chance) * variance
        mean_chance = _posterior_mean(log_odds, variance + others)
        return LeftOut(special.expit(log_odds), mean_chance, observed)


class LeftOut(NamedTuple):
    """Each answered case's two chances without its answer, and 1 if it would have been a loss."""

    chance: Array
    mean_chance: Array
    observed: Array


def _posterior_mean(log_odds: Array, variance: Array) -> Array:
    """The mean chance when the log odds are normal, by Gauss-Hermite quadrature."""
    mean: Array = special.expit(log_odds[:, None] + np.sqrt(variance)[:, None] * _NODES) @ _WEIGHTS
    return mean
