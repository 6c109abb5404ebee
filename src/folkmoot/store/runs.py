"""What the store knows of a run besides its cases: its limits, its spending, and which case each row has."""

from __future__ import annotations

import asyncio
import hmac
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Select, bindparam, func, select, update

from folkmoot.models import Case
from folkmoot.store.database import Database
from folkmoot.store.run_records import forget_results
from folkmoot.store.schema import cases, deliveries, run_rows, runs, settings
from folkmoot.store.statements import Statement, rows_into

Grant = Literal["granted", "wait", "refused"]

_PRIMARY_KEY = ("run", "row", "edition")


class Limits(NamedTuple):
    """The most that a run may spend, and the most answers that it may ask for. None is no limit."""

    cap: int | None = None
    reviews: int | None = None


class Entry(NamedTuple):
    """One case of one row. A row gets another case when its content or its agents change.

    Attributes:
        row: With `edition`, it makes the case's id. It is the row's id if `named`, and else its first place.
        content: A digest of the case's item. An erasure removes it.
        fingerprint: A digest of the row as it was last seen, counted up for each identical row before it.
            An erasure removes it, or replaces it with a keyed digest if the row has no id.
        panel: A digest of the agents that were seated.
        first_case: The id of the row's first case, if this is a later one.
        alias: The row's id, if that has changed since; empty if it no longer has one.
        erased_text: A keyed digest of the text of an erased row that has no id.
    """

    run: str
    row: str
    edition: int
    named: bool
    content: int | None
    fingerprint: int | None
    panel: str
    first_case: str | None = None
    alias: str | None = None
    erased_text: int | None = None

    @property
    def case_id(self) -> str:
        return f"{self.run}:{self.row}" if self.edition == 1 else f"{self.run}~{self.edition}:{self.row}"

    @property
    def identity(self) -> str:
        """The same for all of a row's entries, for as long as the run exists."""
        return self.first_case or self.case_id

    @property
    def row_id(self) -> str:
        """The id that the row had when it was last seen, or "" if it had none."""
        return self.alias if self.alias is not None else self.row if self.named else ""


def text_key(text: str) -> str:
    """The form in which texts are compared: letter case and spacing make no difference."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def keyed_digest(secret: str, value: str | int) -> int:
    """Without the store's secret, a guess at the value cannot be tested against this."""
    digest = hmac.digest(secret.encode(), f"erased row\0{value}".encode(errors="replace"), "sha256")
    return int.from_bytes(digest[:8]) >> 2


