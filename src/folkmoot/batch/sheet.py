"""A spreadsheet of the rows that wait for a person, and the answers that come back in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from folkmoot.batch.answers import Answering, Given, store_answers
from folkmoot.batch.output import as_read, workbook_extras
from folkmoot.batch.results import result_of
from folkmoot.errors import ConflictError, InputError, NotFoundError
from folkmoot.models import Case
from folkmoot.outputs import digest_of, receipt_digests, write_receipt
from folkmoot.runs.sameness import same_value
from folkmoot.tables import Layout, Reading, Row, as_text, open_table
from folkmoot.tables.row import Form
from folkmoot.tables.writer import layout_for, write_table
from folkmoot.tasks import Tasks

# Each column, and its width in a workbook. The last three are written only if some row fills them.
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
_WORDS = "words:"
_HOLDS = "a sheet of answers"
_VOTES = re.compile(r"\d+ of \d+ voted: .*")
# A little under the most that a cell of Excel holds.
_LONGEST = 32_000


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
        given = [
            Given(n, *[as_text(values.get(name)).strip() for name in _COLUMNS[:3]]) for n, values in rows
        ]
        new = await store_answers(council, given, reviewer, str(self.path))
        # The task may have been edited since, so the receipt says which words the sheet was given.
        words = [mark for mark in receipt_digests(self.path) if mark.startswith(_WORDS)]
        for (number, id, answer, note), (_, values) in zip(given, rows, strict=True):
            try:
                case = await council.get(id)
            except NotFoundError:
                additions.append(f"row {number}, which names no case")
                continue
            if case.erased:
                continue
            edited = _edited(case, values) + [
                column
                for column, current in self._words(case).items()
                if as_read(values.get(column)) and _mark(values[column]) not in (_mark(current), *words)
            ]
            additions += [f"an edit of {column!r} in row {number}" for column in edited]
            if note and not (answer and id in new) and all(note != old.note for old in case.answers):
                self._notes[id] = note
        if additions:
            self._leave_alone(", ".join(additions[:5]))
        else:
            write_receipt(self.path, _HOLDS, digest, *words)
        return len(new)

    def write(self, cases: list[Case]) -> bool:
        """Replace the sheet with these cases, unless it holds something that would then be lost."""
        if dropped := sorted(self._notes.keys() - {case.id for case in cases}):
            self._leave_alone(f"a note on case {dropped[0]!r}, which no longer waits for an answer")
        if self.left_alone:
            return False
        rows = list(self._rows(cases))
        columns = [name for name in _COLUMNS if name in _COLUMNS[:-3] or any(row[name] for row in rows)]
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
            return False
        if marks := self._marks(cases):
            write_receipt(self.path, _HOLDS, *receipt_digests(self.path), *sorted(marks))
        return True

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
            self._layout = replace(table.layout, header=(), title=table.title)
        named = [name for name, cell in zip(table.columns, table.layout.header, strict=True) if cell.strip()]
        filled = [name for row in rows for name, cell in row.values.items() if as_text(cell).strip()]
        return rows, list(dict.fromkeys(named + filled))

    def _rows(self, cases: list[Case]) -> Iterator[dict[str, str]]:
        """A task's guidelines stand once, beside its first row."""
        explained: set[str] = set()
        for case in cases:
            words = self._words(case)
            if case.item.task in explained:
                words["guidelines"] = ""
            explained.add(case.item.task or "")
            yield {
                "case": case.id,
                "answer": "",
                "note": self._notes.get(case.id, ""),
                **_shown(case),
                "votes": _cut(result_of(case).votes),
                **words,
            }

    def _words(self, case: Case) -> dict[str, str]:
        """The cells that explain a case's question."""
        task = self._tasks.of(case.item)
        known, compared = self._tasks.meanings(case.item), case.item.compare or ()
        meanings = [f"{option}: {text}" for option, text in known.items() if option not in compared]
        return {"meanings": _cut("\n".join(meanings)), "guidelines": _cut(task.guidelines if task else "")}

    def _marks(self, cases: list[Case]) -> set[str]:
        """Of the words that come from tasks. An item's own meanings never change, and may be erased."""
        return {
            _mark(text)
            for case in cases
            for column, text in self._words(case).items()
            if text and not (column == "meanings" and case.item.meanings)
        }


def _mark(cell: object) -> str:
    return _WORDS + sha256(as_read(cell).encode()).hexdigest()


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
