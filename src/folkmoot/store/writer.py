"""Group commit: all the events that arrive while one transaction is being synced share the next."""

from __future__ import annotations

import asyncio
import time
from bisect import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

from sqlalchemy import Connection, bindparam, select, update

from folkmoot.events import Event
from folkmoot.models import Case, category_key
from folkmoot.store import codec
from folkmoot.store.claims import erase_claim
from folkmoot.store.database import Database, OptimisticWrite
from folkmoot.store.leases import QUEUED, Lease
from folkmoot.store.queue import Queue
from folkmoot.store.runs import forget
from folkmoot.store.schema import events, rechecks, word_blocks
from folkmoot.store.statements import Row, Statements, fetch
from folkmoot.store.words import BLOCK
from folkmoot.threads import settle_in_groups

_MOST_EVENTS = 2048
# A batch must reach a server long before the process that holds the write lock passes for frozen.
_MOST_TEXT = 4_000_000
# About how many turns of the event loop a caller needs to get from one write to its next.
_TURNS = 8
# After this many writes in a row that nobody joined, the next is committed without waiting a turn for others.
_LONE_STREAK = 4
_MOST_REMEMBERED = 20_000

_Head = tuple[int, str]


@dataclass(slots=True)
class _Write:
    event: Event
    case: Case
    body: str
    content: str
    sync: bool
    enqueue: bool
    done: asyncio.Future[int | None]


@dataclass(slots=True)
class _BatchRows:
    """A batch as rows. `numbers` has each write's `seq`, or None if it does not follow its case's revision.

    `repeats` says that a caller will be told of a case that was stored before.
    """

    follows: _Head
    head: _Head
    numbers: list[int | None] = field(default_factory=list)
    events: list[Row] = field(default_factory=list)
    cases: dict[int, Row] = field(default_factory=dict)
    leased: set[str] = field(default_factory=set)
    released: list[str] = field(default_factory=list)
    enqueued: list[str] = field(default_factory=list)
    erased: list[tuple[int, Case]] = field(default_factory=list)
    answers: dict[tuple[int, str], int] = field(default_factory=dict)
    rechecks: list[dict[str, object]] = field(default_factory=list)
    repeats: bool = False


