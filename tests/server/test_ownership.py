"""A submitter has only the cases that it sent."""

import asyncio

import pytest

from folkmoot import Item
from tests.support.councils import HeldAgent
from tests.support.service import body, events_of, served


async def listed(client, **query):
    return [case["id"] for case in (await client.get("/v1/cases", params=query)).json()["cases"]]


@pytest.fixture
async def shop(site):
    return await site.api("submitter", "shop")


@pytest.fixture
async def app(site):
    return await site.api("submitter", "app")


async def test_another_s_case_cannot_be_told_from_a_missing_one(shop, app):
    async def attempts():
        replies = [
            await app.get("/v1/cases/1"),
            await app.post("/v1/cases/1/cancellation"),
            await app.get("/v1/cases?after=1"),
        ]
        return [(reply.status_code, reply.text) for reply in replies]

    missing = await attempts()
    await shop.post("/v1/cases", json=body())
    assert await attempts() == missing
    assert {status for status, _ in missing} == {404}
    assert (await shop.get("/v1/cases/1")).json()["status"] == "review"
    assert (await shop.post("/v1/cases/1/cancellation")).json()["status"] == "cancelled"


async def test_lists_and_events_hold_only_its_own(site, shop, app, admin):
    for client, id in ((shop, "s1"), (app, "a1"), (admin, "boss"), (shop, "s2")):
        await client.post("/v1/cases", json=body(id, category="Refund"))
    await site.council.decide(Item(**body("direct")))
    await app.post("/v1/cases", json=body("a2"))
    await site.council.erase("a1")
    assert await listed(shop) == await listed(shop, category="refund") == ["s2", "s1"]
    assert await listed(shop, order="queue", after="s1") == ["s2"]
    assert await listed(app, order="oldest") == ["a1", "a2"]
    assert len(await listed(await site.api("reviewer"))) == len(await listed(admin)) == 6
    seen = []
    async with app.stream("GET", "/v1/events?after=0") as stream:
        async for _, event in events_of(stream):
            seen.append(event["case_id"])
            if event["kind"] == "erased":
                break
    assert set(seen) == {"a1", "a2"}


@pytest.mark.parametrize("query", ["", "?wait=false", "?timeout=9"])
async def test_sending_another_s_id_tells_nothing_about_its_case(site, shop, app, query):
    await shop.post("/v1/cases", json=body())
    replies = [await app.post(f"/v1/cases{query}", json=body(text=text)) for text in ("A split case.", "No.")]
    await site.council.erase("1")
    replies.append(await app.post(f"/v1/cases{query}", json=body()))
    assert [reply.status_code for reply in replies] == [409] * 3
    assert len({reply.text for reply in replies}) == 1


async def test_of_two_that_send_one_item_at_once_only_one_gets_the_case():
    agent = HeldAgent("a")
    async with served([agent]) as site:
        clients = [await site.api("submitter", name) for name in ("shop", "app")]
        both = asyncio.gather(*[client.post("/v1/cases", json=body()) for client in clients])
        await agent.asked.wait()
        agent.go.set()
        assert sorted(reply.status_code for reply in await both) == [200, 409]


async def test_a_case_with_no_submitter_is_given_only_for_its_whole_item(site, shop):
    await site.council.decide(Item(**body()))
    assert (await shop.get("/v1/cases/1")).status_code == 404
    assert (await shop.post("/v1/cases", json=body(text="Another."))).status_code == 409
    assert (await shop.post("/v1/cases", json=body())).json()["status"] == "review"


@pytest.mark.parametrize("query", ["?wait=false", "?timeout=0.2"])
async def test_a_new_token_of_the_same_name_keeps_its_cases(store_location, query):
    async with served(store=store_location) as site:
        await (await site.api("submitter", "shop")).post(f"/v1/cases{query}", json=body())
        await site.access.revoke("shop")
        assert await listed(await site.api("submitter", "shop")) == ["1"]
        assert await listed(await site.api("submitter", "app")) == []
