"""The built-in store, on SQLAlchemy Core."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Awaitable, Collection, Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Select, and_, bindparam, func, or_, select

from folkmoot.errors import ConfigError, NotFoundError, StoreError
from folkmoot.events import Change, Event
from folkmoot.models import RECHECKED, Case, Status, category_key
from folkmoot.store import codec, migrate
from folkmoot.store.connect import database_at
from folkmoot.store.histories import Histories
from folkmoot.store.leases import LEASE_SECONDS, Lease
from folkmoot.store.protocol import Query, Store
from folkmoot.store.queue import Queue
from folkmoot.store.runs import Runs
from folkmoot.store.schema import IN_REVIEW, cases, events, settings, snapshots
from folkmoot.store.statements import Row, Statements
from folkmoot.store.writer import Writer
from folkmoot.threads import in_thread

_STORABLE = re.compile(r"[^\x00\ud800-\udfff]+")
_EVENTS = select(events.c.case_number, events.c.seq, events.c.body, events.c.content).order_by(events.c.seq)
_UNTIL = events.c.seq <= bindparam("until")
_TOUCHED = select(events.c.case_number).where(events.c.seq > bindparam("after"), _UNTIL).correlate(None)
_CHANGES = _EVENTS.where(events.c.case_number.in_(_TOUCHED), _UNTIL)


class SqlStore:
    """`location` is a path, a database URL or ":memory:". `lease` is in seconds."""

    def __init__(self, location: str | os.PathLike[str], *, lease: float = LEASE_SECONDS) -> None:
        self.database = database_at(location)
        self._statements = Statements(self.database)
        self.runs = Runs(self.database)
        self.lease_seconds = lease

    async def open(self) -> str:
        self._lease = Lease(self.database, self.lease_seconds)
        try:
            await in_thread(migrate.prepare, self.database)
            await in_thread(self.database.tune)
            seed = select(settings.c.value).filter_by(name="seed")
            secret = str(await self.database.read(lambda connection: connection.execute(seed).scalar_one()))
        except BaseException:
            self.database.close()
            raise
        self.queue = Queue(self.database, secret)
        self._queue_made: asyncio.Future[None] | None = None
        self._histories = Histories(self.database, self._statements.history)
        self._writer = Writer(self.database, self._statements, self._lease, self.queue)
        return secret

    async def close(self) -> None:
        while self._writer.busy:
            await asyncio.sleep(0.001)
        await in_thread(self._lease.end)
        await in_thread(self.database.close)

    def append(self, event: Event, case: Case, *, sync: bool = True) -> Awaitable[int | None]:
        written = self._writer.append(event, case, sync)
        return self._purge_after(written) if event.kind == "erased" else written

    async def _purge_after(self, written: Awaitable[int | None]) -> int | None:
        seq = await written
        await in_thread(self.database.purge)
        return seq

    async def enqueue(self, event: Event, case: Case) -> int | None:
        """On PostgreSQL: `append` a case's first event, and leave the case to the workers."""
        made = self._queue_made = self._queue_made or in_thread(self.queue.prepare)
        try:
            await asyncio.shield(made)
        except Exception:
            self._queue_made = None
            raise
        return await self._writer.append(event, case, True, True)

    def serve_queue(self) -> None:
        """Say that this process is a worker."""
        self._writer.for_worker = True

    @property
    def write_failed_at(self) -> float | None:
        """When this process last failed to store an event, by `time.monotonic`, unless it has since."""
        return self._writer.failed_at

    async def workers(self) -> list[str]:
        return await self.database.look_up(self._lease.workers)

    async def judged(self, case_ids: Collection[str]) -> set[str]:
        """Those of these cases that are no longer pending."""
        ids = [(case_id,) for case_id in case_ids]
        return {
            row[0] for row in await self.database.look_up(lambda db: self._statements.judged.run(db, ids))
        }

    async def get(self, case_id: str) -> Case | None:
        history = await self.history(case_id)
        return history[-1].case if history else None

    async def get_many(self, ids: Sequence[str]) -> dict[str, Case]:
        """Those of a page of cases that exist."""
        rows = await self._histories.of_many(set(ids)) if ids else ()
        return {change.case.id: change.case for change in replay(rows)}

    async def history(self, case_id: str) -> list[Change]:
        if not _STORABLE.fullmatch(case_id):
            return []
        return list(replay(await self._histories.of(case_id)))

    async def find(self, query: Query) -> list[Case]:
        return await self.database.read(lambda db: load_cases(db, _numbers(db, query)))

    async def count(self, status: Status) -> int:
        query = select(func.count()).select_from(cases).where(cases.c.status.in_(standings_of(status)))
        return await self.database.read(lambda connection: connection.execute(query).scalar_one())

    async def changes(self, after: int, limit: int) -> list[Change]:
        span = {"after": after, "until": after + limit}
        # One statement needs no transaction, which on a server costs two more round trips.
        read = self.database.look_up if self.database.on_server else self.database.read
        rows = await read(lambda connection: connection.execute(_CHANGES, span).all())
        return [change for change in replay(rows) if change.seq > after]

    async def last_seq(self) -> int:
        head = await self.database.look_up(self._statements.head.run)
        return int(head[0][0]) if head else 0

    def release(self, case_id: str) -> None:
        self._lease.held.discard(case_id)

    async def abandoned(self, limit: int, case_id: str | None = None) -> list[Case]:
        return await self.database.read(lambda db: load_cases(db, self._lease.lapsed(db, limit, case_id)))

    async def shadow(self, on: bool | None = None) -> bool:
        if on is None:
            query = select(settings.c.value).filter_by(name="shadow")
            return bool(await self.database.read(lambda connection: connection.scalar(query)) == "on")
        value = {"value": "on" if on else "off"}
        insert = self.database.insert(settings).values(name="shadow", **value)
        upsert = insert.on_conflict_do_update(index_elements=[settings.c.name], set_=value)
        await self.database.write(lambda connection: connection.execute(upsert).close())
        return on

    async def load_snapshot(self, key: str) -> tuple[int, bytes] | None:
        query = select(snapshots.c.seq, snapshots.c.state).filter_by(key=key)
        row = await self.database.read(lambda connection: connection.execute(query).first())
        return (row.seq, row.state) if row else None

    async def save_snapshot(self, key: str, seq: int, state: bytes) -> None:
        insert = self.database.insert(snapshots).values(key=key, seq=seq, state=state)
        upsert = insert.on_conflict_do_update(
            index_elements=[snapshots.c.key], set_={"seq": seq, "state": insert.excluded.state}
        )
        await self.database.write(lambda connection: connection.execute(upsert).close(), sync=False)


