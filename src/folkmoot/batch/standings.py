"""Each row's result, kept between starts. Only the cases that have changed since are read again."""

from __future__ import annotations

import io
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from gzip import GzipFile
from itertools import chain, islice, repeat
from sys import intern
from typing import Any

import orjson

from folkmoot.batch.results import DEFERRED, NOT_ASKED, Positions, Result, result_of
from folkmoot.models import Case
from folkmoot.operations.runtime import Runtime
from folkmoot.policies.protocol import Plan
from folkmoot.runs.recognition import PAGE
from folkmoot.store.run_records import RunRecords
from folkmoot.store.sql import SqlStore, load_cases
from folkmoot.threads import in_thread

_ROWS_IN_A_LINE = 5000
# A row's result, the revision of the case that this was made from, and the agents' positions.
_Row = tuple[Result, int, Positions]
_UNREAD: _Row = (NOT_ASKED, 0, ())


@lru_cache(4096)
def _shared(result: Result, revision: int, positions: Positions) -> _Row:
    return result, revision, _shared_positions(positions)


@lru_cache(4096)
def _shared_positions(positions: Positions) -> Positions:
    return positions


class Standings:
    """The result of each of a run's rows, by its case's id, in the order of the input.

    Attributes:
        known: Whether the rows are those of a whole input.
        input: A digest of the input and the panel, for as long as reading them again would change nothing.
        plan: The last round's figures, with a digest of all that they depend on.
        measuring: Whether the run measures a mean.
    """

    def __init__(self, store: SqlStore, run: str) -> None:
        self.known = False
        self.input: str | None = None
        self.plan: tuple[str, Plan] | None = None
        self.measuring = False
        self._store = store
        self._is_open = False
        self._records = RunRecords(store.database, run)
        self._rows: dict[str, _Row] = {}
        self._seq = 0

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[tuple[str, Result]]:
        return ((id, row[0]) for id, row in self._rows.items())

    def with_positions(self) -> Iterator[tuple[str, Result, Positions]]:
        return ((id, result, positions) for id, (result, _, positions) in self._rows.items())

    def counts(self) -> Counter[str]:
        """How many rows have each status. Those in the queue count as "queued", and not as "review"."""
        return Counter(["queued" if result.queued else result.status for result, _, _ in self._rows.values()])

    def deferred(self) -> list[str]:
        """The rows that wait without votes."""
        return [id for id, row in self._rows.items() if row[0] == DEFERRED]

    def in_review(self) -> list[str]:
        return [id for id, row in self._rows.items() if row[0].status == "review"]

    def see(self, case: Case) -> None:
        if case.revision < self._rows.get(case.id, _UNREAD)[1]:  # `refresh_now` has read it since
            return
        result = result_of(case, measuring=self.measuring)
        positions = tuple([(b.agent, b.position) for b in case.ballots]) if result.votes else ()
        self._rows[case.id] = _shared(result, case.revision, positions)

    def expect(self, id: str) -> None:
        """Add a row that does not have all its votes yet."""
        self._rows[id] = _UNREAD

    async def load(self, input: str | None = None) -> bool:
        """Take up what the last start saved, in whichever process, and say whether that has succeeded.

        With `input`, it succeeds only if each row of that input has its case and all its votes.
        """
        rows, results = await self._records.load()
        lines = map(orjson.loads, GzipFile(fileobj=io.BytesIO(results)))
        seq, saved_input, plan = next(lines, (0, None, None))
        if not rows or input not in (None, saved_input):
            return False
        self.known, self._seq, self.input, self._rows = True, seq, saved_input, {}
        fields: list[Any] = [tuple(v) if v and type(v) is list else v for v in plan[1]] if plan else []
        self.plan = plan and (plan[0], Plan(*fields))
        saved = chain.from_iterable(map(_unpack_line, lines)) if results else repeat(_UNREAD)
        self._rows = dict(zip(_unpack_ids(rows), saved, strict=False))
        await self.refresh()
        return input is None or (input == self.input and self._all_stand())

    async def refresh(self) -> None:
        """Read the cases that have changed since their results were made."""
        await self._records.begin()
        await in_thread(self._read_changes)

    def refresh_now(self) -> None:
        """`refresh` without `await`, for as long as the council is open. `save` still needs `refresh`."""
        if self.known and self._is_open:
            self._read_changes()

    def follow(self, runtime: Runtime) -> None:
        """Allow `refresh_now` until this council closes, and refresh once more as it does."""
        self._is_open = True
        runtime.last_readers.add(self)

    def read_last(self) -> None:
        try:
            self.refresh_now()
        finally:
            self._is_open = False

    def _read_changes(self) -> None:
        rows = self._rows
        with self._store.database.reading() as connection:
            seq, changed = self._records.changed_since(
                connection, self._seq, lambda id, revision: rows.get(id, _UNREAD)[1] == revision
            )
            own = [number for id, number in changed.items() if id in rows]
            if len(own) < len(changed):  # what happens to a row's earlier case can change which one stands
                self.input = None
            for start in range(0, len(own), PAGE):
                for case in load_cases(connection, own[start : start + PAGE]):
                    self.see(case)
        self._seq = seq

    async def clear(self) -> None:
        """Begin with no rows. Until `keep` and `save`, the store has no list of them either."""
        self.known, self.input, self.plan, self._rows = False, None, None, {}
        await self._records.begin()
        await self._records.save(b"", b"")
        self._seq = await self._store.last_seq()

    def keep(self, ids: Iterable[str], input: str | None) -> None:
        """These are the rows, in order."""
        self._rows = {id: self._rows[id] for id in ids}
        self.known, self.input = True, input

    async def save(self) -> None:
        if not self.known:
            return
        if not self._all_stand():  # a guess at an erased text could be tested against the digest
            self.input = None
        plan = self.plan and (self.plan[0], tuple(self.plan[1]))
        results, rows = io.BytesIO(), iter(self._rows.values())
        with GzipFile(fileobj=results, mode="wb", compresslevel=1) as file:
            file.write(orjson.dumps([self._seq, self.input, plan], default=float) + b"\n")
            while line := list(islice(rows, _ROWS_IN_A_LINE)):
                file.write(_pack_line(line))
        await self._records.save(zlib.compress(orjson.dumps(list(self._rows)), 1), results.getvalue())

    def _all_stand(self) -> bool:
        return self.counts().keys() <= {"decided", "resolved", "review", "queued"}


async def stored_counts(store: SqlStore, run: str) -> tuple[Counter[str], int | None]:
    """The run's cases by their standing, and how many rows it has, if a start has read its whole input."""
    records = RunRecords(store.database, run)
    rows, _ = await records.load()
    ids = set(_unpack_ids(rows)) if rows else None
    return await records.count(ids), None if ids is None else len(ids)


def _unpack_ids(rows: bytes) -> list[str]:
    ids: list[str] = orjson.loads(zlib.decompress(rows)) if rows else []
    return ids


def _pack_line(rows: list[_Row]) -> bytes:
    """The distinct results, and for each row the number of its own."""
    numbers: dict[_Row, int] = {}
    places = [numbers.setdefault(row, len(numbers)) for row in rows]
    return orjson.dumps([list(numbers), places], default=tuple) + b"\n"


def _unpack_line(line: Any) -> Iterator[_Row]:
    distinct = []
    for fields, revision, positions in line[0]:
        values: list[Any] = [intern(field) if isinstance(field, str) else field for field in fields]
        distinct.append(_shared(Result(*values), revision, tuple(map(tuple, positions))))
    return map(distinct.__getitem__, line[1])
