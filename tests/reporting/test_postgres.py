"""A store gives the same report on PostgreSQL as on SQLite."""

import asyncio
import random

import pytest

from folkmoot.replay import simulate
from folkmoot.store.copy import copy
from tests.reporting.test_budget import Limited
from tests.reporting.test_report import spelled
from tests.support.councils import council_of, item

pytestmark = pytest.mark.postgres


async def test_every_period_has_the_same_report_on_both_databases(store_path, postgres_url):
    chance, policy = random.Random(0), Limited(spot_check=0.2)
    async with council_of(spelled(), policy=policy, store=store_path) as council:
        items = [item(str(n), chance.choice(["yyy", "yyy", "yyn"])) for n in range(120)]
        await simulate(council, [(one, "yes") for one in items])
        sample = await council.draw_sample(10)
        for id in sample.case_ids[1:]:
            await council.resolve(id, "yes", reviewer="ops")
        times = [case.created_at for case in await council.cases(order="oldest", limit=120)]
        periods = [(None, None), (times[3], None), (None, times[70]), (times[20], times[97])]
        expected = [await council.report(since=since, until=until) for since, until in periods]
        await asyncio.to_thread(copy, council.store.database, postgres_url)
    assert [report.cases for report in expected] == [120, 117, 70, 77]
    async with council_of([], policy=policy, store=postgres_url) as council:
        assert [await council.report(since=since, until=until) for since, until in periods] == expected
        await council.resolve(sample.case_ids[0], "no", reviewer="ops")
        await council.rebuild()
        answered = await council.report()
    assert (answered.budget.known_errors, answered.budget.samples, answered.samples_waiting) == (1, 1, 0)
    async with council_of([], policy=policy, store=postgres_url) as council:  # from the snapshot
        assert await council.report() == answered
