"""The inbox in headless Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from folkmoot.facade import claims as review_claims
from folkmoot.server.origins import sign_in_link
from tests.support.councils import item, reaches, until

pytestmark = pytest.mark.browser

SCRIPT = '<script>alert(1)</script><img src=x onerror="alert(2)">'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=60_000)


@pytest.fixture
async def sign_in(site):
    """Opens a browser of its own for a person. Any script error, dialog or outside request fails the test."""
    chromium = shutil.which("chromium")
    assert chromium, "Chromium is not on PATH. On Debian: apt-get install chromium"
    faults = []

    async def sign_in(name):
        await site.access.create(name, "reviewer")
        link = sign_in_link(site.url, await site.access.link(name))
        context = await browser.new_context(base_url=site.url)
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", faults.append)
        context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        context.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        preview = await context.new_page()
        await preview.goto(link)
        await preview.close()
        page = await context.new_page()
        await page.goto(link)
        await page.keyboard.press("Enter")
        await page.wait_for_url("/")
        return page

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield sign_in
        await browser.close()
    assert faults == []


async def test_a_case_arrives_is_answered_by_keyboard_and_moves_the_dashboard(site, sign_in):
    page = await sign_in("ana")
    await expect(page.locator("h1")).to_have_text("Nothing to review")
    dashboard = await page.context.new_page()
    await dashboard.goto("/dashboard")
    await expect(dashboard.locator("#resolved")).to_have_text("0")

    id = f"a/{SCRIPT}"
    await site.council.decide(
        item(id, f"split {SCRIPT}", category=SCRIPT, data={"reasoning": SCRIPT, SCRIPT: 1})
    )
    await expect(page.locator("a.open")).to_have_text(f"split {SCRIPT}")
    await page.keyboard.press("j")
    await page.keyboard.press("Enter")
    await page.wait_for_url("/case?*")
    await expect(page.locator(".item > .text")).to_have_text(f"split {SCRIPT}")
    await expect(page.locator(".vote .text").first).to_have_text(SCRIPT)
    await expect(page.locator("main script, main img")).to_have_count(0)

    await page.keyboard.type(f"n1 {SCRIPT}\n2")
    await page.wait_for_url("/")
    await page.close()  # while the answer can still be undone
    (answer,) = (await reaches(site.council, id, "resolved")).answers
    assert (answer.decision, answer.reviewer, answer.note) == ("no", "ana", f"1 {SCRIPT}")
    await expect(dashboard.locator("#resolved")).to_have_text("1")
    await expect(dashboard.locator("svg")).not_to_have_count(0)


async def test_two_people_share_a_queue_with_skip_and_undo(site, sign_in, monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 600)
    claims = site.service.claims.stored
    for id in "12":
        await site.council.decide(item(id, "split"))
    await site.council.decide(item("3", "split", options=None))
    ana, bo = await sign_in("ana"), await sign_in("bo")

    async def press(page, keys, reached):
        await page.keyboard.type(keys)
        await page.wait_for_url(reached)

    await press(ana, "s", "/case?id=1")
    await bo.goto("/case?id=1")
    await expect(bo.locator("#desk")).to_contain_text("ana is working on this case")
    await press(ana, "s", "/case?id=2")
    await expect(bo.locator("#claimed")).to_have_text("yes")
    await expect(bo.get_by_role("button", name="yes")).to_be_visible()

    await press(ana, "nKept.\n1", "/case?id=3")
    await press(ana, "u", "/case?id=2")
    await expect(ana.locator("#note")).to_have_value("Kept.")
    await press(ana, "2", "/case?id=3")
    await press(ana, "tPerhaps\n", "/")
    assert {claim.case_id: claim.decision for claim in await claims.all() if claim.answered} == {
        "2": "no",
        "3": "Perhaps",
    }

    async def holder():
        claim = await claims.get("1")
        return claim and claim.reviewer

    async def free():
        return not await holder()

    await until(holder)
    await press(bo, "q", "/")
    await until(free)
    await site.access.revoke("ana")
    await ana.wait_for_url("/sign-in?*")