class Runs:
    """Amounts are whole billionths of a dollar, so that they add up exactly."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._add = Statement(
            database,
            "add_entries",
            lambda count: rows_into(database, run_rows, count).on_conflict_do_nothing(),
        )

    async def limits(self, run: str) -> Limits:
        query = select(runs.c.cap, runs.c.reviews).filter_by(name=run)
        return Limits(*await self._database.read(lambda connection: connection.execute(query).first()) or ())

    async def start(self, run: str, limits: Limits) -> None:
        """Set the limits. What a dead process had reserved may have been billed, so it counts as spent."""
        insert = self._database.insert(runs).values(name=run, spent=0, reserved=0, **limits._asdict())
        again = {**limits._asdict(), "spent": runs.c.spent + runs.c.reserved, "reserved": 0}
        upsert = insert.on_conflict_do_update(index_elements=[runs.c.name], set_=again)
        await self._database.write(lambda connection: connection.execute(upsert).close())

    def reserve(self, run: str, amount: int | None) -> asyncio.Future[Grant]:
        """Set a call's greatest cost aside, if that fits the cap. An unknown amount fits no cap."""

        def work(connection: Connection) -> Grant:
            cap, spent, reserved = connection.execute(_spending(run)).one()
            if cap is not None and (amount is None or spent + amount > cap):
                return "refused"
            if cap is not None and spent + reserved + (amount or 0) > cap:
                return "wait"
            connection.execute(update(runs).filter_by(name=run).values(reserved=reserved + (amount or 0)))
            return "granted"

        return self._database.write(work, sync=False)

    def settle(self, run: str, reserved: int, cost: int) -> asyncio.Future[None]:
        values = {"reserved": runs.c.reserved - reserved, "spent": runs.c.spent + cost}
        statement = update(runs).filter_by(name=run).values(values)
        return self._database.write(lambda connection: connection.execute(statement).close(), sync=False)

    async def spent(self, run: str) -> int:
        spending = await self._database.read(lambda connection: connection.execute(_spending(run)).first())
        return spending.spent if spending else 0

    async def count_rows(self, run: str) -> int:
        """How many rows the run has ever had."""
        query = select(func.count()).select_from(run_rows).filter_by(run=run, first_case=None)
        return await self._database.read(lambda connection: connection.execute(query).scalar_one())

    async def entries(self, run: str, rows: Sequence[str], fingerprints: Sequence[int]) -> list[Entry]:
        """This run's entries under these keys, and those of any run that have one of these fingerprints."""
        own = select(run_rows).where(run_rows.c.run == run, run_rows.c.row.in_(rows))
        either = own.union(select(run_rows).where(run_rows.c.fingerprint.in_(fingerprints)))
        found = await self._database.read(lambda connection: connection.execute(either).all())
        return [Entry(*row) for row in found]

    async def entries_except(self, run: str, identities: Collection[str]) -> list[Entry]:
        """The entries of all the run's other rows."""

        def work(connection: Connection) -> list[Entry]:
            found = map(Entry._make, connection.execute(select(run_rows).filter_by(run=run)))
            return [entry for entry in found if entry.identity not in identities]

        return await self._database.read(work)

    async def save(self, new: Sequence[Entry], changed: Sequence[Entry]) -> None:
        def work(connection: Connection) -> None:
            self._add.run(connection, [tuple(entry) for entry in new])
            _update(connection, changed)

        await self._database.write(work, sync=False)

    async def secret(self) -> str:
        return await self._database.read(_secret)

    async def editions(self, case: Case) -> list[str]:
        """The ids of the other cases that a case's row has had."""

        def work(connection: Connection) -> list[str]:
            others = {entry.case_id for entry in _entries_of_row(connection, case)} - {case.id}
            return list(connection.scalars(select(cases.c.id).where(cases.c.id.in_(others))))

        return await self._database.read(work)

    async def first_undelivered(self, destination: str, case_id: str) -> int | None:
        """The number of the first event of a row's case that a destination is still owed, as last saved."""
        query = select(deliveries.c.seq).filter_by(destination=destination, case_id=case_id)
        seq: int | None = await self._database.read(lambda connection: connection.scalar(query))
        return seq


def forget(connection: Connection, case: Case) -> None:
    """Remove the digests of an erased row, against which a guess at its text could be tested.

    A row that has no id keeps keyed digests, because its run could not otherwise know it again.
    """
    if not case.run:
        return
    forget_results(connection, case.run)
    for entry in _entries_of_row(connection, case):
        secret = None if entry.row_id else _secret(connection)
        values: dict[str, int | None] = {"content": None}
        if entry.content is not None and entry.fingerprint is not None:
            values["fingerprint"] = keyed_digest(secret, entry.fingerprint) if secret else None
        if secret and case.item.text and entry.case_id == case.id:
            values["erased_text"] = keyed_digest(secret, text_key(case.item.text))
        own = update(run_rows).filter_by(run=entry.run, row=entry.row, edition=entry.edition)
        connection.execute(own.values(values))


def _update(connection: Connection, entries: Sequence[Entry]) -> None:
    """An entry that has been erased since it was read stays as the erasure left it."""
    same = [run_rows.c[name] == bindparam(f"_{name}") for name in _PRIMARY_KEY]
    for erased in (False, True):
        values = [
            {f"_{name}" if name in _PRIMARY_KEY else name: value for name, value in entry._asdict().items()}
            for entry in entries
            if (entry.content is None) == erased
        ]
        if values:
            state = run_rows.c.content.is_(None) if erased else run_rows.c.content.is_not(None)
            connection.execute(update(run_rows).where(*same, state), values)


def _entries_of_row(connection: Connection, case: Case) -> list[Entry]:
    def with_id(case_id: str) -> list[Entry]:
        query = select(run_rows).filter_by(run=case.run, row=case_id.partition(":")[2])
        return [entry for entry in map(Entry._make, connection.execute(query)) if entry.case_id == case_id]

    if not (own := with_id(case.id)):
        return []
    later = connection.execute(select(run_rows).filter_by(first_case=own[0].identity)).all()
    return [*with_id(own[0].identity), *map(Entry._make, later)]


def _secret(connection: Connection) -> str:
    return str(connection.execute(select(settings.c.value).filter_by(name="seed")).scalar_one())


def _spending(run: str) -> Select[Any, Any, Any]:
    return select(runs.c.cap, runs.c.spent, runs.c.reserved).filter_by(name=run)
