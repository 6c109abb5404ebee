"""The report's plots over time."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from folkmoot.reporting.figures import Figures, Period
from folkmoot.reporting.plot import BLUE, GREEN, GREY, ORANGE, Axis, Line, percent_axis, plot

_DAY = 86_400


def charts(report: Figures) -> list[tuple[str, str]]:
    """Each plot's title and its SVG, which is safe to put in a page. With no cases there are none."""
    periods = [period for period in report.periods if period.cases]
    if not periods:
        return []
    ends = list(accumulate(period.cases for period in periods))
    time = _time_axis(periods, ends)
    shares = [(at, period.decided_alone / period.cases) for at, period in zip(ends, periods, strict=True)]
    title = "Share of cases decided alone"
    found = [(title, plot(title, [Line("Decided alone", shares, BLUE)], time, percent_axis(1)))]
    errors = [(at, period.error) for at, period in zip(ends, periods, strict=True) if period.error]
    if errors:
        lines = [
            Line("Estimate", [(at, e.estimate) for at, e in errors if e.estimate is not None], BLUE),
            Line("At most", [(at, error.high) for at, error in errors], ORANGE),
            Line("At least", [(at, error.low) for at, error in errors], GREEN),
        ]
        if budget := report.max_error:
            lines.append(Line("Budget", [(time.ticks[0], budget), (time.ticks[-1], budget)], GREY, True))
        # The first bounds are close to 100% and would flatten the rest, so they may be off the plot.
        top = max(2 * min(error.high for _, error in errors), errors[-1][1].high, 1.5 * (budget or 0))
        title = "Measured error so far"
        found.append((title, plot(title, lines, time, percent_axis(min(1, top)))))
    return found


def _time_axis(periods: Sequence[Period], ends: Sequence[int]) -> Axis:
    """Spaced by cases, not by the clock, which would squeeze a file's rows or a busy hour into one stroke."""
    span = (periods[-1].end - periods[0].start).total_seconds()
    forms = ((365 * _DAY, "%b %Y"), (3 * _DAY, "%d %b"), (_DAY / 2, "%a %H:%M"), (180, "%H:%M"))
    form = next((form for least, form in forms if span >= least), "%H:%M:%S")

    def label(at: float) -> str:
        place = bisect_left(ends, at)
        period = periods[place]
        return (period.end - (period.end - period.start) * (ends[place] - at) / period.cases).strftime(form)

    return Axis([ends[-1] * n / 3 for n in range(4)], label, "Time (UTC), spaced by the number of cases")
