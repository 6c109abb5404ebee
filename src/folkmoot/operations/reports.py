"""Report on how the council is doing."""

from __future__ import annotations

from folkmoot.operations.base import CouncilBase
from folkmoot.reporting.report import Report


class Reports(CouncilBase):
    """The council's methods that measure its decisions."""

    async def report(self) -> Report:
        """The share decided alone, its measured error, and each agent's accuracy and cost."""
        from folkmoot.reporting.build import build_report  # it needs NumPy, which is slow to import

        await (await self._open()).recorder.learning.catch_up()
        return build_report(self._tracker.counts, self.policy, self._judge.trust)
