"""Nothing that the service shows tells one blind review from another."""

import re

import pytest

from folkmoot import FunctionAgent, Verdict, Vote
from tests.support.service import REASONING, body, events_of, served

TEXTS = {"1": "Plain.", "2": "A split.", "3": "One is down."}


class AlwaysBlind:
    def judge(self, hearing):
        agreed = {ballot.position for ballot in hearing.ballots} == {"yes"}
        return Verdict(
            recommendation="yes", automatic=agreed, reason="conflict", check_chance=1.0, blind_chance=1.0
        )


@pytest.fixture
async def site():
    async with served(policy=AlwaysBlind()) as site:
        yield site


async def test_blind_reviews_look_alike(site, admin):
    backend, reviewer = await site.api("submitter"), await site.api("reviewer")
    ana = await site.session("admin")
    await backend.post("/v1/cases", json=body("0"))
    seen = set()
    for id, text in TEXTS.items():
        responses = [
            await backend.post("/v1/cases", json=body(id, text)),
            await reviewer.get(f"/v1/cases/{id}"),
            await admin.get(f"/v1/cases/{id}"),
            await admin.get("/v1/cases?limit=1"),
            await reviewer.post(f"/v1/cases/{id}/retry"),
            await reviewer.post(f"/v1/cases/{id}/correction", json={"decision": "no"}),
            await reviewer.post(f"/v1/cases/{id}/resolution", json={"decision": "maybe"}),
            await ana.get(f"/case?id={id}"),
        ]
        shown = "".join(response.text for response in responses).replace(text, "")
        shown = re.sub(r"\d{4}-\d\d-\d\d[T ][\d:.+]+", "", shown)
        seen.add(re.sub(r"""(?<=['"=>])\d(?=['"< ])""", "", shown))
    assert len(seen) == 1
    shown = seen.pop() + (await ana.get("/")).text + (await ana.get("/?status=all")).text
    assert not re.search(f"{REASONING}|wavers|spot.check|quorum|disagreed|of 2 voted", shown)
    assert (await reviewer.get("/v1/report")).json()["reasons"] == {}


async def test_the_votes_stay_hidden_while_an_answer_can_be_undone(site, admin, monkeypatch):
    monkeypatch.setattr("folkmoot.facade.claims.UNDO_SECONDS", 600)
    await admin.post("/v1/cases", json=body())
    ana = await site.session()
    assert (await ana.post("/answer", json={"id": "1", "decision": "no"})).is_success
    page = (await ana.get("/case?id=1")).text
    assert ("Answering" in page, REASONING in page) == (True, False)
    assert (await ana.post("/undo", json={"id": "1"})).is_success


async def test_an_answer_or_a_reveal_shows_the_votes(site, admin):
    for id in "12":
        await admin.post("/v1/cases", json=body(id))
    assert REASONING in (await admin.post("/v1/cases/2/reveal")).text
    assert (await site.council.history("2"))[-1].event.actor == "admin"
    for id, blind in (("1", True), ("2", False)):
        case = (await admin.post(f"/v1/cases/{id}/resolution", json={"decision": "no"})).json()
        assert (case["answers"][0]["blind"], case["turnout"]) == (blind, "2 of 2 voted")


async def test_events_resume_and_carry_no_votes(store_path):
    agents = [FunctionAgent(name, lambda item: Vote("yes", 0.9, REASONING)) for name in "abc"]
    async with served(agents, store=store_path, shadow=True) as site, served(store=store_path) as other:
        admin, reviewer = await site.api("admin"), await other.api("reviewer")
        async with reviewer.stream("GET", "/v1/events") as response:
            await admin.post("/v1/cases", json=body())
            events = events_of(response)
            (_, submitted), (last, escalated) = await anext(events), await anext(events)
        assert submitted["kind"] == "submitted"
        del escalated["at"]
        assert escalated == {
            "seq": int(last),
            "kind": "escalated",
            "case_id": "1",
            "task": None,
            "category": None,
            "status": "review",
            "decision": None,
        }
        await admin.post("/v1/cases/1/resolution", json={"decision": "no"})
        async with reviewer.stream("GET", "/v1/events?after=0", headers={"Last-Event-ID": last}) as response:
            _, resolved = await anext(events_of(response))
        assert (resolved["kind"], resolved["decision"]) == ("resolved", "no")
        assert (await reviewer.get("/v1/events?after=99")).status_code == 422
