"""A store on PostgreSQL: one lock for the chain, few round trips, and calls that outlast a restart."""

from __future__ import annotations

import asyncio
import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import orjson
import psycopg
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Executable,
    Table,
    case,
    create_engine,
    delete,
    event,
    func,
    literal_column,
    or_,
    select,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from folkmoot.errors import StoreError
from folkmoot.store.database import BUSY_SECONDS, Database, OptimisticWrite
from folkmoot.store.schema import cases, events, receipts
from folkmoot.store.statements import CHANGING_COLUMNS
from folkmoot.threads import in_thread

T = TypeVar("T")

# How long a process may sit on the write lock without a word before it is disconnected.
STALL_SECONDS = 3

_MOST_CONNECTIONS = 5
_RECEIPT_SECONDS = 7 * 24 * 3600
_LOCK = int.from_bytes(b"folk")
# The `application_name` of a migration or a copy, which may hold the write lock for long.
_LONG_JOB = "folkmoot maintenance"
_DIALECT = PGDialect_psycopg(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]

# Defaults for what the URL leaves out. Without the last four, a server that vanished would hang its clients.
_CONNECTION_DEFAULTS = {
    "application_name": "folkmoot",
    "connect_timeout": "10",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}

# The writer keeps its plans, so one made while a table was small must not scan it. A commit must
# be on disk before it is acknowledged, even on a server whose default says otherwise.
_WRITER_SETTINGS = f"""
    SET idle_in_transaction_session_timeout = '{STALL_SECONDS}s';
    SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off; SET jit = off; SET lock_timeout = '1s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""

# The server's own timeout misses a client that froze in the middle of sending.
_EVICT = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid, objid, objsubid) = (0, {_LOCK}, 1)
      AND datname = current_database() AND usename = session_user AND wait_event_type = 'Client'
      AND application_name <> '{_LONG_JOB}'
      AND state_change < clock_timestamp() - interval '{STALL_SECONDS}s'"""

_TAKE_LOCK = f"pg_advisory_xact_lock({_LOCK})"
_RECEIPT_IF = f"""
    INSERT INTO {receipts.name} SELECT $1::text, $2::bigint, date_part('epoch', now()) FROM {_TAKE_LOCK}
    WHERE {{}} ON CONFLICT (writer) DO UPDATE SET number = excluded.number, at = excluded.at"""
_LOCK_AND_RECEIPT = _RECEIPT_IF.format("true")


def _insert_after_receipt(table: Table, rows: str) -> str:
    fields = ", ".join(
        f"(batch ->> {n})::{column.type.compile(_DIALECT)}" for n, column in enumerate(table.c)
    )
    return (
        f"INSERT INTO {table.name} SELECT {fields} FROM receipt, jsonb_array_elements({rows}::jsonb) AS batch"
    )


# A whole transaction in one statement. It looks before it has the lock, but whoever appends in between
# takes the same `seq`, and then all of it fails.
_NOTHING_CHANGED = f"""
    $3 = (SELECT hash FROM {events.name} ORDER BY seq DESC LIMIT 1)
    AND NOT EXISTS (
        SELECT FROM {cases.name} WHERE id = ANY(ARRAY(SELECT jsonb_array_elements_text($4::jsonb))))"""
_CHANGES = ", ".join(f"{name} = excluded.{name}" for name in CHANGING_COLUMNS)
_OPTIMISTIC_WRITE = f"""
    WITH receipt AS ({_RECEIPT_IF.format(_NOTHING_CHANGED)} RETURNING 1),
    logged AS ({_insert_after_receipt(events, "$5")})
    {_insert_after_receipt(cases, "$6")}
    ON CONFLICT (number) DO UPDATE SET {_CHANGES}"""

_Unsent = list[tuple[psycopg.RawCursor[Any], str, Sequence[Any]]]


