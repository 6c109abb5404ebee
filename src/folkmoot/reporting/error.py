"""The error that spot checks measure: now, and at the end of each span of time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from folkmoot.estimators.sequence import Array, Caught, edges, fewest_wrong, most_wrong
from folkmoot.reporting.counts import Band, Span, share
from folkmoot.reporting.figures import Interval, MeasuredError

# There is enough evidence once the interval is no wider than this, or than the estimate.
_WIDE = 0.1
# A span is settled while open blind reviews could add no more than this to the error.
_SETTLED = 0.005
_GROWTH = np.concatenate([[0], 1.15 ** np.arange(-25, 110)])[:, None]


class Measurement(NamedTuple):
    """The error now, and its interval at the end of each span.

    `fewest` and `most` bound the number of wrong cases among all that were decided alone, those that had
    no chance of a check included.
    """

    error: MeasuredError
    intervals: list[Interval | None]
    fewest: float
    most: float


class _Sums:
    """Running totals, with a row for each span and a column for each band."""

    def __init__(self, spans: Sequence[Span]) -> None:
        rows = [[*span.counts.bands.items(), *span.counts.undone.items()] for span in spans]
        self.bands = sorted({number for row in rows for number, _ in row}, reverse=True)
        columns = {number: column for column, number in enumerate(self.bands)}
        values = attrgetter("alone", "right", "right_odds", "wrong", "wrong_odds", "lost", "lost_odds")
        table = np.zeros((len(spans), len(self.bands), len(values(Band()))))
        for place, row in enumerate(rows):
            for number, band in row:
                table[place, columns[number]] += values(band)
        totals = np.moveaxis(table.cumsum(axis=0), 2, 0)
        self.alone: Array = totals[0]
        self.right, self.wrong, self.lost = Caught(*totals[1:3]), Caught(*totals[3:5]), Caught(*totals[5:7])
        self.hidden = np.cumsum([span.counts.hidden for span in spans])
        self.known = np.cumsum([span.counts.known for span in spans])
        self.volunteered = np.cumsum([span.counts.volunteered for span in spans])
        self.unchecked = np.cumsum([span.counts.alone for span in spans]) - self.alone.sum(axis=1)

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


def measure(spans: Sequence[Span], confidence: float) -> Measurement:
    """Each end of the interval takes half of the risk that `confidence` leaves."""
    sums, risk = _Sums(spans), (1 - confidence) / 2
    covered, unchecked, known = [int(n[-1:].sum()) for n in (sums.alone, sums.unchecked, sums.known)]
    wrong, right, lost = [int(kind.checks[-1:].sum()) for kind in (sums.wrong, sums.right, sums.lost)]
    error = MeasuredError(
        status="unmeasured",
        confidence=confidence,
        checks=wrong + right,
        wrong=wrong,
        lost=lost,
        unchecked=unchecked,
        overruled=sum(span.counts.overruled for span in spans),
    )
    if not covered:
        return Measurement(error, [None] * len(spans), known, unchecked)
    doubted, open_odds = sums.doubted()
    fewest, most = _wrong_cases(sums, doubted, risk)
    intervals = _intervals(sums, fewest, most, spans)
    now, settled = intervals[-1], None
    assert now is not None
    rows = np.flatnonzero(open_odds <= _SETTLED * sums.alone.sum(axis=1))
    if len(rows) and (earlier := intervals[rows[-1]]) and earlier is not now and earlier.high < now.high:
        settled = earlier
    more = 0
    if not any(found and _is_enough(found) for found in (now, settled)):
        more = _checks_needed(sums, now, risk) or max(1, int(sums.hidden[-1]))
    status = "not_enough_evidence" if more else "measured"
    error = error.replace(status=status, interval=now, settled=settled, more_checks=more)
    return Measurement(error, intervals, max(known, float(fewest[-1])), float(most[-1]) + unchecked)


def _wrong_cases(sums: _Sums, doubted: Caught, risk: float) -> tuple[Array, Array]:
    """Bounds on the number of wrong cases among those that had a chance of a check."""
    cases = sums.alone.sum(axis=1)
    # The bounds hold at all times at once, and each case since an earlier one adds one error or none.
    most = cases + np.minimum.accumulate(most_wrong(sums.bands, sums.alone, doubted, risk) - cases)
    fewest = np.minimum(most, np.maximum.accumulate(fewest_wrong(sums.bands, sums.alone, sums.wrong, risk)))
    # A correction or a later outcome may show an error that no blind answer would have, so it comes on top.
    known = np.maximum(0, sums.known - sums.unchecked)
    return np.maximum(fewest, known), np.clip(most + sums.volunteered, known, cases)


def _intervals(sums: _Sums, fewest: Array, most: Array, spans: Sequence[Span]) -> list[Interval | None]:
    cases, wrong = sums.alone.sum(axis=1), sums.wrong.odds.sum(axis=1)
    answered = wrong + sums.right.odds.sum(axis=1)
    intervals: list[Interval | None] = []
    for row, span in enumerate(spans):
        if not cases[row]:
            intervals.append(None)
            continue
        low, high = float(fewest[row] / cases[row]), float(most[row] / cases[row])
        if (estimate := share(float(wrong[row]), float(answered[row]))) is not None:
            estimate = max(estimate, float((sums.known[row] - sums.unchecked[row]) / cases[row]))
            low, high = min(low, estimate), max(high, estimate)
        until = datetime.fromtimestamp(span.end, UTC)
        intervals.append(Interval(cases=int(cases[row]), until=until, estimate=estimate, low=low, high=high))
    return intervals


def _is_enough(interval: Interval) -> bool:
    return interval.estimate is not None and interval.high - interval.low <= max(_WIDE, interval.estimate)


def _checks_needed(sums: _Sums, now: Interval, risk: float) -> int:
    """How many more answered checks would be enough, if cases go on as they have so far."""
    alone = sums.alone[-1] * (1 + _GROWTH)
    wrong = Caught(*[part[-1] * (1 + _GROWTH) for part in sums.wrong])
    doubted = Caught(wrong.checks + sums.lost.checks[-1], wrong.odds + sums.lost.odds[-1])
    width = most_wrong(sums.bands, alone, doubted, risk) - fewest_wrong(sums.bands, alone, wrong, risk)
    enough = width <= max(_WIDE, now.estimate or 0) * alone.sum(axis=1)
    growth = _GROWTH[enough.argmax() if enough.any() else -1, 0]
    checks = growth * (sums.alone[-1] / edges(sums.bands)[1]).sum()
    return math.ceil(float(f"{checks:.2g}"))