class Writer:
    def __init__(self, database: Database, statements: Statements, lease: Lease, queue: Queue) -> None:
        self._database = database
        self._statements = statements
        self._lease = lease
        self._loop = asyncio.get_running_loop()
        self._waiting: list[_Write] = []
        self._queue = queue
        self._head: _Head | None = None
        self._open: dict[str, Row] = {}
        self._only_writer = False
        self._lone_writes = 0
        self.busy = False
        self.for_worker = False
        # When the latest batch failed, on the monotonic clock. None if it was stored.
        self.failed_at: float | None = None

    def append(
        self, event: Event, case: Case, sync: bool, enqueue: bool = False
    ) -> asyncio.Future[int | None]:
        body, content = codec.encode(event, case)
        done = self._loop.create_future()
        self._waiting.append(_Write(event, case, body, content, sync, enqueue, done))
        if self.busy:
            self._lone_writes = 0
        elif self._lone_writes < _LONE_STREAK:
            self._lone_writes += 1
            self.busy = True
            self._loop.call_soon(self._flush)
        else:
            self._flush()
        return done

    def _gather(self, expected: int, turns: int = _TURNS) -> None:
        """Give the callers just woken a few turns to write again, so that they stay in one batch."""
        if turns and len(self._waiting) < expected:
            self._loop.call_soon(self._gather, expected, turns - 1)
        else:
            self._flush()

    def _flush(self) -> None:
        """Commit what is waiting, or else fall idle."""
        self.busy = bool(self._waiting)
        if not self.busy:
            return
        most = _MOST_EVENTS
        if self._database.on_server:
            sizes = list(accumulate([len(write.content) for write in self._waiting[:most]]))
            most = max(1, bisect(sizes, _MOST_TEXT))
        batch, self._waiting = self._waiting[:most], self._waiting[most:]
        taken: set[str] = set()
        work, sync = partial(self._commit, batch, taken), any(write.sync for write in batch)
        committed = self._database.write_batch(work, sync=sync, optimistic=self._optimistic(batch, taken))
        if committed.done():
            self._finish(batch, taken, committed)
        else:
            committed.add_done_callback(partial(self._finish, batch, taken))

    def _finish(self, batch: list[_Write], taken: set[str], committed: asyncio.Future[_BatchRows]) -> None:
        numbers: list[int | None] = [None] * len(batch)
        if error := committed.exception():
            self.failed_at = time.monotonic()
            self._lease.mark_stale()
            self._lease.held -= taken
        else:
            rows = committed.result()
            numbers = rows.numbers
            self._lease.held.difference_update(rows.released)
            if rows.events:
                self.failed_at = None
            if self._database.on_server:
                self._remember(rows)
        # A lone caller has nobody to wait for, but whoever else writes in this turn shares the next batch.
        expected = len(batch) + len(self._waiting)
        then = partial(self._gather, expected) if expected > 1 else self._flush
        settle_in_groups(zip([write.done for write in batch], numbers, strict=True), error, then)

    def _remember(self, rows: _BatchRows) -> None:
        """What is remembered stays true for as long as the log ends where this process left it."""
        self._only_writer = rows.follows == self._head
        self._head = rows.head
        if not self._only_writer or len(self._open) > _MOST_REMEMBERED:
            self._open.clear()
        for number, case_id, status, revision, _, holder, *_ in rows.cases.values():
            if status in ("pending", "review"):
                self._open[case_id] = (number, revision, holder)
            else:
                self._open.pop(case_id, None)

    def _optimistic(self, batch: list[_Write], taken: set[str]) -> OptimisticWrite[_BatchRows] | None:
        """While no other process writes, a server need not be asked first what the batch will follow."""
        if not (self._only_writer and self._head and self._lease.is_fresh()):
            return None
        rows = self._to_rows(batch, self._head, self._open)
        if None in rows.numbers or rows.enqueued or rows.erased or rows.answers or rows.rechecks:
            return None
        self._hold(rows, taken)
        new = [write.case.id for write in batch if write.case.revision == 1]
        return OptimisticWrite(self._head[1], new, rows.events, list(rows.cases.values()), rows)

    def _commit(self, batch: list[_Write], taken: set[str], connection: Connection) -> _BatchRows:
        sql, lease = self._statements, self._lease
        if taken:  # this is another try, and the last may have lost a renewal
            lease.mark_stale()
        last = sql.head.send(connection)
        stored = sql.revisions.run(connection, [(write.case.id,) for write in batch])
        head = (fetch(last) or [(0, codec.GENESIS)])[0]
        rows = self._to_rows(batch, (head[0], head[1]), {row[0]: row[1:] for row in stored})
        sql.add_events.run(connection, rows.events)
        sql.save_cases.run(connection, list(rows.cases.values()))
        sql.save_answers.run(connection, [(*key, seq) for key, seq in rows.answers.items()])
        if rows.rechecks:
            connection.execute(rechecks.insert(), rows.rechecks)
        for number, case in rows.erased:
            _blank(connection, number)
            connection.execute(word_blocks.delete().filter_by(block=number // BLOCK))
            forget(connection, case)
            erase_claim(connection, self._database, case.id)
        if rows.enqueued:
            self._queue.add(connection, rows.enqueued)
        # A caller will acknowledge the stored case, which may not be synced yet. Only a transaction
        # that writes something is.
        if must_sync := rows.repeats and not self._database.on_server:
            lease.mark_stale()
        if rows.leased or must_sync:
            lease.renew(connection)
        self._hold(rows, taken)
        return rows

    def _hold(self, rows: _BatchRows, taken: set[str]) -> None:
        """Hold cases before the commit shows them, so that they never pass for abandoned."""
        held = self._lease.held
        held -= taken - rows.leased  # an earlier try took them in vain
        taken &= rows.leased
        taken |= rows.leased - held
        held |= rows.leased

    def _to_rows(self, batch: list[_Write], follows: _Head, stored: Mapping[str, Row]) -> _BatchRows:
        """The rows for a batch. `stored` has the number, revision and holder of each known case."""
        rows = _BatchRows(follows, follows)
        seq, head = follows
        written: dict[str, Row] = {}
        for write in batch:
            event, case, body = write.event, write.case, write.body
            case_id, item = case.id, case.item
            number, revision, was = written.get(case_id) or stored.get(case_id) or (seq + 1, 0, None)
            if revision != case.revision - 1:
                rows.numbers.append(None)
                rows.repeats |= write.sync and case.revision == 1
                continue
            seq += 1
            head = codec.link(head, body)
            rows.numbers.append(seq)
            rows.events.append((seq, number, head, body, write.content))
            holder, status = None, case.standing
            if status != "pending":
                rows.released.append(case_id)
            elif write.enqueue:
                holder = QUEUED
                rows.enqueued.append(case_id)
            elif was == QUEUED and self.for_worker:
                holder = QUEUED  # a case that a worker runs stays the queue's: only DBOS may reassign it
            else:
                holder = self._lease.holder
                rows.leased.add(case_id)
            written[case_id] = (number, revision + 1, holder)
            category = category_key(item.category) or None
            fixed = (category, item.urgency, case.created_at.timestamp(), item.task, case.submitter)
            rows.cases[number] = (number, case_id, status, revision + 1, seq, holder, *fixed)
            if event.answer:
                rows.answers[number, event.answer.reviewer] = seq
            elif check := event.check:
                if check.source != "outcome":
                    rows.answers[number, check.by] = seq
                if check.source == "second":
                    rows.rechecks.append({"seq": seq, "case_number": number, "sample": None})
            elif event.draw:
                rows.rechecks.append({"seq": seq, "case_number": number, "sample": event.draw.id})
            elif event.kind == "erased":
                rows.erased.append((number, case))
        rows.head = (seq, head)
        return rows


def _blank(connection: Connection, case_number: int) -> None:
    """Overwrite a case's contents with as many spaces.

    A row that shrank would make SQLite move its neighbours and leave stale copies of them in the file,
    out of reach of their own erasure.
    """
    rows = connection.execute(select(events.c.seq, events.c.content).filter_by(case_number=case_number))
    blanks = [{"at": seq, "content": " " * len(content.encode())} for seq, content in rows]
    connection.execute(update(events).where(events.c.seq == bindparam("at")), blanks)
