"""Inspect and repair the delivery of outcomes to handlers and webhooks."""

from __future__ import annotations

from folkmoot.errors import ConflictError
from folkmoot.operations.base import CouncilBase
from folkmoot.store.outbox import Backlog, FailedDelivery, Overview


class Deliveries(CouncilBase):
    """The council's methods for the outbox."""

    async def destinations(self) -> list[Backlog]:
        """How each handler and webhook that the store knows is doing."""
        return await (await self._overview()).backlogs()

    async def failed_deliveries(
        self, destination: str | None = None, limit: int = 100
    ) -> list[FailedDelivery]:
        """The deliveries that wait for another attempt, oldest first."""
        return await (await self._overview()).failures(destination, limit)

    async def redeliver(self, destination: str | None = None, case_id: str | None = None) -> int:
        """Have failed deliveries tried again now, by the process that delivers. Returns how many."""
        return await (await self._overview()).redeliver(destination, case_id)

    async def discard_delivery(self, destination: str, case_id: str) -> None:
        """Give up on a case's failed delivery, so that its later outcomes go on."""
        await (await self._overview()).discard(destination, case_id)

    async def remove_destination(self, destination: str) -> None:
        """Forget a retired handler or webhook and all that it is owed. It is refused while one is in use."""
        if any(own.name == destination for own in self._destinations):
            raise ConflictError(
                f"{destination!r} is still configured. Take it out of the configuration first."
            )
        await (await self._overview()).remove(destination)

    async def _overview(self) -> Overview:
        return Overview((await self._open()).recorder.store)
