"""What a table's columns mean to a run. Files and data frames follow the same rules."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, ClassVar

from folkmoot.batch.inputs import MAX_ID
from folkmoot.batch.output import ADDED
from folkmoot.errors import InputError
from folkmoot.models import MAX_TEXT, Item
from folkmoot.tables import Row, as_text, fold
from folkmoot.tables.options import parse_options
from folkmoot.tables.strays import is_total
from folkmoot.tasks import no_question


@dataclass
class Columns:
    """Turns rows into items. `Source` documents the settings.

    Attributes:
        wanted: The columns that have a meaning, in the spelling under which rows must give them.
        keys: Those of them that do not hold data.
        present: The table's columns, which `expect` sets.
    """

    SETTINGS: ClassVar = ("task", "id", "text", "category", "ignore", "option_columns")

    options: Sequence[str] | Mapping[str, str] | None = None
    id: str | None = None
    text: str | None = None
    category: str | None = None
    ignore: Sequence[str] = ()
    task: str | None = None
    tasks: Collection[str] = ()
    option_columns: Sequence[str] = ()
    present: Collection[str] = field(default=(), init=False)

    def __post_init__(self) -> None:
        self._id, self._text = self.id or "id", self.text or "text"
        self._category = self.category or "category"
        named = [*filter(None, (self.id, self.text, self.category)), *self.ignore, *self.option_columns]
        unclaimed = {"options", "task"} - set(map(fold, named))
        self._options = "options" if "options" in unclaimed and not self.options else ""
        self._task = "task" if "task" in unclaimed and self.tasks and not (self.task or self.options) else ""
        self.keys = [*filter(None, (self._text, self._id, self._category, self._options, self._task))]
        # Where two of these are spellings of one name, the column is read under the later.
        self.wanted = [*self.keys, *named]
        self._task_names = {fold(name): name for name in self.tasks}
        self._spellings: dict[str, str] = {}
        self._row_numbers: Sequence[str] = ()
        Item(text="", options=self.options or None, task=self.task)
        if self.option_columns:
            self._check_option_columns()

    def expect(self, columns: Collection[str], row_numbers: Sequence[str] = ()) -> None:
        """These are the table's columns. A whole number in one of `row_numbers` is not data."""
        self.present, self._row_numbers = columns, row_numbers

    def require(self, table: str, how_to_name_text: str, hint: str = "") -> None:
        """Raise unless the table has every column that was named."""
        for name in filter(None, (self._text, self.id, self.category, *self.ignore, *self.option_columns)):
            if name not in self.present:
                fix = "Check the spelling." if self.text or name != "text" else how_to_name_text
                found = ", ".join(repr(column[:40]) for column in islice(self.present, 30))
                raise InputError(f"{table} has no column {name!r}, only {found}. {fix}{hint}")
        asked = self.task or self.options or self.option_columns
        if self.tasks and not (asked or any(key in self.present for key in ("task", "options"))):
            raise no_question(self.tasks, table)

    def check(self, rows: Iterable[Row]) -> tuple[int, dict[int, str]]:
        """How many rows can be items, and what is wrong with each of the others, by its number."""
        count, faults = 0, {}
        first: dict[str, int] = {}
        for row in rows:
            try:
                id = self.item(row).id
                if self._id in self.present and first.setdefault(id, row.number) != row.number:
                    raise InputError(f"Row {first[id]} has the id {id!r} too.")
                count += 1
            except InputError as error:
                faults[row.number] = str(error)
        return count, faults

    def item(self, row: Row) -> Item:
        data = dict(row.values)
        text = as_text(data.get(self._text)).strip()
        id = as_text(data.get(self._id)).strip() if self._id in self.present else None
        category = "" if self._category in self.ignore else as_text(data.get(self._category)).strip()
        own = parse_options(data.get(self._options), "Its options cell") if self._options else None
        task = self._task_named(as_text(data.get(self._task)).strip()) if self._task else self.task
        private = {column: data[column] for column in self.ignore if column in data} if self.ignore else None
        for column in self._row_numbers:
            if as_text(data.get(column)).removesuffix(".0").isdecimal():
                del data[column]
        for column in self.wanted:
            data.pop(column, None)
        if is_total(id or text, row.values.values()):
            raise InputError("It is a line of totals. Delete it or, if it is data, give it an id such as 17.")
        if not text or id == "":
            raise InputError(f"Its {self._id if text else self._text} is empty.")
        if len(text) > MAX_TEXT:
            raise InputError(f"Its {self._text} is over {MAX_TEXT:,} characters.")
        if id and len(id) > MAX_ID:
            raise InputError(f"Its {self._id} is over {MAX_ID} characters.")
        # Trust is kept by category, so "Refund" must not start afresh beside "refund".
        spelled = self._spellings.setdefault(fold(category).rstrip("."), category) if category else None
        options, more = self.options or own, {}
        if self.option_columns:
            answers = {column: as_text(row.values.get(column)).strip() for column in self.option_columns}
            options, more = answers | self._other_options(options, task), {"compare": tuple(answers)}
        return Item(id, text, options, spelled, data, task=task, private=private or None, **more)

    def added(self, names: Iterable[str] = ADDED) -> list[str]:
        """The names for the output's columns."""
        return free_names(names, self.present)

    def settings(self) -> list[Any]:
        """All that decides which items come of a table."""
        return [list(self.tasks), *[v for k, v in vars(self).items() if k[0] != "_" and k != "tasks"]]

    def _check_option_columns(self) -> None:
        columns = [] if isinstance(self.option_columns, str) else list(map(fold, self.option_columns))
        if len(set(columns)) < max(len(columns), 2):
            raise InputError("Name two or more different option columns, as in ['answer_a', 'answer_b'].")
        if taken := set(columns) & set(map(fold, [*self.keys, *self.ignore])):
            raise InputError(f"The column {min(taken)!r} has another use, so it cannot be an option column.")
        self._other_options(self.options, self.task)

    def _other_options(
        self, options: Sequence[str] | Mapping[str, str] | None, task: str | None
    ) -> dict[str, str]:
        """The row's or its task's options that are not columns, such as "tie", with their meanings."""
        if not options and task in self.tasks and isinstance(self.tasks, Mapping):
            options = self.tasks[task].options
        columns = set(map(fold, self.option_columns))
        if options and not columns <= set(map(fold, options)):
            listed = ",".join([*self.option_columns, "tie"])
            raise InputError(f"The options must include the option columns, as in {listed}.")
        meanings = options if isinstance(options, Mapping) else dict.fromkeys(options or (), "")
        return {option: meaning for option, meaning in meanings.items() if fold(option) not in columns}

    def _task_named(self, name: str) -> str | None:
        task = name if name in self.tasks else self._task_names.get(fold(name))
        if name and not task:
            raise InputError(
                f"Its task {name[:40]!r} is not one of {', '.join(self.tasks)}. "
                "If the column does not name tasks, give --task or --options."
            )
        return task


def free_names(names: Iterable[str], present: Iterable[str]) -> list[str]:
    """The names for columns to be added to a table. One that is already `present` gets a prefix."""
    taken, free = set(map(fold, present)), []
    for name in names:
        while fold(name) in taken:
            name = f"folkmoot_{name}"
        free.append(name)
    return free
