"""Limits on the recall and precision of single options. All panels here are simulated."""

import random

import pytest

from folkmoot import ConfigError, ErrorBudget, Task
from folkmoot.batch import Run
from tests.support.unanimous import OPTIONS, council_of, items, play


async def test_a_misspelt_option_decides_nothing():
    rng = random.Random(0)
    async with council_of(0, ErrorBudget(0.15, min_recall={"No": 0.9})) as council:
        assert not (await play(council, items(rng, 60, 0)))["alone"]
        assert "'No'" in (await council.decide(next(items(rng, 1, 0)))).verdict.rationale
        with pytest.raises(ConfigError, match="'No'"):
            await Run(council, "file").decide(list(items(rng, 60, 0)))


async def test_a_limit_for_another_tasks_option_holds_nothing_back():
    tasks = [Task("a", options=OPTIONS), Task("b", options=["fraud", "other"])]
    async with council_of(0, ErrorBudget(0.15, min_recall={"fraud": 0.9}), tasks=tasks) as council:
        assert (await play(council, items(random.Random(0), 80, 0, task="a")))["alone"] > 40


@pytest.mark.parametrize("limits", [0.9, {"no": 1}, {"no": 95}, {"no": "0.9"}])
def test_a_wrong_limit_is_refused(limits):
    with pytest.raises(ConfigError, match="such as"):
        ErrorBudget(0.05, min_recall=limits)
