"""The exact estimators, against scipy.stats."""

import pytest
from scipy import stats

from folkmoot.estimators.exact import (
    Bounds,
    binomial_bounds,
    budget_status,
    hypergeometric_bounds,
    sample_size,
)


@pytest.mark.parametrize(
    ("hits", "size", "population"), [(0, 50, 300), (3, 200, 5000), (20, 20, 90), (4, 40, 40)]
)
def test_the_bounds_are_the_last_totals_that_the_sample_does_not_rule_out(hits, size, population):
    low, high = [round(end * population) for end in hypergeometric_bounds(hits, size, population, 0.9)]
    allowed = [
        total
        for total in range(min(population, 400) + 1)
        if min(
            stats.hypergeom.cdf(hits, population, total, size),
            stats.hypergeom.sf(hits - 1, population, total, size),
        )
        > 0.1
    ]
    assert (low, high) == (allowed[0], allowed[-1])
    assert binomial_bounds(hits, size, 0.95) == pytest.approx(stats.binomtest(hits, size).proportion_ci(0.9))


def test_unanswered_cases_only_widen_the_bounds():
    assert binomial_bounds(2, 100, unanswered=5) == (
        binomial_bounds(2, 100).low,
        binomial_bounds(7, 100).high,
    )


@pytest.mark.parametrize(("error", "status"), [(0.015, "kept"), (0.1, "exceeded")])
def test_the_suggested_size_settles_it_four_times_in_five(error, status):
    size = sample_size(error, 0.05)
    settling = [n for n in range(size + 1) if budget_status(binomial_bounds(n, size), 0.05) == status]
    assert 0.8 <= stats.binom.pmf(settling, size, error).sum() < 0.9
    assert budget_status(Bounds(0.04, 0.06), 0.05) == "unproven"
