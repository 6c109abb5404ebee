"""Draw a random sample of the cases decided alone, in a way that anyone with the log can repeat.

The store and the check of an export both use these functions, on the bodies of events.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping
from datetime import datetime
from hashlib import sha256
from typing import Any

from folkmoot.events import Draw

Body = Mapping[str, Any]


def in_population(draw: Draw, submitted: Body, decided: Body) -> bool:
    """Whether a decision falls in the draw's period and scope. A run's rows are in no other population."""
    if submitted.get("run") != draw.run or draw.task not in (None, submitted["item"].get("task")):
        return False
    at = datetime.fromisoformat(decided["at"])
    return (draw.since is None or draw.since <= at) and (draw.until is None or at < draw.until)


class Lottery:
    """Keeps the `size` ids for which SHA-256 of the seed and the id is highest.

    With a seed that nobody could foresee, that is a simple random sample without replacement.
    """

    def __init__(self, seed: str, size: int) -> None:
        self.population = 0
        self._seed, self._size = seed, size
        self._kept: list[tuple[bytes, str]] = []

    def enter(self, case_ids: Iterable[str]) -> None:
        for case_id in case_ids:
            self.population += 1
            keep = heapq.heappush if len(self._kept) < self._size else heapq.heappushpop
            keep(self._kept, (sha256((self._seed + case_id).encode()).digest(), case_id))

    @property
    def drawn(self) -> list[str]:
        return [case_id for _, case_id in sorted(self._kept, reverse=True)]
