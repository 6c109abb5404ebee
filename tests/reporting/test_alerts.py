"""The restart of a task that is over its budget, and the alerts that destinations can subscribe to."""

import json

import pytest
from aiohttp import web

from folkmoot import ErrorBudget, FunctionAgent, Handler, Webhook
from folkmoot.estimators.chances import band_of
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.overrun import Overrun
from folkmoot.replay import simulate
from folkmoot.store import audit
from tests.support.councils import NO, YES, council_of, item

ALERTS = ["budget_exceeded", "agent_failing"]


def readers():
    """Agents that vote as the text says. The last one fails on a text that ends in "!"."""

    async def read(item):
        return YES if item.text.startswith("yes") else NO

    async def flaky(item):
        if item.text.endswith("!"):
            raise RuntimeError("down")
        return await read(item)

    return [FunctionAgent("a", read), FunctionAgent("b", read), FunctionAgent("c", flaky)]


def budget():
    return ErrorBudget(0.1, learn_text=False)


async def earn_automation(council, count=400):
    texts = ["yes" if n % 2 else "no" for n in range(count)]
    await simulate(council, [(item(str(n), text), text) for n, text in enumerate(texts)])
    decided = await council.cases("decided", limit=1000)
    assert len(decided) > 150
    return decided


def opposite(case):
    return "no" if case.decision == "yes" else "yes"


@pytest.mark.parametrize("how", ["correct", "outcome"])
async def test_a_task_over_its_budget_warms_up_again_and_says_so_once(tmp_path, how):
    told, outcomes = [], []
    options = {"store": tmp_path / "cases.db", "seed": 0}

    def handlers():
        return [Handler("pager", told.append, on=ALERTS), Handler("backend", outcomes.append)]

    async with (
        council_of(readers(), policy=budget(), handlers=handlers(), **options) as council,
        council_of([], policy=budget(), handlers=handlers(), **options) as other,
    ):
        decided = await earn_automation(council)
        for case in decided[: len(decided) // 6]:
            if how == "correct":
                await other.correct(case.id, opposite(case), reviewer="ops")
            else:
                await other.report_outcome(case.id, opposite(case))
        for one in (other, council):
            await one.drain()
        assert (await council.decide(item("next", "yes"))).verdict.reason == "warm_up"
        assert "over the 10% budget" in (await other.report()).policy_status
        await council.erase(told[0].alert.case_id)
        await council.rebuild()
        assert (await council.decide(item("rebuilt", "yes"))).verdict.reason == "warm_up"
        assert audit.verify(council.store.database).ok
    async with council_of([], policy=budget(), handlers=handlers(), **options) as later:
        await later.drain()
    assert [(one.outcome, one.alert.kind) for one in told] == [("budget_exceeded", "budget_exceeded")]
    assert not any(one.alert for one in outcomes)


async def test_a_few_corrections_restart_nothing():
    async with council_of(readers(), policy=budget(), store=":memory:", seed=0) as council:
        for case in (await earn_automation(council))[:3]:
            await council.correct(case.id, opposite(case), reviewer="ops")
        assert (council.policy.alerts(), "started again" in council.policy.describe()) == ([], False)


@pytest.mark.parametrize(("caught", "over"), [(7, False), (25, True)])
def test_spot_checks_alone_can_show_an_overrun(caught, over):
    """Of 1,000 cases one in ten is checked, so 7 errors caught suggest 7% and 25 suggest 25%."""
    overrun = Overrun(900, 0, 900, {band_of(0.1): (caught, 9.0 * caught)})
    assert (overrun._fewest_wrong(Budget(0.05, 0.9)) > 0.05 * 900) == over


async def test_a_webhook_hears_of_a_failing_agent_once_for_each_incident(tmp_path):
    bodies = []

    async def receive(request):
        bodies.append(json.loads(await request.read()))
        return web.Response()

    app = web.Application()
    app.router.add_post("/", receive)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/"
    texts = ["yes!"] * 9 + ["yes"] + ["yes!"] * 25 + ["yes"] + ["yes!"] * 10
    try:
        for start in (0, 25):  # the first incident goes on across a restart
            hook = Webhook("pager", url, secret="whsec_" + "Zk3q" * 11, on="agent_failing")
            async with council_of(readers(), store=tmp_path / "cases.db", webhooks=[hook]) as council:
                for n in range(start, start + 25)[: len(texts) - start]:
                    await council.decide(item(str(n), texts[n]))
    finally:
        await runner.cleanup()
    assert [(body["type"], body["data"]["agent"], body["data"]["case_id"]) for body in bodies] == [
        ("alert.agent_failing", "c", "19"),
        ("alert.agent_failing", "c", "45"),
    ]
