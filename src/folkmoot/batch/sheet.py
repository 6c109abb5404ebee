"""A spreadsheet of the rows that wait for a person, and the answers that come back in it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from folkmoot.batch.results import result_of
from folkmoot.batch.source import as_text
from folkmoot.council.reviews import answer
from folkmoot.errors import FolkmootError, InputError
from folkmoot.facade.council import Council
from folkmoot.models import Case
from folkmoot.tables import Layout, Reading, Row, open_table
from folkmoot.tables.row import Form
from folkmoot.tables.writer import layout_for, write_table

_COLUMNS = ("case", "answer", "note", "text", "options", "category", "data", "votes")
_WIDTHS = (24, 16, 20, 70, 24, 14, 36, 36)
# A little under the most that a cell of Excel holds.
_LONGEST = 32_000


class Sheet:
    """One file serves every round: `take_answers` empties it into the store, and `write` fills it again."""

    def __init__(self, path: str | Path, encoding: str | None = None) -> None:
        self.path = Path(path)
        self._reading = Reading(encoding)
        self._layout = layout_for(self.path, Layout("csv", encoding="utf-8-sig", newline="\r\n"))
        self._notes: dict[str, str] = {}
        self._read: int | None = None

    async def take_answers(self, council: Council, *, reviewer: str) -> int:
        """Store the answers that are new. If any is not valid, store none."""
        if not self.path.exists():
            return 0
        self._read = self.path.stat().st_mtime_ns
        faults = []
        new: dict[str, tuple[str, str]] = {}
        for number, values in self._rows():
            id, given, note = (as_text(values.get(name)).strip() for name in _COLUMNS[:3])
            self._notes[id] = note
            if not given:
                continue
            try:
                case = await council.get(id)
                # Our own files put an apostrophe before what could be a formula, and people copy it.
                option = case.item.match(given) or case.item.match(given.removeprefix("'")) or given
                if any(case.item.key(old.decision) == case.item.key(option) for old in case.answers):
                    continue
                answer("resolved", option, reviewer, note)(case)
                if new.setdefault(id, (option, note))[0] != option:
                    raise InputError(f"An earlier row gives case {id!r} another answer.")
            except FolkmootError as error:
                faults.append(f"Row {number}: {error}")
        if faults:
            more = f" And {len(faults) - 5:,} more rows." if len(faults) > 5 else ""
            raise InputError(f"Mend or clear these answers in {self.path}. {' '.join(faults[:5])}{more}")
        for id, (option, note) in new.items():
            await council.resolve(id, option, reviewer=reviewer, note=note)
        return len(new)

    def write(self, cases: list[Case]) -> bool:
        """Replace the sheet with these cases. It is left alone if it may hold answers that were not taken."""
        if self.path.exists() and self.path.stat().st_mtime_ns != self._read:
            return False
        own: object = {} if self._layout.format == "jsonl" else ()
        form = Form(_WIDTHS, _COLUMNS.index("answer") + 1, [case.item.options or () for case in cases])
        write_table(self.path, self._layout, _COLUMNS, ((own, self._cells(case)) for case in cases), form)
        self._read = self.path.stat().st_mtime_ns
        return True

    def _rows(self) -> list[Row]:
        with open_table(self.path, _COLUMNS, self._reading) as table:
            rows = list(table)
            if not {"case", "answer"} <= set(table.columns or (rows[0].values if rows else _COLUMNS)):
                raise InputError(
                    f"{self.path} has no columns 'case' and 'answer', so it is not a sheet of answers. "
                    "Name a new file, and the run will write one."
                )
            self._layout = replace(table.layout, header=())
        return rows

    def _cells(self, case: Case) -> list[str]:
        item = case.item
        shown = [
            item.text,
            " | ".join(item.options or ()),
            item.category,
            item.data or None,
            result_of(case).votes,
        ]
        texts = [as_text(value) for value in shown]
        cut = [
            text if len(text) <= _LONGEST else f"{text[:_LONGEST]}... (cut; see `folkmoot show`)"
            for text in texts
        ]
        return [case.id, "", self._notes.get(case.id, ""), *cut]
