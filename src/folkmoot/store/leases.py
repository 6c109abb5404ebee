"""Leases on pending cases, renewed from a thread so that a busy event loop does not pass for dead."""

from __future__ import annotations

import logging
import secrets
import threading
import time
from typing import Any

from sqlalchemy import Connection, Executable, Select, delete, or_, select, text

from folkmoot.errors import StoreError
from folkmoot.store.clock import unexpired
from folkmoot.store.database import Database
from folkmoot.store.schema import cases, leases

log = logging.getLogger(__name__)

LEASE_SECONDS = 5.0
_KEPT_SECONDS = 3600

# The holder of a case that is left to the workers, and the start of the name under which each of them beats.
QUEUED = "queue"
WORKER = "worker-"
# A literal, since the planner uses a partial index only when it sees the index's own condition.
UNQUEUED = f"status = 'pending' AND holder <> '{QUEUED}'"


def live_holders(database: Database, seconds: float) -> Select[Any]:
    """Nobody could renew while the database was down, so each lease gets a full term after it starts."""
    now = database.clock()
    renewed = unexpired(leases.c.until, leases.c.term, now)
    return select(leases.c.holder).where(or_(renewed, unexpired(database.started() + seconds, seconds, now)))


class Lease:
    """This process's hold on the cases in `held`."""

    def __init__(self, database: Database, seconds: float, prefix: str = "") -> None:
        self.holder = prefix + secrets.token_hex(8)
        self.held: set[str] = set()
        self._database = database
        self._seconds = seconds
        self._renewed = 0.0
        self._heartbeat: threading.Thread | None = None
        self._stopped = threading.Event()

    def is_fresh(self) -> bool:
        return abs(time.time() - self._renewed) < self._seconds / 10

    def renew(self, connection: Connection) -> None:
        """Called in each transaction that leases a case, so a lease is never stale when first seen."""
        if self.is_fresh():
            return
        now = time.time()
        if self._heartbeat is None:
            connection.execute(delete(leases).where(leases.c.until < self._database.clock() - _KEPT_SECONDS))
        connection.execute(self._renewal())
        self._renewed = now
        if self._heartbeat is None and not self._database.in_memory:
            self._heartbeat = threading.Thread(target=self._beat, name="folkmoot-lease", daemon=True)
            self._heartbeat.start()

    def _renewal(self) -> Executable:
        until = self._database.clock() + self._seconds
        insert = self._database.insert(leases).values(holder=self.holder, until=until, term=self._seconds)
        renewal: Executable = insert.on_conflict_do_update(index_elements=["holder"], set_={"until": until})
        return renewal

    def mark_stale(self) -> None:
        """A transaction failed, and may have taken the last renewal with it."""
        self._renewed = 0.0

    def _beat(self) -> None:
        while not self._stopped.wait(self._seconds / 5):
            if self.held:
                try:
                    self._database.write_aside(self._renewal())
                except StoreError as error:
                    log.warning("Could not renew the lease: %s", error)

    def _workers(self) -> Select[Any]:
        return live_holders(self._database, self._seconds).where(leases.c.holder.startswith(WORKER))

    def workers(self, connection: Connection) -> list[str]:
        """The workers that are alive."""
        return list(connection.scalars(self._workers()))

    def lapsed(self, connection: Connection, limit: int, case_id: str | None) -> list[int]:
        """The numbers of pending cases that nobody holds.

        A queued case counts only if it is asked for by its id while no worker is alive.
        """
        others = live_holders(self._database, self._seconds).where(leases.c.holder != self.holder)
        query = select(cases.c.number, cases.c.id).where(cases.c.holder.not_in(others))
        if case_id is None:
            query = query.where(text(UNQUEUED))
        else:
            unattended = or_(cases.c.holder != QUEUED, ~self._workers().exists())
            query = query.where(cases.c.id == case_id, cases.c.status == "pending", unattended)
        rows = connection.execute(query.order_by(cases.c.number).limit(limit + len(self.held)))
        return [number for number, found in rows if found not in self.held][:limit]

    def end(self) -> None:
        """Hand back whatever is still held, so that the next process need not wait."""
        self._stopped.set()
        if self._heartbeat:
            self._heartbeat.join()
            mine = delete(leases).where(leases.c.holder == self.holder)
            try:
                self._database.write_aside(mine)
            except StoreError as error:
                log.warning("The lease is left to lapse: %s", error)
