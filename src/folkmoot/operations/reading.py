"""Read cases, the review queue and the log."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal, get_args

from folkmoot.errors import InputError
from folkmoot.events import Change
from folkmoot.models import Case, Name, Status, Value
from folkmoot.operations.base import CouncilBase
from folkmoot.store import finding
from folkmoot.store.protocol import Query
from folkmoot.store.sql import built_in


class _Reviewer(Value):
    answered_by: Name


class Reading(CouncilBase):
    """The council's methods that read what is stored. None of them changes a case."""

    async def get(self, id: str) -> Case:
        """The whole case. Show a reviewer `case.for_reviewer()`, which keeps a blind review blind."""
        return await (await self._open()).recorder.get(id)

    async def cases(
        self,
        status: Status | None = None,
        *,
        task: str | None = None,
        category: str | None = None,
        submitter: str | None = None,
        search: str | None = None,
        answered_by: str | None = None,
        order: Literal["newest", "oldest", "queue"] = "newest",
        after: str | None = None,
        limit: int = 100,
    ) -> list[Case]:
        """One page of whole cases. For the next, pass the last one's id as `after`.

        `search` keeps the cases whose text, id and data hold all of its words. `answered_by` keeps those
        that this reviewer answered or corrected, in the order of those answers.
        """
        await self._check_task(task)
        query = Query(
            status=status,
            rechecks=submitter is None,  # to its sender, a case that has its decision is not in review
            task=task,
            category=category,
            submitter=submitter,
            order=order,
            after=after,
            limit=limit,
        )
        store = (await self._open()).recorder.store
        if not search and answered_by is None:
            return await store.find(query)
        reviewer = None if answered_by is None else _Reviewer(answered_by=answered_by).answered_by
        return await finding.find(built_in(store, "search"), query, search or "", reviewer)

    async def queue(
        self,
        *,
        task: str | None = None,
        category: str | None = None,
        reviewer: str | None = None,
        after: str | None = None,
        limit: int = 100,
    ) -> list[Case]:
        """The cases in review as reviewers may see them: the most urgent first, then the oldest.

        With `reviewer`, it leaves out those that have this person's answer and wait for a second one.
        """
        waiting: list[Case] = []
        size = limit
        while True:
            page = await self.cases(
                "review", task=task, category=category, order="queue", after=after, limit=size
            )
            waiting += [case for case in page if reviewer is None or case.awaits(reviewer)]
            if len(waiting) >= limit or len(page) < size:
                return [case.for_reviewer() for case in waiting[:limit]]
            after, size = page[-1].id, max(limit, 100)

    async def count(self, status: Status) -> int:
        if status not in get_args(Status):
            raise InputError(f"Count one of {', '.join(get_args(Status))}; got {status!r}.")
        return await (await self._open()).recorder.store.count(status)

    async def history(self, id: str) -> list[Change]:
        """Every event of one case, oldest first."""
        await self.get(id)
        return await self.store.history(id)

    async def last_seq(self) -> int:
        """The number of the newest event in the log, or 0."""
        return await (await self._open()).recorder.store.last_seq()

    async def watch(self, after: int | None = None) -> AsyncGenerator[Change, None]:
        """Every change that any process stores, in the log's order, until this council closes.

        It starts after event number `after`, or else with the first change after the iteration begins.
        The changes are whole, so they show a blind review's votes.
        """
        async with aclosing((await self._open()).recorder.follower.watch(after)) as changes:
            async for change in changes:
                yield change

    async def _check_task(self, task: str | None) -> None:
        """Refuse a misspelt filter. A task that is no longer defined is still known by its stored cases."""
        if task is None or task in self.tasks:
            return
        if not await (await self._open()).recorder.store.find(Query(task=task, limit=1)):
            self.tasks.require(task)
