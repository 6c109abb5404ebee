"""A data frame's rows as items, and the same frame again with their results. pandas and Polars are alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import narwhals.stable.v2 as nw

from folkmoot.batch.columns import Columns
from folkmoot.batch.output import ADDED, cells_of, skipped_cells
from folkmoot.batch.results import Positions, Result
from folkmoot.errors import InputError
from folkmoot.models import Item
from folkmoot.tables import Row, as_text, fold
from folkmoot.tables.cells import json_cell, json_column
from folkmoot.tables.grid import name_columns
from folkmoot.tables.options import parse_options
from folkmoot.tasks import Tasks

_AT_ONCE = 5000
_FAULTS_SHOWN = 5


class Frame:
    """Any frame that narwhals knows, read as rows. The `wanted` columns are found in any letter case.

    A named level of a pandas index serves as one of those, if no column has its name.
    """

    def __init__(self, native: Any, wanted: Sequence[str]) -> None:
        try:
            frame = nw.from_native(native)
        except nw.exceptions.DuplicateError:
            raise InputError("The frame has two columns with the same name. Rename one.") from None
        self.table: nw.DataFrame[Any] = frame.collect() if isinstance(frame, nw.LazyFrame) else frame.clone()
        self._wanted = wanted
        keys = name_columns([str(name) for name in self.table.columns], wanted, "The frame")
        self.columns = dict(zip(keys, self.table.iter_columns(), strict=True))
        index, spellings = nw.maybe_get_index(self.table), {fold(name): name for name in wanted}
        for level, name in enumerate(() if index is None else index.names):
            if index is not None and (key := spellings.get(fold(str(name)))) and key not in self.columns:
                self.columns[key] = nw.from_native(
                    index.get_level_values(level).to_series(), series_only=True
                )

    def __iter__(self) -> Iterator[Row]:
        """A row's number is its position, from 0, as for `iloc`."""
        for start in range(0, len(self.table), _AT_ONCE):
            cells = [self._cells(key, start) for key in self.columns]
            for number, values in enumerate(zip(*cells, strict=True), start):
                yield Row(number, dict(zip(self.columns, values, strict=True)))

    def _cells(self, key: str, start: int) -> list[Any]:
        column = self.columns[key][start : start + _AT_ONCE]
        return json_column(
            column.to_list(), single_precision=column.dtype == nw.Float32, key=key in self._wanted
        )


