"""The counts over time: which stretches a period takes, and what a snapshot keeps of them."""

import math
import random

import pytest

from folkmoot.reporting.timeline import Timeline

DAY = 86_400


def arrivals(count, a_day, chance):
    """Times of submission in the order of the verdicts, some of which come late."""
    return [(n + 10 - chance.random() * chance.choice([1, 1, 5])) * DAY / a_day for n in range(count)]


def counted(timeline, times):
    for at in times:
        timeline.to_change(at).cases += 1
    return timeline


@pytest.mark.parametrize("a_day", [30, 700, 9000])
def test_every_period_adds_up_while_cases_arrive_and_snapshots_are_restored(a_day):
    chance, timeline, seen = random.Random(a_day), Timeline(), []
    times = arrivals(12_000, a_day, chance)
    for first in range(0, len(times), 500):
        batch = times[first : first + 500] + chance.sample(times[: first + 500], 5)
        seen += batch
        counted(timeline, batch)
        for start, end in (sorted(chance.sample(seen, 2)), (-math.inf, math.inf)):
            inside, cut = timeline.within(start, end), timeline.cut_by(start, end)
            in_cut = sum(one.start <= at <= one.end for one in cut for at in seen if start <= at < end)
            assert sum(one.cases for one in inside) + in_cut == sum(start <= at < end for at in seen)
            assert len(inside) <= 65 and len(cut) <= 2
        snapshot = timeline.snapshot()
        if chance.random() < 0.4:
            timeline = Timeline(snapshot)
    assert timeline.snapshot() == counted(Timeline(), seen).snapshot()


@pytest.mark.parametrize("a_day", [30, 700, 9000])
def test_a_period_of_whole_days_cuts_only_small_stretches(a_day):
    timeline = counted(Timeline(), arrivals(60_000, a_day, random.Random(0)))
    sizes = {one.cases for one in timeline if one.start // DAY != one.end // DAY}
    assert max(sizes, default=0) <= 110
    assert a_day < 100 or max(one.cases for one in timeline) >= 300


def test_what_a_report_was_given_does_not_change_under_it():
    timeline = counted(Timeline(), [1.0, 2.0])
    given = timeline.within(0, 9)
    assert (counted(timeline, [1.5]).within(0, 9)[0].cases, given[0].cases) == (3, 2)


def test_a_damaged_snapshot_is_refused_at_once():
    with pytest.raises(ValueError, match="damaged"):
        Timeline(counted(Timeline(), [1.0]).snapshot()[:-1])
