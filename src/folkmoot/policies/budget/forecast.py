"""Step 4: for each possible threshold, an upper bound on the losses of past and coming decisions together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from folkmoot.policies.budget.account import Account, thinned
from folkmoot.policies.budget.calibration import Calibration, calibrate
from folkmoot.policies.budget.constants import (
    HIGHEST_RISK,
    LEFT_OUT_SLACK,
    PAST_RISK_QUANTILE,
    PRIOR_ERRORS,
    RISK_BANDS,
    THRESHOLDS_TRIED,
)
from folkmoot.policies.budget.limits import Budget, Limit
from folkmoot.policies.budget.refit_result import Threshold
from folkmoot.policies.budget.scoring.design import Array, Mask
from folkmoot.policies.budget.scoring.fitting import Fit
from folkmoot.policies.budget.scoring.prediction import LeftOut, Predictions
from folkmoot.policies.budget.votes import Example, Votes
from folkmoot.policies.budget.warm_up import Trial

# The thresholds of the limits that have been settled.
Settled = Sequence[Threshold]


class Curve(NamedTuple):
    """What each candidate threshold would mean for one limit. Entry 0 decides no more cases.

    Attributes:
        thresholds: The highest uncalibrated chance of a loss that is let through.
        shares: The share of the coming cases that is let through, of those that can count against the limit.
        new_losses, new_allowed: The expected and the allowed losses for each coming case.
        cases: The decisions that can count against the limit, past and coming.
        losses, allowed: Their expected and their allowed losses.
        variance_by_chance: The variance of the losses if the scorer is right.
        uncertainty: The posterior variance of the expected losses.
        answers: The size of a plain random sample of these cases that tells as much as the blind answers.
    """

    thresholds: Array
    shares: Array
    new_losses: Array
    new_allowed: Array
    cases: Array
    losses: Array
    allowed: Array
    variance_by_chance: Array
    uncertainty: Array
    answers: Array

    @property
    def deviation(self) -> Array:
        return np.sqrt(self.variance_by_chance + self.uncertainty)

    def after(self, answers: float) -> Curve:
        """What to expect of this curve once it has so many more answers."""
        known = self.answers + PRIOR_ERRORS / self._rate
        return self._replace(
            answers=self.answers + answers, uncertainty=self.uncertainty * known / (known + answers)
        )

    @property
    def _rate(self) -> Array:
        return _allowed_rate(self.allowed, self.cases)

    def bound(self, budget: Budget, caution: float = 1.0) -> Array:
        """An upper bound on the losses: the larger of two. `caution` multiplies both margins.

        The first trusts the scorer, whose uncertainty is in log odds: losses * exp(z * deviation / losses).

        But a few lucky answers lower the forecast and its deviation together. So the second adds the margin
        that a plain sample would need, z * sqrt(N r (1 - r) (1 + N / n)): the normal prediction interval for
        N cases from n answers, at the allowed rate r.
        """
        spread = self.deviation / np.maximum(self.losses, 1e-9)
        by_scorer = self.losses * np.exp(np.minimum(caution * budget.z * spread, 5))
        rate = self._rate
        variance = self.cases * rate * (1 - rate) * (1 + self.cases / (self.answers + PRIOR_ERRORS / rate))
        bound: Array = np.maximum(by_scorer, self.losses + caution * budget.sample_z * np.sqrt(variance))
        return bound


class Forecast:
    """Scores a scope's past decisions, its coming cases and its blind answers with the latest fit.

    Args:
        fits: The fit of each stage.
        stage_of: Says which of them scores a case.
        coming: The kinds of case to expect, in proportion.
        examples: Each with the number of times that it occurs. Only those that are proof are used.
        extrapolates: The cases have text scores more extreme than the answers have tested, which the best
            fit would take to be far too safe. Each risk is then averaged over the scorer's uncertainty.
    """

    def __init__(
        self,
        fits: Mapping[int, Fit],
        stage_of: Callable[[Votes], int],
        account: Account,
        coming: Mapping[Votes, float],
        examples: Mapping[Example, int],
        *,
        extrapolates: bool = False,
    ) -> None:
        self.account, self._extrapolates = account, extrapolates
        past = thinned(account.decisions, len(account.decisions))  # equal ones are scored once
        cases = [*((one.votes, one.choice) for one in past), *((votes, None) for votes in coming)]
        self.cases = Predictions(fits, stage_of, cases)
        # Each case is either past or coming, so it has a weight in one of these two and 0 in the other.
        self.past: Array = np.append([one.cases for one in past], np.zeros(len(coming)))
        self.coming: Array = np.append(np.zeros(len(past)), list(coming.values()))
        self.coming /= max(self.coming.sum(), 1e-9)
        self.decidable = self.coming

        self.proofs = [example for example in examples if example.is_proof]
        self.answered = Predictions(fits, stage_of, [(example.votes, None) for example in self.proofs])
        self.times: Array = np.array([examples[example] for example in self.proofs], float)
        self._left_out: dict[Limit, LeftOut] = {}

    def allow(self, coming: Mask) -> None:
        """Mark which of the coming kinds of case may be decided at all. Until this is called, all may."""
        self.decidable = self.coming * np.append(np.zeros(len(self.past) - len(coming)), coming)

    def left_out(self, limit: Limit) -> LeftOut:
        if limit not in self._left_out:
            loss = self.answered.loss(limit)
            observed = loss.observed([example.answer for example in self.proofs])
            self._left_out[limit] = loss.left_out(observed)
        return self._left_out[limit]

    def trials(self, budget: Budget) -> list[tuple[Votes, Trial]]:
        """Each blind answer with its leave-one-out risk.

        Answers on equal votes share the mean of theirs, or else the errors among them would all come first.
        """
        risks, _, wrong = self.left_out(budget.error_limit)
        alike: dict[Votes, list[Trial]] = defaultdict(list)
        for example, risk, error, times in zip(self.proofs, risks, wrong, self.times, strict=True):
            alike[example.votes] += [Trial(float(risk), bool(error))] * int(times)
        means = [fmean([trial.risk for trial in trials]) for trials in alike.values()]
        groups = zip(alike.items(), means, strict=True)
        return [(votes, Trial(mean, trial.wrong)) for (votes, trials), mean in groups for trial in trials]

    def chance(self, limit: Limit) -> Array:
        """The calibrated chance that each past or coming case counts against the limit."""
        loss, left_out = self.cases.loss(limit), self.left_out(limit)
        if not self._extrapolates:
            return self.calibration(limit)(loss.chance) * loss.covered
        return self._calibrated(limit, left_out.mean_chance)(loss.mean_chance) * loss.covered

    def calibration(self, limit: Limit) -> Calibration:
        """What turns one case's uncalibrated chance into its `chance`, or comes nearest to that."""
        if not self._extrapolates:
            return self._calibrated(limit, self.left_out(limit).chance)
        # So many cases that the priors count for nothing.
        return calibrate(self.cases.loss(limit).chance, self.chance(limit), 1e5 * self.coming)

    def _calibrated(self, limit: Limit, stated: Array) -> Calibration:
        times = self.times * self.answered.loss(limit).covered
        share = self.coming @ self.cases.loss(limit).is_option if limit.kind == "recall" else 1.0
        return calibrate(stated, self.left_out(limit).observed, times, float(share))

    def examples_of(self, limit: Limit) -> int:
        """How many blind answers are among the cases that the limit's rate is a share of."""
        if limit.kind != "recall":
            return int(self.times[self.answered.loss(limit).covered].sum())
        return self.answer_counts()[limit.option]

    def answer_counts(self, only: Mask | None = None) -> Counter[str]:
        """How often each option is the blind answer, in all cases or in those marked."""
        counts: Counter[str] = Counter()
        for example, times in zip(
            self.proofs, self.times if only is None else self.times * only, strict=True
        ):
            if example.votes.options:
                counts[example.answer] += int(times)
        return counts

    def curve(self, limit: Limit, ahead: float, settled: Settled = ()) -> Curve:
        """For the next `ahead` cases, of which only those within the `settled` limits can be decided."""
        loss = self.cases.loss(limit)
        chance = self.chance(limit)
        eligible = self.decidable * loss.covered * within(self.cases, settled)
        if limit.kind == "error":
            eligible *= loss.chance <= max(HIGHEST_RISK, limit.rate)
        thresholds = np.append(0, _candidates(loss.chance[eligible > 0], eligible[eligible > 0]))
        added = eligible * (loss.chance <= thresholds[:, None])
        added[0] = 0
        past = self.past * loss.covered
        counts, shares = past + ahead * added, added.sum(axis=1)
        cases, losses, uncertainty = counts.sum(axis=1), counts @ chance, loss.variance(counts)

        if limit.kind == "recall":
            # The limit is a share of all the option's cases, however many of them are decided alone.
            new_allowed = np.full(len(shares), limit.rate * self.coming @ loss.is_option)
            so_far = self.account.reviewed.get(limit.option, 0.0) + self.past @ loss.is_option
            allowed = limit.rate * so_far + ahead * new_allowed
        else:
            new_allowed, allowed = limit.rate * shares, limit.rate * cases

        # The answers that speak for a threshold are those on cases like the ones that it lets through, or
        # like those that have been let through before.
        usual = 0.0
        if past.any():
            usual = np.quantile(loss.chance, PAST_RISK_QUANTILE, weights=past, method="inverted_cdf")
        alike = self.left_out(limit).chance <= np.maximum(thresholds, usual)[:, None] * LEFT_OUT_SLACK
        times = self.times * self.answered.loss(limit).covered * within(self.answered, settled)
        edges = _band_edges(loss.chance, counts[-1])
        bands = _bands(loss.chance, edges)
        answers = _effective_answers(
            counts @ bands,
            counts @ (bands * chance[:, None]),
            (alike * times) @ _bands(self.left_out(limit).chance, edges),
            _allowed_rate(allowed, cases),
        )
        variance_by_chance = counts @ (chance * (1 - chance))
        return Curve(
            thresholds,
            shares,
            added @ chance,
            new_allowed,
            cases,
            losses,
            allowed,
            variance_by_chance,
            uncertainty,
            answers,
        )


