"""Choose the kind of database that a location names."""

from __future__ import annotations

import os

from folkmoot.extras import require
from folkmoot.store.database import Database, parse_location
from folkmoot.store.sqlite import SqliteDatabase


def database_at(location: str | os.PathLike[str]) -> Database:
    """The database at a path, a URL or ":memory:". It connects when it is first used."""
    if parse_location(location).get_backend_name() == "sqlite":
        return SqliteDatabase(location)
    require("psycopg", "postgres")
    from folkmoot.store.postgres import PostgresDatabase

    return PostgresDatabase(location)
