"""What has yet to be delivered to each destination.

The log itself is the outbox: an outcome must be delivered from the moment that its event is stored, so the
writer need not know the destinations. Each destination has a cursor into the log, and a pending delivery
for each case that the cursor has passed while its delivery was unfinished. What remains to be sent is every
outcome after the cursor, and each pending case's outcomes from its `seq` on. Neither table holds any text.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, or_, select, update

from folkmoot.errors import ConflictError, NotFoundError
from folkmoot.models import Value
from folkmoot.store.clock import too_far_ahead
from folkmoot.store.leases import Lease, live_holders
from folkmoot.store.protocol import Query, Store
from folkmoot.store.schema import deliveries, destinations, events, leases
from folkmoot.store.sql import SqlStore, built_in

# The longest wait between two attempts at a delivery, before a random fifth is added.
LONGEST_WAIT = 300.0

_LAST_SEQ = select(func.coalesce(func.max(events.c.seq), 0)).scalar_subquery()
_HOLDER = func.coalesce(destinations.c.holder, "")
_FAILED = deliveries.c.attempts > 0
_AS_LAST_SAVED = (
    deliveries.c.destination == bindparam("of"),
    deliveries.c.case_id == bindparam("id"),
    deliveries.c.seq == bindparam("was"),  # or else somebody has discarded it meanwhile
)


class Backlog(Value):
    """How one destination is doing.

    `running` says that a live process delivers to it. `unread` counts the events, of any kind, that it has
    yet to look at. `waiting` and `failed` count the cases whose delivery is under way, or will be retried.
    """

    destination: str
    running: bool
    unread: int
    waiting: int
    failed: int


class FailedDelivery(Value):
    """A case's earliest outcome that has not arrived. `seq` is its event's number.

    `due` says that its next attempt is under way, or starts as soon as a process delivers.
    """

    destination: str
    case_id: str
    seq: int
    attempts: int
    error: str
    retry_at: datetime
    outcome: str | None = None
    due: bool = False


class Pending(NamedTuple):
    """An unfinished delivery: the number of its event, its failed attempts, and when it is next due."""

    seq: int
    attempts: int = 0
    due: float = 0.0
    error: str = ""


class PendingChange(NamedTuple):
    """A case's pending delivery as it was last saved and as it is now; None for none."""

    case_id: str
    was: Pending | None
    now: Pending | None


def _due_by(when: float) -> list[ColumnElement[bool]]:
    """The two ways in which a delivery is due: its time has come, or was set by a clock that was ahead."""
    return [deliveries.c.due <= when, too_far_ahead(deliveries.c.due, LONGEST_WAIT, time.time())]


def with_outbox(store: Store) -> SqlStore:
    return built_in(store, "handlers and webhooks (council.watch() works on any)")


class DestinationState:
    """One destination's rows, as the process that delivers to it uses them."""

    def __init__(self, store: SqlStore, lease: Lease, name: str) -> None:
        self._database = store.database
        self.lease_seconds = store.lease_seconds
        self._lease = lease
        self._name = name
        self._own = destinations.c.name == name
        self._its_deliveries = deliveries.c.destination == name

    async def open(self, from_start: bool) -> None:
        """Make a new name known to the store. From then on it misses nothing."""
        known = select(destinations.c.name).where(self._own)
        if not await self._database.read(lambda db: db.scalar(known)):
            seq = 0 if from_start else _LAST_SEQ
            add = self._database.insert(destinations).values(name=self._name, seq=seq)
            await self._database.write(lambda db: db.execute(add.on_conflict_do_nothing()).close())

    async def take(self) -> int | None:
        """Become the one process that delivers, and get the cursor; None while another is alive."""
        lease = self._lease

        def free(connection: Connection) -> int | None:
            others = live_holders(self._database, self.lease_seconds).where(leases.c.holder != lease.holder)
            unattended = select(destinations.c.seq).where(self._own, _HOLDER.not_in(others))
            cursor: int | None = connection.scalar(unattended)
            return cursor

        def claim(connection: Connection) -> int | None:
            if (cursor := free(connection)) is not None:
                lease.mark_stale()
                lease.renew(connection)
                lease.held.add(self._name)
                connection.execute(update(destinations).where(self._own).values(holder=lease.holder))
            return cursor

        if await self._database.read(free) is None:
            lease.held.discard(self._name)
            return None
        return await self._database.write(claim, sync=False)

    async def save(self, cursor: int, changes: Sequence[PendingChange]) -> bool:
        """Store the progress. False means that another process has taken over, and nothing was stored."""
        added, changed, finished = [], [], []
        for case_id, was, now in changes:
            if was:
                row = {"of": self._name, "id": case_id, "was": was.seq}
                if now:
                    changed.append(row | now._asdict())
                else:
                    finished.append(row)
            elif now:
                added.append({"destination": self._name, "case_id": case_id, **now._asdict()})
        steps = [
            (deliveries.insert(), added),
            (update(deliveries).where(*_AS_LAST_SAVED), changed),
            (delete(deliveries).where(*_AS_LAST_SAVED), finished),
        ]
        advance = update(destinations).where(self._own, destinations.c.holder == self._lease.holder)

        def write(connection: Connection) -> bool:
            if not connection.execute(advance, {"seq": cursor}).rowcount:
                return False
            self._lease.renew(connection)
            for statement, rows in steps:
                if rows:
                    connection.execute(statement, rows)
            return True

        # Losing this to a power cut only repeats deliveries, so it need not wait for the disk.
        return await self._database.write(write, sync=False)

    async def with_pending(self, case_ids: Collection[str]) -> set[str]:
        query = select(deliveries.c.case_id).where(self._its_deliveries, deliveries.c.case_id.in_(case_ids))
        return await self._database.read(lambda db: set(db.scalars(query)))

    async def due(self, limit: int) -> Mapping[str, Pending]:
        query = (
            select(deliveries.c.case_id, *[deliveries.c[field] for field in Pending._fields])
            .where(self._its_deliveries)
            .order_by(deliveries.c.due, deliveries.c.seq)
            .limit(limit)
        )

        def read(db: Connection) -> Mapping[str, Pending]:
            # Each condition is a range of the index. Joined by OR, they would read every pending row.
            rows = [row for due in _due_by(time.time()) for row in db.execute(query.where(due))]
            return {row[0]: Pending(*row[1:]) for row in rows[:limit]}

        return await self._database.read(read)

    async def backlog(self, seq: int, when: float) -> tuple[int, int, int]:
        """Up to event `seq`: the events unread, the deliveries due at `when`, and all pending ones."""
        cursor = select(destinations.c.seq).where(self._own).scalar_subquery()
        query = select(cursor, func.count().filter(or_(*_due_by(when))), func.count())
        query = query.where(self._its_deliveries, deliveries.c.seq <= seq)
        read, due, pending = await self._database.read(lambda db: db.execute(query).one())
        return max(0, seq - read), due, pending


