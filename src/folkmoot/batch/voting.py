"""Plan a round, getting the votes of deferred rows for as long as the plan calls for some."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Sequence

from folkmoot.batch.results import DEFERRED, NOT_ASKED
from folkmoot.batch.standings import Standings
from folkmoot.policies.protocol import Plan
from folkmoot.runs.deferring import is_deferred
from folkmoot.runs.pacing import Pacer
from folkmoot.runs.rounds import ReviewRound
from folkmoot.runs.row_scores import RowScores
from folkmoot.runs.rows import DeferredJob, RunRows

# After votes on this many rows, the text model learns from them before the round is planned again.
_VOTES_TO_REFIT = 200
_NO_AGENTS = (
    "Some rows now need votes, and this council does not have their agents. "
    "Start the run again with its input."
)


class Voting:
    """`pacer` gives the pacer for each wave of votes. It is left stopped if they could not all be got."""

    def __init__(
        self, rows: RunRows, standings: Standings, pacer: Callable[[], Pacer], concurrency: int
    ) -> None:
        self._rows, self._standings, self._pacer, self._concurrency = rows, standings, pacer, concurrency
        self._capped = False

    async def plan_round(self, room: int | None, final: bool, head: int) -> tuple[Plan | None, int | None]:
        """The plan, and unless it lacks votes, the end of the log as it left it. `head` is the end before.

        If the votes cannot be got, the round waits for them, unless it is final or the spend cap is reached.
        """
        rows, standings = self._rows, self._standings
        scores, refit, make_do = RowScores(), True, False
        while True:
            if refit:
                await rows.recorder.learning.catch_up()
                voted = [id for id, result in standings if result not in (NOT_ASKED, DEFERRED)]
                await scores.fit(rows, voted)
            ids = [id for id, result in standings if result != NOT_ASKED]
            round = ReviewRound(rows, ids, standings.see, scores)
            plan = await round.judge(room, final=final, make_do=make_do)
            if make_do or not round.vote:
                return plan, None if make_do else head + round.recorded
            make_do = not await self.get_votes(round.vote)
            if make_do and not (final or self._capped):
                return None, None
            refit, head = len(round.vote) >= _VOTES_TO_REFIT, await rows.store.last_seq()

    async def get_votes(self, ids: Sequence[str]) -> bool:
        """Says whether all of these deferred rows got their votes."""
        if not ids:
            return True
        pacer = self._pacer()
        await pacer.hear(self._jobs(ids), self._concurrency)
        await self._standings.refresh()
        if not (pacer.stopped or set(ids).isdisjoint(self._standings.deferred())):
            pacer.stopped = _NO_AGENTS
        self._capped = pacer.capped
        return not pacer.stopped

    async def _jobs(self, ids: Sequence[str]) -> AsyncIterator[DeferredJob]:
        async for page in self._rows.pages(ids):
            for case in page:
                if is_deferred(case) and self._rows.has_agents_for(case):
                    yield DeferredJob(case)
                else:
                    self._standings.see(case)
