"""Keys and taps do what the person meant, and nothing else."""

import pytest
from playwright.async_api import expect

from folkmoot.facade import claims as review_claims
from tests.support.browser import press, seen, visit
from tests.support.councils import item

pytestmark = pytest.mark.browser

TOPICS = [f"topic {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"] + [
    "café",
    "lost card",
    "new card",
    "other",
]


@pytest.fixture(autouse=True)
def _answers_wait_to_be_undone(monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 600)


async def queue(site, ids, **fields):
    for id in ids:
        await site.council.decide(item(id, "split", **fields))


async def answers(site):
    return {
        claim.case_id: claim.decision for claim in await site.service.claims.stored.all() if claim.answered
    }


async def test_an_id_typed_after_a_slash_goes_to_the_search_box(site, sign_in):
    await queue(site, ["a", "b", "s-121"])
    page = await sign_in()
    await visit(page, "/case?id=a")
    await page.keyboard.type("/s-121")
    await expect(page.locator("input:focus")).to_have_value("s-121")
    await page.keyboard.press("Enter")
    await page.wait_for_url("/case?id=s-121")
    assert await answers(site) == {}


async def test_a_note_typed_in_the_correction_form_is_a_note(site, sign_in):
    await site.council.decide(item("a"))
    await queue(site, "bc")
    page = await sign_in()
    await visit(page, "/case?id=a")
    await page.get_by_text("Correct this decision").click()
    await page.keyboard.type("nsee order 12")
    await expect(page.locator("#note")).to_have_value("see order 12")
    await site.council.correct("a", "no", reviewer="bo")
    await expect(page.locator("#record")).to_contain_text("bo")
    await page.keyboard.type(", quickly")
    await expect(page.locator("#note")).to_have_value("see order 12, quickly")
    assert await answers(site) == {}


async def test_no_key_answers_behind_the_list_of_keys_or_in_stray_text(site, sign_in):
    await queue(site, "ab")
    page = await sign_in()
    await visit(page, "/case?id=a")
    await page.keyboard.type("?1")
    await expect(page.locator("#keys")).to_be_visible()
    await page.keyboard.press("Escape")
    await page.evaluate(
        """for (const key of "order 1") {
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        }"""
    )
    await page.locator("button[value=no]").click()
    await page.wait_for_url("/case?id=b")
    assert await answers(site) == {"a": "no"}


async def test_a_double_tap_gives_one_answer(site, sign_in):
    await queue(site, "abc")
    page = await sign_in(phone=True)
    await visit(page, "/case?id=a")
    # The second tap is timed inside the page, so a busy machine cannot stretch the gap.
    await page.add_init_script(
        """addEventListener("DOMContentLoaded", () => location.search === "?id=b" && setTimeout(() => {
            document.querySelector("button[value=yes]").click();
            window.tapped = true;
        }, 400))"""
    )
    await page.locator("button[value=yes]").tap()
    await page.wait_for_url("/case?id=b")
    await page.locator("button[value=no]").tap()
    await page.wait_for_url("/case?id=c")
    assert await answers(site) == {"a": "yes", "b": "no"}


async def test_a_double_tap_on_undo_undoes_one_answer(site, sign_in):
    await queue(site, "abc")
    page = await sign_in(phone=True)
    await visit(page, "/case?id=a")
    await press(page, "1", "/case?id=b")
    await press(page, "1", "/case?id=c")
    undo = page.get_by_role("button", name="Undo").last
    header, receipt = [
        await each.bounding_box() for each in (page.locator("header"), page.locator(".toasts"))
    ]
    assert receipt["y"] >= header["y"] + header["height"]
    await page.add_init_script(
        """addEventListener("DOMContentLoaded", () => location.search === "?id=b" && setTimeout(() => {
            for (const path of ["/undo", "/sign-out"]) {
                document.querySelector(`[action="${path}"] button`).click();
            }
        }, 300))"""
    )
    await undo.tap()
    await page.wait_for_url("/case?id=b")
    await press(page, "2", "/case?id=c")
    assert await answers(site) == {"a": "yes", "b": "no"}


async def test_a_digit_means_itself_on_a_scale(site, sign_in):
    await queue(site, "abcd", options=[str(n) for n in range(11)])
    await queue(site, "e", options=["-1", "0", "1"])
    page = await sign_in()
    await visit(page, "/case?id=a")
    await press(page, "7", "/case?id=b")
    assert await answers(site) == {"a": "7"}
    await press(page, "10\n", "/case?id=c")
    await press(page, "1\n", "/case?id=d")
    await press(page, "0", "/case?id=e")
    await press(page, "-1\n", "/")
    assert await answers(site) == {"a": "7", "b": "10", "c": "1", "d": "0", "e": "-1"}


async def test_thirty_options_are_all_visible_and_searchable(site, sign_in):
    await queue(site, "abc", options=dict.fromkeys(TOPICS, "A topic.") | {"other": "Anything else."})
    page = await sign_in()
    await visit(page, "/case?id=a")
    shown = page.locator(".options button:visible")
    assert await shown.count() == 30
    await expect(shown.last).to_be_in_viewport(ratio=1)
    await page.keyboard.type("tcard\n")
    await expect(shown).to_have_text(["lost card", "new card"])
    await page.keyboard.press("ArrowUp")
    await press(page, "\n", "/case?id=b")
    await press(page, "tCAFE\n", "/case?id=c")
    await seen(page)
    await page.keyboard.type("tnothing like it\n")
    await expect(page.locator("#matches")).to_have_text("No options match.")
    await page.keyboard.press("Escape")
    await press(page, "tanything\n", "/")
    assert await answers(site) == {"a": "new card", "b": "café", "c": "other"}


async def test_shift_enter_breaks_the_line_in_an_open_answer(site, sign_in):
    await queue(site, "a", options=None)
    page = await sign_in()
    await visit(page, "/case?id=a")
    await page.keyboard.type("tFirst line")
    await page.keyboard.press("Shift+Enter")
    await expect(page.locator("#typed")).to_have_value("First line\n")
    await press(page, "second line\n", "/")
    assert await answers(site) == {"a": "First line\nsecond line"}
