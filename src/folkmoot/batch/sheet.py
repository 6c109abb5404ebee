"""A spreadsheet of the rows that wait for a person, and the answers that come back in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from folkmoot.batch.output import as_read, workbook_extras
from folkmoot.batch.results import result_of
from folkmoot.council.reviews import answer
from folkmoot.errors import ConflictError, FolkmootError, InputError, NotFoundError
from folkmoot.models import Case
from folkmoot.outputs import digest_of, write_receipt
from folkmoot.runs.sameness import same_value
from folkmoot.tables import Layout, Reading, Row, as_text, open_table
from folkmoot.tables.row import Form
from folkmoot.tables.writer import layout_for, write_table
from folkmoot.tasks import Tasks

# Each column, and its width in a workbook. The last two are written only where a row has such words.
_WIDTHS = {
    "case": 24,
    "answer": 16,
    "note": 20,
    "text": 70,
    "options": 24,
    "category": 14,
    "data": 36,
    "votes": 36,
    "meanings": 50,
    "guidelines": 70,
}
_COLUMNS = tuple(_WIDTHS)
_COMPARED = "option: "
_HOLDS = "a sheet of answers"
_VOTES = re.compile(r"\d+ of \d+ voted: .*")
# A little under the most that a cell of Excel holds.
_LONGEST = 32_000


class Answering(Protocol):
    """What a sheet needs of a council."""

    tasks: Tasks

    async def get(self, id: str, /) -> Case: ...

    async def resolve(self, id: str, decision: str, /, *, reviewer: str, note: str) -> Case: ...


class Sheet:
    """One file serves every round: `take_answers` empties it into the store, and `write` fills it again.

    `left_alone` says why `write` will not replace the file, if there is a reason.
    """

    def __init__(self, path: str | Path, encoding: str | None = None) -> None:
        self.path = Path(path)
        self.left_alone: str | None = None
        self._reading = Reading(encoding)
        self._layout = layout_for(self.path, Layout("csv", encoding="utf-8-sig", newline="\r\n"))
        self._tasks = Tasks()
        self._notes: dict[str, str] = {}

    async def take_answers(self, council: Answering, *, reviewer: str) -> int:
        """Store the answers that are new. If any is not valid, store none."""
        self._tasks, self._notes, self.left_alone = council.tasks, {}, None
        if not self.path.exists():
            return 0
        digest = digest_of(self.path)
        rows, columns = self._read()
        additions = [f"the column {column!r}" for column in columns if not _is_ours(column)]
        additions += workbook_extras(self.path)
        faults = []
        new: dict[str, tuple[str, str]] = {}
        for number, values in rows:
            id, given, note = (as_text(values.get(name)).strip() for name in _COLUMNS[:3])
            try:
                case = await council.get(id)
                option = _new_answer(case, given, reviewer, note)
                if option and new.setdefault(id, (option, note)) != (option, note):
                    raise InputError(f"An earlier row gives case {id!r} another answer or note.")
            except FolkmootError as error:
                if given or not isinstance(error, NotFoundError):
                    faults.append(f"Row {number}: {error}")
                else:
                    additions.append(f"row {number}, which names no case")
                continue
            if case.erased:
                continue
            additions += [f"an edit of {column!r} in row {number}" for column in _edited(case, values)]
            if note and not option and all(note != old.note for old in case.answers):
                self._notes[id] = note
        if faults:
            more = f" And {len(faults) - 5:,} more rows." if len(faults) > 5 else ""
            raise InputError(f"Mend or clear these answers in {self.path}. {' '.join(faults[:5])}{more}")
        for id, (option, note) in new.items():
            await council.resolve(id, option, reviewer=reviewer, note=note)
        if additions:
            self._leave_alone(", ".join(additions[:5]))
        else:
            write_receipt(self.path, _HOLDS, digest)
        return len(new)

    def write(self, cases: list[Case]) -> bool:
        """Replace the sheet with these cases, unless it holds something that would then be lost."""
        if dropped := sorted(self._notes.keys() - {case.id for case in cases}):
            self._leave_alone(f"a note on case {dropped[0]!r}, which no longer waits for an answer")
        if self.left_alone:
            return False
        rows = list(self._rows(cases))
        columns = [name for name in _COLUMNS if name in _COLUMNS[:-2] or any(row[name] for row in rows)]
        after_text = columns.index("text") + 1
        columns[after_text:after_text] = dict.fromkeys(name for case in cases for name in _compared(case))
        choices = [case.item.options or () for case in cases]
        form = Form(
            [_WIDTHS.get(name, _WIDTHS["text"]) for name in columns], columns.index("answer") + 1, choices
        )
        own: object = {} if self._layout.format == "jsonl" else ()
        cells = ((own, [row.get(name, "") for name in columns]) for row in rows)
        try:
            write_table(self.path, _HOLDS, self._layout, columns, cells, form)
        except ConflictError:
            self.left_alone = (
                f"{self.path} may hold answers that have not been stored, so it was left as it is. "
                "Give the command again."
            )
        return not self.left_alone

    def _leave_alone(self, lost: str) -> None:
        self.left_alone = (
            f"The answers in {self.path} are stored, but writing the next rows to it would lose {lost}. "
            "Move the file, or name another."
        )

    def _read(self) -> tuple[list[Row], list[str]]:
        """The rows, and the columns that have a name or a value."""
        with open_table(self.path, _COLUMNS, self._reading) as table:
            rows = list(table)
            if not {"case", "answer"} <= set(table.columns or (rows[0].values if rows else _COLUMNS)):
                raise InputError(
                    f"{self.path} has no columns 'case' and 'answer', so it is not a sheet of answers. "
                    "Name a new file, and the run will write one."
                )
            self._layout = replace(table.layout, header=())
        named = [name for name, cell in zip(table.columns, table.layout.header, strict=True) if cell.strip()]
        filled = [name for row in rows for name, cell in row.values.items() if as_text(cell).strip()]
        return rows, list(dict.fromkeys(named + filled))

    def _rows(self, cases: list[Case]) -> Iterator[dict[str, str]]:
        """A task's guidelines stand once, beside its first row."""
        explained: set[str] = set()
        for case in cases:
            task = self._tasks.of(case.item)
            guidelines = task.guidelines if task and task.name not in explained else ""
            explained.add(case.item.task or "")
            known, compared = self._tasks.meanings(case.item), case.item.compare or ()
            meanings = [f"{option}: {text}" for option, text in known.items() if option not in compared]
            yield {
                "case": case.id,
                "answer": "",
                "note": self._notes.get(case.id, ""),
                **_shown(case),
                "votes": _cut(result_of(case).votes),
                "meanings": _cut("\n".join(meanings)),
                "guidelines": _cut(guidelines),
            }


