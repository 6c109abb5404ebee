"""A write that is sent twice takes effect once."""

import asyncio

import pytest

from folkmoot import ConflictError
from folkmoot.facade import claims
from tests.support.councils import NO, YES, council_of, item, panel, reaches
from tests.support.service import served


def decisions(case):
    return [(answer.reviewer, answer.decision) for answer in case.answers]


async def test_a_correction_sent_to_two_services_at_once_is_recorded_once(store_location):
    async with served(store=store_location) as one, served(store=store_location) as other:
        await one.council.decide(item())
        token = await one.access.create("ana", "reviewer")
        tries = [
            site.client(token).post("/v1/cases/1/correction", json={"decision": "no", "note": "Fraud."})
            for site in (one, other) * 4
        ]
        replies = [response.raise_for_status().json() for response in await asyncio.gather(*tries)]
        assert all(reply == replies[0] for reply in replies)
        assert decisions(await one.council.get("1")) == [("ana", "no")]


async def test_a_late_repeat_does_not_overrule_a_later_correction(site):
    await site.council.decide(item())
    ana = await site.api("reviewer", "ana")

    def correct(decision):
        return ana.post(
            "/v1/cases/1/correction", json={"decision": decision}, headers={"Idempotency-Key": "k"}
        )

    await correct("no")
    await site.council.correct("1", "yes", reviewer="bo", idempotency_key="k")
    assert (await correct("no")).json()["decision"] == "yes"
    assert (await correct("yes")).status_code == 409
    assert decisions(await site.council.get("1")) == [("ana", "no"), ("bo", "yes")]


async def test_in_python_only_a_true_repeat_is_dropped(store_path):
    async with council_of(panel(YES, NO), store=store_path) as council:
        await council.decide(item())
        await council.resolve("1", "yes", reviewer="bo")
        await council.correct("1", "no", reviewer="ana", idempotency_key="k")
        await council.correct("1", "No", reviewer="ana")
        await council.correct("1", "no", reviewer="ana", note="A new reason.")
        await council.correct("1", "yes", reviewer="ana")
    async with council_of(panel(YES, NO), store=store_path) as council:
        case = await council.correct("1", "no", reviewer="ana", idempotency_key="k")
        assert [answer.decision for answer in case.answers] == ["yes", "no", "no", "yes"]
        with pytest.raises(ConflictError, match="idempotency key"):
            await council.correct("1", "yes", reviewer="ana", idempotency_key="k")


async def test_the_inbox_accepts_a_repeat_of_each_action(site, monkeypatch):
    monkeypatch.setattr(claims, "UNDO_SECONDS", 600)
    ana = await site.session("admin")
    for id in "12":
        await site.council.decide(item(id, "split"))

    async def twice(path, **body):
        return [(await ana.post(path, json=body)).status_code for _ in range(2)]

    assert await twice("/answer", id="1", decision="no") == [200, 200]
    assert await twice("/answer", id="1", decision="yes") == [409, 409]
    assert await twice("/undo", id="1") == [200, 200]
    monkeypatch.setattr(claims, "UNDO_SECONDS", 0)
    await ana.post("/answer", json={"id": "1", "decision": "yes"})
    await reaches(site.council, "1", "resolved")
    assert await twice("/answer", id="1", decision="yes") == [200, 200]
    assert decisions(await site.council.get("1")) == [("ana", "yes")]
    for path in ("/reveal", "/cancel", "/erase"):
        assert await twice(path, id="2") == [200, 200]
    kinds = [change.event.kind for change in await site.council.history("2")]
    assert kinds.count("cancelled") == 1
    assert (await ana.get("/case?id=2")).text.count("Erased by") == 1
