"""Report on how the council is doing."""

from __future__ import annotations

import math
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from folkmoot.models import Case
from folkmoot.operations.backlog import Backlog
from folkmoot.operations.sampling import Sampling
from folkmoot.periods import Moment, read_period
from folkmoot.proof.sample import result_of
from folkmoot.reporting.counts import Stretch, joined
from folkmoot.reporting.report import Report
from folkmoot.reporting.tracker import recounted, without
from folkmoot.runs import forecasts
from folkmoot.store import rechecks
from folkmoot.store.protocol import Query, Store
from folkmoot.store.sql import SqlStore

if TYPE_CHECKING:
    from folkmoot.reporting.budget import DrawnSample

_PAGE = 10_000
# So that a report stays quick, it reads only so many of the latest sampled cases.
_MOST_SAMPLED = 5_000
# The finest step of a case's time, in seconds.
_TICK = 1e-6


class Reports(Sampling):
    """The council's methods that measure its decisions."""

    async def report(self, *, task: str | None = None, since: Moment = None, until: Moment = None) -> Report:
        """Whether the error budget was kept, the share decided alone, and each agent's accuracy and cost.

        It covers all cases, or only those of `task`, or those submitted from `since` to `until`.
        A date stands for its whole day, and a time with no zone is in UTC.
        """
        from folkmoot.reporting.build import Coverage, build_report  # it needs NumPy, which is slow to import

        since, until = read_period(since, until)
        await self._check_task(task)
        recorder = (await self._open()).recorder
        start, end = since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf
        await recorder.learning.catch_up()
        # Samples are read as of this event too, so that the counts hold all of their cases.
        as_of = recorder.learning.seq
        covered = Coverage(await self._stretches(start, end), task, since, until)
        runs = {run for _, run in covered.scopes.values() if run and not (since or until)}
        covered.run_forecasts = {run: await forecasts.load(self.store, run) for run in runs}
        reviewers = None
        if isinstance(self.store, SqlStore):
            covered.samples = await self._samples_within(self.store, start, end, as_of)
            agreement = await self.agreement(task=task)
            reviewers = agreement.statement if agreement.overall.pairs else None
        report = build_report(self._tracker, self._judge, covered).replace(reviewers=reviewers)
        if since or until or not (report.decided_alone and report.statuses.get("review")):
            return report
        return report.replace(could_rejudge=await Backlog(recorder, self._judge, task).covered())

    async def _samples_within(
        self, store: SqlStore, start: float, end: float, as_of: int
    ) -> list[DrawnSample]:
        """The samples that were drawn from within this period. One that is not read counts as unanswered."""
        from folkmoot.reporting.budget import DrawnSample

        timeline, found, room = self._tracker.timeline, [], _MOST_SAMPLED
        for drawn in reversed(await rechecks.draws(store, as_of) if timeline else []):
            draw = drawn.draw
            since = max(draw.since.timestamp() if draw.since else -math.inf, timeline[0].start)
            until = min(draw.until or drawn.at, drawn.at).timestamp()
            if since < start or until > end:
                continue
            result = await self._findings.sample(drawn, as_of) if room > 0 else result_of(drawn, [])
            room -= len(result.case_ids)
            counts = (result.size, result.wrong, result.unconfirmed, result.waiting)
            found.append(DrawnSample(draw.task, draw.run, since, until, draw.population, *counts))
        return found[::-1]

    async def _stretches(self, start: float, end: float) -> list[Stretch]:
        """The tracker's stretches in this period. The cases of one that an end cuts are counted again."""
        timeline = self._tracker.timeline
        found = timeline.within(start, end)
        for stretch in timeline.cut_by(start, end):
            found.append(await self._part(stretch, max(start, stretch.start), min(end, stretch.end + _TICK)))
        return sorted(found, key=lambda stretch: stretch.start)

    async def _part(self, stretch: Stretch, start: float, end: float) -> Stretch:
        """Reading cases is what takes time, so a large part is found by taking the rest from the whole."""
        whole, last = joined([stretch]), min(end, stretch.end)
        if last - start > (stretch.end - stretch.start) / 2:
            outside = [(whole.start, start), (end, whole.end + _TICK)]
            rest = [
                case for ends in outside if ends[0] < ends[1] for case in await _submitted(self.store, *ends)
            ]
            # That is right only if no case changed between the counts and the reading.
            await (await self._open()).recorder.learning.catch_up()
            still_there = any(one is stretch for one in self._tracker.timeline.cut_by(start, end))
            if still_there and joined([stretch]) == whole:
                return without(whole, start, last, rest)
        return recounted(whole, start, last, await _submitted(self.store, start, end))


async def _submitted(store: Store, since: float, before: float) -> list[Case]:
    start = datetime.fromtimestamp(since, UTC)
    query = Query(
        created_since=start, created_before=datetime.fromtimestamp(before, UTC), order="oldest", limit=_PAGE
    )
    cases = page = await store.find(query)
    while len(page) == _PAGE:
        page = await store.find(query.replace(after=page[-1].id))
        cases = [*cases, *page]
    return [case for case in cases if case.created_at >= start]
