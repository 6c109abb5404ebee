"""What the council needs from a store. `folkmoot.testing.contract` tests an implementation."""

from __future__ import annotations

from collections.abc import Awaitable
from datetime import datetime
from typing import Literal, Protocol, runtime_checkable

from pydantic import Field

from folkmoot.events import Change, Event
from folkmoot.models import Case, Name, Status, Value


class Query(Value):
    """One page of cases. `after` is the id of the last case on the page before.

    The order "queue" is the most urgent first, then the oldest. Categories are compared by their
    `category_key`, so "Refund" also finds "refund". With `submitter`, `after` must be one of its cases.
    A case that waits for a recheck is found under its own status, and with `rechecks` under "review" too.
    A case of history is found only under "history".
    """

    status: Status | Literal["history"] | None = None
    rechecks: bool = True
    task: Name | None = None
    category: Name | None = None
    submitter: Name | None = None
    created_since: datetime | None = None
    created_before: datetime | None = None
    order: Literal["newest", "oldest", "queue"] = "newest"
    after: Name | None = None
    limit: int = Field(default=100, ge=1, le=10_000)


@runtime_checkable
class Store(Protocol):
    async def open(self) -> str:
        """Get ready, and return the store's own secret seed, which never changes."""

    async def close(self) -> None:
        """Finish all writes and give up all leases."""

    def append(self, event: Event, case: Case, *, sync: bool = True) -> Awaitable[int | None]:
        """Add an event, given the case after it, and return its number in the log once it is safe.

        Numbers start at 1 and have no gaps. Unless the stored case is one revision behind `case`, store
        nothing and return None. A case left pending is leased to this store object until `release`.
        After an "erased" event, no copy of the case's text remains. `sync=False` says that no caller is
        waiting for this event, so it need reach the disk only by the time the next synced one does.
        """

    async def get(self, case_id: str) -> Case | None: ...

    async def find(self, query: Query) -> list[Case]: ...

    async def count(self, status: Status) -> int: ...

    async def history(self, case_id: str) -> list[Change]: ...

    async def changes(self, after: int, limit: int) -> list[Change]:
        """The next events in the log after number `after`, in order."""

    async def last_seq(self) -> int:
        """The number of the newest event, or 0."""

    def release(self, case_id: str) -> None:
        """Stop holding a pending case that this process could not finish."""

    async def abandoned(self, limit: int, case_id: str | None = None) -> list[Case]:
        """Pending cases that no live process holds, oldest first; with `case_id`, only that one."""

    async def shadow(self, on: bool | None = None) -> bool:
        """Set or read the switch that sends every case to review, in every process."""

    async def load_snapshot(self, key: str) -> tuple[int, bytes] | None: ...

    async def save_snapshot(self, key: str, seq: int, state: bytes) -> None:
        """Keep a learner's state as of event `seq`, in place of any earlier one."""
