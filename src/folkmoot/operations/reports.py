"""Report on how the council is doing."""

from __future__ import annotations

from folkmoot.operations.reading import Reading
from folkmoot.reporting.report import Report


class Reports(Reading):
    """The council's methods that measure its decisions."""

    async def report(self, *, task: str | None = None) -> Report:
        """The share decided alone, its measured error, and each agent's accuracy and cost.

        It covers all cases, or only those of `task`.
        """
        from folkmoot.reporting.build import build_report  # it needs NumPy, which is slow to import

        await self._check_task(task)
        await (await self._open()).recorder.learning.catch_up()
        return build_report(self._tracker, self._judge, task)
