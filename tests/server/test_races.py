"""Many reviewers at once, at two services on one store."""

import asyncio
from collections import Counter

import pytest

from folkmoot.facade import claims
from tests.support.councils import item
from tests.support.service import served


@pytest.fixture
async def sites(store_location):
    async with served(store=store_location) as one, served(store=store_location) as other:
        yield one, other


async def test_fifty_reviewers_racing_for_one_case_give_one_answer(sites):
    council = sites[0].council
    clients = [await sites[n % 2].api("reviewer", f"r{n}") for n in range(50)]

    async def claim_and_answer(client):
        claimed = await client.post("/v1/cases/claimed/claim")
        return await answer(client, "claimed") if claimed.is_success else claimed

    def answer(client, id="direct"):
        return client.post(
            f"/v1/cases/{id}/resolution", json={"decision": ["yes", "no"][clients.index(client) % 2]}
        )

    for id, attempt in (("direct", answer), ("claimed", claim_and_answer)):
        await council.decide(item(id, "split"))
        responses = await asyncio.gather(*map(attempt, clients))
        assert Counter(response.status_code for response in responses) == {200: 1, 409: 49}
        (given,) = (await council.get(id)).answers
        assert responses[int(given.reviewer[1:])].status_code == 200
        assert all(given.reviewer in response.text for response in responses)


async def test_reviewers_who_start_together_get_a_case_each(sites):
    for id in range(6):
        await sites[0].council.decide(item(str(id), "split"))
    people = [await sites[n % 2].session(name=f"r{n}") for n in range(7)]
    responses = await asyncio.gather(*[person.post("/next", json={}) for person in people])
    assert sorted(r.json()["to"] for r in responses) == ["/", *[f"/case?id={id}" for id in range(6)]]


async def test_a_reviewer_is_told_what_became_of_each_answer(site, monkeypatch):
    monkeypatch.setattr(claims, "UNDO_SECONDS", 600)
    ana = await site.session()
    for id in "12":
        await site.council.decide(item(id, "split"))
        await ana.post("/answer", json={"id": id, "decision": "no"})
    await site.council.resolve("1", "yes", reviewer="bo")
    monkeypatch.setattr(claims, "_RECEIPT_SECONDS", 600)
    async with site.service.claims.running():
        pass
    page = (await ana.get("/")).text
    assert ("bo answered first" in page, "Recorded <b><bdi>no" in page) == (True, True)
    await ana.post("/release", json={"id": "1"})
    assert "answered first" not in (await ana.get("/")).text