class PostgresDatabase(Database):
    """Every commit is synced: other processes act on what they read, so none may vanish in a crash."""

    on_server = True
    _advice = (
        "Check the URL, that the server is up and has room, and that this role may create and use tables"
    )

    def __init__(self, location: str | os.PathLike[str]) -> None:
        super().__init__(location)
        shown = self.url._replace(drivername="postgresql", password=None).set(query={})
        self.name = shown.render_as_string()
        self.positional_dialect = _DIALECT
        self._unsent: _Unsent = []
        self._reached = False
        self._lost_at: float | None = None
        self._writer_id: str | None = None
        self._transactions = 0

    def _engine(self) -> Engine:
        return create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",  # transactions are begun by hand, to take the write lock first
            hide_parameters=True,
            # Readers keep no plans: one made while a table was small would go on scanning it.
            connect_args={**connection_defaults(self.url), "prepare_threshold": None},
            pool_size=_MOST_CONNECTIONS,
            max_overflow=0,
            pool_timeout=BUSY_SECONDS,
            pool_use_lifo=True,
            use_native_hstore=False,
        )

    def create(self) -> None:
        encoding = self.read_now(
            lambda connection: connection.exec_driver_sql("SHOW server_encoding").scalar()
        )
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreError(
                f"The database {self.name} is encoded in {encoding}, which cannot hold every item. "
                "Make one with `createdb --encoding=UTF8 --template=template0`."
            )

    def tune(self) -> None:
        self._writer_id = secrets.token_hex(8)

    def allow_pauses(self, connection: Connection) -> None:
        connection.exec_driver_sql(
            f"SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL application_name = '{_LONG_JOB}'"
        )

    def insert(self, table: Table) -> Any:
        return insert(table)

    def clock(self) -> ColumnElement[float]:
        return literal_column("date_part('epoch', clock_timestamp())", Double)

    def started(self) -> ColumnElement[float]:
        # After a crash the server starts long before it answers, so a lost connection counts too.
        launched: ColumnElement[float]
        launched = literal_column("date_part('epoch', pg_postmaster_start_time())", Double)
        if self._lost_at is None:
            return launched
        launched = case((launched <= self.clock(), launched))  # null if the clock has since been set back
        return func.greatest(launched, self.clock() - (time.monotonic() - self._lost_at), type_=Double)

    def send(self, connection: Connection, sql: str, values: Sequence[Any] = ()) -> Callable[[], list[Any]]:
        cursor = psycopg.RawCursor(_driver(connection))
        if connection is not self._writer:
            return cursor.execute(sql, values).fetchall
        self._unsent.append((cursor, sql, values))

        def rows() -> list[Any]:
            self._flush()
            return cursor.fetchall()

        return rows

    def _flush(self, *_: object) -> None:
        """Send the writer's statements in one round trip."""
        unsent, self._unsent = self._unsent, []
        if not unsent:
            return
        failure = None
        try:
            with unsent[0][0].connection.pipeline():
                try:
                    for cursor, sql, values in unsent:
                        cursor.execute(sql, values)
                except psycopg.Error as error:  # let through, it would make the driver log a second one
                    failure = error
        except psycopg.Error as error:
            failure = failure or error
        if failure:
            raise failure

    def write_batch(
        self, work: Callable[[Connection], T], *, sync: bool, optimistic: OptimisticWrite[T] | None
    ) -> asyncio.Future[T]:
        return in_thread(lambda: self.write_now(work, optimistic=optimistic))

    def write_now(
        self,
        work: Callable[[Connection], T],
        *,
        sync: bool = True,
        optimistic: OptimisticWrite[T] | None = None,
    ) -> T:
        sent: list[T] = []
        untried = [optimistic] if optimistic and self._writer_id else []

        def attempt() -> T:
            connection = self._writer = self._writer or self._connect_writer()
            try:
                if untried:
                    sent.append(untried[0].result)
                    if self._write_optimistically(connection, untried.pop()):
                        return sent[0]
                    sent.clear()
                self.send(connection, "BEGIN")
                if sent or not self._writer_id:
                    self.send(connection, f"SELECT {_TAKE_LOCK}")
                # The answer to a commit was lost. With the lock in hand, that commit is over either way.
                if not (sent and self._was_committed(connection)):
                    sent.clear()
                    if self._writer_id:
                        self.send(connection, _LOCK_AND_RECEIPT, (self._writer_id, self._transactions))
                    sent.append(work(connection))
                self.send(connection, "COMMIT")
                self._flush()
            except BaseException as error:
                self._abort(connection, error)
                raise
            return sent[0]

        with self._lock:
            self._transactions += 1
            return self._retrying("written", attempt)

    def _write_optimistically(self, connection: Connection, optimistic: OptimisticWrite[Any]) -> bool:
        rows = [orjson.dumps(part).decode() for part in (optimistic.new, optimistic.events, optimistic.cases)]
        values = (self._writer_id, self._transactions, optimistic.head, *rows)
        try:
            return psycopg.RawCursor(_driver(connection)).execute(_OPTIMISTIC_WRITE, values).rowcount > 0
        except psycopg.errors.UniqueViolation:
            return False

    def _connect_writer(self) -> Connection:
        connection = self.engine.connect()
        connection.detach()  # its settings are not for readers
        connection.exec_driver_sql(_WRITER_SETTINGS)
        _driver(connection).prepare_threshold = 2
        event.listen(connection, "before_cursor_execute", self._flush)
        return connection

    def _was_committed(self, connection: Connection) -> bool:
        receipt = select(receipts.c.number).filter_by(writer=self._writer_id)
        return self._writer_id is not None and connection.scalar(receipt) == self._transactions

    def _abort(self, connection: Connection, error: BaseException) -> None:
        self._unsent.clear()
        try:
            _driver(connection).rollback()
            if _blocked(error):
                connection.exec_driver_sql(_EVICT)
        except self._errors:
            connection.invalidate()
            connection.close()
            self._writer = None

    def _retrying(self, verb: str, attempt: Callable[[], T]) -> T:
        """Try again while the server is away or the lock is taken. A wrong URL fails at once."""
        until, pause = time.monotonic() + BUSY_SECONDS, 0.01
        tries = 0
        while True:
            try:
                result = attempt()
            except self._errors as error:
                if lost := _lost(error):
                    self._lost_at = time.monotonic()
                # A process that was itself frozen has lost its connections, and has had no chance to wait.
                tries += 1
                spent = time.monotonic() > until and tries > _MOST_CONNECTIONS + 1
                if spent or not (self._reached and (lost or _blocked(error))):
                    raise self._failure(verb, error) from None
                time.sleep(pause)
                pause = min(2 * pause, 0.25)
            else:
                self._reached = True
                return result

    @contextmanager
    def _pooled(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            driver = _driver(connection)
            try:
                yield connection
            finally:
                with suppress(psycopg.Error):
                    driver.rollback()
                if driver.closed:
                    connection.invalidate()

    def _on_pool(self, verb: str, work: Callable[[Connection], T]) -> T:
        def attempt() -> T:
            with self._pooled() as connection:
                return work(connection)

        return self._retrying(verb, attempt)

    def write_aside(self, statement: Executable) -> list[Any]:
        def work(connection: Connection) -> list[Any]:
            result = connection.execute(statement)
            return list(result) if result.returns_rows else []

        return self._on_pool("written", work)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        self._on_pool("read", lambda connection: connection.scalar(select(1)))  # waits out a restart
        with self.explained("read"), self._pooled() as connection:
            yield _in_snapshot(connection)

    def read_now(self, work: Callable[[Connection], T]) -> T:
        return self._on_pool("read", lambda connection: work(_in_snapshot(connection)))

    async def look_up(self, work: Callable[[Connection], T]) -> T:
        return await in_thread(self._on_pool, "read", work)

    def _cause(self, error: BaseException) -> str:
        """Only the first line: the server's details can quote a row."""
        return str(error).partition("\n")[0].rstrip(".")

    def close(self) -> None:
        self._reached = False
        if self._writer_id and self._transactions:
            stale = or_(receipts.c.writer == self._writer_id, receipts.c.at < self.clock() - _RECEIPT_SECONDS)
            with suppress(StoreError):
                self.write_aside(delete(receipts).where(stale))
        self._writer_id = None
        super().close()


def connection_defaults(url: URL) -> dict[str, str]:
    defaults = {name: value for name, value in _CONNECTION_DEFAULTS.items() if name not in url.query}
    return {**defaults, "client_encoding": "utf8"}


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    driver: Any = connection.connection.dbapi_connection
    return driver  # type: ignore[no-any-return]


def _in_snapshot(connection: Connection) -> Connection:
    connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    return connection


def _blocked(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return isinstance(cause, psycopg.errors.LockNotAvailable | psycopg.errors.DeadlockDetected)


def _lost(error: BaseException) -> bool:
    """Whether the connection broke, or could not be made."""
    cause = getattr(error, "orig", error)
    if isinstance(cause, psycopg.OperationalError) and cause.sqlstate is None:
        return True
    return isinstance(cause, psycopg.Error) and cause.diag.severity_nonlocalized in ("FATAL", "PANIC")
