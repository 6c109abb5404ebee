"""Tasks in the inbox, in headless Chromium."""

import pytest
from playwright.async_api import expect

from folkmoot import Item, Task
from tests.server.test_browser import SCRIPT
from tests.support.browser import press
from tests.support.service import served

pytestmark = pytest.mark.browser

TASKS = [
    Task("refund", options={"yes": "Pay it back.", "no": SCRIPT}, guidelines=f"Be fair.\n{SCRIPT}"),
    Task("spam", options=["yes", "no"]),
]


@pytest.fixture
async def site():
    async with served(tasks=TASKS, shadow=True) as site:
        yield site


async def test_a_reviewer_works_through_one_task_with_its_words(site, sign_in):
    for id, task in enumerate(["spam", "refund", "spam", "refund"]):
        await site.council.decide(Item(str(id), "Parcel arrived empty.", task=task))
    page = await sign_in("ana")
    tabs = page.get_by_role("navigation", name="Task")
    await tabs.get_by_text("refund").click()
    await expect(page.locator("a.open")).to_have_count(2)
    await press(page, "s", "/case?id=1&task=refund")
    await expect(page.locator(".guidelines dd")).to_have_text(["Pay it back.", SCRIPT])
    await expect(page.locator(".guidelines p")).to_have_text(TASKS[0].guidelines)
    await press(page, "1", "/case?id=3&task=refund")

    await page.goto("/dashboard")
    await tabs.get_by_text("spam").click()
    await expect(page.locator("#review")).to_have_text("2")
