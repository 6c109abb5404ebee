"""Nothing waits for a time that was stored while the clock was an hour ahead."""

import asyncio
import time

import pytest
from sqlalchemy import update

from folkmoot import ConflictError, Handler
from folkmoot.store import schema
from folkmoot.store.access import Access
from folkmoot.store.claims import Claim, Claims
from folkmoot.store.rates import book_call
from folkmoot.store.sql import SqlStore
from tests.support.councils import NO, YES, HeldAgent, council_of, item, panel


async def set_ahead(database, table, *times, seconds=3600):
    """Change a table's times to those that a clock that was ahead would have written."""
    ahead = update(table).values({name: table.c[name] + seconds for name in times if name in table.c})
    await database.write(lambda db: db.execute(ahead).close())


async def test_a_dead_process_s_case_is_taken_over(store_location):
    agent = HeldAgent("a")
    # Its first heartbeat is minutes away, so for this test it is dead.
    async with (
        council_of([agent], store=SqlStore(store_location, lease=600)) as dead,
        council_of(panel(YES), store=SqlStore(store_location, lease=0.01), recover=False) as successor,
    ):
        await dead.submit(item())
        try:
            assert await successor.store.abandoned(10) == []
            await set_ahead(dead.store.database, schema.leases, "until")
            assert (await asyncio.wait_for(successor.decide(item()), 5)).status == "decided"
        finally:
            agent.go.set()


async def test_a_claim_lapses_and_a_delayed_answer_falls_due(store_location):
    async with council_of(panel(YES, NO), store=store_location) as council:
        claims = Claims(council.store.database)
        one, two = [await council.decide(item(id)) for id in "12"]
        await claims.take(Claim("1", "ana", "open", 120), one.revision)
        await claims.take(Claim("2", "ana", "delayed", 60, "yes"), two.revision)
        assert await claims.seal(0) == []
        with pytest.raises(ConflictError, match="ana is working"):
            await claims.take(Claim("1", "bo", "open", 120), one.revision)
        await set_ahead(council.store.database, schema.claims, "until")
        assert await claims.take(Claim("1", "bo", "open", 120), one.revision)
        assert [(claim.case_id, claim.decision) for claim in await claims.seal(0)] == [("2", "yes")]


async def test_a_failed_delivery_is_tried_again(store_location):
    arrived = []

    def down(delivery):
        raise OSError

    async with council_of(panel(YES), store=store_location, handlers=[Handler("shop", down)]) as council:
        await council.decide(item())
        await council.drain()
    async with council_of([], store=store_location) as council:
        await set_ahead(council.store.database, schema.deliveries, "due")
    async with council_of([], store=store_location, handlers=[Handler("shop", arrived.append)]) as council:
        await council.drain()
    assert [delivery.case.id for delivery in arrived] == ["1"]


@pytest.mark.postgres
async def test_a_provider_s_calls_go_on(postgres_url):
    async with council_of([], store=postgres_url) as council:
        database = council.store.database
        assert book_call(database, "models", 1) == pytest.approx(0, abs=1)
        assert book_call(database, "models", 1) > 30
        await set_ahead(database, schema.rates, "free_at", "booked_at")
        assert book_call(database, "models", 1) == pytest.approx(0, abs=1)


async def test_a_sign_in_link_does_not_last_for_a_day(store_location, monkeypatch):
    async with council_of([], store=store_location) as council:
        access, tomorrow = Access(council.store.database), time.time() + 86400
        await access.create("ana", "reviewer")
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: tomorrow)
            link = await access.link("ana")
        assert await access.sign_in(link) is None
        assert await access.sign_in(await access.link("ana"))
