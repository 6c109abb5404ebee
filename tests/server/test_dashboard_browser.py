"""The lists, the dashboard and the admin's pages in a browser."""

import asyncio

import pytest
from playwright.async_api import expect

from folkmoot import ConflictError, Handler, Task
from folkmoot.delivery import sender
from folkmoot.server.inbox import deliveries
from folkmoot.store.outbox import Overview
from folkmoot.store.schema import destinations
from tests.server.test_browser import SCRIPT
from tests.support.browser import seen, visit
from tests.support.councils import item
from tests.support.service import served

pytestmark = pytest.mark.browser

PAGES = ("/", "/search?q=parcel", "/dashboard", "/admin", "/admin/people", "/admin/deliveries")
# The elements that reach past the screen's edge, or that hide some of their width.
OFF_SCREEN = """() => [...document.querySelectorAll("main :is(table, th, td, dd, .card)")]
    .filter((each) => each.getBoundingClientRect().right > 375 || each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.outerHTML.slice(0, 80))"""


class Receiver:
    """Fails until it is `up`, and then hangs until it is `released`."""

    def __init__(self):
        self.up = True
        self.released = asyncio.Event()
        self.released.set()
        self.arrived = []

    async def receive(self, delivery):
        if not self.up:
            raise RuntimeError("It is down.")
        await self.released.wait()
        self.arrived.append((delivery.case.id, delivery.outcome))


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_WAIT", 200)
    monkeypatch.setattr(sender, "IDLE_SECONDS", 0.05)
    return Receiver()


@pytest.fixture
async def site(receiver):
    tasks = [Task(name, options=["yes", "no"]) for name in ("refund", "spam")]
    async with served(handlers=[Handler("billing", receiver.receive)], tasks=tasks) as site:
        yield site


async def test_failed_deliveries_are_live_named_and_paged_and_a_retired_destination_can_go(
    site, receiver, sign_in, monkeypatch
):
    monkeypatch.setattr(deliveries, "ROWS", 2)
    receiver.up = False
    for id, text in (("a", "Plain."), ("b", "split"), ("c", "Plain.")):
        await site.council.decide(item(id, text))
    await site.council.cancel("b")
    await site.council.drain()
    await site.service.database.write(lambda db: db.execute(destinations.insert(), {"name": "old", "seq": 0}))
    page = await sign_in("boss", role="admin")
    await visit(page, "/dashboard")
    await page.get_by_text("3 deliveries have failed").click()
    rows = page.locator("#failed li")
    await expect(rows).to_contain_text(["a decided to billing", "b escalated to billing"])
    await page.get_by_text("Next page").click()
    await expect(rows).to_contain_text(["c decided"])
    await page.get_by_text("Previous page").click()
    await seen(page)

    async with page.expect_request("**/discard") as discarding:
        await rows.nth(1).get_by_text("Discard").click()
    await expect(rows).to_contain_text(["a decided", "c decided"])
    await expect(page.locator("#failed h2")).to_have_text("3 failed")
    request = await discarding.value  # sent again, it must leave the case's next outcome alone
    assert (
        "already"
        in (await (await page.request.fetch(request, headers=await request.all_headers())).json())["message"]
    )

    receiver.up = True
    receiver.released.clear()
    await page.get_by_text("Replay all").click()
    await expect(rows.first).to_contain_text("trying again")
    receiver.released.set()
    await expect(rows).to_have_count(0)
    assert sorted(receiver.arrived) == [("a", "decided"), ("b", "cancelled"), ("c", "decided")]

    await page.get_by_role("button", name="Remove").click()
    await expect(page.locator("#destinations li b")).to_have_text(["billing"])
    with pytest.raises(ConflictError, match="still delivers"):
        await Overview(site.council.store).remove("billing")


async def test_the_dashboard_fits_a_phone_and_keeps_scroll_and_focus_through_an_update(site, sign_in):
    for n in range(12):
        category = f"a-category-with-a-long-name-{n % 6}"
        await site.council.decide(item(str(n), "split" if n % 2 else "Plain.", category=category))
    await site.council.resolve("1", "yes", reviewer="ana")
    page = await sign_in("ana", phone=True)
    await visit(page, "/dashboard")
    assert await page.evaluate(OFF_SCREEN) == []

    focused = await page.locator("#review").element_handle()
    await focused.focus()
    await page.evaluate("scrollTo(0, 500)")
    await site.council.decide(item("new", "split", category="a-category-with-a-long-name-0"))
    await expect(page.locator("#review")).to_have_text("6")
    assert await page.evaluate("scrollY") == 500
    assert await focused.evaluate("each => each === document.activeElement")


async def test_a_reviewer_finds_cases_by_category_by_words_and_by_their_own_answers(site, sign_in):
    for id, category, task in (("1", "Late", "refund"), ("2", "late", "refund"), ("3", SCRIPT, "spam")):
        await site.council.decide(item(id, f"split number{id} {SCRIPT}", category=category, task=task))
    page = await sign_in("ana")
    ids = page.locator(".rows .id")
    await expect(page.locator("#tasks a")).to_have_text(["All tasks 3", "refund 2", "spam 1"])
    await page.locator("#categories").get_by_text("late").click()
    await expect(page.locator("h1")).to_have_text("2 to review")
    for id in "21":
        await site.council.resolve(id, "yes", reviewer="ana")
    await expect(ids).to_have_count(0)
    await page.get_by_text("Answered by me").click()
    await expect(ids).to_have_text(["1", "2"])
    await seen(page)
    await page.keyboard.type(f"/{SCRIPT} NUMBER3\n")
    await expect(ids).to_have_text(["3"])
    await expect(page.locator("main script, main img")).to_have_count(0)


async def test_an_admin_does_the_weekly_work(site, sign_in):
    for n in range(5):
        await site.council.decide(item(str(n), "Plain."))
    page = await sign_in("boss", role="admin")
    result = page.locator("#result")
    await visit(page, "/admin")
    await page.get_by_label("Cases", exact=True).fill("3")
    await page.get_by_text("Draw a sample").dblclick()
    await expect(page.locator("#samples li")).to_contain_text(["3 of 5"])
    async with page.expect_download() as downloading:
        await page.get_by_text("Certificate").click()
    (sample,) = await site.council.samples()
    assert sample.id in (await (await downloading.value).path()).read_text()

    await page.get_by_role("button", name="Rejudge").click()
    await expect(result).to_contain_text("covers none")
    await page.get_by_text("Switch on").click()
    await expect(page.get_by_text("Switch off")).to_be_visible()
    assert await site.council.shadow()

    await visit(page, "/admin/people")
    await page.get_by_label("Name").fill(SCRIPT)
    await page.get_by_role("button", name="Add").click()
    await expect(page.locator("#secret-title")).to_have_text(f"A sign-in link for {SCRIPT}")
    assert await site.access.sign_in((await page.locator("#secret-text").text_content()).partition("#")[2])
    await page.get_by_text("Done").click()
    await page.get_by_role("button", name="Revoke").click()
    await expect(page.locator("#people li b")).to_have_text(["boss"])


async def test_every_page_fits_a_phone(site, receiver, sign_in):
    page = await sign_in("boss", role="admin", phone=True)
    receiver.up = False
    for n in range(4):
        await site.council.decide(
            item(str(n), "split parcel" if n % 2 else "Plain.", task="spam", category="a")
        )
    await site.council.draw_sample(1)
    await site.council.drain()
    for path in PAGES:
        await visit(page, path)
        assert await page.evaluate(OFF_SCREEN) == []
        assert await page.evaluate("document.documentElement.scrollWidth <= 375"), path
