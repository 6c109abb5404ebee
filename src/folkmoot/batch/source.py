"""A file's rows as items, and the same rows written out again with their results."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from folkmoot.batch.output import ADDED, cells_of, prepare_output
from folkmoot.batch.results import Result
from folkmoot.batch.run import MAX_ID
from folkmoot.errors import ConflictError, InputError
from folkmoot.models import MAX_TEXT, Item
from folkmoot.tables import Reading, Row, Table, as_text, fold, open_table
from folkmoot.tables.options import parse_options
from folkmoot.tables.writer import layout_for, write_table


@dataclass
class Source:
    """The rows of a file, as items.

    `id`, `text` and `category` name columns; by default those of the same name. Only text is required.
    Without `options`, a column of that name gives each row's own. The other columns become the item's
    data, except those to `ignore`, which rules see and agents do not.

    `task` is the task of every row. With neither `task` nor `options`, a column `task` gives each row's
    own, provided that `tasks` has the names to choose from.
    """

    path: Path
    options: Sequence[str] | Mapping[str, str] | None = None
    id: str | None = None
    text: str | None = None
    category: str | None = None
    ignore: Sequence[str] = ()
    limit: int | None = None
    reading: Reading = field(default_factory=Reading)
    task: str | None = None
    tasks: Collection[str] = ()

    def __post_init__(self) -> None:
        self.path = Path(self.path)
        self._id, self._text, self._category = (
            self.id or "id",
            self.text or "text",
            self.category or "category",
        )
        self._named = [*filter(None, (self.id, self.text, self.category)), *self.ignore]
        unclaimed = {"options", "task"} - set(map(fold, self._named))
        self._options = "options" if "options" in unclaimed and not self.options else ""
        self._task = "task" if "task" in unclaimed and self.tasks and not (self.task or self.options) else ""
        defaults = filter(None, (self._id, self._category, self._options, self._task))
        # Where two of these are spellings of one name, the column is read under the later.
        self._wanted = [self._text, *defaults, *self._named]
        self._task_names = {fold(name): name for name in self.tasks}
        self._spellings: dict[str, str] = {}
        self._columns: dict[str, None] = {}
        self._indexes: list[str] = []
        self._faults: dict[int, str] | None = None
        Item(text="", options=self.options or None, task=self.task)

    def check(self) -> dict[int, str]:
        """Read the whole file, and say what is wrong with each row that cannot be an item, by its number."""
        if self.path.exists() and not self.path.is_file():
            raise InputError(
                f"{self.path} is not a plain file, and a run reads it more than once. Save it first."
            )
        self._stamp = self._modified()
        with self._open() as table:
            self._columns = dict.fromkeys(table.columns)
            self._indexes = _index_columns(table)
            for row in () if table.columns else islice(table, self.limit):
                self._columns.update(dict.fromkeys(row.values))
        self._require_columns()
        faults: dict[int, str] = {}
        first: dict[str, int] = {}
        self.rows = 0
        with self._open() as table:
            for row in islice(table, self.limit):
                try:
                    id = self._item(row).id
                    if self._id in self._columns and first.setdefault(id, row.number) != row.number:
                        raise InputError(f"Row {first[id]} has the id {id!r} too.")
                    self.rows += 1
                except InputError as error:
                    faults[row.number] = str(error)
        self._faults = faults
        return faults

    def __iter__(self) -> Iterator[Item]:
        """The items of the rows that `check` finds nothing wrong with."""
        faults = self.check() if self._faults is None else self._faults
        with self._open() as table:
            for row in islice(table, self.limit):
                if row.number not in faults:
                    yield self._item(row)

    def write(
        self, path: str | os.PathLike[str], results: Iterable[tuple[str, Result]], *, run: str | None = None
    ) -> None:
        """Write the rows with the `results` of their items, in the format that the path's ending names.

        Raises `ConflictError` if the path holds anything but this run's unchanged output. `run` is its
        name, which is by default taken from the results.
        """
        faults = self._faults or {}
        if self._modified() != self._stamp:
            raise ConflictError(
                f"{self.path} changed during the run. Start the run again; its votes are kept."
            )
        holds, results = prepare_output(Path(path), self.path, self.reading, results, run)
        taken = set(map(fold, self._columns))
        added = list(ADDED)
        for place in range(len(added)):
            while fold(added[place]) in taken:
                added[place] = f"folkmoot_{added[place]}"

        def cells(row: Row) -> tuple[object, ...]:
            if row.number in faults:
                return None, "skipped", "", None, "", faults[row.number], ""
            id, result = next(results)
            return *cells_of(result), id

        with self._open() as table:
            layout = layout_for(Path(path), table.layout)
            records: Iterator[tuple[Row, Any]] = islice(table.records, self.limit)
            if layout.format == "jsonl" != table.layout.format:
                records = ((row, row.values) for row, _ in records)
            elif layout.format != table.layout.format:
                layout = replace(layout, header=layout.header or tuple(self._columns))
                records = ((row, [as_text(row.values.get(c)) for c in self._columns]) for row, _ in records)
            write_table(Path(path), holds, layout, added, ((own, cells(row)) for row, own in records))

    def _open(self) -> AbstractContextManager[Table]:
        return open_table(self.path, self._wanted, self.reading)

    def _modified(self) -> tuple[int, int] | None:
        stat = self.path.stat() if self.path.exists() else None
        return stat and (stat.st_mtime_ns, stat.st_size)

    def _require_columns(self) -> None:
        if not self._columns:
            raise InputError(f"{self.path} is empty. Check that it was saved in full.")
        for name in filter(None, (self._text, self.id, self.category, *self.ignore)):
            if name not in self._columns:
                fix = "Check the spelling." if self.text or name != "text" else "Name one with --text-column."
                fix += " If those are not the column names, delete the lines above the header."
                found = ", ".join(repr(column[:40]) for column in islice(self._columns, 30))
                raise InputError(f"{self.path} has no column {name!r}, only {found}. {fix}")

    def _item(self, row: Row) -> Item:
        data = dict(row.values)
        text = as_text(data.get(self._text)).strip()
        id = as_text(data.get(self._id)).strip() if self._id in self._columns else None
        category = "" if self._category in self.ignore else as_text(data.get(self._category)).strip()
        own = parse_options(data.get(self._options), "Its options cell") if self._options else None
        task = self._task_named(as_text(data.get(self._task)).strip()) if self._task else self.task
        private = {column: data[column] for column in self.ignore if column in data}
        row_numbers = [c for c in self._indexes if data.get(c, "").removesuffix(".0").isdecimal()]
        for column in (*self._wanted, *row_numbers):
            data.pop(column, None)
        if not text or id == "":
            raise InputError(f"Its {self._id if text else self._text} is empty.")
        if len(text) > MAX_TEXT:
            raise InputError(f"Its {self._text} is over {MAX_TEXT:,} characters.")
        if id and len(id) > MAX_ID:
            raise InputError(f"Its {self._id} is over {MAX_ID} characters.")
        # Trust is kept by category, so "Refund" must not start afresh beside "refund".
        spelled = self._spellings.setdefault(fold(category).rstrip("."), category) if category else None
        return Item(id, text, self.options or own, spelled, data, task=task, private=private or None)

    def _task_named(self, name: str) -> str | None:
        task = name if name in self.tasks else self._task_names.get(fold(name))
        if name and not task:
            raise InputError(
                f"Its task {name[:40]!r} is not one of {', '.join(self.tasks)}. "
                "If the column does not name tasks, give --task or --options."
            )
        return task


def _index_columns(table: Table) -> list[str]:
    """The columns in which pandas or R may have saved row numbers, which say nothing about a row.

    That is an unnamed first column. pandas calls it "Unnamed: 0" once the file is read and saved again.
    """
    named = enumerate(zip(table.columns, table.layout.header, strict=True))
    return [key for n, (key, cell) in named if (n == 0 and not cell.strip()) or cell.startswith("Unnamed: 0")]
