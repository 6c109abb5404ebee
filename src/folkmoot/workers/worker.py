"""Run the cases that DBOS hands to this process, and give a dead worker's cases back to it.

DBOS says who runs a case and when. The run is the embedded council's: it keeps each vote as an event and
is fenced by revision, so the workflow needs no steps, and DBOS never holds more than a case's id.
"""

from __future__ import annotations

import asyncio
import contextvars
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from folkmoot.council.recorder import Recorder
from folkmoot.council.runner import Runner
from folkmoot.errors import ConfigError, ConflictError, NotFoundError
from folkmoot.logs import log_failure
from folkmoot.store import queue
from folkmoot.store.leases import WORKER, Lease
from folkmoot.store.postgres import STALL_SECONDS, connection_defaults
from folkmoot.store.sql import SqlStore
from folkmoot.threads import in_thread

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_TAKEOVER_SECONDS = 1.0
_PRUNE_SECONDS = 2.0
_LONGEST_PAUSE = 60.0
_PRUNED_AT_ONCE = 10_000
# Cases end by their deadline, so this only has to outlast any deadline.
_DRAIN_SECONDS = 24 * 3600

# DBOS is one object for the whole process.
_only_one = threading.Lock()


class Worker:
    def __init__(self, store: SqlStore, recorder: Recorder, runner: Runner, concurrency: int) -> None:
        self._store = store
        self._recorder = recorder
        self._runner = runner
        self._concurrency = concurrency
        self._heartbeat = Lease(store.database, store.lease_seconds, WORKER)
        self._queue = store.queue.name
        self._running: set[asyncio.Task[Any]] = set()
        self._abandoning = False

    async def run(self, stop: asyncio.Event, ready: Callable[[], object] | None) -> None:
        """Work until `stop` is set, then finish the cases in flight. Cancelling leaves them to others."""
        self._runner.require_agents()
        if not _only_one.acquire(blocking=False):
            raise ConfigError("This process is already a worker. Start another process.")
        # Once asked to, DBOS starts and stops on its thread whatever becomes of this task.
        ending = None
        starting = in_thread(self._start)
        try:
            await asyncio.shield(starting)
            if ready:
                ready()
            await asyncio.gather(
                _repeat(self._take_over, _TAKEOVER_SECONDS, stop), _repeat(self._prune, _PRUNE_SECONDS, stop)
            )
            ending = in_thread(_stop, _DRAIN_SECONDS)
            await asyncio.shield(ending)
        finally:
            await asyncio.wait([starting])
            self._abandoning = True
            for task in self._running:
                task.cancel()
            await (ending or in_thread(_stop, 0))
            await in_thread(self._heartbeat.end)
            _only_one.release()

    def _start(self) -> None:
        store, database = self._store, self._store.database
        store.queue.prepare()
        store.serve_queue()
        self._heartbeat.held.add(self._queue)
        database.write_now(self._heartbeat.renew)
        config: DBOSConfig = {
            "name": queue.APPLICATION,
            "application_version": queue.VERSION,
            "executor_id": self._heartbeat.holder,
            "system_database_url": store.queue.url,
            "dbos_system_schema": queue.SCHEMA,
            "serializer": DBOSPortableJSONSerializer(),
            "sys_db_pool_size": 4,
            "sys_db_idle_transaction_timeout_sec": STALL_SECONDS,
            "db_engine_kwargs": {"connect_args": connection_defaults(database.url)},
            "log_level": "WARNING",
        }
        with database.explained("opened for a worker"):
            DBOS(config=config)

            @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)
            async def workflow(case_id: str) -> None:
                work = self._finish(case_id, str(DBOS.workflow_id))
                # Outside the workflow's context, DBOS records nothing that the run or its agents do.
                started = contextvars.Context().run(
                    asyncio.run_coroutine_threadsafe, work, self._recorder.loop
                )
                await asyncio.wrap_future(started)

            DBOS.listen_queues([self._queue])
            DBOS.launch()
            DBOS.register_queue(
                self._queue,
                worker_concurrency=self._concurrency,
                polling_interval_sec=_POLL_SECONDS,
                on_conflict="always_update",
            )

    async def _finish(self, case_id: str, workflow_id: str) -> None:
        """Return only once the case has had a verdict or is another worker's: DBOS would not try again."""
        if self._abandoning:
            raise asyncio.CancelledError
        task = asyncio.current_task()
        assert task is not None
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        pause = 1.0
        while True:
            try:
                history = await self._store.history(case_id)
                if not history or any(change.case.status != "pending" for change in history):
                    return
                # A worker that was frozen must not take a case back from its successor.
                if len(history) > 1 and not await in_thread(self._owns, workflow_id):
                    return
                if (await self._runner.resume(history[-1].case, "resumed")).status != "pending":
                    return
            except (ConflictError, NotFoundError):  # erased while it ran
                return
            except Exception:
                log_failure(log, "Case %r stays pending and will be tried again", case_id)
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    def _owns(self, workflow_id: str) -> bool:
        status = DBOS.get_workflow_status(workflow_id)
        return bool(status and (status.status, status.executor_id) == ("PENDING", self._heartbeat.holder))

    def _take_over(self) -> None:
        """Open-source DBOS does not notice a dead worker."""
        # A worker beats before it takes a case, so whoever is listed first and not alive next is dead.
        running = DBOS.list_workflows(
            status="PENDING", queue_name=self._queue, load_input=False, load_output=False
        )
        dead = {str(workflow.executor_id) for workflow in running} - {self._heartbeat.holder}
        if dead and (dead := dead - set(self._alive())) and (taken := DBOS.recover_workflows(sorted(dead))):
            log.warning("A worker is dead or frozen; %d of its cases are queued again", len(taken))

    def _prune(self) -> None:
        """Nor does it forget a finished workflow. One worker does this for all."""
        if self._heartbeat.holder == min(self._alive(), default=None):
            done = DBOS.list_workflows(
                status="SUCCESS", limit=_PRUNED_AT_ONCE, load_input=False, load_output=False
            )
            DBOS.delete_workflows([workflow.workflow_id for workflow in done])

    def _alive(self) -> list[str]:
        return self._store.database.read_now(self._heartbeat.workers)


async def _repeat(chore: Callable[[], None], seconds: float, stop: asyncio.Event) -> None:
    while not stop.is_set():
        try:
            await in_thread(chore)
        except Exception:
            log_failure(log, "The worker's upkeep failed and will be tried again", level=logging.WARNING)
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), seconds)


def _stop(patience: int) -> None:
    DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=patience)
