"""How often the report's bounds miss the true error: `python benchmarks/report_coverage.py 1000`.

Each simulated store is read 6 times. Spot checks have unequal chances, reviewers leave some wrong cases
unanswered, some errors are corrected, and samples are drawn again and again over all the cases so far.
"""

import sys

import numpy as np

from folkmoot.estimators.chances import band_of, odds_against
from folkmoot.reporting.budget import DrawnSample, budget_report
from folkmoot.reporting.counts import Band, Counts, Span
from folkmoot.reporting.error import measure

READINGS, CASES, BUDGET, CONFIDENCE = 6, 2_000, 0.05, 0.9


def read_one_store(seed: int) -> tuple[bool, bool, bool]:
    """Whether the lower bound ever failed, whether the upper one did, and whether a status was reached."""
    random = np.random.default_rng(seed)
    error, checks = random.choice([0.015, 0.04, 0.05, 0.06, 0.12]), random.choice([0.02, 0.1, 0.3])
    ducked, corrected, sampled = random.choice([0, 0.2]), random.choice([0, 0.3]), random.choice([0, 0.6])
    spans: list[Span] = []
    samples: list[DrawnSample] = []
    decided = wrong = 0
    low = high = settled = False
    for reading in range(READINGS):
        counts = Counts()
        for chance, risk in ((checks, error / 2), (2 * checks, 1.5 * error)):
            errors = random.binomial(CASES // 2, risk)
            caught, right = random.binomial([errors, CASES // 2 - errors], chance).tolist()
            lost, odds, alone = (
                random.binomial(caught, ducked),
                odds_against(chance),
                CASES // 2 - caught - right,
            )
            sums = [part for count in (right, caught - lost, lost) for part in (count, count * odds)]
            counts.bands[band_of(chance)] = Band(alone, *sums)
            counts.alone += alone
            counts.known += random.binomial(errors - caught, corrected)
            wrong += errors - caught
        counts.volunteered = counts.known
        decided += counts.alone
        spans.append(Span(reading, reading, counts))
        if random.random() < sampled:
            found = int(random.hypergeometric(wrong, decided - wrong, 400))
            unanswered = random.binomial(found, ducked)
            samples.append(
                DrawnSample(None, None, 0, reading + 1, decided, 400, found - unanswered, unanswered)
            )
        report = budget_report(spans, measure(spans, CONFIDENCE), samples, BUDGET)
        low |= report.low > wrong / decided + 1e-9
        high |= report.high < wrong / decided - 1e-9
        settled |= report.status != "unproven"
    return low, high, settled


def failures(stores: int) -> list[int]:
    """For each finding of `read_one_store`, the number of stores in which it came about."""
    return [sum(found) for found in zip(*map(read_one_store, range(stores)), strict=True)]


if __name__ == "__main__":
    stores = int(sys.argv[1]) if sys.argv[1:] else 1000
    low, high, settled = failures(stores)
    print(f"Of {stores:,} stores, the lower bound ever failed in {low} and the upper one in {high}.")
    print(f"Each may fail in {1 - CONFIDENCE:.0%}. {settled} stores were at some time kept or exceeded.")
