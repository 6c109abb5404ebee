"""Nothing that a person types or sends is lost, doubled or left unexplained."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from folkmoot import FunctionAgent, Vote
from folkmoot.facade import claims as review_claims
from tests.support.browser import follow_link, press, seen, visit
from tests.support.councils import item, reaches, until
from tests.support.service import served

pytestmark = pytest.mark.browser


@pytest.fixture(autouse=True)
def _answers_wait_to_be_undone(monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 600)


async def end_the_undo_seconds(site):
    async with site.service.claims.running():
        pass


async def is_claimed(site, id):
    await until(lambda: site.service.claims.stored.get(id))


async def test_a_correction_is_recorded_once_however_it_is_repeated(site, sign_in):
    for id in "12":
        await site.council.decide(item(id))
    page = await sign_in()
    await visit(page, "/case?id=1")
    await page.get_by_text("Correct this decision").click()
    await page.locator("button[value=no]").dblclick(delay=100)
    await expect(page.locator(".toasts")).to_contain_text("Corrected 1 to no.")

    async def lose_the_reply(route):
        await route.fetch()
        await route.abort()

    await visit(page, "/case?id=2")
    await page.route("/correct", lose_the_reply, times=1)
    await page.get_by_text("Correct this decision").click()
    await page.locator("button[value=no]").click()
    await expect(page.locator("#problem")).to_contain_text("did not answer")
    await site.council.correct("2", "yes", reviewer="bo")
    await page.locator("button[value=no]").click()
    await expect(page.locator("#result")).to_contain_text("bo has corrected the case since")
    given = [[answer.reviewer for answer in (await site.council.get(id)).answers] for id in "12"]
    assert given == [["ana"], ["ana", "bo"]]


async def test_a_note_outlives_a_reload_a_skip_and_an_undo(site, sign_in):
    for id in "12":
        await site.council.decide(item(id, "split"))
    page = await sign_in()
    await visit(page, "/case?id=1")
    await page.keyboard.type("nRang them.\n")
    await page.reload()
    await expect(page.locator("#note")).to_have_value("Rang them.")
    await press(page, "s", "/case?id=2")
    await visit(page, "/case?id=1")
    await expect(page.locator("#note")).to_have_value("Rang them.")
    await press(page, "1", "/case?id=2")
    await press(page, "nHalf a thought\nu", "/case?id=1")
    await expect(page.locator("#note")).to_have_value("Rang them.")
    await visit(page, "/case?id=2")
    await expect(page.locator("#note")).to_have_value("Half a thought")
    await site.council.erase("2")
    await page.wait_for_function("() => !JSON.stringify(localStorage).includes('Half')")


async def test_an_answer_after_the_session_has_ended_is_named_and_its_note_kept(site, sign_in):
    await site.council.decide(item("1", "split"))
    page = await sign_in()
    await page.route("/live", lambda route: None)  # or the page would notice first
    await visit(page, "/case?id=1")
    (cookie,) = await page.context.cookies()
    await site.access.sign_out(cookie["value"])
    await press(page, "nRang them.\n2", "/sign-in?*")
    await expect(page.locator("#problem")).to_contain_text("Your answer “no” to 1 was not recorded")
    await page.locator("[name=secret]").fill(await site.access.link("ana"))
    await press(page, "\n", "/case?id=1")
    await expect(page.locator("#note")).to_have_value("Rang them.")


async def test_an_erasure_within_the_undo_seconds_is_told(site, sign_in):
    await site.council.decide(item("1", "split"))
    page = await sign_in()
    await visit(page, "/case?id=1")
    await press(page, "nA private note.\n1", "/")
    await site.council.erase("1")
    await expect(page.locator("#receipts")).to_contain_text(
        "Your answer to 1 was not recorded: the case was erased"
    )
    assert "private" not in str(await site.service.claims.stored.all())


async def test_a_reveal_within_the_undo_seconds_leaves_the_answer_blind(browse):
    async with served(shadow=True) as site:
        assert (await site.council.decide(item("1"))).hidden
        page = await browse(site)
        await visit(page, "/case?id=1")
        await press(page, "1", "/")
        await site.council.reveal("1", actor="owner")
        await end_the_undo_seconds(site)
        assert (await reaches(site.council, "1", "resolved")).answers[0].blind


async def test_a_tab_follows_a_sign_in_under_another_name(site, sign_in):
    await site.council.decide(item("1", "split"))
    page = await sign_in("ana")
    await visit(page, "/case?id=1")
    await site.access.create("bo", "reviewer")
    other_tab = await page.context.new_page()
    await follow_link(other_tab, site, "bo")
    await other_tab.close()
    await expect(page.locator(".who")).to_have_text("bo")
    await expect(page.locator("#problem")).to_contain_text("now signed in as bo, not as ana")
    await page.locator("button[value=no]").click()
    await page.wait_for_url("/")
    assert (await site.service.claims.stored.get("1")).reviewer == "bo"


@pytest.mark.parametrize("revoked", [False, True])
async def test_a_case_is_free_as_soon_as_its_holder_has_gone(site, sign_in, revoked):
    await site.council.decide(item("1", "split"))
    page = await sign_in("ana")
    await visit(page, "/case?id=1")
    await is_claimed(site, "1")
    await (site.access.revoke("ana") if revoked else page.get_by_role("button", name="Sign out").click())
    await page.wait_for_url(re.compile("/sign-in"))
    await site.service.claims.claim("1", "bo")


async def test_a_slow_retry_leaves_other_buttons_alive_and_says_how_it_ended(browse):
    go = asyncio.Event()
    go.set()

    async def down(item):
        await go.wait()
        raise RuntimeError("The agent is down.")

    async def agrees(item):
        return Vote("yes")

    async with served([FunctionAgent("agrees", agrees), FunctionAgent("down", down)]) as site:
        await site.council.decide(item("1"))
        page = await browse(site, "owner", "admin")
        await visit(page, "/case?id=1")
        retry = page.get_by_role("button", name="Ask the failed agents again")
        await retry.click()
        await expect(page.locator(".toasts")).to_contain_text("Failed again: down (error).")
        go.clear()
        await retry.click()
        await expect(page.locator("#progress")).to_have_text("Asking the failed agents again…")
        await page.get_by_role("button", name="Cancel the case").click()
        await reaches(site.council, "1", "cancelled")
        go.set()


async def test_a_request_that_hangs_says_so_and_is_given_up(site, sign_in):
    await site.council.decide(item("1", "split"))
    page = await sign_in()
    await visit(page, "/case?id=1")
    await page.route("/answer", lambda route: None, times=1)
    await page.evaluate("AbortSignal.timeout = () => (window.deadline ??= new AbortController()).signal")
    await page.keyboard.press("1")
    await expect(page.locator(".toasts")).to_contain_text("Waiting for the service…")
    await page.evaluate("deadline.abort(); deadline = null")
    await expect(page.locator("#problem")).to_contain_text(
        "Your answer “yes” to 1 may not have been recorded"
    )
    await press(page, "1", "/")


async def test_start_says_why_there_is_no_case_to_take(site, sign_in):
    await site.council.decide(item("1", "split"))
    await site.service.claims.claim("1", "bo")
    page = await sign_in()
    await seen(page)
    await page.keyboard.press("s")
    await expect(page.locator(".toasts")).to_contain_text("others must answer or have open")
