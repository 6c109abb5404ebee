"""Recall, precision and the confusion table of a task's options.

Spot checks and samples show what the cases decided alone as each option really were. The intervals use the
effective number of those answers, so they are approximate, and each holds for one reading.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from folkmoot.estimators.exact import Bounds, binomial_bounds
from folkmoot.reporting.counts import Option, share
from folkmoot.reporting.figures import Estimate, OptionReport


class _Decided(NamedTuple):
    """The `cases` decided alone as one option. Of `size` effective answers, `hits` gave each option."""

    cases: int
    size: float
    hits: dict[str, float]
    known: Mapping[str, int]


def option_reports(
    task: str | None, names: Sequence[str], options: Mapping[str, Option], confidence: float, sampled: bool
) -> list[OptionReport]:
    """`sampled` says that samples cover these cases, so that their answers speak for all of them."""
    each_end = (1 + confidence) / 2
    rows = {name: _decided(options.get(name) or Option(), sampled) for name in names}
    reports = []
    for name, row in rows.items():
        table = {other: _share_that_is([row], other, each_end) for other in names if other != name}
        table[name] = precision = _precision(row, name, each_end)
        others = [other for key, other in rows.items() if key != name and other.cases]
        reviewed = options[name].reviewed if name in options else 0
        missed = _times(_share_that_is(others, name, each_end), sum(other.cases for other in others))
        reports.append(
            OptionReport(
                task=task,
                option=name,
                decided_alone=row.cases,
                reviewed=reviewed,
                precision=precision if row.cases else None,
                recall=_recall(_times(precision, row.cases), reviewed, missed),
                confusion={other: _times(table[other], row.cases) for other in names},
            )
        )
    return reports


def _decided(option: Option, sampled: bool) -> _Decided:
    weight = sum(option.checked.values())
    # The checks are not among the cases decided alone, which vary by chance too. That adds `weight` below.
    size = weight**2 / (option.checked_squares + weight) if weight > 1e-6 else 0.0
    hits = {name: size * (share(odds, weight) or 0.0) for name, odds in option.checked.items()}
    for name, count in option.sampled.items() if sampled else ():
        hits[name] = hits.get(name, 0.0) + count
        size += count
    return _Decided(option.alone, size, hits, option.known)


def _estimate(rate: float | None, size: float, floor: float, confidence: float) -> Estimate:
    """A share of errors, which is at least the `floor` that is known."""
    low, high = Bounds(0.0, 1.0) if rate is None else binomial_bounds(rate * size, size, confidence)
    return Estimate(
        estimate=None if rate is None else max(floor, rate), low=max(floor, low), high=max(floor, high)
    )


def _share_that_is(rows: Sequence[_Decided], answer: str, confidence: float) -> Estimate:
    """Of the cases that were decided alone as other options, the share whose right answer is this one."""
    cases = sum(row.cases for row in rows)
    measured = [row for row in rows if row.size and row.cases]
    floor = share(sum(row.known.get(answer, 0) for row in rows), cases) or 0.0
    if not measured:
        return _estimate(None, 0, floor, confidence)
    covered = sum(row.cases for row in measured)
    rate = min(1.0, sum(row.cases * row.hits.get(answer, 0.0) / row.size for row in measured) / covered)
    size = covered**2 / sum(row.cases**2 / row.size for row in measured)
    found = _estimate(rate, size, floor, confidence)
    # Any of the cases that no answer speaks for may belong to this option.
    low, high = found.low * covered / cases, 1 - (1 - found.high) * covered / cases
    return found.replace(low=max(floor, low), high=max(high, found.high))


def _precision(row: _Decided, name: str, confidence: float) -> Estimate:
    rate = share(row.size - row.hits.get(name, 0.0), row.size)
    wrong = _estimate(rate, row.size, share(sum(row.known.values()), row.cases) or 0.0, confidence)
    estimate = None if wrong.estimate is None else 1 - wrong.estimate
    return Estimate(estimate=estimate, low=1 - wrong.high, high=1 - wrong.low)


def _times(rate: Estimate, cases: int) -> Estimate:
    estimate = None if rate.estimate is None and cases else (rate.estimate or 0.0) * cases
    return Estimate(estimate=estimate, low=rate.low * cases, high=rate.high * cases)


def _recall(right: Estimate, reviewed: int, missed: Estimate) -> Estimate | None:
    """Of the cases whose right answer it is, the share that was not decided alone as something else."""

    def recall(found: float, lost: float) -> float | None:
        return share(found + reviewed, found + reviewed + lost)

    if not (right.high or reviewed or missed.estimate):
        return None
    estimate = None
    if right.estimate is not None and missed.estimate is not None:
        estimate = recall(right.estimate, missed.estimate)
    high = recall(right.high, missed.low)
    return Estimate(
        estimate=estimate, low=recall(right.low, missed.high) or 0.0, high=1.0 if high is None else high
    )
