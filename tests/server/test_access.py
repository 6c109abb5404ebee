"""Who may do what: tokens, roles, sessions and sign-in."""

import asyncio
import re

import pytest

from folkmoot import ConflictError, InputError
from folkmoot.server.app import create_app
from folkmoot.server.inbox.routes import ROUTERS
from folkmoot.server.origins import Site, origin_of
from folkmoot.server.throttle import FAILURES_A_MINUTE
from folkmoot.store import access
from tests.support.service import body, served

ANYONE = {"list_cases", "list_tasks", "get_case", "events", "health"}
REACH = {
    "submitter": ANYONE | {"submit", "cancel", "report_outcome"},
    "reviewer": ANYONE
    | {"resolve", "correct", "claim", "release", "retry", "report", "get_certificate", "get_agreement"},
}


async def test_each_role_reaches_only_its_routes(site):
    paths = create_app(site.service).openapi()["paths"]
    routes = {spec["operationId"]: (method, path) for path in paths for method, spec in paths[path].items()}

    async def let_in(client, refusal):
        found = set()
        for name, (method, path) in routes.items():
            async with client.stream(method, path.replace("{id}", "1")) as response:
                found |= set() if response.status_code == refusal else {name}
        return found

    for role, reach in {**REACH, "admin": set(routes)}.items():
        assert await let_in(await site.api(role), 403) == reach
    for stranger in (site.client(), site.client("fm_guess"), await site.session("admin")):
        assert await let_in(stranger, 401) == set()


async def test_pages_need_a_session_and_admins_buttons_an_admin(site, admin):
    admin.headers["Origin"] = site.url
    routes = [route for router in ROUTERS for route in router.routes if "sign-" not in route.path]
    for route in [each for each in routes if "GET" in each.methods]:
        assert (await admin.get(route.path)).headers["location"].startswith("/sign-in")
    ana, allowed = await site.session(), set()
    for route in [each for each in routes if "POST" in each.methods]:
        assert (await admin.post(route.path, json={})).status_code == 401
        if (await ana.post(route.path, json={})).status_code != 403:
            allowed.add(route.name)
    assert allowed == {"start", "skip", "answer", "undo", "claim", "release", "correct", "retry"}


async def test_revoking_ends_a_token_its_sessions_and_its_streams_everywhere(store_location):
    async with served(store=store_location) as site, served(store=store_location) as other:
        token = await other.access.create("ana", "reviewer")
        api, browser = site.client(token), site.client()
        await browser.post("/sign-in", json={"secret": token}, headers={"Origin": site.url})
        link = await other.access.link("ana")
        async with api.stream("GET", "/v1/events") as events, browser.stream("GET", "/live") as live:
            assert (events.status_code, live.status_code) == (200, 200)
            await other.access.revoke("ana")
            assert (await api.get("/v1/health")).status_code == 401
            assert (await browser.get("/")).status_code == 303
            await asyncio.wait_for(asyncio.gather(events.aread(), live.aread()), 60)
        await other.access.create("ana", "admin")
        assert await site.access.sign_in(link) is None


async def test_no_secret_is_stored_and_none_passes_for_another(store_path):
    async with served(store=store_path) as site:
        token = await site.access.create("ana", "reviewer")
        link, session = await site.access.link("ana"), await site.access.sign_in(token)
        stored = b"".join(file.read_bytes() for file in store_path.parent.iterdir())
        assert not any(secret[3:].encode() in stored for secret in (token, link, session))
        assert await site.access.caller("token", session) is await site.access.caller("session", link) is None
        assert await site.access.sign_in(session) is None
        with pytest.raises(ConflictError, match="already a token"):
            await site.access.create("ana", "admin")


async def test_a_link_works_once_across_processes(store_location, monkeypatch):
    async with served(store=store_location) as site, served(store=store_location) as other:
        links = await asyncio.gather(site.access.first_link(), other.access.first_link())
        (link,) = filter(None, links)
        sessions = await asyncio.gather(*[each.access.sign_in(link) for each in (site, other) * 5])
        (session,) = filter(None, sessions)
        assert await site.access.caller("session", session) == ("owner", "admin")
        monkeypatch.setattr(access, "LINK_SECONDS", -1)
        assert await site.access.sign_in(await site.access.link("owner")) is None


async def test_signing_in_and_out(site):
    browser = site.client()
    browser.headers["Origin"] = site.url
    submitter = await site.access.create("shop", "submitter")
    assert "submitter" in (await browser.post("/sign-in", json={"secret": submitter})).json()["message"]
    token = await site.access.create("ana", "reviewer")
    for to, reached in (
        ("/case?id=a%2Fb", "/case?id=a%2Fb"),
        ("//example.com", "/"),
        ("/\\example.com", "/"),
    ):
        response = await browser.post("/sign-in", json={"secret": token, "to": to})
        assert response.json()["to"] == reached
    assert re.search("HttpOnly.*SameSite=lax", response.headers["set-cookie"])
    page, kept = await browser.get("/"), dict(browser.cookies)
    assert "default-src 'none'" in page.headers["content-security-policy"]
    csrf = re.search(r'name="csrf" content="(\w+)"', page.text)[1]
    await browser.post("/sign-out", headers={"X-CSRF-Token": csrf})
    browser.cookies = kept
    assert (await browser.get("/")).status_code == 303


async def test_failed_sign_ins_are_limited(site):
    browser = site.client()
    tries = [
        browser.post("/sign-in", json={"secret": "guess"}, headers={"Origin": site.url})
        for _ in range(FAILURES_A_MINUTE + 3)
    ]
    statuses = sorted(response.status_code for response in await asyncio.gather(*tries))
    assert statuses == [403] * FAILURES_A_MINUTE + [429] * 3


async def test_another_site_cannot_use_a_session(site, admin):
    await admin.post("/v1/cases", json=body())
    ana, answer = await site.session(), {"id": "1", "decision": "no"}
    for name, value in (("Origin", "http://localhost:1"), ("Origin", "null"), ("X-CSRF-Token", "")):
        assert (await ana.post("/answer", json=answer, headers={name: value})).status_code == 403
    assert (await ana.get("/", headers={"Host": "rebound.example"})).status_code == 421
    assert await site.service.claims.stored.all() == []
    assert (await ana.post("/answer", json=answer)).status_code == 200


def test_a_public_address():
    site = Site("0.0.0.0", 8000, "https://Review.Example.com:443/")
    assert (site.origin, site.secure, site.cookie) == ("https://review.example.com", True, "__Host-folkmoot")
    assert all(map(site.has_host, ("review.example.com", "localhost:8000", "[::1]:8000", "10.0.0.7")))
    assert not any(map(site.has_host, ("example.com", "", "[", "127.0.0.1.example.com")))
    assert site.has_origin("https://review.example.com", "127.0.0.1:8000")
    for url in ("review.example.com", "https://example.com/inbox", "ftp://example.com", "http://a:b"):
        with pytest.raises(InputError, match="such as"):
            origin_of(url)
