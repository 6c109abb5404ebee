"""The simulations of benchmarks/month.py, on one seed each."""

import runpy
from pathlib import Path
from types import SimpleNamespace

simulate = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/month.py")))


async def test_history_lets_most_of_the_first_live_cases_be_decided_alone():
    alone, wrong = await simulate.from_history(0, live_error=0.01)
    assert alone >= 120
    assert wrong <= 0.05 * alone


async def test_automation_stops_soon_if_live_cases_are_much_worse_than_history():
    _, wrong = await simulate.from_history(0, live_error=0.2, live=300)
    assert wrong <= 25


async def test_an_edit_leaves_most_of_the_automation():
    _, (decided, wrong, _) = await simulate.month(0, weeks=2, days=2, cases=150, reviews=150)
    assert decided >= 0.4 * 300
    assert wrong <= 0.05 * decided
