"""Decide the waiting reviews that the policy has since come to cover."""

from __future__ import annotations

from folkmoot.operations.backlog import Backlog, Rejudged
from folkmoot.operations.reading import Reading


class Rejudging(Reading):
    """The council's method that works off a backlog."""

    async def rejudge(self, *, task: str | None = None, dry_run: bool = False) -> Rejudged:
        """Judge the waiting reviews again on their stored votes, and decide those that the policy now covers.

        No agent is called. Guarded and claimed cases, spot checks, samples and a run's rows stay, and a
        random share of the covered cases stays as new spot checks. A `dry_run` only counts.
        """
        await self._check_task(task)
        return await Backlog((await self._open()).recorder, self._judge, task).rejudge(dry_run=dry_run)
