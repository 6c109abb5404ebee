"""A file of history as pairs of an item and its label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from folkmoot.cli.terminal import excerpt
from folkmoot.errors import InputError
from folkmoot.models import Item, normalise
from folkmoot.runs.identity import content_digest
from folkmoot.store.runs import keyed_digest
from folkmoot.tables import as_text
from folkmoot.tasks import Tasks

# With fewer rows than this, a column may match the labels by chance.
_LEAST_ROWS_FOR_A_COPY = 20


class LabelledRows(NamedTuple):
    """`unlabelled` counts the rows whose label is empty. `faults` describes those with a wrong one."""

    pairs: list[tuple[Item, str]]
    unlabelled: int
    faults: list[str]


def take_labels(items: Iterable[Item], column: str, tasks: Tasks) -> LabelledRows:
    """Take each label out of its item's private data, where the source has put its column."""
    pairs, unlabelled, faults = [], 0, []
    for item in items:
        private = dict(item.private or {})
        label = as_text(private.pop(column, None)).strip()
        if not label:
            unlabelled += 1
        elif option := tasks.complete(item).match(label):
            pairs.append((item.replace(private=private or None), option))
        else:
            row = f"id {item.id!r}" if _has_id(item) else f"text {excerpt(item.text)!r}"
            faults.append(f"The row with the {row} has the label {label[:80]!r}, which is not an option.")
    if copy := _copy_of_labels(pairs):
        raise InputError(
            f"The column {copy!r} repeats the labels, so the agents would see them. Add --ignore {copy!r}."
        )
    return LabelledRows(pairs, unlabelled, faults)


def with_stable_ids(pairs: Iterable[tuple[Item, str]], secret: str) -> Iterator[tuple[Item, str]]:
    """Name each row that has no id by its content, so that it is known again in a file that has been sorted.

    An id outlives an erasure, so it is keyed with the store's secret. Identical rows are numbered.
    """
    seen: Counter[int] = Counter()
    for item, label in sorted(pairs, key=lambda pair: pair[1]):
        if _has_id(item):
            yield item, label
        else:
            digest = keyed_digest(secret, content_digest(item, private=False))
            seen[digest] += 1
            yield item.replace(id=f"{digest:x}-{seen[digest]}"), label


def _has_id(item: Item) -> bool:
    return "id" in item.model_fields_set


def _copy_of_labels(pairs: list[tuple[Item, str]]) -> str | None:
    """A column that agents would see, and that holds the label on every row."""
    if len(pairs) < _LEAST_ROWS_FOR_A_COPY or len({label for _, label in pairs}) < 2:
        return None
    for name in ("category", *pairs[0][0].data):
        cells = ((item.data.get(name, item.category), label) for item, label in pairs)
        if all(normalise(as_text(cell)) == normalise(label) for cell, label in cells):
            return name
    return None
