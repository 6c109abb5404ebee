"""Read recorded votes from a file that has a row for each case, or a row for each vote."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from folkmoot.errors import InputError
from folkmoot.models import MAX_OPTIONS, normalise
from folkmoot.replay.recording import Record, RecordedVote
from folkmoot.tables import Reading, Row, as_text, fold, read_rows
from folkmoot.tables.numbers import read_number

_NEEDED = ("task", "worker", "label", "truth")
_COLUMNS = (*_NEEDED, "confidence", "category", "text")
# A category with more labels than this has open answers.
_MOST_OPTIONS = 30
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")

_Model = TypeVar("_Model", bound=BaseModel)


def read_records(path: str | os.PathLike[str], reading: Reading | None = None) -> list[Record]:
    """Every record in a file. A bad one is an `InputError` that names its line."""
    rows = read_rows(path, _COLUMNS, reading)
    first = next(rows, None)
    if first is None:
        return []
    rows = chain([first], rows)
    if not isinstance(first.values.get("votes"), list):
        if missing := [column for column in _NEEDED if column not in first.values]:
            raise InputError(
                f"{path} has no column {missing[0]!r}. Give a table with the columns {', '.join(_NEEDED)}, "
                "or JSON Lines with an id, a truth and a list of votes on each line."
            )
        rows = _gather(path, rows)
    records = []
    lines: dict[str, int] = {}
    categories = _Spellings()
    for number, values in rows:
        record = _checked(Record, path, number, values)
        if (earlier := lines.setdefault(record.id, number)) != number:
            raise InputError(
                f"{path}, line {number}: line {earlier} has the id {record.id!r} too. Change one."
            )
        if record.category:
            record = record.model_copy(update={"category": categories.first(record.category)})
        records.append(record)
    _require_common_label(path, records)
    return records


def _require_common_label(path: object, records: list[Record]) -> None:
    """Votes of 0 and 1 against truths of "no" and "yes" would score as all wrong, which helps no one."""
    truths: dict[str, None] = {}
    votes: dict[str, None] = {}
    for record in records:
        item = record.item
        truths[item.key(item.match(record.truth) or record.truth)] = None
        for position in filter(None, (vote.position for vote in record.votes)):
            votes[item.key(item.match(position) or position)] = None
    if votes and truths.keys().isdisjoint(votes):
        said, right = (", ".join(repr(label[:40]) for label in islice(found, 5)) for found in (votes, truths))
        raise InputError(
            f"{path}: the votes ({said}) and the truths ({right}) have no label in common. "
            "Spell the labels the same way in both."
        )


class _Spellings(dict[str, str]):
    """Trust is kept by agent and category, so "Refund " must not start afresh beside "refund"."""

    def first(self, name: str) -> str:
        return self.setdefault(fold(name).rstrip("."), name)


def _checked(model: type[_Model], path: object, number: int, values: Any) -> _Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{path}, line {number}: {InputError.from_validation(error)}") from None


@dataclass
class _Task:
    line: int
    truth: str = ""
    category: str = ""
    text: str = ""
    votes: dict[str, RecordedVote] = field(default_factory=dict)


def _gather(path: object, rows: Iterable[Row]) -> Iterator[Row]:
    """Turn a row for each vote into a row for each case. The options are the labels in its category."""
    tasks: dict[str, _Task] = {}
    names, spellings = _Spellings(), dict[str, str]()
    for number, cells in _as_text(rows):
        for name in ("task", "worker"):
            if not cells[name]:
                raise InputError(f"{path}, line {number} has no {name}. Fill it in, or remove the row.")
        for name in ("label", "truth"):
            cells[name] = spellings.setdefault(_label_key(cells[name]), cells[name])
        cells["category"] = names.first(cells["category"])
        task = tasks.get(cells["task"]) or tasks.setdefault(cells["task"], _Task(number))
        where = f"{path}, line {number}: task {cells['task']!r}"
        for name in ("truth", "category"):
            if cells[name] and (known := getattr(task, name)) not in ("", cells[name]):
                raise InputError(f"{where} has the {name} {known!r} on an earlier row. Make them agree.")
            setattr(task, name, getattr(task, name) or cells[name])
        task.text = task.text or cells["text"]
        worker = names.first(cells["worker"])
        if worker in task.votes:
            raise InputError(f"{where} already has a label from {worker!r}. Keep one row for each worker.")
        try:
            confidence = read_number(cells, "confidence", most=1)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        vote = {"agent": worker, "position": cells["label"], "confidence": confidence}
        task.votes[worker] = _checked(RecordedVote, path, number, vote)
    labels: dict[str, set[str]] = defaultdict(set)
    truths: dict[str, set[str]] = defaultdict(set)
    for name, task in tasks.items():
        if not task.truth:
            raise InputError(
                f"{path}, line {task.line}: task {name!r} has no truth. Add it, or drop the task."
            )
        labels[task.category].update(filter(None, [task.truth, *(v.position for v in task.votes.values())]))
        truths[task.category].add(task.truth)
    options = {name: sorted(seen) for name, seen in labels.items() if _are_options(seen, truths[name])}
    for name, task in tasks.items():
        case = {"id": name, "category": task.category, "truth": task.truth, "votes": [*task.votes.values()]}
        yield Row(task.line, {**case, "text": task.text, "options": options.get(task.category)})


def _as_text(rows: Iterable[Row]) -> list[tuple[int, dict[str, str]]]:
    """Each row's number and cells, with a column of whole numbers written as such.

    pandas saves the labels 1 and 2 as 1.0 and 2.0 if a cell of their column is empty.
    """
    table = [(row.number, {name: as_text(row.values.get(name)).strip() for name in _COLUMNS}) for row in rows]
    for name in ("label", "truth"):
        if all(_WHOLE_FLOAT.fullmatch(cells[name]) for _, cells in table if cells[name]):
            for _, cells in table:
                cells[name] = cells[name].removesuffix(".0")
    return table


def _label_key(label: str) -> str:
    """Letter case and spacing make no difference to a label, but digits do: 3.1 is not 3.10."""
    key = normalise(label)
    return label if _NUMBER.fullmatch(key) else key


def _are_options(labels: set[str], truths: set[str]) -> bool:
    """Open answers are compared by value, so many labels stay options if 3.1 and 3.10 are both truths."""
    decimals = [truth for truth in truths if "." in truth]
    by_spelling = len(set(map(normalise, decimals))) < len(decimals)
    return 2 <= len(labels) <= (MAX_OPTIONS if by_spelling else _MOST_OPTIONS)
