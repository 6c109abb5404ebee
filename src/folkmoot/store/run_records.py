"""What a run saves between starts, so that it need not read all of its cases again.

Both records are kept among the snapshots. The list of rows holds only case ids. The results can hold text,
so erasing any case of the run deletes them.
"""

from __future__ import annotations

import secrets
from collections import Counter
from collections.abc import Callable, Collection

from sqlalchemy import Connection, Text, case, cast, delete, func, or_, select, update

from folkmoot.store.database import Database
from folkmoot.store.schema import cases, events, run_rows, runs, snapshots


def _rows_key(run: str) -> str:
    return f"run-rows/1/{run}"


def _results_key(run: str) -> str:
    return f"run-results/1/{run}"


def forget_results(connection: Connection, run: str) -> None:
    connection.execute(delete(snapshots).filter_by(key=_results_key(run)))


class RunRecords:
    """The saved records of one run."""

    def __init__(self, database: Database, run: str) -> None:
        self._database = database
        self._run = run
        self._ticket = 0

    async def begin(self) -> None:
        """Call this before reading cases. `save` keeps no results if an erasure has come in between."""
        self._ticket = secrets.randbits(31)
        insert = self._database.insert(snapshots).values(
            key=_results_key(self._run), seq=self._ticket, state=b""
        )
        upsert = insert.on_conflict_do_update(index_elements=[snapshots.c.key], set_={"seq": self._ticket})
        await self._database.write(lambda connection: connection.execute(upsert).close(), sync=False)

    async def load(self) -> tuple[bytes, bytes]:
        """The rows and their results. Each is empty if it has not been saved."""
        keys = _rows_key(self._run), _results_key(self._run)
        query = select(snapshots.c.key, snapshots.c.state).where(snapshots.c.key.in_(keys))
        found = await self._database.read(lambda db: {row.key: row.state for row in db.execute(query)})
        return found.get(keys[0], b""), found.get(keys[1], b"")

    async def save(self, rows: bytes, results: bytes) -> None:
        insert = self._database.insert(snapshots).values(key=_rows_key(self._run), seq=0, state=rows)
        upsert = insert.on_conflict_do_update(
            index_elements=[snapshots.c.key], set_={"state": insert.excluded.state}
        )
        mine = update(snapshots).filter_by(key=_results_key(self._run), seq=self._ticket)

        def work(connection: Connection) -> None:
            connection.execute(upsert)
            if not connection.execute(mine.values(state=results)).rowcount:
                forget_results(connection, self._run)  # they may belong to another list of rows

        await self._database.write(work, sync=False)

    def changed_since(
        self, connection: Connection, seq: int, is_known: Callable[[str, int], bool]
    ) -> tuple[int, dict[str, int]]:
        """The end of the log, and by id the numbers of the run's cases that have an event after `seq`.

        Those whose revision `is_known` are left out.
        """
        head = connection.scalar(select(func.max(events.c.seq))) or 0
        starts = f"{self._run}:", f"{self._run}~"
        query = select(cases.c.id, cases.c.revision, cases.c.number).where(
            cases.c.last_seq > seq, or_(*[cases.c.id.startswith(start, autoescape=True) for start in starts])
        )
        found = connection.execute(query) if head > seq else ()
        return head, {
            id: n for id, revision, n in found if not is_known(id, revision) and id.startswith(starts)
        }

    async def count(self, ids: Collection[str] | None) -> Counter[str]:
        """How many of these cases, or with None of all the run's cases, have each standing."""
        edition = case((run_rows.c.edition == 1, ""), else_="~" + cast(run_rows.c.edition, Text))
        query = (
            select(cases.c.id, cases.c.status)
            .join_from(run_rows, cases, cases.c.id == run_rows.c.run + edition + ":" + run_rows.c.row)
            .where(run_rows.c.run == self._run)
        )
        return await self._database.read(
            lambda db: Counter(standing for id, standing in db.execute(query) if ids is None or id in ids)
        )


async def run_names(database: Database) -> list[str]:
    return sorted(await database.read(lambda connection: list(connection.scalars(select(runs.c.name)))))
