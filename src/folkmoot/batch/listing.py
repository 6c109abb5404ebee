"""The runs that a store holds, and where each stands."""

from __future__ import annotations

from typing import Literal

from folkmoot.batch.results import RunCounts
from folkmoot.batch.standings import stored_counts
from folkmoot.runs.spend import PER_DOLLAR, dollars
from folkmoot.store.run_records import run_names
from folkmoot.store.sql import SqlStore

State = Literal["voting", "waiting", "ready", "finished"]


class RunState(RunCounts):
    """A stored run.

    `state` is "voting" while the run is getting its votes, or must be started again with its input.
    It is "waiting" while rows are in the queue, "ready" when the queue is empty and rows are held for
    another round, and "finished" when no row is open.
    """

    state: State


async def list_runs(store: SqlStore) -> list[RunState]:
    return [await _state_of(store, name) for name in await run_names(store.database)]


async def _state_of(store: SqlStore, name: str) -> RunState:
    counts, rows = await stored_counts(store, name)
    limits = await store.runs.limits(name)
    pending = counts["pending"] + (rows - counts.total() if rows else 0)
    state: State = "waiting" if counts["review"] else "ready" if counts["held"] else "finished"
    return RunState(
        name=name,
        state="voting" if rows is None or (pending and state != "waiting") else state,
        rows=counts.total() if rows is None else rows,
        decided=counts["decided"] + counts["decided_recheck"],
        resolved=counts["resolved"] + counts["resolved_recheck"],
        queued=counts["review"],
        held=counts["held"],
        pending=pending,
        withdrawn=counts["cancelled"] + counts["expired"] + counts["erased"],
        cost=await store.runs.spent(name) / PER_DOLLAR,
        max_cost=dollars(limits.cap),
        reviews=limits.reviews,
    )
