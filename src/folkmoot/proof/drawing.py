"""Draw a random sample of the cases decided alone, in a way that anyone with the log can repeat.

The store and the check of an export both feed the bodies of events to a `Lottery`.
"""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from datetime import datetime
from hashlib import sha256
from typing import Any

from folkmoot.events import Draw

Body = Mapping[str, Any]

_ENDINGS = ("decided", "resolved", "cancelled", "expired")


class Lottery:
    """Finds a draw's population, and keeps the ids for which SHA-256 of the seed and the id is highest.

    With a seed that nobody could foresee, that is a simple random sample without replacement.
    """

    def __init__(self, draw: Draw) -> None:
        self._draw = draw
        self._entered = 0
        self._kept: list[tuple[bytes, str]] = []
        self._undecided: set[str] = set()
        # A run's row that is judged again gets a new case, so a run's cases are entered only at the end.
        self._newest_of_row: dict[str, str] = {}
        self._decided_rows: set[str] = set()

    def observe(self, body: Body) -> None:
        """Take in the next event of the log."""
        case_id, kind = body["case_id"], body["kind"]
        if kind == "submitted" and body.get("run") == self._draw.run:
            if self._draw.run:
                earlier = body.get("earlier")
                self._newest_of_row[earlier["case"] if earlier and earlier["decision"] else case_id] = case_id
            if self._covers(body):
                self._undecided.add(case_id)
        elif kind in _ENDINGS and case_id in self._undecided:
            self._undecided.remove(case_id)
            if kind == "decided":
                (self._decided_rows.add if self._draw.run else self._enter)(case_id)

    def finish(self) -> tuple[int, list[str]]:
        """The size of the population, and the ids that are drawn from it."""
        for case_id in self._decided_rows.intersection(self._newest_of_row.values()):
            self._enter(case_id)
        self._decided_rows.clear()
        return self._entered, [case_id for _, case_id in sorted(self._kept, reverse=True)]

    def _covers(self, submitted: Body) -> bool:
        draw, at = self._draw, datetime.fromisoformat(submitted["at"])
        in_period = (draw.since is None or draw.since <= at) and (draw.until is None or at < draw.until)
        return in_period and draw.task in (None, submitted["item"].get("task"))

    def _enter(self, case_id: str) -> None:
        self._entered += 1
        keep = heapq.heappush if len(self._kept) < self._draw.size else heapq.heappushpop
        keep(self._kept, (sha256((self._draw.seed + case_id).encode()).digest(), case_id))
