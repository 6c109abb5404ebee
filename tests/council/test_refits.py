"""A refit that is due holds back the cases that need it, and nothing else."""

import asyncio
import threading

from folkmoot import Council, ErrorBudget, Item
from folkmoot.policies.budget import task_budget
from folkmoot.testing import ScriptedAgent


async def test_a_slow_refit_leaves_the_event_loop_free_and_changes_no_verdict(monkeypatch):
    refit, may_finish, timed_out = task_budget._refit_or_stop, threading.Event(), []

    def slow_refit(given):
        if not may_finish.wait(5):
            timed_out.append(given)
            may_finish.set()
        return refit(given)

    async def work(council):
        verdicts = []
        for number in range(30):
            case = await council.decide(Item(number, "Refund?", ["yes", "no"]))
            await council.resolve(case.id, "no" if number % 4 else "yes", reviewer="ops")
            verdicts.append((case.verdict, council.policy.describe()))
        return verdicts, council.policy.snapshot()

    def new_council():
        agents = [ScriptedAgent("a", "yes"), ScriptedAgent("b", "no")]
        return Council(agents, policy=ErrorBudget(0.05, learn_text=False), store=":memory:", seed=1)

    async with new_council() as council:
        expected = await work(council)
    monkeypatch.setattr(task_budget, "_refit_or_stop", slow_refit)
    async with new_council() as council:
        working = asyncio.create_task(work(council))
        await asyncio.wait([working], timeout=0.3)
        assert not timed_out, "the event loop was blocked"
        assert not working.done()
        assert (await council.get("0")).status == "resolved"
        may_finish.set()
        assert await working == expected