def within(predictions: Predictions, settled: Settled) -> Array:
    """The chance that each case is let through by all of these thresholds."""
    passes = np.ones(len(predictions.risk))
    for threshold in settled:
        loss = predictions.loss(threshold.limit)
        in_part = threshold.next_part * (loss.chance <= threshold.next_value)
        passes = np.minimum(passes, np.where(loss.chance <= threshold.value, 1.0, in_part))
    return passes


def _allowed_rate(allowed: Array, cases: Array) -> Array:
    rate: Array = np.clip(allowed / np.maximum(cases, 1e-9), 1e-9, 0.5)
    return rate


def _band_edges(chance: Array, weights: Array) -> Array:
    """Edges that divide these weighted cases into equal bands. They fall between cases, not on them."""
    if not weights.any():
        return np.zeros(0)
    quantiles = np.arange(1, RISK_BANDS) / RISK_BANDS
    return LEFT_OUT_SLACK * np.quantile(chance, quantiles, weights=weights, method="inverted_cdf")


def _bands(chance: Array, edges: Array) -> Array:
    """One row for each case, with a 1 in the column of its band."""
    bands: Array = np.eye(len(edges) + 1)[np.searchsorted(edges, chance)]
    return bands


def _effective_answers(cases: Array, losses: Array, answers: Array, rate: Array) -> Array:
    """The size of a plain sample that tests as well as these answers whether the losses reach `rate`.

    All but `rate` are by threshold and band. A stratified estimate has the variance sum(w^2 p (1 - p) / n),
    where w is a band's share of the cases and n its answers (Cochran 1977, chapter 5). So many answers just
    under a threshold say little of the safest cases. As in a score test, p is the band's rate if the limit
    were reached: its forecast, plus a blind spot that is the same in all bands.
    """
    shares, prior = cases / np.maximum(cases.sum(axis=1, keepdims=True), 1e-9), PRIOR_ERRORS / rate
    forecast = losses / np.maximum(cases, 1e-9)
    mean = (shares * forecast).sum(axis=1)
    p = forecast + (1 - forecast) * (np.maximum(rate - mean, 0) / np.maximum(1 - mean, 1e-9))[:, None]
    variance = (shares**2 * p * (1 - p) / (answers + prior[:, None] * shares + 1e-9)).sum(axis=1)
    effective: Array = np.maximum(rate * (1 - rate) / np.maximum(variance, 1e-9) - prior, 0)
    return np.where(answers.any(axis=1) & (variance > 0), effective, 0.0)


def _candidates(chance: Array, share: Array) -> Array:
    """Thresholds at even steps of the share. A large block of equal cases also gets one just below it."""
    if not len(chance):
        return chance
    order, share = np.argsort(chance, kind="stable"), share / share.sum()
    places = np.searchsorted(share[order].cumsum(), np.linspace(0, 1, THRESHOLDS_TRIED + 1)[1:] - 1e-9)
    places = np.concatenate([places, places[share[order][places] > 1 / THRESHOLDS_TRIED] - 1])
    return np.unique(chance[order][places[places >= 0]]) + 1e-9
