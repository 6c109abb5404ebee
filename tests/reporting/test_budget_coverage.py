"""The budget's bounds on simulated stores, each read again and again as cases, samples and answers arrive.

`benchmarks/report_coverage.py` runs the same simulation at full size.
"""

import numpy as np

from benchmarks.report_coverage import failures
from folkmoot.reporting.counts import Option
from folkmoot.reporting.options import option_reports


def test_each_bound_holds_at_every_reading_in_nine_stores_of_ten():
    low, high, settled = failures(40)
    assert max(low, high) <= 4
    assert settled >= 12


def test_recall_and_precision_hold_the_truth_in_nine_reports_of_ten():
    random, misses = np.random.default_rng(0), np.zeros(2)
    for _ in range(400):
        chance = random.choice([0.05, 0.3])
        odds, cases = (1 - chance) / chance, random.multinomial(2000, [0.7, 0.08, 0.02, 0.2]).reshape(2, 2)
        checks = random.binomial(cases, chance)
        alone, options = cases - checks, {}
        for row, name in enumerate("ab"):
            checked = dict(zip("ab", (odds * checks[row]).tolist(), strict=True))
            sums = int(alone[row].sum()), int(checks[:, row].sum()), checked, odds**2 * checks[row].sum()
            options[name] = Option(*sums)
        rare = option_reports(None, "ab", options, 0.9, False)[1]
        recall, precision = 1 - alone[0, 1] / cases[:, 1].sum(), alone[1, 1] / alone[1].sum()
        misses += [
            not one.low <= truth <= one.high
            for one, truth in ((rare.recall, recall), (rare.precision, precision))
        ]
    assert misses.max() <= 40
