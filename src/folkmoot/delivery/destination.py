"""A delivery, and what handlers and webhooks have in common."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import get_args

from folkmoot.errors import ConfigError, FolkmootError
from folkmoot.events import ALERT_KINDS, Alert, Change, Outcome
from folkmoot.models import Case
from folkmoot.ranges import SECONDS, Range

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_CONCURRENCY = Range(int, "a whole number from 1 to 1000", ge=1, le=1000)


@dataclass(frozen=True, slots=True)
class Delivery:
    """One outcome for one destination. It may come more than once, always under the same `key`.

    `case` is as the outcome left it, and as a reviewer may see it.
    For an `alert`, it is the case at which the incident showed.
    """

    key: str
    outcome: str
    at: datetime
    case: Case
    attempt: int
    alert: Alert | None = None

    @classmethod
    def of(cls, change: Change, destination: str, attempt: int) -> Delivery:
        event, case = change.event, change.for_backend()
        # The time keeps apart equal ids in two stores, or before and after a backup is restored.
        name = f"{destination}\n{case.id}\n{change.case.revision}\n{event.at.timestamp():.6f}"
        key = f"msg_{sha256(name.encode()).hexdigest()[:32]}"
        return cls(key, change.outcome or event.kind, event.at, case, attempt, event.alert)


class DeliveryError(FolkmootError):
    """A failure whose message is safe to store and log. `wait` is the least time before the next attempt."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Destination(ABC):
    """The store keeps each destination's progress under its `name`.

    Args:
        on: The outcomes that it wants; by default all. It gets the alerts "budget_exceeded" and
            "agent_failing" only if they are listed.
        from_start: When the name is new to the store, deliver the outcomes that are already there too.
        concurrency: How many cases' outcomes are delivered at once.
        timeout: Seconds for one attempt.
    """

    def __init__(
        self,
        name: str,
        *,
        on: Iterable[str] = OUTCOMES,
        from_start: bool = False,
        concurrency: int = 16,
        timeout: float = 30,
    ) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"[\w.:-]{1,100}", name):
            raise ConfigError(
                "A handler or webhook needs a name of letters, digits and . : _ -, given first."
            )
        self.name = name
        self.on = frozenset([on] if isinstance(on, str) else on)
        known = (*OUTCOMES, *ALERT_KINDS)
        if not self.on or not self.on.issubset(known):
            raise ConfigError(f"on must list some of {', '.join(known)}; got {sorted(map(str, self.on))}.")
        self.from_start = from_start
        self.concurrency = _CONCURRENCY.check("concurrency", concurrency)
        self.timeout = SECONDS.check("timeout", timeout)

    def prepare(self) -> None:  # noqa: B027
        """Get ready to deliver, or raise `ConfigError`. A council that does not deliver never calls it."""

    @abstractmethod
    async def send(self, delivery: Delivery) -> None:
        """Return once the delivery is done, or raise."""

    async def aclose(self) -> None:  # noqa: B027
        """Let go of what `send` has opened."""
