import asyncio
from contextlib import aclosing
from itertools import islice

import pytest

from folkmoot import BlockingCouncil, InputError, Unanimous
from folkmoot.store.sql import SqlStore
from tests.support.councils import NO, YES, council_of, item, panel, until


async def take(changes, count):
    return [await anext(changes) for _ in range(count)]


async def test_watchers_see_every_process_in_the_order_of_the_log(store_path):
    async with (
        council_of(panel(YES, NO), store=store_path) as here,
        council_of([], store=store_path) as there,
    ):
        watchers = [asyncio.create_task(take(here.watch(0), 60)) for _ in range(3)]
        for n in range(20):
            await here.decide(item(str(n)))
            await there.resolve(str(n), "no", reviewer="ops")
        for seen in await asyncio.gather(*watchers):
            assert [change.seq for change in seen] == list(range(1, 61))
            assert [change.case.status for change in seen] == ["pending", "review", "resolved"] * 20


async def test_busy_processes_leave_no_gap(store_location):
    async with (
        council_of(panel(YES), store=store_location) as here,
        council_of(panel(YES), store=store_location) as there,
    ):

        async def work(council, name):
            for n in range(20):
                await council.decide(item(f"{name}-{n}"))

        watcher = asyncio.create_task(take(here.watch(0), 800))
        await asyncio.gather(*[work(council, n) for n, council in enumerate([here, there] * 10)])
        assert await watcher == await here.store.changes(0, 800)


async def test_watching_starts_now_or_after_a_seq_and_ends_with_the_council():
    async with council_of(panel(YES)) as council:
        await council.decide(item("old"))
        changes = council.watch()
        first = asyncio.create_task(anext(changes))
        await asyncio.sleep(0)
        await council.decide(item("new"))
        assert (await first).case.id == "new"
        assert (await anext(council.watch(1))).seq == 2
        assert await council.last_seq() == 4
        for bad in (5, -1, "3"):
            with pytest.raises(InputError):
                await anext(council.watch(bad))
    assert [change async for change in changes] == []


async def test_a_slow_watcher_misses_nothing_and_nothing_piles_up_for_it():
    async with council_of(panel(YES)) as council:
        feed = council._runtime.recorder.follower
        await council.decide(item("first"))
        async with aclosing(council.watch(0)) as changes:
            await anext(changes)
            await asyncio.gather(*[council.decide(item(str(n))) for n in range(1000)])
            assert len(feed._recent) <= 1024
            assert [change.seq for change in await take(changes, 2001)] == list(range(2, 2003))
        assert feed._follower is None


async def test_a_watcher_that_lags_behind_an_erasure_does_not_get_the_text():
    async with council_of(panel(YES)) as council, aclosing(council.watch(0)) as changes:
        first = asyncio.create_task(anext(changes))
        await council.decide(item(text="Private."))
        await first
        await council.erase("1")
        assert "Private" not in repr(await take(changes, 2))


def test_a_blocking_council_is_watched_with_a_plain_loop():
    with BlockingCouncil(panel(YES), policy=Unanimous(), store=":memory:") as council:
        council.decide(item())
        assert [change.event.kind for change in islice(council.watch(0), 2)] == ["submitted", "decided"]


async def test_watchers_outlast_an_error_that_a_custom_store_raises(store_path):
    faults = []

    class Flaky(SqlStore):
        async def last_seq(self):
            if faults:
                raise faults.pop()
            return await super().last_seq()

    async with (
        council_of([], store=Flaky(store_path)) as here,
        council_of(panel(YES), store=store_path) as there,
        aclosing(here.watch(0)) as changes,
        asyncio.timeout(60),
    ):
        await there.decide(item("1"))
        await take(changes, 2)
        faults.append(OSError("The disk is busy."))
        await until(lambda: not faults)
        await there.decide(item("2"))
        assert (await anext(changes)).case.id == "2"