class Overview:
    """Every destination's rows, for any process that looks after them."""

    def __init__(self, store: Store) -> None:
        self._store = with_outbox(store)
        self._database = self._store.database

    async def backlogs(self) -> list[Backlog]:
        def count(condition: ColumnElement[bool]) -> ColumnElement[int]:
            own = deliveries.c.destination == destinations.c.name
            return select(func.count()).where(own, condition).scalar_subquery()

        query = select(
            destinations.c.name.label("destination"),
            self._running().label("running"),
            (_LAST_SEQ - destinations.c.seq).label("unread"),
            count(~_FAILED).label("waiting"),
            count(_FAILED).label("failed"),
        ).order_by(destinations.c.name)
        return await self._database.read(lambda db: [Backlog(**row._asdict()) for row in db.execute(query)])

    async def failures(self, destination: str | None, limit: int, offset: int = 0) -> list[FailedDelivery]:
        query = select(deliveries).where(*await self._failed(destination, None))
        query = query.order_by(deliveries.c.seq, deliveries.c.destination).limit(Query(limit=limit).limit)
        found = []
        for row in await self._database.read(lambda db: db.execute(query.offset(offset)).all()):
            now, history = time.time(), await self._store.history(row.case_id)
            outcome = next((change.outcome for change in history if change.seq == row.seq), None)
            retry_at = datetime.fromtimestamp(max(row.due, now), UTC)
            fields = row._asdict() | {"due": row.due <= now}
            found.append(FailedDelivery(**fields, retry_at=retry_at, outcome=outcome))
        return found

    async def remove(self, destination: str) -> None:
        """Forget a destination that nothing delivers to any more, with all that it was still owed."""
        await self._failed(destination, None)

        def write(db: Connection) -> None:
            retired = delete(destinations).filter_by(name=destination).where(~self._running())
            if not db.execute(retired).rowcount and db.scalar(
                select(destinations).filter_by(name=destination)
            ):
                raise ConflictError(
                    f"A process still delivers to {destination!r}. Take it out of that process's "
                    "configuration and restart it, then remove it here."
                )
            db.execute(delete(deliveries).filter_by(destination=destination))

        await self._database.write(write)

    def _running(self) -> ColumnElement[bool]:
        if self._database.in_memory:  # its one process sends no heartbeat
            return destinations.c.holder.is_not(None)
        return _HOLDER.in_(live_holders(self._database, self._store.lease_seconds))

    async def redeliver(self, destination: str | None, case_id: str | None) -> int:
        return await self._change(destination, case_id, due=0)

    async def discard(self, destination: str, case_id: str, seq: int | None = None) -> None:
        """With `seq`, only if the failed outcome is still that event."""
        same = [] if seq is None else [deliveries.c.seq == seq]
        after = {**Pending(0)._asdict(), "seq": deliveries.c.seq + 1}
        if not (destination and case_id and await self._change(destination, case_id, *same, **after)):
            raise NotFoundError(
                f"No delivery of case {case_id!r} to {destination!r} has failed; check the id."
            )

    async def _change(
        self, destination: str | None, case_id: str | None, *more: ColumnElement[bool], **values: object
    ) -> int:
        statement = update(deliveries).where(*await self._failed(destination, case_id), *more).values(values)
        return await self._database.write(lambda db: db.execute(statement).rowcount)

    async def _failed(self, destination: str | None, case_id: str | None) -> list[ColumnElement[bool]]:
        conditions = [_FAILED]
        if destination is not None:
            names = await self._database.read(lambda db: sorted(db.scalars(select(destinations.c.name))))
            if destination not in names:
                known = ", ".join(names) or "none"
                raise NotFoundError(
                    f"There is no handler or webhook {destination!r}. This store has: {known}."
                )
            conditions.append(deliveries.c.destination == destination)
        if case_id is not None:
            if not await self._store.get(case_id):
                raise NotFoundError(f"There is no case {case_id!r} in this store; check the id.")
            conditions.append(deliveries.c.case_id == case_id)
        return conditions
