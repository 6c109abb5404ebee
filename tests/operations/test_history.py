import asyncio
import random

import pytest

from folkmoot import ConflictError, Council, ErrorBudget, FunctionAgent, InputError, Item, Unanimous, Vote
from folkmoot.errors import NotFoundError
from folkmoot.store import audit

OPTIONS = ["ok", "spam"]


def pairs(count):
    return [(Item(f"t{n}", f"secret text {n}", OPTIONS), OPTIONS[n % 2]) for n in range(count)]


def agent(name, seen=None, wrong=0.05, jitter=False, **options):
    async def vote(item):
        if seen is not None:
            seen.append(item)
        if jitter:
            await asyncio.sleep(random.random() / 1000)
        missed = random.Random(f"{name}{item.id}").random() < wrong
        return Vote(OPTIONS[(int(item.id[1:]) + missed) % 2])

    return FunctionAgent(name, vote, **options)


async def test_history_reaches_no_queue_listener_or_figure_and_is_asked_once(store_location):
    seen, told = [], []
    async with Council([agent("a", seen)], policy=Unanimous(), store=store_location) as council:
        for outcome in ("decided", "escalated", "resolved", "corrected"):
            council.on(outcome, told.append)
        empty = await council.report()
        assert (await council.learn(pairs(20))).learned == 20
        again = await council.learn(pairs(20))
        await council.correct("t0", "spam", reviewer="ana")
        assert (again.learned, again.known, (await council.learn(pairs(20))).corrected) == (0, 20, 0)
        assert sorted(seen, key=lambda item: int(item.id[1:])) == [item for item, _ in pairs(20)]
        assert told == await council.cases() == await council.queue() == []
        assert await council.count("resolved") == 0
        after = await council.report()
        assert (after.cases, after.statuses, after.agents) == (empty.cases, empty.statuses, empty.agents)
        assert (await council.trust())["a"] > 0.6
        assert (await council.decide(Item("t1", "Another text.", OPTIONS))).status == "decided"
        assert audit.verify(council.store.database).ok


async def test_history_can_be_erased_and_stays_erased(tmp_path):
    async with Council([agent("a")], policy=Unanimous(), store=tmp_path / "s.db") as council:
        await council.learn(pairs(3))
        await council.decide(pairs(3)[2][0])
        for id in ("t1", "t2"):
            assert (await council.erase(id)).erased
        assert (await council.learn(pairs(3))).learned == 0
        trust = await council.trust()
        await council.rebuild()
        assert await council.trust() == trust
        assert audit.verify(council.store.database).ok
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert [f"secret text {n}".encode() in stored for n in range(3)] == [True, False, False]


async def test_a_live_case_whose_id_looks_like_history_is_never_taken_for_it():
    voter = FunctionAgent("a", lambda item: "ok")
    async with Council([voter], policy=Unanimous(), store=":memory:") as council:
        live = await council.decide(Item("history~t0", "secret text 0", OPTIONS))
        with pytest.raises(ConflictError, match="'history~t0', which is the id of a live case"):
            await council.learn(pairs(1))
        with pytest.raises(NotFoundError):
            await council.correct("t0", "spam", reviewer="ana")
        with pytest.raises(NotFoundError):
            await council.erase("t0")
        await council.decide(Item("t0", "secret text 0", OPTIONS))
        await council.erase("t0")
        assert await council.get("history~t0") == live


async def test_a_live_item_is_never_given_the_case_of_an_item_of_history():
    async with Council([agent("a")], policy=Unanimous(), store=":memory:") as council:
        await council.learn(pairs(1))
        for send in (council.decide, council.submit):
            with pytest.raises(ConflictError, match="Give this one a new id"):
                await send(Item("history~t0", "secret text 0", OPTIONS))


async def test_a_faulty_pair_is_refused_before_any_call():
    seen = []
    async with Council([agent("a", seen)], policy=Unanimous(), store=":memory:") as council:
        with pytest.raises(InputError, match="'t9' has the label 'ham'"):
            await council.learn([*pairs(3), (Item("t9", "x", OPTIONS), "ham")])
        with pytest.raises(InputError, match="Two different pairs"):
            await council.learn([*pairs(3), (Item("t1", "x", OPTIONS), "ok")])
        assert (await council.learn(pairs(3), dry_run=True)).estimate.calls == 3
        assert seen == []
        await council.learn(pairs(3))
        with pytest.raises(ConflictError, match="another item"):
            await council.learn([(Item("t1", "x", OPTIONS), "ok")])
        assert (await council.learn([(pairs(1)[0][0], "Spam")])).corrected == 1


async def test_the_spend_cap_stops_it_and_the_same_call_goes_on():
    async with Council([agent("a", call_price=0.01)], policy=Unanimous(), store=":memory:") as council:
        first = await council.learn(pairs(30), max_cost=0.1)
        assert (first.learned, first.cost) == (10, pytest.approx(0.1))
        assert "spend cap" in first.stopped
        assert (await council.learn(pairs(30), limit=25)).learned == 15


async def test_the_order_of_the_pairs_and_of_the_votes_changes_no_decision():
    async def later(given):
        agents = [agent(name, jitter=True) for name in "abc"]
        async with Council(agents, policy=ErrorBudget(0.05), store=":memory:", seed=1) as council:
            await council.learn(given)
            return [(await council.decide(item)).verdict for item, _ in pairs(330)[300:]]

    verdicts = await later(pairs(300))
    assert verdicts == await later(sorted(pairs(300), key=lambda pair: pair[1]))
    assert any(verdict.automatic for verdict in verdicts)