def built_in(store: Store, feature: str) -> SqlStore:
    """The store, for a feature that keeps tables of its own beside the log."""
    if not isinstance(store, SqlStore):
        raise ConfigError(
            f"Only the built-in store supports {feature}. Give the council a path or a database URL."
        )
    return store


def on_server(store: Store) -> SqlStore | None:
    """The store, if it is on PostgreSQL and so has workers."""
    return store if isinstance(store, SqlStore) and store.database.on_server else None


def replay(rows: Iterable[Row]) -> Iterator[Change]:
    """Fold events, in the log's order and from each case's first, into their cases."""
    latest: dict[int, Case] = {}
    for number, seq, body, content, *_ in rows:
        before = latest.get(number)
        try:
            event, latest[number] = codec.decode(before, body, content)
        except (ValueError, KeyError):
            raise StoreError(f"Event {seq} is damaged. Run `folkmoot audit verify`.") from None
        yield Change(seq, event, before, latest[number])


def load_cases(connection: Connection, numbers: list[int]) -> list[Case]:
    if not numbers:
        return []
    rows = connection.execute(_EVENTS.where(events.c.case_number.in_(numbers))).all()
    latest = {row[0]: change.case for row, change in zip(rows, replay(rows), strict=True)}
    return [latest[number] for number in numbers if number in latest]


def standings_of(status: str, rechecks: bool = True) -> list[str]:
    """What the cases with this status are filed under."""
    if status == "review" and rechecks:
        return [status, *RECHECKED.values()]
    return [status, RECHECKED[status]] if status in RECHECKED else [status]


def _numbers(connection: Connection, query: Query) -> list[int]:
    """One page. Each standing is read in order from its own index, and the results are merged."""
    standings = standings_of(query.status, query.rechecks) if query.status else [None]
    rows = [row for one in standings for row in connection.execute(matching(connection, query, one))]
    return merged(rows, query)


def merged(rows: list[Any], query: Query) -> list[int]:
    """The numbers on one page, given what `matching` found for each standing."""
    by_urgency = query.order == "queue"
    rows.sort(key=lambda row: (-row.urgency * by_urgency, row.number), reverse=query.order == "newest")
    return [row.number for row in rows[: query.limit]]


def matching(connection: Connection, query: Query, standing: str | None) -> Select[Any]:
    found = select(cases.c.number, cases.c.urgency).limit(query.limit)
    if standing:
        # The planner uses the queue's partial index only when it sees the index's own condition.
        found = found.where(IN_REVIEW if standing == "review" else cases.c.status == standing)
    else:
        found = found.where(cases.c.status != "history")
    # Few cases have the other statuses, so for those the index by status is the best one. Comparing an
    # expression in place of the bare column keeps the planner off that column's index.
    common = standing in (None, "decided", "resolved")
    category = query.category and category_key(query.category)
    for name, wanted in (("task", query.task), ("category_key", category), ("submitter", query.submitter)):
        if wanted is not None:
            found = found.where((cases.c[name] if common else cases.c[name] + "") == wanted)
    if query.created_since:
        found = found.where(cases.c.created_at >= query.created_since.timestamp())
    if query.created_before:
        found = found.where(cases.c.created_at < query.created_before.timestamp())
    number, urgency = cases.c.number, cases.c.urgency
    if query.after:
        last = connection.execute(
            select(number, urgency, cases.c.submitter).filter_by(id=query.after)
        ).first()
        if last is None or query.submitter not in (None, last.submitter):
            raise NotFoundError(f"There is no case {query.after!r} to list after.")
        later = number < last.number if query.order == "newest" else number > last.number
        if query.order == "queue":
            later = and_(urgency <= last.urgency, or_(urgency < last.urgency, later))
        found = found.where(later)
    if query.order == "queue":
        return found.order_by(urgency.desc(), number)
    return found.order_by(number.desc() if query.order == "newest" else number)
