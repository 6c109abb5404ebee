"""What a run takes as its input: any iterable of items, or a data frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from folkmoot.errors import InputError
from folkmoot.models import Item
from folkmoot.operations.base import CouncilBase
from folkmoot.runs.recognition import PAGE

MAX_ID = 180


def is_frame(value: object) -> bool:
    """narwhals is imported only for what may be a frame, so that other runs start without it."""
    if not hasattr(type(value), "columns"):
        return False
    import narwhals.stable.v2 as nw

    return nw.dependencies.is_into_dataframe(value) or nw.dependencies.is_polars_lazyframe(value)


def checked_pages(items: Iterable[Item], council: CouncilBase) -> Iterator[list[Item]]:
    """The items, checked and with their tasks' options, a page at a time."""
    ids: set[str] = set()
    policies: dict[int, str | None] = {}
    source, count = iter(items), 0
    while page := list(islice(source, PAGE)):
        for item in page:
            count += 1
            if not isinstance(item, Item):
                raise InputError(f"Item {count} is a {type(item).__name__}, not an Item(id, text, options).")
            key = item.id if "id" in item.model_fields_set else str(count)
            if len(key) > MAX_ID:
                raise InputError(f"The id of item {count} is over {MAX_ID} characters. Shorten it.")
            if key in ids:
                raise InputError(f"Item {count} has the id {key!r}, as an earlier item does. Change one.")
            ids.add(key)
        for task in {item.task for item in page}:
            own = council.tasks.require(task).policy if task else None
            policies[id(council.policy if own is None else own)] = task
        if len(policies) > 1:
            tasks = " and ".join(
                sorted(f"task {task!r}" if task else "no task" for task in policies.values())
            )
            raise InputError(
                f"A run has one policy, but the rows with {tasks} differ. Give each its own run."
            )
        yield [council.tasks.complete(item) for item in page]
