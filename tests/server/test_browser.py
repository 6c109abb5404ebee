"""The inbox's main paths in headless Chromium."""

import pytest
from playwright.async_api import expect

from folkmoot.facade import claims as review_claims
from folkmoot.server.origins import sign_in_link
from tests.support.browser import press
from tests.support.councils import item, reaches, until

pytestmark = pytest.mark.browser

SCRIPT = '<script>alert(1)</script><img src=x onerror="alert(2)">'


async def test_a_preview_does_not_use_up_a_link(site, sign_in):
    page = await sign_in()
    code = await site.access.link("ana")
    await page.goto(sign_in_link(site.url, code))
    await expect(page.locator("#by-link")).to_be_visible()
    assert await site.access.sign_in(code)


async def test_a_case_arrives_and_is_answered_by_keyboard(site, sign_in, monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 1)
    page = await sign_in("ana")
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

    await press(page, f"n1 {SCRIPT}\n2", "/")
    await page.close()  # while the answer can still be undone
    (answer,) = (await reaches(site.council, id, "resolved")).answers
    assert (answer.decision, answer.reviewer, answer.note) == ("no", "ana", f"1 {SCRIPT}")


async def test_two_people_share_a_queue_with_skip_and_undo(site, sign_in, monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 600)
    claims = site.service.claims.stored
    for id in "12":
        await site.council.decide(item(id, "split"))
    await site.council.decide(item("3", "split", options=None))
    ana, bo = await sign_in("ana"), await sign_in("bo")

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


async def test_an_admin_s_search_box_has_room_for_its_label_on_a_phone(sign_in):
    box = (await sign_in("root", "admin", phone=True)).locator("#search input")
    assert await box.evaluate("box => (box.value = box.placeholder) && box.scrollWidth <= box.clientWidth")
