"""One start of a run: get the rows' votes, hold rounds, and say where the run stands."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Sequence
from typing import NamedTuple

from folkmoot.agents.protocol import Agent
from folkmoot.batch.digests import digest, judging_digest
from folkmoot.batch.results import Summary
from folkmoot.batch.standings import Standings
from folkmoot.batch.voting import Voting
from folkmoot.measuring.bias import bias_in_run
from folkmoot.measuring.goal import Goal, Measured
from folkmoot.models import Case, Item
from folkmoot.policies.protocol import Plan
from folkmoot.runs import forecasts
from folkmoot.runs.estimate import require_prices, unpriced
from folkmoot.runs.holding import pools
from folkmoot.runs.pacing import Pacer
from folkmoot.runs.rounds import ReviewRound
from folkmoot.runs.rows import Job, RunRows
from folkmoot.runs.spend import PER_DOLLAR, dollars
from folkmoot.store.runs import Limits


class Calling(NamedTuple):
    """The `agents` that a run may call, its arbiter included, and the `Run` settings for calling them."""

    agents: Sequence[Agent]
    concurrency: int
    wait: float
    keep_going: bool


class Start:
    """A run under the limits and the goal that were in force when it was started or taken up.

    Attributes:
        done: How many rows have their votes.
        heard: How many of those got them in this start.
        pacer: What last asked the agents. It knows why they are not being asked now.
    """

    def __init__(
        self, rows: RunRows, standings: Standings, limits: Limits, goal: Goal | None, calling: Calling
    ) -> None:
        self.rows = rows
        self.done = self.heard = 0
        self.pacer: Pacer | None = None
        self._store = rows.store
        self._standings = standings
        self._limits = limits
        self._goal = goal
        self._calling = calling
        self._just_queued: set[str] = set()

    async def resume(self, input: str | None = None) -> bool:
        """Take up the saved rows without reading the items, if `Standings.load` allows that."""
        if not await self._standings.load(input):
            return False
        self.done = len(self._standings)
        # The first stored case says which task's policy the rows have.
        for id, _ in self._standings:
            if case := await self._store.get(id):
                self.rows.policy = self.rows.judge.policy_for(case.item.task)
                break
        return True

    async def get_votes(self, pages: Iterable[Sequence[Item]], input: str | None) -> bool:
        """Find or open each row's case, and get the votes that it lacks. Says whether a round may follow."""
        await self._standings.clear()
        calling, jobs = self._calling, self._jobs(pages)
        pacer = self.pacer = Pacer(self.rows, self._on_heard, calling.wait, calling.keep_going)
        await pacer.hear(jobs, calling.concurrency)
        async for _ in jobs:  # the rows that a stop left unread are results too
            pass
        self._standings.keep(self.rows.case_ids, input)
        return pacer.capped or not pacer.stopped

    async def next_round(self, final: bool) -> Summary:
        if self._standings.deferred():
            self.pacer = None  # whatever stopped the votes may have passed
        return await self.hold_round(final, None)

    async def hold_round(self, final: bool, items: Iterable[Item] | None) -> Summary:
        """`items` are the run's, if they can be read again. They tell whether the rules have changed."""
        rows, standings, room = self.rows, self._standings, None
        fresh, self._just_queued = self._just_queued, set()
        voting = Voting(rows, standings, self._pacer_for_round, self._calling.concurrency)
        if not (rows.defers or await voting.get_votes(standings.deferred())):
            return await self.summary()
        if self._goal:
            return await self._measure(self._goal, final)
        if self._limits.reviews is not None:
            counts = standings.counts()
            room = max(0, self._limits.reviews - counts["resolved"] - counts["queued"])
            final = final or not (room or counts["queued"])
        if not pools(rows.policy):  # what was judged a moment ago would be judged the same
            round = ReviewRound(rows, [id for id in standings.in_review() if id not in fresh], standings.see)
            return await self.summary(await round.judge(0 if final else room, final=final))

        # A plan reads every case. It would be the same again if the log and the settings are as it left them.
        settings = judging_digest(rows.judge, rows.policy, items), final, self._limits.reviews
        head = await self._store.last_seq()
        if settings[0] and standings.plan and standings.plan[0] == digest(settings, head):
            return await self.summary(standings.plan[1])
        plan, head_after = await voting.plan_round(0 if final else room, final, head)
        standings.plan = None
        if plan and head_after is not None:
            standings.plan = digest(settings, head_after), plan._replace(ask=[], decide=[])
        return await self.summary(plan)

    async def summary(self, plan: Plan | None = None, measured: Measured | None = None) -> Summary:
        """Save the results and the round's `plan`, and say where the run stands."""
        standings, name = self._standings, self.rows.name
        await standings.save()
        if plan:
            await forecasts.save(self._store, name, plan.error, plan.error_bound)
        counts = standings.counts()
        plan = plan or Plan([], [], counts["queued"] + counts["review"], False, None, None)
        return Summary(
            name=name,
            rows=len(standings),
            decided=counts["decided"],
            resolved=counts["resolved"],
            queued=counts["queued"],
            held=counts["review"],
            pending=counts["pending"],
            withdrawn=counts["cancelled"] + counts["expired"] + counts["erased"],
            changed=sum(result.changed for _, result in standings),
            cost=await self._store.runs.spent(name) / PER_DOLLAR,
            unpriced=tuple(agent.name for agent in unpriced(self._calling.agents)),
            answers_needed=plan.answers_needed,
            answers_range=plan.answers_range,
            out_of_reach=plan.out_of_reach,
            reachable=plan.reachable,
            error=plan.error,
            error_bound=plan.error_bound,
            stopped=self.pacer.stopped if self.pacer else None,
            max_cost=dollars(self._limits.cap),
            reviews=self._limits.reviews,
            measuring=self._goal is not None,
            measured=measured,
            position_bias=await bias_in_run(self._store, [id for id, _ in standings]),
        )

    async def _jobs(self, pages: Iterable[Sequence[Item]]) -> AsyncIterator[Job]:
        async for job in self.rows.jobs(pages):
            if job.case and job.done:
                self.done += 1
                self._standings.see(job.case)
            else:
                self._standings.expect(job.item.id)
                yield job

    def _on_heard(self, case: Case) -> None:
        self.done += 1
        self.heard += 1
        self._standings.see(case)
        if case.standing == "review":
            self._just_queued.add(case.id)

    def _pacer_for_round(self) -> Pacer:
        """One that has stopped stays so, until the next start or the next round."""
        if not (self.pacer and self.pacer.stopped):
            calling = self._calling
            if self._limits.cap is not None:
                require_prices(calling.agents)
            self.pacer = Pacer(self.rows, self._standings.see, calling.wait, calling.keep_going)
        return self.pacer

    async def _measure(self, goal: Goal, final: bool) -> Summary:
        from folkmoot.measuring.round import measure_round

        if self._standings.counts()["pending"] or not len(self._standings):
            return await self.summary()
        ids, see = [id for id, _ in self._standings], self._standings.see
        return await self.summary(
            *await measure_round(self.rows, ids, see, goal, self._limits.reviews, final)
        )
