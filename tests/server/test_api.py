"""Cases over HTTP."""

import asyncio
from urllib.parse import quote

import pytest

from folkmoot import Handler, Task, Unanimous
from folkmoot.server.middleware import MAX_BODY
from folkmoot.store.audit import verify_export
from tests.support.councils import HeldAgent, reaches, until
from tests.support.service import body, served


async def test_a_case_from_item_to_erasure(site, admin):
    ana = await site.api("reviewer", "ana")
    decided = await admin.post("/v1/cases", json=body("easy", "Plain."))
    assert (decided.status_code, decided.json()["status"], decided.json()["decision"]) == (
        200,
        "decided",
        "yes",
    )
    case = (await admin.post("/v1/cases", json=body())).json()
    assert (case["status"], case["turnout"]) == ("review", "2 of 2 voted")
    assert "salt" not in case
    assert (await ana.get("/v1/cases/1")).json() == case
    assert (await admin.post("/v1/cases", json=body())).json() == case
    assert (await admin.post("/v1/cases", json=body(text="Changed."))).status_code == 409

    resolve = "/v1/cases/1/resolution"
    assert (await ana.post(resolve, json={"decision": "maybe"})).status_code == 422
    assert (await ana.post(resolve, json={"decision": "no", "reviewer": "bo"})).status_code == 422
    case = (await ana.post(resolve, json={"decision": "No", "note": "Why."})).json()
    assert (case["status"], case["decision"], case["answers"][0]["reviewer"]) == ("resolved", "no", "ana")
    second = await admin.post(resolve, json={"decision": "yes"})
    assert (second.status_code, second.json()["error"]) == (409, "conflict")
    assert "'no' by ana" in second.json()["message"]

    assert (await ana.post("/v1/cases/1/correction", json={"decision": "yes"})).json()["decision"] == "yes"
    assert (await ana.get("/v1/report")).json()["statuses"] == {"decided": 1, "resolved": 1}
    assert (await admin.post("/v1/cases/1/erasure")).json()["item"]["text"] == ""


async def test_a_caller_need_not_wait():
    agent = HeldAgent("a")
    async with served([agent]) as site:
        backend = await site.api("submitter")
        for id, query in (("1", "wait=false"), ("2", "timeout=0.05"), ("3", "wait=false")):
            response = await backend.post(f"/v1/cases?{query}", json=body(id))
            assert (response.status_code, response.json()["status"]) == (202, "pending")
        assert (await backend.post("/v1/cases/3/cancellation")).json()["status"] == "cancelled"
        agent.go.set()
        await reaches(site.council, "1", "decided")
        assert (await backend.post("/v1/cases", json=body("2"))).json()["status"] == "decided"
        assert [item.id for item in agent.calls].count("2") == 1


@pytest.mark.postgres
async def test_on_postgresql_a_worker_runs_the_case(postgres_url):
    async with served(store=postgres_url) as site:
        backend = await site.api("submitter")
        assert (await backend.get("/v1/health")).json()["status"] == "no_workers"
        assert (await backend.post("/v1/cases?timeout=0.5", json=body())).status_code == 202
        stop = asyncio.Event()
        worker = asyncio.create_task(site.council.work(stop=stop))
        try:
            await until(site.council.workers)
            assert (await backend.post("/v1/cases", json=body())).json()["status"] == "review"
        finally:
            stop.set()
            await worker


async def test_retry_asks_again(admin):
    await admin.post("/v1/cases", json=body(text="One is down."))
    case = (await admin.post("/v1/cases/1/retry")).json()
    assert (case["status"], case["turnout"]) == ("review", "1 of 2 voted")
    assert case["revision"] > 3


