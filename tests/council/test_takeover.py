"""What still holds when a case is retried, resumed or judged by a process with another config."""

import asyncio
import subprocess
import sys

import pytest

from folkmoot import Quorum, Rule
from folkmoot.testing import ScriptedAgent
from tests.support.councils import DOWN, YES, HeldAgent, council_of, item, panel, reaches
from tests.workers.test_workers import working

# The first process's agents and settings, and the reason for which they hold the case.
STRICT = {
    "rule": lambda agent: ([agent], {"rules": [Rule.on("text", contains="parcel")]}),
    "veto": lambda agent: ([agent, ScriptedAgent("legal", DOWN, veto=["yes"])], {}),
    "no_quorum": lambda agent: ([agent, HeldAgent("b")], {"quorum": 2}),
    "shadow": lambda agent: ([agent], {"shadow": True}),
}


@pytest.mark.parametrize("reason", STRICT)
async def test_a_resumed_case_keeps_the_guards_of_the_process_that_took_it_in(reason, store_path):
    agents, settings = STRICT[reason](HeldAgent("a"))
    first = council_of(agents, store=store_path, **settings)
    await first.submit(item())
    await first.close(finish=False)
    async with council_of(panel(YES), store=store_path) as second:
        case = await second.decide(item())
    assert (case.status, case.verdict.reason) == ("review", reason)


@pytest.mark.postgres
async def test_a_worker_with_an_older_config_obeys_the_callers_guards(postgres_url):
    async with working(panel(YES), postgres_url):
        for reason, strict in STRICT.items():
            agents, settings = strict(HeldAgent("a"))
            async with council_of(agents, store=postgres_url, **settings) as caller:
                case = await caller.dispatch(item(reason))
            assert (case.status, case.verdict.reason) == ("review", reason)


async def test_a_retry_without_the_rule_does_not_free_the_case(store_path):
    async with council_of(panel(YES, DOWN), store=store_path, rules=[Rule("x", lambda _: True)]) as council:
        await council.decide(item())
    async with council_of(panel(YES, YES), store=store_path) as council:
        case = await council.retry("1")
    assert (case.turnout, case.status, case.verdict.reason) == ("2 of 2 voted", "review", "rule")


async def test_a_renamed_agent_does_not_vote_twice(store_path):
    async with council_of(panel(YES, DOWN), store=store_path) as council:
        await council.decide(item())
    renamed = [ScriptedAgent("renamed", YES), ScriptedAgent("b", DOWN)]
    async with council_of(renamed, store=store_path, policy=Quorum(2)) as council:
        case = await council.retry("1")
    assert (case.status, case.verdict.reason, case.turnout) == ("review", "no_quorum", "1 of 3 voted")
    assert case.ballots[0].failure.cause == "unseated"


# Each start submits the same cases and waits for them. The bystanders are still running when it dies.
PROGRAM = """
import asyncio, os, sys
from folkmoot import Council, FunctionAgent, Item, Unanimous
from folkmoot.store.sql import SqlStore

async def vote(item):
    await asyncio.sleep(0.05 if item.id == "fatal" else 0.15)
    return os._exit(9) if item.id == "fatal" else "yes"

async def main():
    store = SqlStore(sys.argv[1], lease=0.3)
    async with Council([FunctionAgent("a", vote)], policy=Unanimous(), store=store) as council:
        await asyncio.gather(*[council.decide(Item(id, "", ["yes", "no"])) for id in ("1", "fatal", "2")])

asyncio.run(main())
"""


async def test_an_item_that_kills_its_process_goes_to_review_and_the_others_are_decided(store_path):
    starts = (subprocess.run([sys.executable, "-c", PROGRAM, store_path], timeout=60) for _ in range(6))
    assert any(start.returncode == 0 for start in starts)
    async with council_of(panel(YES), store=store_path) as council:
        cases = [await council.get(id) for id in ("1", "fatal", "2")]
        assert [case.verdict.reason for case in cases] == ["aligned", "crashed", "aligned"]
        assert (cases[1].status, cases[1].ballots[0].failure.cause) == ("review", "crashed")
        assert (await council.retry("fatal")).status == "decided"


async def test_a_case_that_only_waited_through_the_restarts_is_not_blamed(store_path):
    for _ in range(4):
        agent = HeldAgent("a")
        council = council_of([agent], store=store_path, concurrency=1)
        for id in "12":
            await council.submit(item(id))
        await agent.asked.wait()
        await asyncio.sleep(0.05)
        await council.close(finish=False)
    async with council_of(panel(YES), store=store_path, concurrency=1) as council:
        assert (await reaches(council, "1", "review")).verdict.reason == "crashed"
        assert (await reaches(council, "2", "decided")).resumes == 1
