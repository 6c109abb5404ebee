"""Whether OpenTelemetry is listening. While it is not, the hot path pays for one look at `active`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from folkmoot.telemetry.instruments import Instruments

active: Instruments | None = None


def refresh() -> None:
    """Look for a provider. A program that has not imported OpenTelemetry has none, so nothing is imported."""
    global active
    if "opentelemetry.trace" in sys.modules or "opentelemetry.metrics" in sys.modules:
        from folkmoot.telemetry.instruments import Instruments

        active = Instruments.current(active)
