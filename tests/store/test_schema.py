"""Opening a file: its format, its migrations, and files that must be refused."""

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, select, text

from folkmoot import StoreError
from folkmoot.store import migrate, schema
from folkmoot.store.connect import database_at
from tests.support.councils import YES, decide, panel


def test_the_migrations_equal_the_schema():
    indexes = "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL ORDER BY name"
    with create_engine("sqlite://").begin() as migrated, create_engine("sqlite://").begin() as created:
        migrate.upgrade(migrated)
        schema.metadata.create_all(created)
        context = MigrationContext.configure(migrated, opts={"version_table": schema.version.name})
        assert compare_metadata(context, schema.metadata) == []
        assert migrated.exec_driver_sql(indexes).all() == created.exec_driver_sql(indexes).all()
        assert migrated.scalar(select(schema.version)) == schema.REVISION


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
async def test_a_newer_store_is_refused_untouched(store_path, journal):
    await decide(panel(YES), store=store_path)
    with closing(sqlite3.connect(store_path)) as database:
        database.executescript(
            f"UPDATE folkmoot_version SET version_num='9999'; PRAGMA journal_mode={journal}"
        )
    before = {file: file.read_bytes() for file in store_path.parent.iterdir()}
    with pytest.raises(StoreError, match="Upgrade folkmoot"):
        await decide(panel(YES), store=store_path)
    assert {file: file.read_bytes() for file in store_path.parent.iterdir()} == before


async def test_another_kind_of_file_is_refused_untouched(store_path):
    store_path.write_text("id,text\n" * 100)
    with pytest.raises(StoreError, match=store_path.name):
        await decide(panel(YES), store=store_path)
    assert store_path.read_text() == "id,text\n" * 100


@pytest.mark.parametrize("name", ["new/folder/a.db", "what? 50% #1 é.db"])
async def test_a_new_store_is_where_it_was_asked_for_and_private(tmp_path, name):
    await decide(panel(YES), store=tmp_path / name)
    stat = (tmp_path / name).stat()
    assert (stat.st_size > 0, stat.st_mode & 0o777) == (True, 0o600)


def test_the_second_format_folds_categories_and_drops_snapshots(store_location):
    with closing(database_at(store_location)) as database:

        def first_format(connection):
            migrate.upgrade(connection, "0001")
            connection.execute(schema.snapshots.insert(), {"key": "trust", "seq": 1, "state": b"old"})
            add = text("INSERT INTO folkmoot_cases VALUES (:n, :id, 'review', 1, 1, NULL, :category, 0, 0)")
            for number, category in enumerate(["Refund", "refund", "LATE  Parcel", None]):
                connection.execute(add, {"n": number, "id": str(number), "category": category})

        database.write_now(first_format)
        migrate.prepare(database)
        with database.reading() as connection:
            categories = connection.scalars(select(schema.cases.c.category_key).order_by("number")).all()
            assert categories == ["refund", "refund", "late parcel", None]
            assert connection.execute(select(schema.snapshots)).all() == []
            assert connection.scalar(select(schema.version)) == schema.REVISION
