"""A run: every item's votes first, then rounds of answers until the rest can be decided."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sized
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, cast

from folkmoot.agents.protocol import Agent
from folkmoot.batch.answers import Answering, store_answers
from folkmoot.batch.digests import digest, items_digest, judging_digest, panel_digest
from folkmoot.batch.display import Progress as Progress
from folkmoot.batch.display import notebook_progress
from folkmoot.batch.inputs import checked_pages, is_frame
from folkmoot.batch.results import Result, Summary
from folkmoot.batch.source import Source
from folkmoot.batch.standings import Standings
from folkmoot.batch.voting import Voting
from folkmoot.council.panel import Panel
from folkmoot.errors import ConfigError, ConflictError, InputError
from folkmoot.measuring.bias import bias_in_run
from folkmoot.measuring.goal import Goal, Measured
from folkmoot.models import Case, Item
from folkmoot.operations.base import CouncilBase, runtime_of
from folkmoot.policies.guards import rule_problems
from folkmoot.policies.protocol import Plan
from folkmoot.ranges import NON_NEGATIVE, POSITIVE_INT, Range
from folkmoot.runs import forecasts
from folkmoot.runs.deferring import is_deferred
from folkmoot.runs.editions import last_decision
from folkmoot.runs.estimate import Estimate, Estimator, require_prices, unpriced
from folkmoot.runs.holding import pools
from folkmoot.runs.pacing import Pacer
from folkmoot.runs.rounds import ReviewRound
from folkmoot.runs.rows import Job, OpenCouncil, RunRows
from folkmoot.runs.spend import PER_DOLLAR, units
from folkmoot.store.runs import Limits
from folkmoot.store.sql import built_in

if TYPE_CHECKING:
    from folkmoot.batch.frames import FrameSource

_NAME = re.compile(r"[\w.-]{1,64}")
_REVIEWS = Range(int, 'a whole number from 0 to a billion, or "unlimited"', ge=0, le=10**9)
_COST = Range(float, 'a number of dollars from 0 to a billion, or "unlimited"', ge=0, le=10**9)


class Run:
    """Decides many items as one job. A `Run` of the same name on the same store goes on where it stopped.

    `reviews` and `max_cost` are stored with the run, and stand until a start gives others or "unlimited".

    Args:
        council: Its agents vote, and its policy judges.
        name: Keeps this run's cases apart from all others: the case of item 7 is "NAME:7".
        reviews: How many answers people will give in all. A new run asks for as many as it takes.
        max_cost: US dollars that all starts together may spend.
        measure: Each option's value. The run then finds the mean that people would have given, and decides no
            row alone. This is stored with the run, as is `margin`.
        margin: With `measure`, stop asking once the 95% interval reaches at most this far either way.
        concurrency: How many items are in flight.
        wait: Seconds to wait for an agent that is down.
        keep_going: Do not wait: judge each item on the votes that it got.
    """

    def __init__(
        self,
        council: CouncilBase,
        name: str,
        *,
        reviews: int | Literal["unlimited"] | None = None,
        max_cost: float | Literal["unlimited"] | None = None,
        measure: Mapping[str, float] | None = None,
        margin: float | None = None,
        concurrency: int = 32,
        wait: float = 600.0,
        keep_going: bool = False,
    ) -> None:
        if not isinstance(council, CouncilBase):
            raise InputError(
                f"Run(...) takes a Council; got a {type(council).__name__}. "
                f"With a BlockingCouncil, write `council.run({name!r})`, whose methods need no await."
            )
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(f"A run's name is 1 to 64 letters, digits, dots and hyphens; got {name!r}.")
        try:
            self._new_limits = _limits_given(reviews, max_cost)
            self._concurrency = POSITIVE_INT.check("concurrency", concurrency)
            self._wait = NON_NEGATIVE.check("wait", wait)
        except ConfigError as error:  # these are arguments of one job, not the council's settings
            raise InputError(str(error)) from None
        self.name = name
        self._council = council
        self._store = built_in(council.store, "runs")
        self._limits = Limits()
        self._new_goal = Goal.given(measure, margin)
        self._goal: Goal | None = None
        self._keep_going = keep_going
        self._pacer: Pacer | None = None
        self._standings = Standings(self._store, name)
        self._rows: RunRows | None = None
        self._frame: FrameSource | None = None
        self._reset()

    def _reset(self) -> None:
        self._earlier: dict[str, str] = {}
        self._just_queued: set[str] = set()
        self._done = self._heard = 0

    async def estimate(self, items: Iterable[Item] | Any, **columns: Any) -> Estimate:
        """What `decide` would call and cost. It calls no agent and stores nothing."""
        items, _ = self._read(items, columns)
        runtime, limits = await runtime_of(self._council), await self._limits_in_force()
        rows = self._rows_for(runtime, limits, dry_run=True)
        estimator = None
        async for job in rows.jobs(self._pages(items)):
            # A held row is not debated.
            estimator = estimator or Estimator(
                None if rows.holds else self._council.debate, self._council.tasks
            )
            if not job.done or (job.case and is_deferred(job.case)):
                seated, voters = rows.seated(job), job.voters
                estimator.add(job.item, [agent for agent in seated if agent.name not in voters], seated)
        estimate = (estimator or Estimator(None, self._council.tasks)).result(len(rows.case_ids))
        return estimate.replace(max_cost=_dollars(limits.cap), spent=await self._cost())

    async def rule_problems(self, items: Iterable[Item] | Any, **columns: Any) -> list[str]:
        """A sentence for each rule that cannot be checked on some of these items, or applies to none."""
        rules = (await runtime_of(self._council)).runner.judge.rules
        return rule_problems(rules, self._completed(self._read(items, columns)[0]))

    async def decide(self, items: Iterable[Item] | Any, *, final: bool = False, **columns: Any) -> Summary:
        """Get the votes that are missing, then hold a round. Items without an id are known by content.

        `items` may be a pandas or Polars frame. `columns` then say how to read it: `options`, `task`, `id`,
        `text`, `category`, `ignore` and `option_columns`, as for a `Source`, and `skip_invalid`.
        """
        items, frame = self._read(items, columns)
        runtime, limits = await runtime_of(self._council), await self._limits_in_force()
        if limits.cap is not None:
            require_prices(self._agents())
        input = self._digest(items, runtime.panel)
        self._reset()
        self._limits, self._frame, self._pacer = limits, frame, None
        self._rows = self._rows_for(runtime, limits)
        await self._store.runs.start(self.name, limits)
        if self._goal:
            await self._goal.save(self._store, self.name)
        async with notebook_progress(self.progress, len(items) if isinstance(items, Sized) else None):
            if input and await self._standings.load(input):
                self._done = len(self._standings)
                await self._find_policy(self._rows)
            else:
                pacer = await self._hear(self._rows, items, input)
                if pacer.stopped and not pacer.capped:
                    return await self._summary(None)
            return await self._round(final, self._just_queued, self._completed(items) if input else None)

    async def next_round(self, *, final: bool = False) -> Summary:
        """Judge the rows in review again after some answers, and queue the next ones.

        No agent is called, unless the policy saves calls and some rows now need their votes.
        `final` says that no more answers will come, so that all that the evidence allows is decided.
        A run that has not been given its items goes on with the rows of its last start.
        """
        await self._catch_up()
        if self._standings.deferred():
            self._pacer = None  # whatever stopped the votes may have passed
        return await self._round(final, set(), None)

    async def reveal(self, *, actor: str | None = None) -> None:
        """Show the votes of all rows in review. Their answers will then not count as blind."""
        await ReviewRound(await self._catch_up(), self._in_review(), self._standings.see).reveal(actor)

    async def queue(self) -> list[Case]:
        """This run's cases that wait for a person, as a reviewer may see them."""
        rows = await self._catch_up()
        pages = rows.pages([id for id, result in self._standings if result.queued])
        return [case.for_reviewer() async for page in pages for case in page if case.status == "review"]

    async def queue_frame(self) -> Any:
        """The frame's rows that wait for a person, without their votes, for `answer` to take back."""
        frame, queue = self._given_frame(), await self.queue()
        return frame.to_answer((id for id, _ in self._standings), [case.id for case in queue])

    async def answer(self, frame: Any, *, reviewer: str, column: str | None = None) -> int:
        """Store the answers in a frame from `queue_frame`, and return how many were new.

        Rows with no answer are passed over. If any answer is not valid, none is stored. `column` names the
        column of answers, if it is not the one that `queue_frame` added.
        """
        if not is_frame(frame):
            raise InputError(f"Give the data frame from `queue_frame()`; got a {type(frame).__name__}.")
        from folkmoot.batch.frames import answers_in

        rows = answers_in(frame, self._frame, column)
        new = await store_answers(cast("Answering", self._council), rows, reviewer, "the frame")
        await self._catch_up()
        return len(new)

    def results(self) -> Iterator[tuple[str, Result]]:
        """Each item's case id and result as of the last round, in the order of the items."""
        return iter(self._standings)

    def to_frame(self, *, votes: bool = False) -> Any:
        """The frame that `decide` was given, with the output's columns. `votes` adds one for each agent."""
        agents = [agent.name for agent in self._council.agents] if votes else []
        return self._given_frame().with_results(self._standings.with_positions(), agents)

    async def progress(self) -> Progress:
        paused = self._pacer.paused if self._pacer else None
        return Progress(self._done, self._heard, await self._cost(), paused)

    def _read(self, items: Any, columns: dict[str, Any]) -> tuple[Iterable[Item], FrameSource | None]:
        if is_frame(items):
            from folkmoot.batch.frames import FrameSource

            frame = FrameSource(items, self._council.tasks, **columns)
            return frame, frame
        if columns or not isinstance(items, Iterable):
            fix = (
                f"{min(columns)}= is for a data frame" if columns else "Give a data frame or a list of items"
            )
            raise InputError(f"{fix}; got a {type(items).__name__}. An Item has its own options.")
        return items, None

    def _digest(self, items: Iterable[Item], panel: Panel) -> str | None:
        """None for items that can be read only once. The faults of others show before money is spent."""
        if isinstance(items, Source):
            return digest(items.digest(), panel_digest(panel), self._goal)
        if isinstance(items, Sized) and not isinstance(items, Iterator):
            return digest(items_digest(self._pages(items)), panel_digest(panel), self._goal)
        return None

    def _completed(self, items: Iterable[Item]) -> Iterator[Item]:
        return chain.from_iterable(checked_pages(items, self._council))

    def _pages(self, items: Iterable[Item]) -> Iterator[list[Item]]:
        pages = checked_pages(items, self._council)
        return self._goal.checked(pages) if self._goal else pages

    def _rows_for(self, runtime: OpenCouncil, limits: Limits, *, dry_run: bool = False) -> RunRows:
        rows = RunRows(runtime, self.name, hold=limits.reviews is not None, dry_run=dry_run)
        rows.measuring = self._goal is not None
        return rows

    async def _limits_in_force(self) -> Limits:
        """The limits that the run had, but for those that it has been given anew. So too for its goal."""
        self._goal = await self._new_goal.in_force(self._store, self.name)
        return (await self._store.runs.limits(self.name))._replace(**self._new_limits)

    async def _hear(self, rows: RunRows, items: Iterable[Item], input: str | None) -> Pacer:
        """Find or open each row's case, and get the votes that it lacks."""
        await self._standings.clear()
        pacer = self._pacer = Pacer(rows, self._on_heard, self._wait, self._keep_going)
        jobs = self._jobs(rows, items)
        await pacer.hear(jobs, self._concurrency)
        async for _ in jobs:  # the rows that a stop left unread are results too
            pass
        self._standings.keep(rows.case_ids, input)
        return pacer

    async def _jobs(self, rows: RunRows, items: Iterable[Item]) -> AsyncIterator[Job]:
        async for job in rows.jobs(self._pages(items)):
            if job.case and job.done:
                self._done += 1
                self._standings.see(job.case)
                continue
            self._standings.expect(job.item.id)
            if not job.case and (decision := last_decision(job.earlier)) is not None:
                self._earlier[job.item.id] = decision
            yield job

    def _on_heard(self, case: Case) -> None:
        self._done += 1
        self._heard += 1
        self._standings.see(case)
        if case.standing == "review":
            self._just_queued.add(case.id)

    async def _catch_up(self) -> RunRows:
        """Bring the results up to date, from the store alone if this object has not been given the items."""
        runtime = await runtime_of(self._council)
        if self._rows and self._standings.known:
            await self._standings.refresh()
            return self._rows
        if self._rows or not await self._standings.load():
            raise ConflictError(
                f"Run {self.name!r} does not know its items yet. Call `decide(items)` first, or give its "
                "`folkmoot run` command again."
            )
        self._limits = await self._limits_in_force()
        if self._new_limits:
            await self._store.runs.start(self.name, self._limits)
        self._rows = self._rows_for(runtime, self._limits)
        await self._find_policy(self._rows)
        return self._rows

    async def _find_policy(self, rows: RunRows) -> None:
        """The rows have not been read, so the first stored case says which task's policy they have."""
        for id, _ in self._standings:
            if case := await self._store.get(id):
                rows.policy = rows.judge.policy_for(case.item.task)
                return

    async def _round(self, final: bool, fresh: set[str], items: Iterable[Item] | None) -> Summary:
        rows, standings, room = self._rows, self._standings, None
        assert rows
        voting = Voting(rows, standings, self._pacer_for_round, self._concurrency)
        if not (rows.defers or await voting.get_votes(standings.deferred())):
            return await self._summary(None)
        if self._goal:
            return await self._measure(rows, self._goal, final)
        if self._limits.reviews is not None:
            counts = standings.counts()
            room = max(0, self._limits.reviews - counts["resolved"] - counts["queued"])
            final = final or not (room or counts["queued"])
        if not pools(rows.policy):  # what was judged a moment ago would be judged the same
            round = ReviewRound(rows, [id for id in self._in_review() if id not in fresh], standings.see)
            return await self._summary(await round.judge(0 if final else room, final=final))

        # A plan reads every case. It would be the same again if the log and the settings are as it left them.
        settings = judging_digest(rows.judge, rows.policy, items), final, self._limits.reviews
        head = await self._store.last_seq()
        if settings[0] and standings.plan and standings.plan[0] == digest(settings, head):
            return await self._summary(standings.plan[1])
        plan, head_after = await voting.plan_round(0 if final else room, final, head)
        standings.plan = None
        if plan and head_after is not None:
            standings.plan = digest(settings, head_after), plan._replace(ask=[], decide=[])
        return await self._summary(plan)

    def _pacer_for_round(self) -> Pacer:
        """One that has stopped stays so, until the next start or the next round."""
        assert self._rows
        if not (self._pacer and self._pacer.stopped):
            if self._limits.cap is not None:
                require_prices(self._agents())
            self._pacer = Pacer(self._rows, self._standings.see, self._wait, self._keep_going)
        return self._pacer

    async def _measure(self, rows: RunRows, goal: Goal, final: bool) -> Summary:
        from folkmoot.measuring.round import measure_round

        if self._standings.counts()["pending"] or not len(self._standings):
            return await self._summary(None)
        ids, see = [id for id, _ in self._standings], self._standings.see
        return await self._summary(*await measure_round(rows, ids, see, goal, self._limits.reviews, final))

    async def _summary(self, plan: Plan | None, measured: Measured | None = None) -> Summary:
        await self._standings.save()
        if plan:
            await forecasts.save(self._store, self.name, plan.error, plan.error_bound)
        counts, earlier = self._standings.counts(), self._earlier
        plan = plan or Plan([], [], counts["queued"] + counts["review"], False, None, None)
        return Summary(
            name=self.name,
            rows=len(self._standings),
            decided=counts["decided"],
            resolved=counts["resolved"],
            queued=counts["queued"],
            held=counts["review"],
            pending=counts["pending"],
            withdrawn=counts["cancelled"] + counts["expired"] + counts["erased"],
            changed=sum(result.decision != earlier[id] for id, result in self._standings if id in earlier),
            cost=await self._cost(),
            unpriced=tuple(agent.name for agent in unpriced(self._agents())),
            answers_needed=plan.answers_needed,
            answers_range=plan.answers_range,
            out_of_reach=plan.out_of_reach,
            reachable=plan.reachable,
            error=plan.error,
            error_bound=plan.error_bound,
            stopped=self._pacer.stopped if self._pacer else None,
            max_cost=_dollars(self._limits.cap),
            reviews=self._limits.reviews,
            measuring=self._goal is not None,
            measured=measured,
            position_bias=await bias_in_run(self._store, [id for id, _ in self._standings]),
        )

    def _in_review(self) -> list[str]:
        return [id for id, result in self._standings if result.status == "review"]

    def _given_frame(self) -> FrameSource:
        if self._frame is None or not self._standings.known:
            raise ConflictError(
                "This run has not been through a data frame. Call `decide(frame, options=...)` first; "
                "it asks for no vote twice."
            )
        return self._frame

    def _agents(self) -> tuple[Agent, ...]:
        agents, debate = self._council.agents, self._council.debate
        return (*agents, debate.arbiter) if debate and debate.arbiter else agents

    async def _cost(self) -> float:
        return await self._store.runs.spent(self.name) / PER_DOLLAR


def _dollars(cap: int | None) -> float | None:
    return None if cap is None else cap / PER_DOLLAR


def _limits_given(
    reviews: int | Literal["unlimited"] | None, max_cost: float | Literal["unlimited"] | None
) -> dict[str, int | None]:
    """The fields of `Limits` that a start sets."""
    given: dict[str, int | None] = {}
    if reviews is not None:
        given["reviews"] = None if reviews == "unlimited" else _REVIEWS.check("reviews", reviews)
    if max_cost is not None:
        given["cap"] = None if max_cost == "unlimited" else units(_COST.check("max_cost", max_cost))
    return given
