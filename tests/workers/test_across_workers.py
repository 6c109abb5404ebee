"""What must hold for all workers together: the error budget, a provider's rate and a run's spend cap."""

import asyncio
import random
import time
from collections import Counter
from pathlib import Path

import pytest

from folkmoot import Item
from folkmoot.operations.base import runtime_of
from folkmoot.replay import read_records
from folkmoot.runs.rows import RunRows
from folkmoot.runs.spend import units
from folkmoot.store.runs import Limits
from tests.support.councils import item
from tests.support.servers import MockServer
from tests.support.workers import Fleet

pytestmark = pytest.mark.postgres

SHARED = Path(__file__).parents[3] / "shared/data/votes/questions.jsonl.gz"
HTTP_AGENT = '[[agents]]\nname = "paid"\nkind = "http"\nurl = "{}"\n{}'


def simulated():
    """Five agents of different skill, which all do worse on the same hard cases."""
    rng = random.Random(1)
    for _ in range(1500):
        truth, other = rng.sample(["yes", "no"], 2)
        hard = rng.random() < 0.35
        chances = {name: 0.55 if hard else 0.99 - 0.03 * rank for rank, name in enumerate("abcde")}
        votes = {
            name: [truth if rng.random() < chance else other, min(1, chance + rng.uniform(-0.15, 0.15))]
            for name, chance in chances.items()
        }
        yield ["yes", "no"], None, truth, votes


def shared():
    if not SHARED.exists():
        pytest.skip("../shared is absent")
    records = read_records(SHARED)
    for record in random.Random(1).sample(records, min(2000, len(records))):
        votes = {vote.agent: [vote.position, vote.confidence] for vote in record.votes}
        yield record.options, record.category, record.truth, votes


@pytest.mark.parametrize(("source", "budget"), [(simulated, 0.08), (shared, 0.15)])
async def test_the_error_budget_holds(postgres_url, tmp_path, source, budget):
    rows = list(source())
    agents = sorted({name for *_, votes in rows for name in votes})
    # Which worker sees what when differs from run to run, so the promise is asked for in 99 runs of 100.
    policy = f'kind = "error-budget"\nmax_error = {budget}\nconfidence = 0.99'
    names = [f"agent{rank}" for rank in range(len(agents))]
    counts, todo = Counter(), enumerate(rows)
    with Fleet(tmp_path, postgres_url, policy, names) as fleet:
        async with fleet.council() as council:
            workers = await fleet.start(3)

            async def caller():
                for number, (options, category, truth, votes) in todo:
                    said = {name: votes.get(agent, [None]) for name, agent in zip(names, agents, strict=True)}
                    case = await council.dispatch(Item(str(number), "", options, category, {"votes": said}))
                    if case.status == "review":
                        await council.resolve(case.id, truth, reviewer="answer-key")
                    else:
                        counts.update(alone=1, wrong=case.decision != truth)

            await asyncio.gather(*[caller() for _ in range(96)])
        assert {call.pid for call in fleet.calls()} == {worker.pid for worker in workers}
    print(f"{counts['alone']} of {len(rows)} decided alone, {counts['wrong']} of them wrongly.")
    assert counts["alone"] > len(rows) / 10
    assert counts["wrong"] <= budget * counts["alone"]


async def test_a_providers_rate_and_a_runs_cap_count_every_workers_calls(postgres_url, tmp_path):
    times = []

    def reply(_):
        times.append(time.monotonic())
        return {"position": "yes"}

    with MockServer(reply) as provider:
        agent = HTTP_AGENT.format(provider.url, "requests_per_minute = 600\ncall_price = 0.01")
        with Fleet(tmp_path, postgres_url, agents="a", more=agent) as fleet:
            async with fleet.council() as council:
                await fleet.start(3, "--concurrency", "8")
                rows = RunRows(await runtime_of(council), "run", hold=False, measuring=False, dry_run=False)
                await council.store.runs.start("run", Limits(units(0.5)))
                jobs = [job async for job in rows.jobs([[item(str(n), f"Row {n}") for n in range(60)]])]
                started = time.monotonic()
                await asyncio.gather(*map(rows.hear, jobs))
                assert (len(times), await council.store.runs.spent("run")) == (50, units(0.5))
        assert len({call.pid for call in fleet.calls()}) > 1
    # Ten a second, after a first ten at once. A slow machine only makes calls later.
    assert all(at - started >= (count - 10) / 10 - 0.01 for count, at in enumerate(sorted(times), 1))
