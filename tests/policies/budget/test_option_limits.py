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


def with_fraud(rng, count, share, caught=1.0):
    """The panel says "no" to the share `caught` of the cases that deserve it, and "yes" to all the rest."""
    for item in items(rng, count, 0):
        truth = "no" if rng.random() < share else "yes"
        yield item.replace(data={"truth": truth, "vote": truth if rng.random() < caught else "yes"})


async def test_a_perfect_panel_earns_automation_under_a_strict_recall():
    rng = random.Random(0)
    async with council_of(0, ErrorBudget(0.05, min_recall={"no": 0.95}, learn_text=False)) as council:
        await council.learn([(item, item.data["truth"]) for item in with_fraud(rng, 1200, 0.05)])
        assert (await play(council, with_fraud(rng, 200, 0.05)))["alone"] > 40


@pytest.mark.parametrize(
    ("min_recall", "least", "most"), [({"no": 0.9}, 0.9, 1), ({}, 0.5, 1), ({"no": 0}, 0, 0.5)]
)
async def test_an_option_that_the_panel_mostly_misses_keeps_its_recall(min_recall, least, most):
    cases = list(with_fraud(random.Random(1), 800, 0.1, caught=0.2))
    async with council_of(0, ErrorBudget(0.2, min_recall=min_recall, learn_text=False)) as council:
        missed = (await play(council, cases))["wrong"]
    assert least <= 1 - missed / sum(item.data["truth"] == "no" for item in cases) <= most


async def test_a_limit_on_precision_holds_back_only_its_option():
    cases = [
        item.replace(data={**item.data, "vote": "no"}) if n % 10 == 0 else item
        for n, item in enumerate(items(random.Random(0), 400, 0))
    ]
    async with council_of(0, ErrorBudget(0.15, min_precision={"no": 0.98}, learn_text=False)) as council:
        await play(council, cases)
        decided = await council.cases("decided", limit=400)
    assert {case.decision for case in decided} == {"yes"}
    assert len(decided) > 100
