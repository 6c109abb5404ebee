"""Write each incident to the log once, so that it is delivered as outcomes are.

Every process learns the same incidents from the log. Those that have a subscriber try to add an event to the
case at which the incident showed, and the case's revision lets only the first of them succeed.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from typing import Protocol, runtime_checkable

from folkmoot.council.recorder import Recorder, event, now
from folkmoot.delivery.destination import Destination
from folkmoot.events import ALERT_KINDS, Alert

# A destination that subscribes today is not told of incidents that are long past.
_NEWS_FOR = timedelta(days=7)


@runtime_checkable
class Alerting(Protocol):
    """A learner that notices incidents."""

    def alerts(self) -> Iterable[Alert]:
        """The latest ones in the part of the log that it has seen."""


class Alerts:
    """Raises the incidents of the `sources` that are `Alerting`, if one of the destinations wants them."""

    def __init__(
        self, recorder: Recorder, sources: Iterable[object], destinations: Iterable[Destination]
    ) -> None:
        self._recorder = recorder
        self._sources = [source for source in sources if isinstance(source, Alerting)]
        self._wanted = {kind for destination in destinations for kind in destination.on} & {*ALERT_KINDS}
        self._raised: set[Alert] = set()

    async def raise_new(self) -> None:
        if not self._wanted:
            return
        await self._recorder.learning.catch_up()
        known = {alert for source in self._sources for alert in source.alerts() if alert.kind in self._wanted}
        self._raised &= known
        for alert in sorted(known - self._raised, key=lambda alert: (alert.seq, alert.message)):
            if now() - alert.at > _NEWS_FOR or await self._record(alert):
                self._raised.add(alert)

    async def _record(self, alert: Alert) -> bool:
        """Whether the log now has the alert. If not, the next call tries again."""
        history = await self._recorder.store.history(alert.case_id)
        if any(alert.is_incident_of(change.event.alert) for change in history):
            return True
        case = history[-1].case
        if case.status == "pending":  # one more event would take the case from the process that runs it
            return False
        return await self._recorder.record(case, event(alert.kind, case.id, alert=alert)) is not None
