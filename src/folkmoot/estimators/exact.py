"""Exact bounds on a share from a random sample, and what they say about a budget.

SciPy is slow to import, so each function imports it when it is called.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from typing import Literal, NamedTuple

BudgetStatus = Literal["kept", "exceeded", "unproven"]

# The confidence of each one-sided bound where the policy names none.
CONFIDENCE = 0.95
# A sample "would probably settle it" if it does so this often.
_POWER = 0.8
# Nobody would review a larger sample than this.
LARGEST_SAMPLE = 20_000


class Bounds(NamedTuple):
    """A lower and an upper bound on a share, each from 0 to 1."""

    low: float
    high: float


def budget_status(bounds: Bounds, budget: float) -> BudgetStatus:
    """Say whether the bounds show that the error is within the budget, show that it is over, or neither."""
    return "exceeded" if bounds.low > budget else "kept" if bounds.high <= budget else "unproven"


def binomial_bounds(
    hits: float, size: float, confidence: float = CONFIDENCE, *, unanswered: float = 0
) -> Bounds:
    """Clopper-Pearson bounds on a chance, from `hits` in `size` independent draws.

    Each bound is one-sided at `confidence`. The `unanswered` draws are part of `size`: they count as hits
    for the upper bound and as misses for the lower one. The counts may be effective ones, with fractions.
    """
    from scipy.special import betaincinv

    most = hits + unanswered
    return Bounds(
        float(betaincinv(hits, size - hits + 1, 1 - confidence)) if hits > 0 else 0.0,
        float(betaincinv(most + 1, size - most, confidence)) if most < size else 1.0,
    )


def hypergeometric_bounds(
    hits: int, size: int, population: int, confidence: float = CONFIDENCE, *, unanswered: int = 0
) -> Bounds:
    """Exact bounds on the share of hits in a `population`, from `size` of it drawn without replacement.

    `confidence` and `unanswered` mean what they do in `binomial_bounds`.
    """
    if not size:
        return Bounds(0.0, 1.0)
    risk, most, totals = 1 - confidence, hits + unanswered, range(population + 1)
    # The totals that are too small come first, and those that are too large come last.
    low = bisect_left(totals, True, key=lambda n: 1 - _at_most(hits - 1, size, n, population) > risk + 1e-9)
    high = bisect_left(totals, True, key=lambda n: _at_most(most, size, n, population) < risk - 1e-9) - 1
    return Bounds(low / population, high / population)


def _at_most(hits: int, size: int, total: int, population: int) -> float:
    """The chance of at most `hits` in a sample of `size`, from a population that holds `total`."""
    import numpy as np
    from scipy.special import betaln  # scipy.stats has this function, but takes a second to import

    if hits >= min(size, total):
        return 1.0
    found = np.arange(max(0, size - population + total), hits + 1)

    def log_ways(n: int, k: np.ndarray) -> np.ndarray:
        return np.asarray(-np.log1p(n) - betaln(n - k + 1, k + 1))

    ways = log_ways(total, found) + log_ways(population - total, size - found)
    return float(np.exp(ways - log_ways(population, np.array(size))).sum())


def sample_size(
    error: float, budget: float, confidence: float = CONFIDENCE, *, population: int | None = None
) -> int:
    """How large a sample would probably show on which side of `budget` a true `error` lies.

    A sample of that size settles it about 4 times in 5. The size is at most the `population`, and at most
    `LARGEST_SAMPLE`, which is the answer for an error too close to the budget to tell them apart.
    """
    import numpy as np
    from scipy.special import bdtr, bdtrik

    if error > budget:  # to show that errors are many is to show that right decisions are few
        error, budget = 1 - error, 1 - budget
    sizes = np.arange(10, LARGEST_SAMPLE + 1, 10)
    allowed = np.floor(np.nan_to_num(bdtrik(1 - confidence, sizes, budget)))
    settles = (bdtr(allowed, sizes, budget) <= 1 - confidence) & (bdtr(allowed, sizes, error) >= _POWER)
    size = int(sizes[settles.argmax()]) if settles.any() else LARGEST_SAMPLE
    if not population:
        return size
    # Drawing without replacement tells more, the more of the population it covers.
    return min(population, 10 * math.ceil(size * population / (size + population - 1) / 10))


def weighted_bounds(hits: float, weight: float, squares: float, confidence: float = CONFIDENCE) -> Bounds:
    """Approximate bounds on the share `hits / weight`, from answers of unequal weight.

    `squares` is the sum of the squared weights. These are the Clopper-Pearson bounds at Kish's effective
    sample size (Korn and Graubard, 1998), so they are exact when the weights are equal.
    """
    if weight <= 0 or squares <= 0:
        return Bounds(0.0, 1.0)
    size = weight**2 / squares
    return binomial_bounds(size * min(1.0, max(0.0, hits / weight)), size, confidence)
