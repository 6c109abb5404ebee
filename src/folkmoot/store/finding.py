"""Find cases by their words or by who answered them, and count the reviews that wait."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, bindparam, func, select, union_all

from folkmoot.errors import NotFoundError
from folkmoot.models import RECHECKED, Case
from folkmoot.store.protocol import Query
from folkmoot.store.schema import IN_REVIEW, answers, cases
from folkmoot.store.sql import SqlStore, load_cases, matching, merged, standings_of
from folkmoot.store.words import BLOCK, WordSearch, words_of


class Waiting(NamedTuple):
    """How many reviews wait in one category of one task. `category` is in the form of `category_key`."""

    task: str | None
    category: str | None
    reviews: int


class QueueAge(NamedTuple):
    """When the oldest and the middle one of the waiting reviews were submitted. Rechecks are left out."""

    oldest: datetime | None = None
    median: datetime | None = None


async def find(store: SqlStore, query: Query, search: str, answered_by: str | None) -> list[Case]:
    """One page of the cases that fit `query` and both filters. `answered_by` orders them by its answers."""
    wanted = WordSearch(store.database, search) if words_of(search) else None

    def page(connection: Connection, standing: str | None) -> list[Row[Any]]:
        if answered_by is None:
            ordered = matching(connection, query, standing)
        else:
            ordered = _answered(connection, query, standing, answered_by)
        if wanted is None:
            return list(connection.execute(ordered))
        if answered_by is None and query.order != "queue":
            found = _block_by_block(connection, ordered.limit(None), wanted, newest=query.order == "newest")
            return list(islice(found, query.limit))
        in_block = cache(partial(wanted.in_block, connection))
        with connection.execute(ordered.limit(None)) as rows:
            return list(islice((row for row in rows if row[0] in in_block(row[0] // BLOCK)), query.limit))

    def read(connection: Connection) -> list[Case]:
        standings = standings_of(query.status, query.rechecks) if query.status else [None]
        rows = [row for standing in standings for row in page(connection, standing)]
        if answered_by is None:
            return load_cases(connection, merged(rows, query))
        rows.sort(key=lambda row: row.seq, reverse=query.order != "oldest")
        return load_cases(connection, [row.number for row in rows[: query.limit]])

    return await store.database.read(read)


def _block_by_block(
    connection: Connection, ordered: Select[Any], wanted: WordSearch, *, newest: bool
) -> Iterator[Row[Any]]:
    """The matches in the order of their numbers. It skips the blocks in which no case fits the query."""
    number = cases.c.number
    within = ordered.where(number.between(bindparam("first"), bindparam("last")))
    next_fitting = within.limit(1)
    rest = {"first": 0, "last": 2**63 - 1}
    while (fitting := connection.scalar(next_fitting, rest)) is not None:
        block = fitting // BLOCK
        if found := wanted.in_block(connection, block):
            rows = connection.execute(within, {"first": min(found), "last": max(found)}).all()
            yield from [row for row in rows if row[0] in found]
        rest.update({"last": block * BLOCK - 1} if newest else {"first": (block + 1) * BLOCK})


def _answered(connection: Connection, query: Query, standing: str | None, reviewer: str) -> Select[Any]:
    theirs = (answers.c.case_number == cases.c.number) & (answers.c.reviewer == reviewer)
    found = matching(connection, query.replace(after=None), standing).join(answers, theirs)
    found = found.add_columns(answers.c.seq).order_by(None)
    if query.after:
        last = select(answers.c.seq).where(theirs, cases.c.id == query.after)
        if query.submitter:
            last = last.where(cases.c.submitter == query.submitter)
        if (seq := connection.scalar(last)) is None:
            raise NotFoundError(f"{reviewer} has answered no case {query.after!r} to list after.")
        found = found.where(answers.c.seq > seq if query.order == "oldest" else answers.c.seq < seq)
    return found.order_by(answers.c.seq if query.order == "oldest" else answers.c.seq.desc())


async def waiting(store: SqlStore) -> list[Waiting]:
    """The reviews in the queue by task and category."""
    groups = cases.c["task", "category_key"]
    counts = select(*groups, func.count()).group_by(*groups)
    query = union_all(counts.where(IN_REVIEW), counts.where(cases.c.status.in_(RECHECKED.values())))
    total: Counter[tuple[str | None, str | None]] = Counter()
    for task, category, reviews in await store.database.read(lambda db: db.execute(query).all()):
        total[task, category] += reviews
    return [Waiting(*group, reviews) for group, reviews in total.items()]


async def in_use(store: SqlStore, column: str, limit: int) -> list[str]:
    """The first values of "task" or "category_key" that any case has. Each costs one step in an index."""
    values = cases.c[column]
    following = select(values).where(values > bindparam("last")).order_by(values).limit(1)

    def read(connection: Connection) -> list[str]:
        found = [""]
        while len(found) <= limit and (value := connection.scalar(following, {"last": found[-1]})):
            found.append(value)
        return found[1:]

    return await store.database.read(read)


async def queue_age(store: SqlStore, task: str | None) -> QueueAge:
    def read(connection: Connection) -> QueueAge:
        query = matching(connection, Query(task=task, order="oldest"), "review").limit(None)
        count = connection.scalar(query.with_only_columns(func.count(cases.c.number)).order_by(None))
        if not count:
            return QueueAge()
        created = query.with_only_columns(cases.c.created_at).limit(1)
        times = [connection.execute(created.offset(place)).scalar_one() for place in (0, count // 2)]
        return QueueAge(*[datetime.fromtimestamp(time, UTC) for time in times])

    return await store.database.read(read)
