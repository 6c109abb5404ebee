"""The report's query over HTTP."""

from tests.support.service import body


async def test_a_period_is_honoured_and_anything_else_is_refused(admin):
    case = (await admin.post("/v1/cases", json=body("easy", "Plain."))).json()

    async def get(**query):
        return await admin.get("/v1/report", params=query)

    report = (await get(since=case["created_at"])).json()
    assert (next(iter(report)), report["cases"]) == ("budget_status", 1)
    assert (await get(until=case["created_at"])).json()["cases"] == 0
    assert (await get(since="2999-01-01")).json()["cases"] == 0
    for bad in ({"sinc": "2026-01-01"}, {"since": "March"}, {"since": "2026-02-01", "until": "2026-01-01"}):
        refused = await get(**bad)
        assert (refused.status_code, next(iter(bad)) in refused.json()["message"]) == (422, True)