def _new_answer(case: Case, given: str, reviewer: str, note: str) -> str | None:
    """The option that a cell gives, unless it is empty or already stored. Raises if it cannot be stored."""
    if not given:
        return None
    # Our own files put an apostrophe before what could be a formula, and people copy it.
    option = case.item.match(given) or case.item.match(given.removeprefix("'")) or given
    if any(case.item.key(old.decision) == case.item.key(option) for old in case.answers):
        return None
    answer("resolved", option, reviewer, note)(case)
    return option


def _is_ours(column: str) -> bool:
    return column in _WIDTHS or column.casefold().startswith(_COMPARED)


def _compared(case: Case) -> dict[str, str]:
    """A column for each of the answers that the item compares."""
    texts = case.item.meanings or {}
    return {_COMPARED + option: texts.get(option, "") for option in case.item.compare or ()}


def _shown(case: Case) -> dict[str, str]:
    item = case.item
    shown = {
        "text": item.text,
        "options": " | ".join(item.options or ()),
        "category": item.category,
        "data": {**item.data, **(item.private or {})} or None,
        **_compared(case),
    }
    return {column: _cut(as_text(value)) for column, value in shown.items()}


def _edited(case: Case, values: Mapping[str, object]) -> list[str]:
    """The columns that are only there to be read, in which somebody has typed something else."""
    typed = {column: as_read(cell) for column, cell in values.items()}
    edited = [
        column
        for column, written in _shown(case).items()
        if typed.get(column) and not same_value(typed[column], as_read(written))
    ]
    return [*edited, "votes"] if typed.get("votes") and not _VOTES.fullmatch(typed["votes"]) else edited


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}... (cut; see `folkmoot show`)"