async def test_lists_filter_and_page(admin):
    for number in range(5):
        await admin.post("/v1/cases", json=body(str(number), category="ab"[number % 2], urgency=number // 3))
    await admin.post("/v1/cases", json=body("easy", "Plain."))

    async def ids(**query):
        found = []
        while True:
            page = (await admin.get("/v1/cases", params={"limit": 2, **query})).json()
            found += [case["id"] for case in page["cases"]]
            if page["next"] is None:
                return found
            query["after"] = page["next"]

    assert await ids() == ["easy", *"43210"]
    assert await ids(order="queue") == [*"34012"]
    assert await ids(status="review", category="b", order="oldest") == [*"13"]
    assert (await admin.get("/v1/cases?staus=review")).status_code == 422


async def test_tasks_give_items_their_options_and_clients_their_words():
    triage = Task("triage", options={"yes": "It is fraud.", "no": "All else."}, guidelines="Be strict.")
    async with served(tasks=[triage, Task("tone", options=["yes", "no"], policy=Unanimous())]) as site:
        shop, ana = await site.api("submitter"), await site.api("reviewer")
        for id, task in (("1", "triage"), ("2", "tone")):
            sent = await shop.post("/v1/cases", json={"id": id, "text": "split", "task": task})
            assert sent.json()["item"]["options"] == ["yes", "no"]
        own = (await shop.post("/v1/cases", json=body("3", options={"yes": "Pay.", "no": "Refuse."}))).json()
        assert own["item"]["meanings"] == {"yes": "Pay.", "no": "Refuse."}
        for order in ("newest", "queue"):
            page = await ana.get("/v1/cases", params={"task": "triage", "order": order})
            assert [case["id"] for case in page.json()["cases"]] == ["1"]
        assert (await ana.get("/v1/report?task=tone")).json()["statuses"] == {"review": 1}
        assert (await shop.get("/v1/tasks")).json()["tasks"][0] == {
            "name": "triage",
            "options": ["yes", "no"],
            "meanings": {"yes": "It is fraud.", "no": "All else."},
            "guidelines": "Be strict.",
            "ordered": False,
        }
        for misspelt in (
            shop.post("/v1/cases", json=body("4", task="triag")),
            ana.get("/v1/cases?task=triag"),
        ):
            response = await misspelt
            assert (response.status_code, "triage, tone" in response.text) == (422, True)


async def test_any_id_can_be_reached(site, admin):
    ana = await site.session()
    for id in ("a/b", "a/resolution", "100%", "%2F", "a b+c?d#e&f", "注文/😀", "..", "."):
        await admin.post("/v1/cases", json=body(id))
        assert (await ana.get("/case", params={"id": id})).status_code == 200
        path = f"/v1/cases/{quote(id, safe='').replace('.', '%2E')}"
        assert (await admin.get(path)).json()["id"] == id
        assert (await admin.post(f"{path}/resolution", json={"decision": "no"})).json()["id"] == id
    assert (await admin.get("/v1/cases/%00%ff")).status_code == 404


async def test_bad_bodies_are_refused_without_being_repeated(admin):
    await admin.post("/v1/cases", json=body())
    for path in ("/v1/cases", "/v1/cases?wait=false", "/v1/cases/1/resolution"):
        for content in (
            b"",
            b"private",
            b'["private"]',
            b'{"text": "private\xff"}',
            b'{"text": "private\\ud800", "decision": "\\ud800"}',
            b'{"\\ud800": "private"}',
            b'{"text": "private", "data": {"n": NaN}}',
            b'{"text": "private", "data": {"a": ' + b"[" * 40 + b"]" * 40 + b"}}",
            b'{"text": "private", "options": {"yes": ["private"], "no": 1}}',
            b"[" * 100_000,
        ):
            response = await admin.post(path, content=content)
            assert (response.status_code, response.json()["error"]) == (422, "invalid"), (path, content[:50])
            assert "private" not in response.text


async def test_a_body_is_json_whatever_its_label(admin):
    await admin.post("/v1/cases", json=body())
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert (await admin.post("/v1/cases/1/resolution", content='{"decision":"no"}', headers=form)).is_success


async def test_sizes_are_limited(site, admin):
    async def chunks():
        for _ in range(5):
            yield b" " * (MAX_BODY // 4)

    for content in (b" " * (MAX_BODY + 1), chunks()):
        response = await admin.post("/v1/cases", content=content)
        assert (response.status_code, response.json()["error"]) == (413, "too_large")
    for id in "12":
        assert (await admin.post("/v1/cases", json=body(id, "x" * 2_000_000))).status_code == 200

    reader, writer = await asyncio.open_connection(*site.url.removeprefix("http://").split(":"))
    writer.write(b"GET /v1/health HTTP/1.1\r\nX-Long: " + b"x" * 66_000)
    assert b" 400 " in await reader.readline()
    writer.close()


async def test_an_export_verifies(admin, tmp_path):
    await admin.post("/v1/cases", json=body(text="A private split."))
    assert "private" not in (await admin.get("/v1/audit/export")).text
    (tmp_path / "export").write_bytes((await admin.get("/v1/audit/export?content=true")).content)
    assert "private" in (tmp_path / "export").read_text()
    assert verify_export(tmp_path / "export").ok


async def test_failed_deliveries_are_shown_and_replayed(store_path):
    arrived, up = [], asyncio.Event()

    async def receive(delivery):
        if not up.is_set():
            raise RuntimeError("The receiver is down.")
        arrived.append(delivery.case.id)

    async with served(store=store_path, handlers=[Handler("billing", receive)]) as site:
        admin, boss, ana = await site.api("admin"), await site.session("admin", "boss"), await site.session()
        for id in ("kept", "dropped"):
            await admin.post("/v1/cases", json=body(id, "Plain."))

        async def both_failed():
            return len((await admin.get("/v1/deliveries")).json()["failed"]) == 2

        await until(both_failed)
        assert "billing" in (await boss.get("/admin/deliveries")).text
        assert (await ana.get("/admin/deliveries")).status_code == 403
        dropped = {"destination": "billing", "case_id": "dropped"}
        assert (await admin.post("/v1/deliveries/discard", json=dropped)).is_success
        assert (await admin.post("/v1/deliveries/replay")).json() == {"deliveries": 1}
        up.set()
        await until(lambda: "kept" in arrived)


async def test_a_fault_is_a_plain_500_that_logs_no_text(site, admin, monkeypatch, caplog):
    async def fail(item, submitter):
        raise RuntimeError(item.text)

    monkeypatch.setattr(site.council, "dispatch", fail)
    response = await admin.post("/v1/cases", json=body(text="private"))
    assert (response.status_code, response.json()["error"]) == (500, "internal")
    assert "RuntimeError" in caplog.text
    assert "private" not in caplog.text + response.text


async def test_where_there_are_tasks_an_open_question_needs_one():
    async with served(tasks=[Task("triage", options=["yes", "no"]), Task("open")]) as site:
        admin, bare = await site.api("admin"), {"text": "Plain."}
        for path, sent in (("cases", bare), ("learn", {"pairs": [{"item": bare, "label": "yes"}]})):
            refused = await admin.post(f"/v1/{path}", json=sent)
            assert refused.status_code == 422 and "a task: triage, open" in refused.json()["message"]
        assert not await site.council.cases()
        for more in ({"task": "open"}, {"options": ["yes", "no"]}):
            assert (await admin.post("/v1/cases", json=bare | more)).status_code == 200
