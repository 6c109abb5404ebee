"""`folkmoot store copy`, and a store that `folkmoot worker` cannot use."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select

from folkmoot.store import schema
from folkmoot.store.connect import database_at
from folkmoot.store.sql import SqlStore

pytestmark = pytest.mark.postgres

OF_PROCESSES = {schema.leases, schema.receipts, schema.rates}
SAMPLES = {str: "a\t'\\N é", int: 7, float: 0.1, bool: True, bytes: b"\x00\xff"}


def contents(location):
    with closing(database_at(location)) as database, database.reading() as connection:
        tables = set(schema.metadata.sorted_tables) - OF_PROCESSES
        return {table.name: set(connection.execute(select(table))) for table in tables}


async def seed_of(location):
    store = SqlStore(location)
    try:
        return await store.open()
    finally:
        await store.close()


def test_the_copy_is_whole_and_work_goes_on_from_it(cli, ask, store_path, postgres_url):
    for id, text in enumerate(["plain", "split", "split", "private"]):
        ask(text, id)
    cli("resolve", "1", "deny")
    cli("erase", "3", "--yes")
    assert cli("sample", "draw", "--size", 1, "--max-error", 0.6).code == 0
    with closing(database_at(store_path)) as source:
        for table in schema.metadata.sorted_tables:
            if not source.read_now(lambda db, table=table: db.execute(select(table)).first()):
                row = {column.name: SAMPLES[column.type.python_type] for column in table.c}
                source.write_aside(table.insert().values(row))
    before = contents(store_path)

    copied = cli("store", "copy", postgres_url, "--json")
    assert (copied.code, copied.json) == (0, cli("audit", "verify", "--json").json)
    assert contents(postgres_url) == contents(store_path) == before
    assert asyncio.run(seed_of(postgres_url)) == asyncio.run(seed_of(store_path))
    assert cli("trust", "--store", postgres_url).out == cli("trust").out
    assert cli("resolve", "2", "deny", "--store", postgres_url).code == 0
    assert cli("report", "--store", postgres_url).code == 0
    assert cli("audit", "verify", "--store", postgres_url, "--head", copied.json["head"]).code == 0


def test_a_database_with_cases_is_left_alone(cli, ask, postgres_url):
    ask("here", "1")
    ask("there", "2", "--store", postgres_url)
    before = contents(postgres_url)
    refused = cli("store", "copy", postgres_url)
    assert (refused.code, "empty database" in refused.err) == (1, True)
    assert contents(postgres_url) == before


def test_a_broken_record_or_a_wrong_direction_is_refused(cli, ask, store_path, postgres_url):
    ask("plain", "1")
    assert cli("store", "copy", "other.db").code == 2
    with closing(sqlite3.connect(store_path)) as database, database:
        database.execute("UPDATE folkmoot_events SET content = replace(content, 'plain', 'other')")
    refused = cli("store", "copy", postgres_url)
    assert (refused.code, "nothing was copied" in refused.err) == (1, True)


def test_a_worker_refuses_sqlite_and_creates_no_file(cli, config, store_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    refused = cli("worker")
    assert (refused.code, "postgresql://" in refused.err, store_path.exists()) == (1, True, False)
