"""The cases that this process has sent to review, so that answering one does not have to read it back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from weakref import ref

from pydantic_core import to_json

from folkmoot.models import Case


class KnownReviews:
    """A case is known only while a caller still holds it, so no text stays in memory for this purpose.

    It may be out of date. The store's revision check then refuses what is written on the strength of it.
    """

    def __init__(self) -> None:
        self._cases: dict[str, tuple[Callable[[], Case | None], bytes]] = {}

    def add(self, case: Case) -> None:
        self._cases[case.id] = ref(case, partial(self._cases.pop, case.id)), _mutable_part(case)

    def pop(self, case_id: str) -> Case | None:
        if known := self._cases.pop(case_id, None):
            case = known[0]()
            if case and _mutable_part(case) == known[1]:
                return case
        return None


def _mutable_part(case: Case) -> bytes:
    """A caller can edit the dictionaries in a frozen case, which then no longer matches the stored one."""
    item, verdict = case.item, case.verdict
    parts = (item.data, item.private, item.meanings, case.text_scores, verdict and verdict.figures)
    return to_json(parts, serialize_unknown=True)
