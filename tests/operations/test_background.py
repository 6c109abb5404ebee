"""Work that outlives its caller: submitting, cancelling, listeners and closing."""

import asyncio

import pytest

from folkmoot import InputError, StoreError
from tests.support.councils import NO, YES, HeldAgent, council_of, item, panel, reaches, until


async def test_submit_returns_before_the_votes():
    slow = HeldAgent("slow")
    async with council_of([slow]) as council:
        assert (await council.submit(item())).status == "pending"
        slow.go.set()
        assert (await reaches(council, "1", "decided")).decision == "yes"


async def test_a_caller_that_stops_waiting_does_not_stop_the_case():
    slow = HeldAgent("slow")
    async with council_of([slow]) as council:
        caller = asyncio.create_task(council.decide(item()))
        await slow.asked.wait()
        caller.cancel()
        slow.go.set()
        assert (await reaches(council, "1", "decided")).decision == "yes"
    assert len(slow.calls) == 1


async def test_cancelling_stops_the_agents():
    slow = HeldAgent("slow")
    async with council_of([slow]) as council:
        caller = asyncio.create_task(council.decide(item()))
        await slow.asked.wait()
        await council.cancel("1")
        assert (await caller).status == "cancelled"
        await until(slow.stopped.is_set)


async def test_a_case_cancelled_while_it_waits_its_turn_is_never_run():
    slow = HeldAgent("slow")
    async with council_of([slow], concurrency=1) as council:
        for id in "123":
            await council.submit(item(id))
        await council.cancel("2")
        slow.go.set()
    assert [asked.id for asked in slow.calls] == ["1", "3"]


async def test_closing_waits_for_work_in_flight(store_path):
    slow = HeldAgent("slow")
    council = council_of([slow], store=store_path, concurrency=2)
    await asyncio.gather(*[council.submit(item(str(n))) for n in range(10)])
    asyncio.get_running_loop().call_soon(slow.go.set)
    await council.close()
    async with council_of([], store=store_path) as reader:
        assert await reader.count("decided") == 10


async def test_closing_at_once_leaves_the_case_to_the_next_council(store_path):
    council = council_of([*panel(YES), HeldAgent("b")], store=store_path)

    async def has_a_vote():
        return any(case.ballots for case in await council.cases())

    caller = asyncio.create_task(council.decide(item()))
    await until(has_a_vote)
    await council.close(finish=False)
    with pytest.raises(StoreError, match="closed"):
        await caller
    agents = panel(NO, YES)
    async with council_of(agents, store=store_path) as council:
        await reaches(council, "1", "decided")
    assert [len(agent.calls) for agent in agents] == [0, 1]


@pytest.mark.parametrize("turns", range(6))
async def test_closing_at_once_leaves_no_caller_waiting(store_path, turns):
    async with council_of([HeldAgent("slow")], store=store_path) as council:
        caller = asyncio.create_task(council.decide(item()))
        for _ in range(turns + 1):
            await asyncio.sleep(0)
        await council.close(finish=False)
        with pytest.raises(StoreError):
            await asyncio.wait_for(caller, 20)


async def test_listeners_hear_each_outcome_once_it_is_stored():
    heard = []

    async def listener(case):
        heard.append((case.id, (await council.get(case.id)).status))

    async with council_of(panel(YES, [YES, NO])) as council:
        for outcome in ("decided", "escalated", "resolved"):
            council.on(outcome, listener)
        for id in "1122":
            await council.decide(item(id))
        await council.resolve("2", "no", reviewer="ops")
        with pytest.raises(InputError, match="escalated"):
            council.on("review", listener)
    assert heard == [("1", "decided"), ("2", "review"), ("2", "resolved")]


@pytest.mark.parametrize("error", [RuntimeError, asyncio.CancelledError])
async def test_a_listener_that_raises_harms_nothing(caplog, error):
    async def broken(case):
        raise error

    heard = []
    async with council_of(panel(YES)) as council:
        council.on("decided", broken)
        council.on("decided", heard.append)
        case = await council.decide(item())
        assert heard == [case] == [await council.get("1")]
    assert "listener" in caplog.text
