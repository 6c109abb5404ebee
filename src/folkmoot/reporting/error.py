"""The measured error: now, and at the end of each stretch."""

from __future__ import annotations

import math
from datetime import UTC, datetime
from operator import attrgetter

import numpy as np

from folkmoot.estimators.sequence import CONFIDENCE, Array, Caught, edges, fewest_wrong, most_wrong
from folkmoot.reporting.counts import Band, Counts, Stretch
from folkmoot.reporting.report import Interval, MeasuredError

# There is enough evidence once the interval is no wider than this, or than the estimate.
_WIDE = 0.1
# A stretch is settled while open blind reviews could add no more than this to the error.
_SETTLED = 0.005
_GROWTH = np.concatenate([[0], 1.15 ** np.arange(-25, 110)])[:, None]


class _Sums:
    """Running totals, with a row for each stretch and a column for each band."""

    def __init__(self, stretches: list[Stretch]) -> None:
        self.bands = sorted({number for stretch in stretches for number in stretch.bands}, reverse=True)
        columns = {number: column for column, number in enumerate(self.bands)}
        values = attrgetter("alone", "right", "right_odds", "wrong", "wrong_odds", "lost", "lost_odds")
        table = np.zeros((len(stretches), len(self.bands), len(values(Band()))))
        for row, stretch in enumerate(stretches):
            for number, band in stretch.bands.items():
                table[row, columns[number]] = values(band)
        totals = np.moveaxis(table.cumsum(axis=0), 2, 0)
        self.alone: Array = totals[0]
        self.right, self.wrong, self.lost = Caught(*totals[1:3]), Caught(*totals[3:5]), Caught(*totals[5:7])
        self.hidden = np.cumsum([stretch.hidden for stretch in stretches])

    def doubted(self) -> tuple[Caught, Array]:
        """The checks that may be wrong, and the odds that open blind reviews add to them.

        Each of those counts as a wrong check with the highest odds so far. Counting only the real checks
        among them would tell a reviewer which they are.
        """
        count, odds = self.wrong.checks + self.lost.checks, self.wrong.odds + self.lost.odds
        rows, rarest = np.arange(len(count)), (self.alone + count + self.right.checks > 0).argmax(axis=1)
        open_odds = self.hidden * edges(self.bands)[1][rarest]
        count[rows, rarest] += self.hidden
        odds[rows, rarest] += open_odds
        return Caught(count, odds), open_odds


def measure(counts: Counts) -> tuple[MeasuredError, list[Interval | None]]:
    """The error now, and its interval at the end of each stretch."""
    stretches = counts.stretches
    sums = _Sums(stretches)
    covered = int(sums.alone[-1].sum()) if stretches else 0
    wrong, right, lost = [int(kind.checks[-1:].sum()) for kind in (sums.wrong, sums.right, sums.lost)]
    error = MeasuredError(
        status="unmeasured",
        confidence=CONFIDENCE,
        checks=wrong + right,
        wrong=wrong,
        lost=lost,
        unchecked=sum(stretch.alone for stretch in stretches) - covered,
        in_runs=counts.pooled,
        overruled=counts.overruled,
    )
    if not covered:
        return error, [None] * len(stretches)
    doubted, open_odds = sums.doubted()
    intervals = _intervals(sums, doubted, stretches)
    now, settled = intervals[-1], None
    assert now is not None
    rows = np.flatnonzero(open_odds <= _SETTLED * sums.alone.sum(axis=1))
    if len(rows) and (earlier := intervals[rows[-1]]) and earlier is not now and earlier.high < now.high:
        settled = earlier
    more = 0
    if not any(found and _is_enough(found) for found in (now, settled)):
        more = _checks_needed(sums, now) or max(1, int(sums.hidden[-1]))
    status = "not_enough_evidence" if more else "measured"
    return error.replace(status=status, interval=now, settled=settled, more_checks=more), intervals


def _intervals(sums: _Sums, doubted: Caught, stretches: list[Stretch]) -> list[Interval | None]:
    cases = sums.alone.sum(axis=1)
    # The bounds hold at all times at once, and each case since an earlier one adds one error or none.
    most = cases + np.minimum.accumulate(most_wrong(sums.bands, sums.alone, doubted) - cases)
    fewest = np.minimum(most, np.maximum.accumulate(fewest_wrong(sums.bands, sums.alone, sums.wrong)))
    wrong = sums.wrong.odds.sum(axis=1)
    answered = wrong + sums.right.odds.sum(axis=1)
    intervals: list[Interval | None] = []
    for row, stretch in enumerate(stretches):
        if not cases[row]:
            intervals.append(None)
            continue
        low, high = float(fewest[row] / cases[row]), float(most[row] / cases[row])
        estimate = max(0.0, min(1.0, wrong[row] / answered[row])) if answered[row] > 1e-6 else None
        if estimate is not None:
            low, high = min(low, estimate), max(high, estimate)
        until = datetime.fromtimestamp(stretch.end, UTC)
        intervals.append(Interval(cases=int(cases[row]), until=until, estimate=estimate, low=low, high=high))
    return intervals


def _is_enough(interval: Interval) -> bool:
    return interval.estimate is not None and interval.high - interval.low <= max(_WIDE, interval.estimate)


def _checks_needed(sums: _Sums, now: Interval) -> int:
    """How many more answered checks would be enough, if cases go on as they have so far."""
    alone = sums.alone[-1] * (1 + _GROWTH)
    wrong = Caught(*[part[-1] * (1 + _GROWTH) for part in sums.wrong])
    doubted = Caught(wrong.checks + sums.lost.checks[-1], wrong.odds + sums.lost.odds[-1])
    width = most_wrong(sums.bands, alone, doubted) - fewest_wrong(sums.bands, alone, wrong)
    enough = width <= max(_WIDE, now.estimate or 0) * alone.sum(axis=1)
    growth = _GROWTH[enough.argmax() if enough.any() else -1, 0]
    checks = growth * (sums.alone[-1] / edges(sums.bands)[1]).sum()
    return math.ceil(float(f"{checks:.2g}"))
