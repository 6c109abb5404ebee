import asyncio

from folkmoot import Council, FunctionAgent, Item, Unanimous, Vote
from folkmoot.batch import Run
from folkmoot.errors import AgentError

ANSWERS_WITHIN_THE_DEADLINE = 6


async def test_a_server_that_answers_one_row_at_a_time_gets_to_vote_on_all():
    server, crowd, calls, answered = asyncio.Lock(), asyncio.Event(), [], []

    async def local(item):
        """The wait in the server's queue is counted in answers, so the machine's speed plays no part."""
        calls.append(item.id)
        if len(calls) == 32:
            crowd.set()
        arrived = len(answered)
        async with server:
            await crowd.wait()
            if len(answered) - arrived >= ANSWERS_WITHIN_THE_DEADLINE:
                raise AgentError("No answer in time.", cause="timeout")
            await asyncio.sleep(0.01)
            answered.append(item.id)
        return Vote("a")

    items = [Item(str(n), f"Row {n}", ["a", "b"]) for n in range(50)]
    agents = [FunctionAgent("local", local)]
    async with Council(agents, policy=Unanimous(), store=":memory:") as council:
        summary = await Run(council, "slow", concurrency=32).decide(items)
    assert summary.decided == 50
    assert 50 < len(calls) < 100
