import asyncio

from folkmoot import Council, FunctionAgent, Item, Unanimous, Vote
from folkmoot.batch import Run


async def test_a_server_that_answers_one_row_at_a_time_gets_to_vote_on_all():
    server, calls = asyncio.Lock(), []

    async def local(item):
        calls.append(item.id)
        async with server:
            await asyncio.sleep(0.03)
        return Vote("a")

    items = [Item(str(n), f"Row {n}", ["a", "b"]) for n in range(50)]
    agents = [FunctionAgent("local", local)]
    async with Council(agents, policy=Unanimous(), store=":memory:", deadline=0.2) as council:
        summary = await Run(council, "slow").decide(items)
    assert summary.decided == 50
    assert len(calls) < 100