class FrameSource:
    """The rows of a data frame, as items. The settings are those of `Source`, and `skip_invalid`."""

    def __init__(
        self, native: Any, tasks: Tasks, *, options: Any = None, skip_invalid: bool = False, **columns: Any
    ) -> None:
        if unknown := columns.keys() - Columns.SETTINGS:
            known = ", ".join(["options", *Columns.SETTINGS, "skip_invalid"])
            raise InputError(f"{min(unknown)!r} is not a setting for a data frame. Choose from: {known}.")
        ignore = columns.pop("ignore", ())
        ignore = [ignore] if isinstance(ignore, str | int) else ignore
        named = {key: str(name) if isinstance(name, int) else name for key, name in columns.items()}
        # What each option was given as, where that is not text.
        self._values: dict[str, Any] = {}
        self._columns = Columns(self._options(options), ignore=list(map(str, ignore)), tasks=tasks, **named)
        self._frame = Frame(native, self._columns.wanted)
        _refuse_results(self._frame.columns, ignore)
        self._columns.expect(self._frame.columns)
        if not len(self._frame.table):
            raise InputError("The frame has no rows.")
        self._columns.require("The frame", "Name the column to decide with text=.")
        self.rows, self._faults = self._columns.check(self._frame)
        if self._faults and not skip_invalid:
            listed = [f"Row {number}: {why}" for number, why in islice(self._faults.items(), _FAULTS_SHOWN)]
            raise InputError(
                f"{len(self._faults):,} of the frame's rows cannot be read, so no agent was called. "
                f"{' '.join(listed)} Rows are counted from 0. Mend them, or pass skip_invalid=True."
            )
        if options is None:
            self._learn_values(tasks)

    def __iter__(self) -> Iterator[Item]:
        return (self._columns.item(row) for row in self._frame if row.number not in self._faults)

    def __len__(self) -> int:
        return self.rows

    def added(self, names: Iterable[str]) -> list[str]:
        return self._columns.added(names)

    def with_results(self, rows: Iterable[tuple[str, Result, Positions]], agents: Sequence[str]) -> Any:
        """The frame with the output's columns, and with one more for the votes of each of `agents`."""
        found, records = iter(rows), []
        for number in range(len(self._frame.table)):
            if number in self._faults:
                records.append((*skipped_cells(self._faults[number]), *[None] * len(agents)))
            else:
                id, result, positions = next(found)
                records.append((*cells_of(result), id, *map(dict(positions).get, agents)))
        names = [*ADDED, *[f"vote_{agent}" for agent in agents]]
        added: dict[str, tuple[list[Any], Any]] = {}
        for name, own, cells in zip(
            names, self._columns.added(names), zip(*records, strict=True), strict=True
        ):
            if name == "probability":
                added[own] = list(cells), nw.Float64()
            elif name == "decision" or name not in ADDED:
                added[own] = self._as_given(cells)
            else:
                added[own] = [cell or None for cell in cells], nw.String()
        return extended(self._frame.table, added)

    def to_answer(self, ids: Iterable[str], queued: Sequence[str]) -> Any:
        """The rows of the `queued` cases, with empty columns to fill in. `ids` are the cases of all rows."""
        numbers = (number for number in range(len(self._frame.table)) if number not in self._faults)
        wanted = set(queued)
        rows = {id: number for id, number in zip(ids, numbers, strict=True) if id in wanted}
        empty = [None] * len(rows)
        case, answer, note = self.added(["case", "answer", "note"])
        added: dict[str, tuple[list[Any], Any]] = {
            case: (list(rows), nw.String()),
            answer: self._as_given(empty),
            note: (empty, nw.String()),
        }
        return extended(self._frame.table[list(rows.values()) if rows else slice(0)], added)

    def _options(self, given: Any) -> list[str] | dict[str, str] | None:
        if given is None or isinstance(given, str):
            return parse_options(given, "options")
        if not isinstance(given, Iterable):
            raise InputError(f'options must be a list, such as ["bug", "billing"]; got {given!r}.')
        values = json_column(sorted(given, key=str) if isinstance(given, set) else list(given), key=True)
        if None in values:
            raise InputError("One of the options is a missing value. Leave it out, as with dropna().")
        self._note(values)
        words = list(map(as_text, values))
        return dict(zip(words, given.values(), strict=True)) if isinstance(given, Mapping) else words

    def _note(self, values: Iterable[Any]) -> None:
        self._values.update({as_text(value): value for value in values})

    def _learn_values(self, tasks: Tasks) -> None:
        """Without options for the whole frame, the types are those of the rows' own, or of their tasks'."""
        if "options" in self._frame.columns:
            for row in self._frame:
                self._note(row.values["options"] if isinstance(row.values["options"], list) else ())
        if tasks:
            for name in {self._columns.task} if self._columns.task else {item.task for item in self}:
                self._note(map(json_cell, tasks.require(name).given_options if name else ()))

    def _as_given(self, words: Sequence[Any]) -> tuple[list[Any], Any]:
        """Decisions in the type of the options, with their dtype. Options of mixed types come as text."""
        kinds = set(map(type, self._values.values()))
        dtype = _DTYPES.get(frozenset(kinds))
        if dtype is None or not {*words} <= {None, *self._values}:
            return list(words), nw.String()
        return list(map(self._values.get, words)), dtype


def _refuse_results(columns: Iterable[str], ignore: Iterable[Any]) -> None:
    """After `frame = run.to_frame()`, a cell that is run again would show the agents their own decisions."""
    hidden = {fold(str(name)) for name in ignore}
    shown = {name.removeprefix("folkmoot_") for name in columns if fold(name) not in hidden}
    if shown >= set(ADDED):
        raise InputError(
            f"The frame has the columns that a run adds ({', '.join(ADDED)}). Agents would see those "
            "decisions, and every row would need new votes. Give the frame as it was before `to_frame()`, "
            "or drop those columns and keep any that the agents should see."
        )


_DTYPES = {
    frozenset({int}): nw.Int64(),
    frozenset({bool}): nw.Boolean(),
    frozenset({float}): nw.Float64(),
    frozenset({int, float}): nw.Float64(),
}
# The dtypes of pandas that can hold a missing value. narwhals would choose NumPy's, which cannot.
_NULLABLE = {nw.Int64: "Int64", nw.Boolean: "boolean", nw.Float64: "float64", nw.String: "string"}


def extended(table: nw.DataFrame[Any], added: Mapping[str, tuple[list[Any], Any]]) -> Any:
    """The native frame with these columns. They go by position, so an index may have duplicates."""
    if table.implementation.is_pandas_like():
        array = nw.get_native_namespace(table).array
        arrays = {name: array(cells, dtype=_NULLABLE[type(dtype)]) for name, (cells, dtype) in added.items()}
        return table.to_native().assign(**arrays)
    columns = [
        nw.new_series(
            name,
            [float(c) if dtype == nw.Float64 and c is not None else c for c in cells],
            dtype,
            backend=table.implementation,
        )
        for name, (cells, dtype) in added.items()
    ]
    return table.with_columns(columns).to_native()
