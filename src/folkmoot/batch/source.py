"""A file's rows as items, and the same rows written out again with their results."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from folkmoot.batch.columns import Columns
from folkmoot.batch.digests import digest
from folkmoot.batch.output import cells_of, prepare_output, skipped_cells
from folkmoot.batch.results import Result
from folkmoot.errors import ConflictError, InputError
from folkmoot.models import Item
from folkmoot.outputs import digest_of
from folkmoot.tables import Reading, Row, Table, as_text, open_table
from folkmoot.tables.writer import layout_for, write_table


@dataclass
class Source:
    """The rows of a file, as items.

    `id`, `text` and `category` name columns; by default those of the same name. Only text is required.
    Without `options`, a column of that name gives each row's own. The other columns become the item's
    data, except those to `ignore`, which rules see and agents do not.

    `task` is the task of every row. With neither `task` nor `options`, a column `task` gives each row's
    own, provided that `tasks` has the names to choose from.

    `option_columns` hold rival answers, and are the row's options. See `Item.compare`.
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
    option_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.path = Path(self.path)
        self._rules = Columns(
            self.options, tasks=self.tasks, **{n: getattr(self, n) for n in Columns.SETTINGS}
        )
        self._faults: dict[int, str] | None = None

    def check(self) -> dict[int, str]:
        """Read the whole file, and say what is wrong with each row that cannot be an item, by its number."""
        if self.path.exists() and not self.path.is_file():
            raise InputError(
                f"{self.path} is not a plain file, and a run reads it more than once. Save it first."
            )
        self._stamp = self._modified()
        with self._open() as table:
            columns = dict.fromkeys(table.columns)
            for row in () if table.columns else islice(table, self.limit):
                columns.update(dict.fromkeys(row.values))
            self._rules.expect(columns, _index_columns(table))
        if not columns:
            raise InputError(f"{self.path} is empty. Check that it was saved in full.")
        hint = " If those are not the column names, delete the lines above the header."
        self._rules.require(str(self.path), "Name one with --text-column.", hint)
        self.rows, self._faults = self._rules.check(self._read())
        return self._faults

    def __iter__(self) -> Iterator[Item]:
        """The items of the rows that `check` finds nothing wrong with."""
        faults = self.check() if self._faults is None else self._faults
        return (self._rules.item(row) for row in self._read() if row.number not in faults)

    def digest(self) -> str:
        """Of the file and of how it is read. While this stays the same, so do the items."""
        if self._faults is None:
            self.check()
        return digest(digest_of(self.path), self._rules.settings(), self.limit, self.reading)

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
        columns, added = self._rules.present, self._rules.added()

        def cells(row: Row) -> tuple[object, ...]:
            if row.number in faults:
                return skipped_cells(faults[row.number])
            id, result = next(results)
            return *cells_of(result), id

        with self._open() as table:
            layout = layout_for(Path(path), table.layout)
            records: Iterator[tuple[Row, Any]] = islice(table.records, self.limit)
            if layout.format == "jsonl" != table.layout.format:
                records = ((row, row.values) for row, _ in records)
            elif layout.format != table.layout.format:
                layout = replace(layout, header=layout.header or tuple(columns))
                records = ((row, [as_text(row.values.get(c)) for c in columns]) for row, _ in records)
            rows = ((own, cells(row)) for row, own in records)
            write_table(Path(path), holds, layout, added, rows, numbers=self._rules.added(["probability"]))

    def _open(self) -> AbstractContextManager[Table]:
        return open_table(self.path, self._rules.wanted, self.reading)

    def _modified(self) -> tuple[int, int] | None:
        stat = self.path.stat() if self.path.exists() else None
        return stat and (stat.st_mtime_ns, stat.st_size)

    def _read(self) -> Iterator[Row]:
        with self._open() as table:
            if table.layout.format == "xlsx":
                from folkmoot.tables.xlsx import with_clear_numbers

                yield from islice(with_clear_numbers(table, self._rules.keys), self.limit)
            else:
                yield from islice(table, self.limit)


def _index_columns(table: Table) -> list[str]:
    """The columns in which pandas or R may have saved row numbers, which say nothing about a row.

    That is an unnamed first column. pandas calls it "Unnamed: 0" once the file is read and saved again,
    and "__index_level_0__" in Parquet.
    """
    named = enumerate(zip(table.columns, table.layout.header, strict=True))
    return [
        key
        for n, (key, cell) in named
        if (n == 0 and not cell.strip()) or cell.startswith(("Unnamed: 0", "__index_level_"))
    ]
