import pytest

PAIRS = [{"item": {"id": "old-1", "text": "Refund?", "options": ["approve", "deny"]}, "label": "deny"}]


async def test_an_admin_can_learn_qualify_and_rejudge(admin):
    planned = await admin.post("/v1/learn", json={"pairs": PAIRS, "dry_run": True})
    assert planned.json()["estimate"]["rows"] == 1
    learned = [(await admin.post("/v1/learn", json={"pairs": PAIRS})).json()["learned"] for _ in range(2)]
    assert learned == [1, 0]
    assert (await admin.get("/v1/cases")).json()["cases"] == []
    assert (await admin.post("/v1/learn", json={"pairs": [PAIRS[0] | {"label": "maybe"}]})).status_code == 422
    assert (await admin.post("/v1/qualify")).json()["calls"] == 0
    assert (await admin.post("/v1/rejudge")).json() == {"waiting": 0, "decided": 0, "checks": 0}


@pytest.mark.parametrize("role", ["submitter", "reviewer"])
async def test_nobody_else_can(site, role):
    client = await site.api(role)
    for route, body in (("/v1/learn", {"pairs": PAIRS}), ("/v1/qualify", {}), ("/v1/rejudge", {})):
        assert (await client.post(route, json=body)).status_code == 403
