"""Samples, outcomes and second reviews over HTTP and in the inbox."""

from folkmoot import Item
from folkmoot.proof.page import read_certificate
from tests.support.councils import until
from tests.support.service import REASONING, body, served


async def statuses(client, **query):
    return [case["status"] for case in (await client.get("/v1/cases", params=query)).json()["cases"]]


async def test_a_drawn_case_is_a_review_to_reviewers_and_decided_to_its_sender(site, admin):
    shop, ana = await site.api("submitter", "shop"), await site.api("reviewer", "ana")
    await shop.post("/v1/cases", json=body(text="Plain."))
    assert (await ana.post("/v1/samples", json={"size": 1})).status_code == 403
    assert (await admin.post("/v1/samples", json={"size": 0})).status_code == 422
    path = "/v1/samples/" + (await admin.post("/v1/samples", json={"size": 1, "max_error": 0.1})).json()["id"]

    for reply in (
        shop.get("/v1/cases/1"),
        shop.post("/v1/cases", json=body(text="Plain.")),
        admin.get("/v1/cases/1"),
    ):
        assert (await reply).json()["decision"] == "yes"
    assert (await statuses(shop, status="decided"), await statuses(shop, order="queue")) == (["decided"], [])
    assert (await shop.post("/v1/cases/1/cancellation")).status_code == 409
    assert (await ana.get("/v1/cases/1")).json()["decision"] is None
    assert await statuses(ana) == await statuses(admin, order="queue") == ["review"]
    assert await statuses(ana, status="decided") == []

    assert (await ana.post("/v1/cases/1/claim")).status_code == 200
    assert (await admin.post("/v1/cases/1/resolution", json={"decision": "yes"})).status_code == 409
    assert (await ana.post("/v1/cases/1/resolution", json={"decision": "no"})).json()["decision"] == "yes"
    assert (await ana.get(path)).status_code == 403
    assert (await admin.get(path)).json()["to_correct"][0]["case_id"] == "1"
    assert (await admin.post(f"{path}/closure")).json() == (await admin.get("/v1/samples")).json()["samples"][
        0
    ]
    certificate, unedited = read_certificate((await ana.get(f"{path}/certificate")).text)
    assert (certificate.sample.status, unedited) == ("exceeded", True)
    assert (await admin.get("/v1/samples/none/certificate")).status_code == 404


async def test_a_submitter_reports_outcomes_of_its_own_cases_only(site):
    shop, other = await site.api("submitter", "shop"), await site.api("submitter", "other")
    await shop.post("/v1/cases", json=body(text="Plain."))
    assert (await other.post("/v1/cases/1/outcome", json={"truth": "no"})).status_code == 404
    first, again = [(await shop.post("/v1/cases/1/outcome", json={"truth": "no"})).json() for _ in range(2)]
    assert first == again
    assert (first["decision"], first["answers"], first["checks"][0]["by"]) == ("yes", [], "shop")


async def test_a_second_review_is_offered_only_to_others():
    async with served(second_reviews=1) as site:
        shop, ana, ben = (
            await site.api("submitter"),
            await site.api("reviewer", "ana"),
            await site.api("reviewer"),
        )
        await shop.post("/v1/cases", json=body())
        await ana.post("/v1/cases/1/resolution", json={"decision": "no", "note": "Her reason."})
        for client in (shop, ana):
            assert (await client.get("/v1/cases/1")).json()["status"] == "resolved"
            assert await statuses(client, order="queue") == []
        assert (await ana.post("/v1/cases/1/claim")).status_code == 409
        inbox = await site.session(name="cy")
        for client, path in ((ben, "/v1/cases/1"), (ben, "/v1/cases"), (inbox, "/")):
            page = (await client.get(path)).text
            assert "A split case." in page
            assert "Her reason." not in page
            assert REASONING not in page
        await ben.post("/v1/cases/1/resolution", json={"decision": "no"})
        assert (await ana.get("/v1/agreement")).json()["overall"]["agreed"] == 1


async def test_the_inbox_takes_a_sample_s_answer_and_a_second_one_like_any_other(monkeypatch):
    monkeypatch.setattr("folkmoot.facade.claims.UNDO_SECONDS", 0.01)
    async with served(second_reviews=1) as site:
        council, ana, ben = site.council, await site.session(name="ana"), await site.session(name="ben")
        await council.decide(Item(**body("drawn", "Plain.")))
        await council.decide(Item(**body("twice")))
        await council.resolve("twice", "no", reviewer="ana", note="Her reason.")
        await council.draw_sample(1)
        assert (await ana.post("/answer", json={"id": "twice", "decision": "yes"})).status_code == 409
        for id in ("drawn", "twice"):
            page = (await ben.get("/case", params={"id": id})).text
            assert "Blind review." in page
            assert REASONING not in page
            assert "Her reason." not in page
            (await ben.post("/answer", json={"id": id, "decision": "no"})).raise_for_status()

        async def emptied():
            return not await council.count("review")

        await until(emptied)
        cases = [await council.get(id) for id in ("drawn", "twice")]
        found = [(case.decision, case.checks[0].source, case.checks[0].blind) for case in cases]
        assert found == [("yes", "sample", True), ("no", "second", True)]
