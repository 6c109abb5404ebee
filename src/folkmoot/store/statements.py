"""The statements that run for every case, compiled once and sent straight to the driver.

SQLAlchemy's work for one `execute` costs several times what SQLite's does, and the driver gives up the
interpreter lock for each row of an `executemany`. So on SQLite a batch goes as a few many-row statements.
On PostgreSQL each statement and each parameter costs far more, so a batch is one JSON parameter.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import orjson
from sqlalchemy import (
    ClauseElement,
    Column,
    ColumnElement,
    Connection,
    Select,
    Table,
    any_,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    text,
)

from folkmoot.store.database import Database
from folkmoot.store.schema import answers, cases, events

Row = Sequence[Any]

# The columns of a case's row that change with its events.
CHANGING_COLUMNS = ("status", "revision", "last_seq", "holder")

_MOST_ROWS = 64
_compiled: dict[tuple[str, str], dict[int, tuple[str, bool]]] = {}


class Statement:
    """`build(n)` gives the statement for n rows of parameters, which are bound in order.

    On a server it gets all its rows in one parameter, so it must read them with `unpacked` or `rows_into`.
    """

    def __init__(self, database: Database, name: str, build: Callable[[int], ClauseElement]) -> None:
        self._database = database
        self._build = build
        self._by_size = _compiled.setdefault((database.positional_dialect.name, name), {})

    def _compile(self, rows: int) -> tuple[str, bool]:
        """The text for this many rows, and whether it returns any."""
        statement: Any = self._build(rows)
        sql = str(statement.compile(dialect=self._database.positional_dialect))
        return self._by_size.setdefault(rows, (sql, bool(len(statement.exported_columns))))

    def send(self, connection: Connection, rows: Sequence[Row] = ((),)) -> list[Callable[[], list[Row]]]:
        """Start the statement. On a server, all that is sent before a `fetch` shares one round trip."""
        answers = []
        start = 0
        if self._database.on_server and rows and rows[0]:
            rows = [(orjson.dumps(rows).decode(),)]
        while start < len(rows):
            # Sizes are powers of two, so that only a few statements are ever compiled and prepared.
            size = min(_MOST_ROWS, 1 << (len(rows) - start).bit_length() - 1)
            values = rows[start] if size == 1 else tuple(chain.from_iterable(rows[start : start + size]))
            sql, returns = self._by_size.get(size) or self._compile(size)
            answer = self._database.send(connection, sql, values)
            if returns:
                answers.append(answer)
            start += size
        return answers

    def run(self, connection: Connection, rows: Sequence[Row] = ((),)) -> list[Row]:
        return fetch(self.send(connection, rows))


def fetch(answers: list[Callable[[], list[Row]]]) -> list[Row]:
    return [row for answer in answers for row in answer()]


def unpacked(*columns: Column[Any]) -> Select[Any]:
    fields = [cast(literal_column(f"batch ->> {n}"), c.type) for n, c in enumerate(columns)]
    return select(*fields).select_from(text("jsonb_array_elements(CAST(:rows AS jsonb)) AS batch"))


def rows_into(database: Database, table: Table, count: int) -> Any:
    if database.on_server:
        return database.insert(table).from_select(list(table.c), unpacked(*table.c))
    rows: list[dict[str, Any]] = [{c.name: bindparam(f"{c.name}_{n}") for c in table.c} for n in range(count)]
    return database.insert(table).values(rows)


class Statements:
    def __init__(self, database: Database) -> None:
        def save_cases(count: int) -> Any:
            insert = rows_into(database, cases, count)
            changing = {name: insert.excluded[name] for name in CHANGING_COLUMNS}
            return insert.on_conflict_do_update(index_elements=[cases.c.number], set_=changing)

        def save_answers(count: int) -> Any:
            insert = rows_into(database, answers, count)
            return insert.on_conflict_do_update(
                index_elements=list(answers.primary_key), set_={"seq": insert.excluded.seq}
            )

        def among_ids(count: int) -> ColumnElement[bool]:
            if database.on_server:
                return cases.c.id == any_(func.array(unpacked(cases.c.id).scalar_subquery()))
            return cases.c.id.in_([bindparam(f"id_{n}", type_=cases.c.id.type) for n in range(count)])

        def revisions(count: int) -> ClauseElement:
            return select(cases.c.id, cases.c.number, cases.c.revision, cases.c.holder).where(
                among_ids(count)
            )

        def judged(count: int) -> ClauseElement:
            return select(cases.c.id).where(among_ids(count), cases.c.status != literal_column("'pending'"))

        def head(_: int) -> ClauseElement:
            last = select(func.max(events.c.seq)).correlate(None).scalar_subquery()
            return select(events.c.seq, events.c.hash).where(events.c.seq == last)

        def history(count: int) -> ClauseElement:
            return (
                select(events.c.case_number, events.c.seq, events.c.body, events.c.content, cases.c.id)
                .join(cases, cases.c.number == events.c.case_number)
                .where(among_ids(count))
                .order_by(events.c.seq)
            )

        self.add_events = Statement(database, "add_events", lambda count: rows_into(database, events, count))
        self.save_cases = Statement(database, "save_cases", save_cases)
        self.save_answers = Statement(database, "save_answers", save_answers)
        self.revisions = Statement(database, "revisions", revisions)
        self.judged = Statement(database, "judged", judged)
        self.head = Statement(database, "head", head)
        self.history = Statement(database, "history", history)
