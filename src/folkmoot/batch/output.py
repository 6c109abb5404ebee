"""Recognise a run's own output, so that nothing else is ever overwritten by it."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from folkmoot.batch.results import Result, result_of
from folkmoot.errors import ConflictError, InputError
from folkmoot.models import Case
from folkmoot.outputs import digest_of, receipt_says, require_replaceable, write_receipt
from folkmoot.runs.recognition import PAGE
from folkmoot.runs.sameness import plain
from folkmoot.store.sql import SqlStore
from folkmoot.tables import Reading, as_text, fold, open_table

ADDED = ("decision", "status", "decided_by", "probability", "votes", "reason", "case")

_WORKBOOK_EXTRAS = {
    "a comment": re.compile("(?i)xl/.*comment"),
    "a chart or picture": re.compile("xl/(media|charts)/"),
}


def output_of(run: str) -> str:
    """What the receipt of this run's output says that it holds."""
    return f"the output of run {run}"


def cells_of(result: Result) -> tuple[object, ...]:
    """A result as the cells of the added columns, but for the case's id."""
    return *result[:3], result.probability and round(result.probability, 4), result.votes, result.reason


def skipped_cells(fault: str) -> tuple[object, ...]:
    """The cells of all the added columns, for a row that cannot be an item."""
    return None, "skipped", "", None, "", fault, ""


def prepare_output(
    path: Path, source: Path, reading: Reading, results: Iterable[tuple[str, Result]], run: str | None
) -> tuple[str, Iterator[tuple[str, Result]]]:
    """What the output holds, for `replacing`, and the results again. By default these name the `run`."""
    results = iter(results)
    first = next(results, None)
    results = chain([first] if first else [], results)
    run = run or (_run_of(first[0]) if first else "")
    if old := _OldOutput.read(path, source, reading, run):
        known = dict(results)
        results = iter(known.items())
        # Without the store, a row's earlier states are unknown. One with no decision holds nobody's work.
        if all(
            not row.foreign and (row.is_open or (row.id in known and row.shows(known[row.id])))
            for row in old.rows
        ):
            old.accept()
    return output_of(run), results


async def require_own_output(path: Path, source: Path, reading: Reading, store: SqlStore, run: str) -> None:
    """Raise unless the run may write its output here.

    A file with no receipt is accepted if each of its cells is one that the run could have written.
    """
    if (old := _OldOutput.read(path, source, reading, run)) and await _all_written(old.rows, store):
        old.accept()
    held = receipt_says(path) or ""
    if held.startswith(output_of("")) and (other := held.removeprefix(output_of(""))) != run:
        # A renamed input gets a new name, and a new run would deliver each of its rows again.
        raise ConflictError(
            f"{path} is {held}, so it was left as it is. To go on with that run, as after renaming its "
            f"input, add --name {other}. To begin a separate run, name another file."
        )
    require_replaceable(path, output_of(run))


def workbook_extras(path: Path) -> list[str]:
    """What a workbook holds besides the cells of one sheet. Any other file has no extras."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as book:
        parts = book.namelist()
    sheets = [part for part in parts if re.fullmatch(r"xl/(work|chart)sheets/[^/]+\.xml", part)]
    extras = [name for name, pattern in _WORKBOOK_EXTRAS.items() if any(map(pattern.match, parts))]
    return ["another sheet", *extras] if len(sheets) > 1 else extras


def as_read(cell: object) -> str:
    """A cell in the form for comparing, without the apostrophe that keeps it from running as a formula."""
    return plain(as_text(cell).lstrip("'"))


class _OldRow:
    """A row of an existing output. `foreign` has those of its own cells that the input does not have."""

    def __init__(self, values: Mapping[str, object], known: Collection[tuple[str, str]]) -> None:
        columns = list(values.items())
        own, added = columns[: -len(ADDED)], columns[-len(ADDED) :]
        if tuple(re.sub("^(folkmoot_)+", "", name) for name, _ in added) != ADDED:
            raise InputError("It lacks the columns that a run adds.")
        self.id = as_text(added[-1][1]).lstrip("'")
        self._cells = [as_read(cell) for _, cell in added[:-1]]
        self.foreign = {as_read(cell) for name, cell in own if (fold(name), as_read(cell)) not in known} - {
            ""
        }

    @property
    def is_open(self) -> bool:
        return self._cells[:3] in (["", status, ""] for status in ("review", "pending", "skipped"))

    def shows(self, result: Result) -> bool:
        return self._cells == [as_read(cell) for cell in cells_of(result)]

    def shows_case(self, case: Case) -> bool:
        return any(self.shows(result_of(case, measuring=measuring)) for measuring in (False, True))


class _OldOutput:
    """A file that has no receipt and looks like a run's output: a copy, or one from the first release."""

    def __init__(self, path: Path, source: Path, reading: Reading, run: str) -> None:
        self._path, self._run, self._digest = path, run, digest_of(path)
        with open_table(
            path, ADDED, Reading(reading.encoding if path.suffix == source.suffix else None)
        ) as table:
            rows = [row.values for row in table]
        with open_table(source, list(rows[0])[: -len(ADDED)] if rows else (), reading) as table:
            known = {(fold(name), as_read(cell)) for row in table for name, cell in row.values.items()}
        self.rows = [_OldRow(values, known) for values in rows]

    @classmethod
    def read(cls, path: Path, source: Path, reading: Reading, run: str) -> _OldOutput | None:
        if path.is_file() and not receipt_says(path) and not workbook_extras(path):
            with suppress(InputError):
                old = cls(path, source, reading, run)
                if {_run_of(row.id) for row in old.rows if row.id} == {run}:
                    return old
        return None

    def accept(self) -> None:
        write_receipt(self._path, output_of(self._run), self._digest)


async def _all_written(rows: list[_OldRow], store: SqlStore) -> bool:
    """Whether each row shows its case as that case once was."""
    for start in range(0, len(rows), PAGE):
        page = rows[start : start + PAGE]
        cases = await store.get_many([row.id for row in page if row.id])
        for row in page:
            case = cases.get(row.id)
            if case is None:
                written = row.is_open and not row.foreign
            elif case.erased:  # the store can no longer tell, and replacing the row completes the erasure
                written = True
            else:
                written = not (row.foreign and row.foreign - _own_cells(case)) and (
                    row.shows_case(case) or any(row.shows_case(c.case) for c in await store.history(row.id))
                )
            if not written:
                return False
    return True


def _own_cells(case: Case) -> set[str]:
    """The input's cells as they were when the case was opened."""
    item = case.item
    return set(map(as_read, (case.id.partition(":")[2], item.text, item.category, *item.data.values())))


def _run_of(case_id: str) -> str:
    return case_id.partition(":")[0].partition("~")[0]
