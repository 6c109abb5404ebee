"""Find out whether the store can be written to. A full disk still answers every read."""

from __future__ import annotations

import asyncio
import logging
import math
import os
import time

from sqlalchemy import Connection, delete

from folkmoot.errors import StoreError
from folkmoot.store.schema import snapshots
from folkmoot.store.sql import SqlStore

log = logging.getLogger(__name__)

# More than a usual case writes, so that the trial does not fit into the last bytes of a full disk.
_TRIAL_BYTES = 64 * 2**10
# However often health is asked for, there is at most one trial write in this time.
TRIAL_SECONDS = 1.0
# A write that waits longer than this, for a lock or a server, counts as failed.
_PATIENCE_SECONDS = 5.0
# How long a real write's failure counts if no other follows. It must lapse: a load balancer sends no more
# cases to a service that has failed.
FAILURE_SECONDS = 10.0


class WriteCheck:
    """Combines the fate of this process's latest write with a trial write that leaves nothing behind."""

    def __init__(self, store: SqlStore) -> None:
        self._store = store
        self._trial: asyncio.Task[bool] | None = None
        self._tried_at = -math.inf

    async def can_write(self) -> bool:
        now, failed_at = time.monotonic(), self._store.write_failed_at
        if failed_at is not None and now < failed_at + FAILURE_SECONDS:
            return False
        if self._trial is None or (self._trial.done() and now > self._tried_at + TRIAL_SECONDS):
            self._trial, self._tried_at = asyncio.create_task(self._try()), now
        done, _ = await asyncio.wait([self._trial], timeout=_PATIENCE_SECONDS)
        return any(trial.result() for trial in done)

    async def _try(self) -> bool:
        def write(connection: Connection) -> None:
            row = {"key": "health-check", "seq": 0, "state": os.urandom(_TRIAL_BYTES)}
            connection.execute(snapshots.insert(), row)
            connection.execute(delete(snapshots).filter_by(key=row["key"]))

        try:
            await self._store.database.write(write)
        except StoreError as error:
            log.error("The health check failed: %s", error)
            return False
        return True
