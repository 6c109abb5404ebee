"""A store in a SQLite file, or in memory."""

from __future__ import annotations

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from sqlalchemy import ColumnElement, Connection, Engine, Executable, Table, create_engine, event, literal
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.pool import StaticPool

from folkmoot.errors import StoreError
from folkmoot.store.database import BUSY_SECONDS, Database, OptimisticWrite

T = TypeVar("T")

_QUICK_SECONDS = 0.002
# A write-ahead log that outgrows this is checkpointed and cut back to it. SQLite's default is about the same.
_LOG_BYTES = 4 * 2**20


class SqliteDatabase(Database):
    _advice = "Check that it is a folkmoot store, that this user may write to it and that its disk has room"

    def __init__(self, location: str | os.PathLike[str]) -> None:
        super().__init__(location)
        self.name = str(self.url.database)
        self.positional_dialect = self.dialect
        self._reader: Connection | None = None
        self._log_path = ""
        self._synced = self._waits = True
        # How much longer a synced commit has lately taken than the work before it.
        self._lag = 0.0

    def _engine(self) -> Engine:
        engine = create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",  # transactions are begun by hand, to take the write lock first
            hide_parameters=True,
            connect_args={"check_same_thread": False, "timeout": BUSY_SECONDS},
            **({"poolclass": StaticPool} if self.in_memory else {"max_overflow": -1}),
        )

        @event.listens_for(engine, "connect")
        def configure(driver: Any, _record: object) -> None:
            driver.execute("PRAGMA synchronous=FULL")
            driver.execute("PRAGMA fullfsync=ON")  # on macOS, a plain sync stops at the drive's cache
            driver.execute("PRAGMA wal_autocheckpoint=0")  # see `_checkpoint`
            driver.execute(f"PRAGMA journal_size_limit={_LOG_BYTES}")
            driver.execute("PRAGMA secure_delete=ON")
            driver.execute("PRAGMA cache_size=-32000")
            driver.execute("PRAGMA temp_store=MEMORY")  # no item text in temporary files

        return engine

    def create(self) -> None:
        """A new store holds item text and the seed, so only its owner may read it."""
        if not self.in_memory and not os.path.exists(self.name):
            with self.explained("created"), suppress(FileExistsError):
                Path(self.name).parent.mkdir(parents=True, exist_ok=True)
                Path(self.name).touch(0o600, exist_ok=False)

    def insert(self, table: Table) -> Any:
        return insert(table)

    def clock(self) -> ColumnElement[float]:
        return literal(time.time())

    def send(self, connection: Connection, sql: str, values: Sequence[Any]) -> Callable[[], list[Any]]:
        driver: Any = connection.connection.driver_connection
        rows: list[Any] = driver.execute(sql, values).fetchall()
        return rows.copy

    def write_now(self, work: Callable[[Connection], T], *, sync: bool = True, wait: bool = True) -> T:
        """Without `wait`, raise BlockingIOError if another process is writing."""
        with self._lock:
            try:
                driver = self._writing(sync=sync, wait=wait)
                assert self._writer
                if self._log_bytes() > _LOG_BYTES:
                    self._checkpoint(driver)
                driver.execute("BEGIN IMMEDIATE")
                try:
                    began = time.perf_counter()
                    result = work(self._writer)
                    worked = time.perf_counter()
                    driver.commit()
                except BaseException:
                    driver.rollback()
                    raise
            except self._errors as error:
                if not wait and _is_busy(error):
                    raise BlockingIOError from None
                raise self._failure("written", error) from error
            if sync:
                self._lag += (time.perf_counter() - worked - (worked - began) - self._lag) / 16
            return result

    def _writing(self, *, sync: bool, wait: bool) -> sqlite3.Connection:
        """The writer's connection, set up for its next transaction. The caller holds `_lock`."""
        self._writer = self._writer or self.engine.connect()
        driver = cast(sqlite3.Connection, self._writer.connection.driver_connection)
        if sync != self._synced:
            driver.execute("PRAGMA synchronous=FULL" if sync else "PRAGMA synchronous=NORMAL")
            self._synced = sync
        if wait != self._waits:
            driver.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000 * wait}")
            self._waits = wait
        return driver

    def write_batch(
        self, work: Callable[[Connection], T], *, sync: bool, optimistic: OptimisticWrite[T] | None
    ) -> asyncio.Future[T]:
        """While the disk is quick and nobody else is writing, a hop to a thread costs more than it saves."""
        if self._lag < _QUICK_SECONDS and self._lock.acquire(blocking=False):
            try:
                with suppress(BlockingIOError):
                    return _at_once(lambda: self.write_now(work, sync=sync, wait=False))
            finally:
                self._lock.release()
        return self.write(work, sync=sync)

    def write_aside(self, statement: Executable) -> list[Any]:
        def work(connection: Connection) -> list[Any]:
            result = connection.execute(statement)
            return list(result) if result.returns_rows else []

        return self.write_now(work, sync=False)

    def write(self, work: Callable[[Connection], T], *, sync: bool = True) -> asyncio.Future[T]:
        return _at_once(lambda: self.write_now(work)) if self.in_memory else super().write(work, sync=sync)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.explained("read"):
            if self.in_memory:
                with self._lock:
                    self._writer = self._writer or self.engine.connect()
                    yield self._writer
                return
            with self.engine.connect() as connection:
                connection.exec_driver_sql("BEGIN")
                try:
                    yield connection
                finally:
                    driver: Any = connection.connection.driver_connection
                    driver.rollback()

    async def read(self, work: Callable[[Connection], T]) -> T:
        return self.read_now(work) if self.in_memory else await super().read(work)

    async def look_up(self, work: Callable[[Connection], T]) -> T:
        """SQLite answers in less time than a hop to a thread takes."""
        if self.in_memory:
            return self.read_now(work)
        try:
            self._reader = self._reader or self.engine.connect()
            return work(self._reader)
        except self._errors as error:
            raise self._failure("read", error) from error

    def tune(self) -> None:
        if self.in_memory:
            return
        with self.explained("written"), self.engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            if not _keep_trying(lambda: driver.execute("PRAGMA journal_mode=WAL").fetchall() == [("wal",)]):
                raise StoreError(
                    f"The store {self.name} cannot keep a write-ahead log. Put it on a local disk."
                )
            # SQLite's own name for the file, in which symbolic links are resolved.
            self._log_path = driver.execute("PRAGMA database_list").fetchall()[0][2] + "-wal"

    def purge(self) -> None:
        """Drop the old versions of pages that the write-ahead log still holds."""
        with self.explained("written"):
            if not self.in_memory and not _keep_trying(self._empty_log):
                raise StoreError(
                    f"The text is erased, but a long read keeps a copy of it in {self.name}-wal. "
                    "Erase the case again when that reader has finished."
                )

    def _log_bytes(self) -> int:
        try:
            return os.stat(self._log_path).st_size
        except FileNotFoundError:
            return 0

    def _checkpoint(self, writer: sqlite3.Connection) -> None:
        """Copy the write-ahead log into the database, while no connection can write.

        Before SQLite 3.51.3, a checkpoint that starts just as another connection restarts the log can
        lose transactions (https://sqlite.org/wal.html, "The WAL-Reset Bug"). So SQLite's automatic
        checkpoints are off, and ours hold the write lock. That takes a second connection, because a
        connection cannot checkpoint inside its own transaction.
        """
        writer.execute("BEGIN IMMEDIATE")
        try:
            with self.engine.connect() as other:
                other.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
        finally:
            writer.rollback()

    def _empty_log(self) -> bool:
        """Try to cut the log down to one harmless page. A reader that still uses the log prevents that.

        A TRUNCATE checkpoint would be simpler, but it goes on without the write lock if it cannot get it.
        """
        with self._lock:
            writer = self._writing(sync=True, wait=True)
            before = self._log_bytes()
            self._checkpoint(writer)
            # The first commit after a full checkpoint restarts the log, and cuts the file to this limit.
            writer.execute("PRAGMA journal_size_limit=0")
            try:
                with writer:
                    writer.execute("BEGIN IMMEDIATE")
                    [(unchanged,)] = writer.execute("PRAGMA user_version").fetchall()
                    writer.execute(f"PRAGMA user_version={unchanged}")
            finally:
                writer.execute(f"PRAGMA journal_size_limit={_LOG_BYTES}")
            [(page,)] = writer.execute("PRAGMA page_size").fetchall()
            after = self._log_bytes()
            # Another process may already have added to the new log. Its own restarts keep `_LOG_BYTES`.
            return bool(after < 2 * page or after < min(before, _LOG_BYTES))

    def close(self) -> None:
        with self._lock:
            if self._reader:
                self._reader.close()
            self._reader, self._synced, self._waits = None, True, True
            super().close()


def _keep_trying(attempt: Callable[[], bool]) -> bool:
    """Repeat a step that gives up at once when it meets a lock or a reader, until it works or time is up."""
    until = time.monotonic() + BUSY_SECONDS
    while time.monotonic() < until:
        try:
            if attempt():
                return True
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise
        time.sleep(0.02)
    return False


def _is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _at_once(write: Callable[[], T]) -> asyncio.Future[T]:
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    try:
        future.set_result(write())
    except BlockingIOError:
        raise
    except Exception as error:
        future.set_exception(error)
    return future
