"""What the service tells whoever runs it."""

import asyncio
import re
from pathlib import Path

import pytest

from folkmoot.server import run
from tests.support.service import body, served


async def reports(client, code, status):
    """Wait for this answer. A check stands for a second, so a change need not show at once."""
    for _ in range(100):
        response = await client.get("/v1/health")
        if (response.status_code, response.json()["status"]) == (code, status):
            return True
        await asyncio.sleep(0.05)
    return False


async def set_for_the_writer(site, statement):
    await site.service.database.write(lambda db: db.exec_driver_sql(statement).close())


async def test_health_says_that_a_case_could_not_be_stored_until_one_has_been(store_path):
    async with served(store=store_path) as site:
        shop = await site.api("submitter")
        # SQLite then refuses to grow the file past 600 kB, with the error of a full disk.
        await set_for_the_writer(site, "PRAGMA max_page_count=150")
        assert await reports(shop, 200, "ok")
        assert (await shop.post("/v1/cases", json=body(text="x" * 900_000))).status_code == 503
        assert await reports(shop, 503, "cannot_write")
        assert (await shop.post("/v1/cases", json=body())).status_code == 200
        assert await reports(shop, 200, "ok")


async def test_health_finds_a_full_store_before_any_case_fails_and_recovers_without_one(store_path):
    async with served(store=store_path) as site:
        shop = await site.api("submitter")
        await set_for_the_writer(site, "PRAGMA max_page_count=1")
        assert await reports(shop, 503, "cannot_write")
        await set_for_the_writer(site, "PRAGMA max_page_count=1000000")
        assert await reports(shop, 200, "ok")


@pytest.mark.postgres
async def test_health_says_that_a_server_has_become_read_only(postgres_url):
    async with served(store=postgres_url) as site:
        shop = await site.api("submitter")
        await set_for_the_writer(site, "SET default_transaction_read_only = on")
        assert await reports(shop, 503, "cannot_write")


def test_compose_waits_for_the_service_to_stop():
    compose = (Path(__file__).parents[2] / "compose.yaml").read_text()
    service = re.search(r"\n  service:\n((?:    .*\n)+)", compose)[1]
    waits = re.search(r"stop_grace_period: (\d+)s", service)
    assert (int(waits[1]) if waits else 10) > run._GRACE_SECONDS
