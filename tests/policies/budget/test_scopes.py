"""Automation is earned by each task, run and category on its own answers. All panels here are simulated."""

import random

import pytest

from benchmarks.promise import OPTIONS, Simulation, independent, trial
from folkmoot import ErrorBudget, Task
from folkmoot.batch import Run
from folkmoot.policies.budget import refit
from tests.support.unanimous import council_of, finish, items, play

TASKS = [Task("easy", options=OPTIONS), Task("hard", options=OPTIONS)]


@pytest.mark.parametrize("options", [OPTIONS, ("keep", "drop")])
async def test_an_easy_file_proves_nothing_for_live_cases(options):
    rng = random.Random(0)
    async with council_of(0) as council:
        assert (await finish(council, Run(council, "easy"), items(rng, 300, 0))).decided > 200
        assert not (await play(council, items(rng, 150, 0.15, options)))["alone"]


async def test_live_cases_prove_nothing_for_a_file():
    rng = random.Random(0)
    async with council_of(0) as council:
        assert (await play(council, items(rng, 150, 0)))["alone"] > 70
        assert (await finish(council, Run(council, "hard"), items(rng, 300, 0.15))).decided == 0


async def test_each_task_has_its_own_warm_up():
    rng = random.Random(0)
    async with council_of(0, tasks=TASKS) as council:
        assert (await play(council, items(rng, 150, 0, task="easy")))["alone"] > 70
        assert not (await play(council, items(rng, 44, 0, task="hard")))["alone"]
        assert "decides cases alone" in council.policy.describe("easy")
        assert "44 of at least 45" in council.policy.describe("hard")


@pytest.mark.parametrize("hard", [{"category": "hard"}, {"category": "easy", "options": ("keep", "drop")}])
async def test_an_easy_start_does_not_vouch_for_another_kind_of_case(hard):
    over = 0
    for seed in range(10):
        rng = random.Random(seed)
        async with council_of(seed) as council:
            count = await play(council, [*items(rng, 80, 0, category="easy"), *items(rng, 150, 0.2, **hard)])
        over += count["wrong"] > 0.05 * count["alone"]
    assert over <= 1


async def test_sets_of_options_that_do_not_recur_share_one_test():
    rng = random.Random(0)
    cases = [item for n in range(150) for item in items(rng, 1, 0, (f"a{n}", f"b{n}"))]
    async with council_of(0) as council:
        assert (await play(council, cases))["alone"] > 70


async def test_small_categories_borrow_strength():
    total = await trial("30 categories", 0.05, runs=6, cases=1200)
    assert total["alone"] > 0.5 * total["cases"]


async def test_a_category_is_one_in_any_letter_case():
    rng = random.Random(0)
    async with council_of(0) as council:
        await play(council, items(rng, 100, 0, category="refund"))
        assert (await play(council, items(rng, 10, 0, category="Refund")))["alone"] >= 8


async def test_corrections_to_the_panels_answer_earn_nothing():
    rng = random.Random(0)
    async with council_of(0) as council:
        for item in items(rng, 300, 0.2):
            assert (await council.decide(item)).status == "review"
            await council.resolve(item.id, item.data["truth"], reviewer="ops")
            if item.data["vote"] != item.data["truth"]:
                await council.correct(item.id, item.data["vote"], reviewer="lead")


async def test_a_failed_refit_stops_automation_and_says_why(monkeypatch):
    def fail(given):
        raise MemoryError

    simulation = Simulation(ErrorBudget(0.05))
    async with simulation.council as council:
        await simulation.play(independent, 200)
        with monkeypatch.context() as patch:
            patch.setattr(refit, "refit", fail)
            cases = await simulation.play(independent, 100)
            assert {case.verdict.reason for case in cases[40:]} == {"refit_failed"}
            assert "MemoryError" in (await council.report()).policy_status
        assert sum(case.status == "decided" for case in await simulation.play(independent, 100)) > 50


async def test_the_seed_draws_a_runs_first_sample():
    async def first_sample(seed):
        async with council_of(seed) as council:
            run = Run(council, "file")
            await run.decide(list(items(random.Random(0), 300, 0)))
            return {case.id for case in await run.queue()}

    one, again, another = [await first_sample(seed) for seed in (1, 1, 2)]
    assert one == again
    assert len(one & another) < len(one) / 2
