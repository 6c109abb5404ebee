"""Whether the error budget was kept, from spot checks, known errors and drawn samples. No model is used.

Each bound may be wrong with a chance of `1 - confidence` in all, however often it is read. Spot checks get
half of that risk. The samples share the other half, the n-th taking 1 / (n (n + 1)) of it, so drawing again
and again cannot turn luck into proof.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from folkmoot.estimators.exact import Bounds, budget_status, hypergeometric_bounds, sample_size
from folkmoot.reporting.counts import Span, share
from folkmoot.reporting.error import Measurement
from folkmoot.reporting.figures import BudgetReport

# With fewer answers than this, the policy's forecast is the better guess for planning a sample.
_ANSWERS_FOR_A_GUESS = 30


class DrawnSample(NamedTuple):
    """A sample of `size` from the `population` of cases decided alone from `since` to `until`.

    A `task` of None covers all tasks. `unanswered` cases have no label that could measure them, and
    those that are `waiting` may still get one.
    """

    task: str | None
    run: str | None
    since: float
    until: float
    population: int
    size: int
    wrong: int
    unanswered: int
    waiting: int = 0

    def overlaps(self, other: DrawnSample) -> bool:
        same_task = self.task is None or other.task is None or self.task == other.task
        return same_task and self.since < other.until and other.since < self.until


def budget_report(
    spans: Sequence[Span], measured: Measurement, samples: Sequence[DrawnSample], max_error: float | None
) -> BudgetReport:
    """`samples` are all that were drawn from within these cases, oldest first."""
    confidence, alone = measured.error.confidence, sum(span.counts.alone for span in spans)
    risks = [(1 - confidence) / 2 / (n * (n + 1)) for n in range(1, len(samples) + 2)]
    found = {
        place: hypergeometric_bounds(one.wrong, one.size, one.population, 1 - risk, unanswered=one.unanswered)
        for place, (one, risk) in enumerate(zip(samples, risks, strict=False))
    }
    known = sum(span.counts.known for span in spans)
    fewest = max(measured.fewest, _best_total(samples, lambda place: found[place].low))
    most = min(measured.most, alone - _best_total(samples, lambda place: 1 - found[place].high))
    if fewest > most:  # the evidence contradicts itself, so it proves nothing beyond the known errors
        fewest, most = known, alone
    bounds = Bounds(share(fewest, alone) or 0.0, round(most / alone, 12) if alone else 1.0)
    report = BudgetReport(
        status="unproven" if max_error is None else budget_status(bounds, max_error),
        max_error=max_error,
        confidence=confidence,
        decided_alone=alone,
        known_errors=known,
        low=bounds.low,
        high=bounds.high,
        samples=len(samples),
        sampled_from=round(_best_total(samples, lambda place: 1.0)),
        forecast=share(
            sum(span.counts.forecast for span in spans), sum(span.counts.forecast_cases for span in spans)
        ),
    )
    if report.status != "unproven" or max_error is None or not alone:
        return report
    guess = max(bounds.low, _likely_error(report, measured, samples, max_error))
    return report.replace(sample_size=sample_size(guess, max_error, 1 - risks[-1], population=alone))


def _best_total(samples: Sequence[DrawnSample], rate: Callable[[int], float]) -> float:
    """A large sum of `rate` times the population, over samples that have no case in common."""
    worth = sorted([(rate(place) * one.population, place) for place, one in enumerate(samples)], reverse=True)
    chosen: list[DrawnSample] = []
    amounts = []
    for amount, place in worth:
        if not any(map(samples[place].overlaps, chosen)):
            chosen.append(samples[place])
            amounts.append(amount)
    return math.fsum(amounts)


def _likely_error(
    report: BudgetReport, measured: Measurement, samples: Sequence[DrawnSample], max_error: float
) -> float:
    """The error to plan a sample for. It decides only the size that is suggested."""
    if (answered := sum(one.size - one.unanswered for one in samples)) >= _ANSWERS_FOR_A_GUESS:
        return sum(one.wrong for one in samples) / answered
    if report.forecast is not None:
        return report.forecast
    interval = measured.error.interval
    if interval and interval.estimate is not None and measured.error.checks >= _ANSWERS_FOR_A_GUESS:
        return max(interval.estimate, 1 / (measured.error.checks + 2))
    return max_error / 2
