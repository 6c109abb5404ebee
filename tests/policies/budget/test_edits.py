"""What an edit to an agent does to the automation that has been earned. All panels here are simulated."""

import random

import pytest

from folkmoot.batch import Run
from tests.support.unanimous import council_of, finish, items, play


async def test_an_edit_to_one_agent_leaves_the_others_their_standing(tmp_path):
    rng = random.Random(0)
    async with council_of(0, store=tmp_path / "a.db") as council:
        await play(council, items(rng, 200, 0))
    async with council_of(0, versions="211", store=tmp_path / "a.db") as council:
        assert 20 < (await play(council, items(rng, 50, 0)))["alone"] < 45
        assert "Spot checks are frequent" in council.policy.describe()
        await play(council, items(rng, 200, 0))
        assert "Spot checks are frequent" not in council.policy.describe()


async def test_answers_on_the_old_versions_backlog_do_not_end_a_probation(tmp_path):
    rng = random.Random(0)
    async with council_of(0, store=tmp_path / "a.db") as council:
        backlog = [await council.decide(item) for item in items(rng, 60, 0)]
        await play(council, items(rng, 100, 0))
    async with council_of(0, versions="211", store=tmp_path / "a.db") as council:
        await play(council, items(rng, 1, 0))
        for case in backlog:
            await council.resolve(case.id, case.item.data["truth"], reviewer="ops")
        assert "Spot checks are frequent" in council.policy.describe()


async def test_a_run_proves_a_changed_panel_again(tmp_path):
    rng = random.Random(0)
    rows = list(items(rng, 300, 0))
    async with council_of(0, store=tmp_path / "a.db") as council:
        assert (await finish(council, Run(council, "file"), rows)).decided > 200
    async with council_of(0, versions="222", store=tmp_path / "a.db") as council:
        run = Run(council, "file")
        await run.decide([*rows, *items(rng, 300, 0)])
        assert not any(result.status == "decided" for _, result in list(run.results())[300:])


@pytest.mark.parametrize("cases_before_qualify", [0, 5])
async def test_qualify_carries_the_evidence_over_an_edit_to_every_agent(tmp_path, cases_before_qualify):
    rng = random.Random(0)
    async with council_of(0, store=tmp_path / "a.db") as council:
        await play(council, items(rng, 200, 0))
    async with council_of(0, versions="222", store=tmp_path / "a.db") as council:
        await play(council, items(rng, cases_before_qualify, 0))
        await council.qualify()
        assert (await play(council, items(rng, 35, 0)))["alone"] > 15
