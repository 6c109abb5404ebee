"""The inbox as it is deployed: with workers, twice over, behind a proxy, with a webhook, and in Firefox."""

import asyncio
import socket
import subprocess
import sys
from contextlib import AsyncExitStack, contextmanager, suppress

import pytest
from playwright.async_api import expect

from folkmoot import Webhook
from folkmoot.facade import claims as review_claims
from folkmoot.server.origins import sign_in_link
from folkmoot.server.run import serving
from tests.support.browser import Background, follow_link, press, program, visit
from tests.support.councils import NO, YES, council_of, item, panel, reaches, until
from tests.support.firefox import ENTER, firefox
from tests.support.service import Served, body, served
from tests.support.webhooks import SECRET, Receiver
from tests.support.workers import Fleet

pytestmark = pytest.mark.browser

# It passes on no Host header and buffers replies, as nginx does unless it is told otherwise.
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{public} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        location / {{ proxy_pass http://127.0.0.1:{private}; }}
    }}
}}
"""


def free_ports(number):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(number)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


@contextmanager
def https_proxy(folder, public, private):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    request = [program("openssl"), "req", "-x509", "-subj", "/CN=localhost", "-out", "certificate.pem", *key]
    subprocess.run(request, cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(NGINX.format(public=public, private=private))

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", public)):
            return True

    command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with Background(command, folder / "log") as nginx:
        nginx.wait_until(listens)
        yield


@pytest.mark.postgres
async def test_on_postgresql_a_workers_case_is_answered_in_the_inbox(
    browse, postgres_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 0.2)
    async with AsyncExitStack() as stack:
        fleet = stack.enter_context(Fleet(tmp_path, postgres_url))
        council = await stack.enter_async_context(fleet.council())
        site = Served(await stack.enter_async_context(serving(council, port=0)), stack)
        (worker,), page = await asyncio.gather(fleet.start(), browse(site))
        backend = await site.api("submitter")
        await backend.post("/v1/cases?wait=false", json=body("1", data={"votes": {"c": ["no"]}}))
        await expect(page.locator("a.open")).to_have_text("A split case.")
        await press(page, "s", "/case?id=1")
        await press(page, "nRang them.\n2", "/")
        (answer,) = (await reaches(council, "1", "resolved")).answers
        assert (answer.decision, answer.reviewer, answer.note) == ("no", "ana", "Rang them.")
        assert {call.pid for call in fleet.calls()} == {worker.pid}


async def test_two_services_share_claims_and_answers(browse, store_location, monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 0.2)
    async with served(store=store_location) as one, served(store=store_location) as other:
        for id in "12":
            await one.council.decide(item(id, "split"))
        ana, bo = await browse(one, "ana"), await browse(other, "bo")
        await press(ana, "s", "/case?id=1")
        await bo.goto("/case?id=1")
        await expect(bo.locator("#desk")).to_contain_text("ana is working on this case")
        await press(ana, "1", "/case?id=2")
        await expect(bo.locator("#history")).to_contain_text("Answered by ana: yes")
        assert len((await other.council.get("1")).answers) == 1


async def test_behind_an_https_proxy(browse, tmp_path):
    public, private = free_ports(2)
    async with AsyncExitStack() as stack:
        council = await stack.enter_async_context(council_of(panel(YES, NO)))
        service = serving(council, port=private, url=f"https://localhost:{public}")
        site = Served(await stack.enter_async_context(service), stack)
        stack.enter_context(https_proxy(tmp_path, public, private))
        page = await browse(site, ignore_https_errors=True)
        await page.context.clear_cookies()
        await follow_link(page, site, "ana")
        (cookie,) = await page.context.cookies()
        assert (cookie["name"], cookie["secure"]) == ("__Host-folkmoot", True)
        for number in (1, 2):  # the second can only come by a live update
            await council.decide(item(str(number)))
            await expect(page.locator("a.open")).to_have_count(number)
        await press(page, "s", "/case?id=1")
        await press(page, "2", "/case?id=2")
        await page.get_by_role("button", name="Sign out").click()
        await page.wait_for_url("/sign-in*")
        assert (await reaches(council, "1", "resolved")).decision == "no"


async def test_a_repeated_correction_reaches_a_webhook_once(browse):
    with Receiver() as receiver:
        receiver.start()
        async with served(webhooks=[Webhook("shop", receiver.url, secret=SECRET)]) as site:
            await site.council.decide(item("1"))
            page = await browse(site)
            await visit(page, "/case?id=1")

            async def send_twice(route):
                await route.fetch()
                await route.continue_()

            await page.route("/correct", send_twice)
            await page.get_by_text("Correct this decision").click()
            await page.locator("button[value=no]").click()
            await expect(page.locator("#result")).to_have_text("Corrected 1 to no.")
            await site.council.correct("1", "no", reviewer="ana")
            await until(lambda: len(receiver.acted) >= 2)
    # Closing the council has delivered all that it owed.
    assert [payload["type"] for payload in receiver.acted.values()] == ["case.decided", "case.corrected"]
    assert len(receiver.keys) == 2


async def test_a_link_from_the_command_line_leads_to_the_service(browse, store_path):
    async with served(store=store_path) as site:
        page = await browse(site)
        await page.context.clear_cookies()
        command = [sys.executable, "-m", "folkmoot", "token", "link", "ana", "--store", store_path]
        link = await asyncio.to_thread(subprocess.check_output, command, text=True, cwd=store_path.parent)
        assert link.startswith(f"{site.url}/sign-in#")
        page = await page.context.new_page()
        await page.goto(link.strip())
        await press(page, "\n", "/")


async def test_the_main_path_in_firefox(site, tmp_path, monkeypatch):
    monkeypatch.setattr(review_claims, "UNDO_SECONDS", 600)
    await site.access.create("ana", "reviewer")

    async def reach(address):
        await tab.until(
            f"location.href === '{site.url}{address}' && document.readyState === 'complete'"
            " && !document.querySelector('[aria-disabled=true]')"
        )

    async with firefox(tmp_path) as tab:
        await tab.goto(sign_in_link(site.url, await site.access.link("ana")))
        await tab.type(ENTER)
        await reach("/")
        await site.council.decide(item("1", "split"))
        await site.council.decide(item("2", "split", options=[str(n) for n in range(11)]))
        await tab.until("document.querySelectorAll('a.open').length === 2")
        for keys, address in [
            ("s", "/case?id=1"),
            (f"nRang them.{ENTER}1", "/case?id=2"),
            ("u", "/case?id=1"),
            ("2", "/case?id=2"),
            (f"10{ENTER}", "/"),
            ("r", "/dashboard"),
        ]:
            await tab.type(keys)
            await reach(address)
    given = {claim.case_id: (claim.decision, claim.note) for claim in await site.service.claims.stored.all()}
    assert given == {"1": ("no", "Rang them."), "2": ("10", "")}
