"""SQLite's syncs and checkpoints."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from folkmoot import StoreError
from folkmoot.store import sqlite
from folkmoot.store.sql import SqlStore
from tests.store.processes import verify
from tests.support.councils import YES, council_of, item, panel


@pytest.mark.parametrize(("pragma", "value"), [("fullfsync", 1), ("wal_autocheckpoint", 0)])
async def test_every_connection_syncs_fully_and_never_checkpoints_by_itself(store_path, pragma, value):
    async with council_of([], store=store_path) as council:
        for run in (council.store.database.read, council.store.database.write):
            assert await run(lambda db: db.exec_driver_sql(f"PRAGMA {pragma}").scalar()) == value


async def test_nobody_can_write_when_a_checkpoint_starts_and_the_log_stays_small(store_path):
    store, could_write, sizes = SqlStore(store_path), [], []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(store_path, timeout=0)) as other:
                try:
                    could_write.append(bool(other.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    could_write.append(False)

    event.listen(store.database.engine, "connect", lambda driver, _: driver.set_trace_callback(try_to_write))
    async with council_of(panel(YES), store=store) as council:
        for n in range(40):
            await council.decide(item(str(n), "x" * 500_000))
            sizes.append(store_path.with_name("decisions.db-wal").stat().st_size)
        routine = len(could_write)
        await council.erase("0")
    assert 2 < routine < len(could_write)
    assert not any(could_write)
    assert max(sizes) < 8 * 2**20
    assert verify(store_path).ok


async def test_an_erasure_says_so_while_a_reader_keeps_the_text_in_the_log(store_path, monkeypatch):
    link = store_path.with_name("link.db")
    async with council_of([], store=store_path):
        link.symlink_to(store_path)
    async with council_of(panel(YES), store=link) as council:
        await council.decide(item(text="Ana Silva"))
        with closing(sqlite3.connect(store_path)) as reader, monkeypatch.context() as patch:
            patch.setattr(sqlite, "BUSY_SECONDS", 0.1)
            reader.execute("BEGIN").execute("SELECT * FROM folkmoot_events").fetchall()
            with pytest.raises(StoreError, match="a long read keeps a copy"):
                await council.erase("1")
        await asyncio.wait_for(council.erase("1"), 5)
        assert not any(b"Ana Silva" in file.read_bytes() for file in store_path.parent.iterdir())


async def test_a_crowd_shares_its_commits_even_after_a_lone_caller(store_path):
    async with council_of(panel(YES), store=store_path) as council:
        for number in range(10):
            await council.decide(item(number))
        statements = []
        driver = await council.store.database.write(lambda db: db.connection.driver_connection)
        driver.set_trace_callback(statements.append)
        cases = await asyncio.gather(*[council.decide(item(number)) for number in range(10, 110)])
        assert {case.status for case in cases} == {"decided"}
        assert statements.count("COMMIT") <= 10
