"""The interval's coverage, on simulated runs that are each read 30 times."""

import numpy as np
import pytest

from folkmoot.estimators.chances import band_of, odds_against
from folkmoot.reporting.counts import Band, Counts, Span
from folkmoot.reporting.error import measure

READINGS = 30


def steady(random, reading, size):
    return np.full(size, 0.05), np.full(size, 0.05)


def riskier_checked_more(random, reading, size):
    risk = random.choice([0.005, 0.02, 0.06, 0.15, 0.3], size, p=[0.4, 0.25, 0.2, 0.1, 0.05])
    return np.clip(risk * 3.4, 0.02, 1), risk


def errors_where_nobody_looks(random, reading, size):
    chance = random.choice([0.02, 0.5], size, p=[0.3, 0.7])
    return chance, np.where(chance < 0.1, 0.3, 0)


def breaks_as_checks_thin_out(random, reading, size):
    return np.full(size, max(0.02, 0.8**reading)), np.full(size, 0.01 if reading < 20 else 0.3)


def noise(random, reading, size):
    return np.full(size, 0.2), np.full(size, 0.5)


def run(world, seed, size=200, ducks=None):
    """The spans, and the true error at each reading. A reviewer who `ducks` leaves half the errors."""
    random = np.random.default_rng(seed)
    spans, truths, alone, missed = [], [], 0, 0
    for reading in range(READINGS):
        chance, risk = world(random, reading, size)
        wrong, checked = random.random(size) < risk, random.random(size) < chance
        ducked = checked & wrong & (random.random(size) < 0.5) & bool(ducks)
        counts = Counts(cases=size, alone=int((~checked).sum()))
        for value in np.unique(chance):
            odds, here = odds_against(value), chance == value
            kinds = [checked & ~wrong, checked & wrong & ~ducked, ducked & (ducks == "lost")]
            sums = [part for kind in kinds for part in np.array([1, odds]) * (here & kind).sum()]
            counts.bands[band_of(value)] = Band(int((here & ~checked).sum()), *sums)
        counts.hidden = int(ducked.sum()) if ducks == "open" else 0
        spans.append(Span(reading, reading, counts))
        alone, missed = alone + counts.alone, missed + (wrong & ~checked).sum()
        truths.append(missed / max(1, alone))
    return spans, truths


@pytest.mark.parametrize(
    ("world", "ducks"),
    [
        (steady, None),
        (riskier_checked_more, None),
        (errors_where_nobody_looks, None),
        (breaks_as_checks_thin_out, None),
        (noise, None),
        (noise, "lost"),
        (noise, "open"),
    ],
)
def test_every_reading_covers_the_truth_in_nine_runs_of_ten(world, ducks):
    runs, failed = 120, 0
    for seed in range(runs):
        spans, truths = run(world, seed, ducks=ducks)
        readings = zip(measure(spans, 0.9)[1], truths, strict=True)
        failed += any(found and not found.low <= truth <= found.high for found, truth in readings)
    assert failed <= 0.1 * runs


def test_the_estimate_is_of_the_cases_decided_alone_not_of_the_checks():
    spans, truths = run(riskier_checked_more, 0, size=5000)
    error = measure(spans, 0.9)[0]
    assert error.wrong / error.checks > 3 * truths[-1]
    assert error.interval.estimate == pytest.approx(truths[-1], rel=0.15)


def test_it_is_about_twice_as_wide_as_an_interval_that_may_be_read_once():
    spans, truths = run(steady, 0, size=1000)
    error = measure(spans, 0.9)[0]
    once = 2 * 1.645 * np.sqrt(truths[-1] * (1 - truths[-1]) / error.checks)
    assert error.interval.high - error.interval.low < 2.1 * once


def test_it_says_how_many_more_checks_are_needed():
    def clean(checks):
        band = Band(alone=19 * checks, right=checks, right_odds=19.0 * checks)
        return measure([Span(0, 0, Counts(alone=band.alone, bands={band_of(0.05): band}))], 0.9).error

    early = clean(10)
    assert early.status == "not_enough_evidence"
    assert clean(10 + early.more_checks).status == "measured"
    assert clean(10 + early.more_checks // 2).status == "not_enough_evidence"
