"""One headless Chromium for all the tests that are marked `browser`, and people signed in to it."""

import shutil
import subprocess
import time
from functools import cache
from importlib.resources import files

import pytest
from playwright.async_api import async_playwright, expect

from folkmoot.server.origins import sign_in_link

TIMEOUT_MS = 60_000
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-back-forward-cache",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI",
    "--disable-gpu",
    "--disable-quic",
    "--disable-renderer-backgrounding",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    "--password-store=basic",
    "--remote-debugging-port=0",
]

expect.set_options(timeout=TIMEOUT_MS)


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert found, f"{name} is not on PATH. On Debian: apt-get install {name}"
    return found


class Background(subprocess.Popen):
    """A program that runs inside a `with`, and is then killed."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as output:
            super().__init__(command, stdout=output, stderr=output, **options)

    def wait_until(self, ready):
        give_up = time.monotonic() + 180
        while not (found := ready()):
            assert self.poll() is None and time.monotonic() < give_up, self.log.read_text()
            time.sleep(0.02)
        return found

    def __exit__(self, *_):
        self.kill()
        self.wait()


@pytest.fixture(scope="session")
def chromium_address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chromium")
    port_file = folder / "DevToolsActivePort"
    command = [program("chromium"), *_FLAGS, f"--user-data-dir={folder}", "about:blank"]
    with Background(command, folder / "log") as chromium:
        port = chromium.wait_until(lambda: port_file.exists() and port_file.read_text().split())[0]
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
async def browse(chromium_address):
    """Opens a page as a new person. A script error, an alert or an outside request fails the test.

    Questions such as "Erase for good?" are confirmed. Other options go to Playwright's `new_context`.
    """
    faults, contexts = [], []

    async def on_dialog(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        await dialog.accept()

    async def browse(site, name="ana", role="reviewer", *, phone=False, **options):
        session = await site.access.sign_in(await site.access.create(name, role))
        context = await browser.new_context(base_url=site.url, **(PHONE if phone else {}), **options)
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", on_dialog)
        context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        context.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        page = await context.new_page()
        cookie = {"name": site.service.site.cookie, "value": session, "url": site.url}
        await context.add_cookies([cookie])
        await page.goto("/")
        return page

    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium_address)
        yield browse
        for context in contexts:
            await context.close()
    assert faults == []


@pytest.fixture
def sign_in(site, browse):
    """`await sign_in("ana", "admin", phone=True)` gives a page on the queue of the fixture `site`."""
    return lambda *person, **options: browse(site, *person, **options)


async def follow_link(page, site, name):
    await page.goto(sign_in_link(site.url, await site.access.link(name)))
    await page.keyboard.press("Enter")
    await page.wait_for_url(lambda url: "/sign-in" not in url)


async def seen(page):
    """Wait until the page takes input, as it does once a person has had time to see it."""
    await page.wait_for_load_state()
    await expect(page.locator("[aria-disabled=true]")).to_have_count(0)


async def visit(page, address):
    await page.goto(address)
    await seen(page)


async def press(page, keys, reached):
    """Type on a page that has been seen, and wait for the page that follows."""
    await seen(page)
    await page.keyboard.type(keys)
    await page.wait_for_url(reached)


@cache
def _axe():
    return (files("axe_playwright_python") / "axe.min.js").read_text()


async def assert_accessible(page):
    """axe-core finds nothing serious or critical, in light and in dark."""
    await seen(page)
    await page.evaluate(_axe())
    found = []
    for scheme, only in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
        await page.emulate_media(color_scheme=scheme)
        options = {"resultTypes": ["violations"], "preload": False, **only}
        found += [
            (scheme, rule["id"], node["html"][:200], node["failureSummary"])
            for rule in (await page.evaluate("options => axe.run(options)", options))["violations"]
            for node in rule["nodes"]
            if node["impact"] in ("serious", "critical")
        ]
    assert not found, "\n".join([page.url, *map(str, found)])
