"""Connections, transactions and threads. What differs between databases is in `sqlite` and `postgres`."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from sqlalchemy import URL, ColumnElement, Connection, Dialect, Engine, Executable, Table, literal, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from folkmoot.errors import ConfigError, StoreError
from folkmoot.threads import in_thread

T = TypeVar("T")

# How long a call waits for other processes, or for a server to come back, before it gives up.
BUSY_SECONDS = 30


def parse_location(location: str | os.PathLike[str]) -> URL:
    """A path, a database URL or ":memory:" as a URL."""
    text = os.fspath(location)
    try:
        url = make_url(text.strip()) if "://" in text else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        raise ConfigError('The store must be a path, a database URL or ":memory:".') from None
    backend = url.get_backend_name().lower()
    if backend in ("postgresql", "postgres"):
        # The rest of the password would pass for the host or the database, and be shown as such.
        if "@" in f"{url.host}{url.database}":
            raise ConfigError("The store's URL is ambiguous. In its password, write @ as %40 and / as %2F.")
        if not url.database:
            raise ConfigError("The store's URL needs a database, as in postgresql://user@host/database.")
        # In its usual place, the password is one that every library knows to hide.
        password = url.normalized_query.get("password", [url.password])[-1]
        return url.difference_update_query(["password"]).set(
            drivername="postgresql+psycopg", password=password
        )
    if backend != "sqlite":
        raise ConfigError(f"A {backend} store is not supported; use a SQLite path or a postgresql:// URL.")
    if not url.database:
        raise ConfigError('The store needs a file name; for one that is not kept, say ":memory:".')
    if url.database == ":memory:":
        return url
    return url.set(database=str(Path(url.database).expanduser().absolute()))


@dataclass(slots=True)
class OptimisticWrite(Generic[T]):
    """Rows to write without first reading the log, which saves a round trip to a server.

    They are written only if `head` is still the last event's hash and the `new` case ids are free.
    `result` is then what the transaction returns.
    """

    head: str
    new: list[str]
    events: Sequence[Sequence[Any]]
    cases: Sequence[Sequence[Any]]
    result: T


class Database:
    """One writer, which holds the database's write lock for each transaction, and a pool of readers.

    `connect.database_at(location)` gives the subclass for a location. `name` is safe to show.
    """

    name: str
    positional_dialect: Dialect
    on_server = False
    _advice: str

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.url = parse_location(location)
        self.in_memory = self.url.database == ":memory:"
        self.engine = self._engine()
        self.dialect = self.engine.dialect
        self._errors = (SQLAlchemyError, self.dialect.loaded_dbapi.Error, OSError)
        self._lock = threading.RLock()
        self._writer: Connection | None = None

    def _engine(self) -> Engine:
        raise NotImplementedError

    def create(self) -> None:
        """Make or check the place for the tables."""
        raise NotImplementedError

    def tune(self) -> None:
        """Settings that change the database, and so must wait until it is known to be ours."""

    def purge(self) -> None:
        """After an erasure, drop the old copies of rows that are within reach."""

    def allow_pauses(self, connection: Connection) -> None:
        """Let this transaction pause between statements without being taken for frozen."""

    def insert(self, table: Table) -> Any:
        """An INSERT that has `on_conflict_do_update`."""
        raise NotImplementedError

    def clock(self) -> ColumnElement[float]:
        """The time in seconds on the one clock that all processes share, for a statement that runs now."""
        raise NotImplementedError

    def started(self) -> ColumnElement[float]:
        """When, on that clock, the database last came up."""
        return literal(0.0)

    def send(self, connection: Connection, sql: str, values: Sequence[Any]) -> Callable[[], list[Any]]:
        """Run SQL of the `positional_dialect`, at the latest when its rows are called for or at commit."""
        raise NotImplementedError

    def write_now(self, work: Callable[[Connection], T], *, sync: bool = True) -> T:
        """Run one transaction on this thread. It commits once, but `work` may be run again before that.

        Without `sync` it survives the death of the process, and reaches the disk with the next synced one.
        """
        raise NotImplementedError

    def write_aside(self, statement: Executable) -> list[Any]:
        """Run one statement that is safe to repeat, without the write lock where the database allows."""
        raise NotImplementedError

    def reading(self) -> AbstractContextManager[Connection]:
        """A connection for this thread that sees one moment of the store."""
        raise NotImplementedError

    async def look_up(self, work: Callable[[Connection], T]) -> T:
        """Run one indexed statement."""
        raise NotImplementedError

    def write(self, work: Callable[[Connection], T], *, sync: bool = True) -> asyncio.Future[T]:
        """Run one transaction on another thread, so that the event loop never waits for a disk."""
        return in_thread(lambda: self.write_now(work, sync=sync))

    def write_batch(
        self, work: Callable[[Connection], T], *, sync: bool, optimistic: OptimisticWrite[T] | None
    ) -> asyncio.Future[T]:
        """`write`, for the short transactions that append events. `optimistic` is tried before `work`."""
        raise NotImplementedError

    def read_now(self, work: Callable[[Connection], T]) -> T:
        with self.reading() as connection:
            return work(connection)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await in_thread(self.read_now, work)

    @contextmanager
    def explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise self._failure(verb, error) from error

    def _failure(self, verb: str, error: BaseException) -> StoreError:
        cause = self._cause(getattr(error, "orig", error))
        return StoreError(
            f"The store {self.name} could not be {verb}: {cause}. {self._advice}, then try again."
        )

    def _cause(self, error: BaseException) -> str:
        return str(error)

    def close(self) -> None:
        with self._lock:
            if self._writer:
                self._writer.close()
            self._writer = None
            self.engine.dispose()
