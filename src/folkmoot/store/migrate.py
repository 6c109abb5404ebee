"""Bring a database to this version's schema, or refuse it untouched."""

from __future__ import annotations

import secrets
from pathlib import Path

from sqlalchemy import Connection, inspect, select

from folkmoot.errors import StoreError
from folkmoot.store import schema
from folkmoot.store.database import Database
from folkmoot.store.leases import UNQUEUED


def prepare(database: Database) -> None:
    database.create()
    if database.read_now(lambda connection: _revision(database, connection)) == schema.REVISION:
        return

    def migrate(connection: Connection) -> None:
        # Read again under the write lock: another process may have got here first.
        revision = _revision(database, connection)
        if revision is None:
            schema.metadata.create_all(connection, checkfirst=False)
            connection.execute(schema.version.insert(), {"version_num": schema.REVISION})
            connection.execute(schema.settings.insert(), {"name": "seed", "value": secrets.token_hex(32)})
        elif revision != schema.REVISION:
            database.allow_pauses(connection)
            upgrade(connection)
        if database.on_server:
            # The planner's samples would be copies of item text that no erasure reaches.
            connection.exec_driver_sql(f"ALTER TABLE {schema.events.name} ALTER content SET STATISTICS 0")
            # Looking for abandoned cases must not cost more as the workers' queue grows.
            connection.exec_driver_sql(
                f"CREATE INDEX IF NOT EXISTS folkmoot_leased ON folkmoot_cases (number) WHERE {UNQUEUED}"
            )

    database.write_now(migrate)


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Run the migrations. Alembic is slow to import, so only a store that needs them pays for it."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)


def _revision(database: Database, connection: Connection) -> str | None:
    if not inspect(connection).has_table(schema.version.name):
        return None
    revision: str = connection.scalar(select(schema.version.c.version_num)) or "unknown"
    if not (revision.isdecimal() and int(revision) <= int(schema.REVISION)):
        raise StoreError(
            f"The store {database.name} has format {revision}, from a newer folkmoot; this one reads up to "
            f"{schema.REVISION}. Upgrade folkmoot. The store was not changed."
        )
    return revision
