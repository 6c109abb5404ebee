"""What the page of a case shows."""

import re

import pytest
from playwright.async_api import expect

from folkmoot import DebateRules, Vote
from folkmoot.facade import claims as review_claims
from folkmoot.server.inbox.routes import ROUTERS
from tests.support.browser import assert_accessible, press, visit
from tests.support.councils import item, panel, until
from tests.support.service import REASONING, served

pytestmark = pytest.mark.browser

ORDER = {
    "customer": {"name": "Ada", "tags": ["new", "vip"]},
    "lines": [{"sku": "A", "qty": 1}, {"sku": "B", "qty": 2}],
}
RIVALS = {"left": "One answer,\nin two lines.", "right": "Another answer.", "tie": "They are as good."}


async def test_a_long_item_on_a_phone_says_that_it_goes_on(site, sign_in):
    await site.council.decide(item("1", "split " + "A long complaint. " * 150, data=ORDER))
    page = await sign_in(phone=True)
    await visit(page, "/case?id=1")
    await expect(page.get_by_text("More to read")).to_be_in_viewport()
    await expect(page.locator(".item tbody tr").last).to_have_text(re.compile(r"B\s+2"))
    assert "{" not in await page.locator(".item").inner_text()
    await page.evaluate("scrollTo(0, document.body.scrollHeight)")
    await expect(page.get_by_text("More to read")).to_be_hidden()
    assert await page.evaluate("document.documentElement.scrollWidth") == 375


async def test_compared_answers_stand_side_by_side(site, sign_in):
    await site.council.decide(item("1", options=RIVALS, compare=("left", "right")))
    page = await sign_in()
    await page.goto("/case?id=1")
    await expect(page.locator(".compared .text")).to_have_text([RIVALS["left"], RIVALS["right"]])
    left, right = [await card.bounding_box() for card in await page.locator(".compared .card").all()]
    assert left["y"] == right["y"] and left["x"] < right["x"]
    await expect(page.locator(".guidelines dd")).to_have_text([RIVALS["tie"]])


async def test_the_history_names_each_person_once_the_review_is_no_longer_blind(browse):
    async with served(shadow=True) as site:
        council = site.council
        await council.decide(item("1"))
        page = await browse(site, "owner", "admin")
        await visit(page, "/case?id=1")
        await expect(page.locator("#history")).to_have_count(0)
        await page.get_by_role("button", name="Reveal the votes").click()
        await expect(page.locator("#history")).to_contain_text("Votes revealed by owner")
        await council.resolve("1", "yes", reviewer="ana")
        await council.correct("1", "no", reviewer="bo", note="A private note.")
        await expect(page.locator("#history")).to_contain_text("A private note.")
        await page.get_by_role("button", name="Erase").click()
        steps = [
            "Submitted",
            "Sent to review",
            "Votes revealed by owner",
            "Answered by ana: yes",
            "Corrected by bo: no",
            "Erased by owner",
        ]
        await expect(page.locator("#history li > span")).to_have_text(steps)
        await expect(page.locator("#history time")).to_have_count(len(steps))
        await expect(page.locator("main")).not_to_contain_text("A private note.")


async def test_a_sampled_case_is_answered_like_any_blind_review(site, sign_in, monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 0)
    await site.council.decide(item("1"))
    sample = await site.council.draw_sample(1)
    page = await sign_in("owner", "admin")
    await press(page, "s", "/case?id=1")
    await expect(page.locator("main")).to_contain_text("Blind review")
    assert not re.search(f"decided|sample|History|{REASONING}", await page.locator("main").inner_html(), re.I)
    await press(page, "2", "/")

    async def is_answered():
        return (await site.council.sample(sample.id)).wrong == 1

    await until(is_answered)
    await page.goto("/case?id=1")
    await expect(page.locator("#history")).to_contain_text("Checked by owner: no")
    assert (await site.council.get("1")).decision == "yes"


async def test_a_second_review_goes_blind_to_someone_else(browse, monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 0)
    async with served(second_reviews=1) as site:
        await site.council.decide(item("1", "split"))
        await site.council.resolve("1", "yes", reviewer="ana", note="Mine.")
        ana, bo = await browse(site, "ana"), await browse(site, "bo")
        await ana.goto("/case?id=1")
        await expect(ana.get_by_text("Correct this decision")).to_be_visible()
        await press(bo, "s", "/case?id=1")
        assert not re.search(f"ana|Mine|{REASONING}", await bo.locator("main").inner_text())
        await press(bo, "2", "/")
        await expect(ana.locator("#history")).to_contain_text("Checked by bo: no")


async def test_a_debated_case_shows_its_rounds_and_can_expire_while_open(browse):
    agents = panel(Vote("yes", 0.9, "The parcel was lost."), Vote("no", 0.8, "It was signed for."))
    async with served(agents, debate=DebateRules(rounds=1)) as site:
        await site.council.decide(item("1"))
        page = await browse(site)
        await visit(page, "/case?id=1")
        for heading in ("First votes", "Debate", "Round 1"):
            await expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
        await assert_accessible(page)
        await site.council.expire("1")
        await expect(page.locator("#history")).to_contain_text("Expired")
        await expect(page.locator(".answer")).to_have_count(0)
        await press(page, "s", "/")


@pytest.mark.parametrize("phone", [False, True], ids=["wide", "phone"])
async def test_every_page_is_accessible(site, sign_in, monkeypatch, phone):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 600)
    page = await sign_in("owner", "admin", phone=phone)
    await assert_accessible(page)
    council = site.council
    await council.decide(item("split", "split " * 300, data=ORDER, category="refund", urgency=1))
    await council.decide(item("down", "down", options=None))
    await council.decide(item("rivals", options=RIVALS, compare=("left", "right")))
    await council.decide(item("scale", options=[str(n) for n in range(30)]))
    for id in ("corrected", "sampled"):
        await council.decide(item(id))
    await council.correct("corrected", "no", reviewer="ana", note="Wrong.")
    await council.draw_sample(2)
    await council.decide(item("answered", "split"))
    await site.service.claims.delay("answered", "no", "owner", "")
    addresses = [f"/case?id={case.id}" for case in await council.cases()] + ["/search?q=parcel"]
    routes = [route.path for router in ROUTERS for route in router.routes if "GET" in route.methods]
    for address in addresses + [path for path in routes if "{" not in path and path != "/live"]:
        if "text/html" in (await page.request.get(address)).headers["content-type"]:
            await page.goto(address)
            await assert_accessible(page)
            assert (
                await page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
            ), address
    await page.goto("/")
    await page.keyboard.press("?")
    await assert_accessible(page)
