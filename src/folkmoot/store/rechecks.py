"""Find in the store what samples are drawn from, the samples themselves, and the second answers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import orjson
from sqlalchemy import Connection, Select, func, select

from folkmoot.events import Change, Draw
from folkmoot.proof.agreement import Agreement, agreement_of
from folkmoot.proof.drawing import Lottery
from folkmoot.proof.sample import DrawnAt, Sample, result_of
from folkmoot.store import codec
from folkmoot.store.schema import cases, events, rechecks
from folkmoot.store.sql import SqlStore, replay

# Each read covers this many events of the log, or this many cases, so that none holds the store for long.
_EVENTS_A_READ = 2_000
_CASES_A_READ = 500
# Agreement is measured on so many of the latest second answers, which pins it to about a point.
_MOST_PAIRS = 2_000
_MOST_KEPT = 200

T = TypeVar("T")


async def head_of(store: SqlStore) -> tuple[int, str]:
    """The number and the hash of the newest event."""
    newest = select(events.c.seq, events.c.hash).order_by(events.c.seq.desc()).limit(1)
    row = await store.database.read(lambda db: db.execute(newest).first())
    return (row.seq, row.hash) if row else (0, codec.GENESIS)


async def hold_lottery(store: SqlStore, draw: Draw) -> tuple[int, list[str]]:
    """The size of the draw's population and the ids drawn. Draws are rare, so this scans without an index."""
    lottery = Lottery(draw)
    first = select(func.min(cases.c.number))
    if draw.since and not draw.run:  # a second's margin covers the rounding of that column
        first = first.where(cases.c.created_at >= draw.since.timestamp() - 1)

    def read(db: Connection, start: int) -> Sequence[str]:
        stretch = events.c.seq.between(start, min(start + _EVENTS_A_READ - 1, draw.as_of))
        return db.scalars(select(events.c.body).where(stretch).order_by(events.c.seq)).all()

    begins = await store.database.read(lambda db: db.scalar(first))
    for start in range(begins or draw.as_of + 1, draw.as_of + 1, _EVENTS_A_READ):
        for body in await store.database.read(partial(read, start=start)):
            lottery.observe(orjson.loads(body))
    return lottery.finish()


async def draws(store: SqlStore, until: int) -> list[DrawnAt]:
    """Every sample drawn in the first `until` events, oldest first."""
    firsts = (
        select(func.min(rechecks.c.seq))
        .where(rechecks.c.sample.is_not(None), rechecks.c.seq <= until)
        .group_by(rechecks.c.sample)
    )
    query = select(events.c.body).where(events.c.seq.in_(firsts)).order_by(events.c.seq)
    return [DrawnAt.from_body(body) for body in await store.database.read(lambda db: db.scalars(query).all())]


async def sampled_cases(store: SqlStore, sample_id: str, until: int) -> list[list[Change]]:
    """The history of each case in a sample, as far as event `until`."""
    return await _histories(store, _members(sample_id, until), until)


def _members(sample_id: str, until: int) -> Select[Any]:
    members = select(rechecks.c.case_number).where(rechecks.c.sample == sample_id, rechecks.c.seq <= until)
    return members.order_by(rechecks.c.seq)


class Findings:
    """Samples' results and the reviewers' agreement. Each is kept until one of its cases changes."""

    def __init__(self, store: SqlStore) -> None:
        self.store = store
        self._kept: dict[Hashable, tuple[str, Any]] = {}

    async def sample(self, drawn: DrawnAt, until: int) -> Sample:
        """The sample's result as of event `until`."""
        return await self._of(drawn, _members(drawn.draw.id, until), until, partial(result_of, drawn))

    async def agreement(self, task: str | None, budget: float | None) -> Agreement:
        until = await self.store.last_seq()
        latest = select(rechecks.c.case_number).where(rechecks.c.sample.is_(None), rechecks.c.seq <= until)
        if task is not None:  # the expression keeps the planner off the large index by task
            latest = latest.join(cases, cases.c.number == rechecks.c.case_number).where(
                cases.c.task + "" == task
            )
        latest = latest.order_by(rechecks.c.seq.desc()).limit(_MOST_PAIRS)
        return await self._of(
            (task, budget), latest, until, lambda found: agreement_of([one[-1].case for one in found], budget)
        )

    async def _of(
        self, key: Hashable, numbers: Select[Any], until: int, work: Callable[[list[list[Change]]], T]
    ) -> T:
        # Any change to these cases, or a further one among them, is a new latest event with a new hash.
        latest = select(func.max(cases.c.last_seq)).where(cases.c.number.in_(numbers.correlate(None)))
        stamp = select(events.c.seq, events.c.hash).where(events.c.seq == latest.scalar_subquery())
        row = await self.store.database.read(lambda db: db.execute(stamp).first())
        current = row.hash if row and row.seq <= until else None
        if key in self._kept and self._kept[key][0] == current:
            return cast(T, self._kept[key][1])
        found = work(await _histories(self.store, numbers, until))
        self._kept.pop(key, None)
        if current:
            self._kept[key] = (current, found)
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return found


async def _histories(store: SqlStore, numbers: Select[Any], until: int) -> list[list[Change]]:
    def read(db: Connection, page: Sequence[int]) -> list[list[Change]]:
        columns = select(*events.c["case_number", "seq", "body", "content"]).order_by(events.c.seq)
        rows = db.execute(columns.where(events.c.case_number.in_(page))).all()
        found: dict[int, list[Change]] = {number: [] for number in page}
        for row, change in zip(rows, replay(rows), strict=True):
            if change.seq <= until:
                found[row.case_number].append(change)
        return [history for history in found.values() if history]

    wanted = list(dict.fromkeys(await store.database.read(lambda db: db.scalars(numbers).all())))
    histories = []
    for start in range(0, len(wanted), _CASES_A_READ):
        histories += await store.database.read(partial(read, page=wanted[start : start + _CASES_A_READ]))
    return histories
