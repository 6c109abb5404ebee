"""Copy a whole store into an empty one, in one transaction."""

from __future__ import annotations

import os
from contextlib import closing
from typing import Any

from sqlalchemy import Connection, Table, select

from folkmoot.errors import ConflictError, InputError, StoreError
from folkmoot.store import audit, migrate, schema
from folkmoot.store.connect import database_at
from folkmoot.store.database import Database

# These speak of running processes, which stay behind.
_LEFT = (schema.version, schema.leases, schema.receipts, schema.rates)


def copy(source: Database, location: str | os.PathLike[str]) -> audit.Verification:
    """Copy a SQLite store to the PostgreSQL database at `location`, and verify the copy."""
    with closing(database_at(location)) as target:
        if source.on_server or not target.on_server:
            raise InputError(
                "This copies a SQLite store to a postgresql:// URL. To copy PostgreSQL, use pg_dump."
            )
        checked = audit.verify(source)
        if not checked.ok:
            raise StoreError(
                f"The record in {source.name} is broken, so nothing was copied: {checked.problems[0]}"
            )
        migrate.prepare(target)
        with source.reading() as reader:
            head = _head(reader)
            target.write_now(lambda writer: _fill(target, writer, reader))
        copied = audit.verify(target, head)
        if not copied.ok:
            raise StoreError(f"The copy in {target.name} does not verify: {copied.problems[0]}")
        if source.read_now(_head) != head:
            raise ConflictError(
                f"{source.name} was written to during the copy, so {target.name} lacks its newest events. "
                "Stop whatever uses it, and copy it again into a new database."
            )
        return copied


def _head(connection: Connection) -> str | None:
    last: str | None = connection.scalar(
        select(schema.events.c.hash).order_by(schema.events.c.seq.desc()).limit(1)
    )
    return last


def _fill(target: Database, writer: Connection, reader: Connection) -> None:
    target.allow_pauses(writer)
    tables = [table for table in schema.metadata.sorted_tables if table not in _LEFT]
    if _head(writer):
        raise ConflictError(
            f"{target.name} already holds cases, so nothing was copied. Use an empty database."
        )
    for table in tables:
        if table is not schema.settings and writer.execute(select(table).limit(1)).first():
            raise ConflictError(
                f"{target.name} is in use ({table.name} has rows). Copy into an empty database."
            )
    writer.execute(schema.settings.delete())
    for table in tables:
        _copy_rows(table, writer, reader)
    writer.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in tables)}")


def _copy_rows(table: Table, writer: Connection, reader: Connection) -> None:
    quote = writer.dialect.identifier_preparer.quote
    columns = ", ".join(quote(column.name) for column in table.c)
    driver: Any = writer.connection.dbapi_connection
    with driver.cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as sink:
        for row in reader.execute(select(table)):
            sink.write_row(row)
