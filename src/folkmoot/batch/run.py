"""A run: every item's votes first, then rounds of answers until the rest can be decided."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, cast

from folkmoot.batch.answers import Answering, store_answers
from folkmoot.batch.digests import digest, items_digest, panel_digest
from folkmoot.batch.display import Progress, notebook_progress
from folkmoot.batch.inputs import checked_pages, is_frame
from folkmoot.batch.results import Result, Summary
from folkmoot.batch.source import Source
from folkmoot.batch.standings import Standings
from folkmoot.batch.start import Calling, Start
from folkmoot.council.panel import Panel
from folkmoot.errors import ConfigError, ConflictError, InputError
from folkmoot.measuring.goal import Goal
from folkmoot.models import Case, Item
from folkmoot.operations.base import CouncilBase, runtime_of
from folkmoot.operations.runtime import Runtime
from folkmoot.policies.guards import rule_problems
from folkmoot.ranges import NON_NEGATIVE, POSITIVE_INT, Range
from folkmoot.runs.deferring import is_deferred
from folkmoot.runs.estimate import Estimate, Estimator, require_prices
from folkmoot.runs.rounds import ReviewRound
from folkmoot.runs.rows import RunRows
from folkmoot.runs.spend import PER_DOLLAR, dollars, units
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
            concurrency = POSITIVE_INT.check("concurrency", concurrency)
            wait = NON_NEGATIVE.check("wait", wait)
        except ConfigError as error:  # these are arguments of one job, not the council's settings
            raise InputError(str(error)) from None
        self.name = name
        self._council = council
        self._store = built_in(council.store, "runs")
        arbiter = [council.debate.arbiter] if council.debate and council.debate.arbiter else []
        self._calling = Calling([*council.agents, *arbiter], concurrency, wait, keep_going)
        self._new_goal = Goal.given(measure, margin)
        self._standings = Standings(self._store, name)
        self._start: Start | None = None
        self._frame: FrameSource | None = None

    async def estimate(self, items: Iterable[Item] | Any, **columns: Any) -> Estimate:
        """What `decide` would call and cost, and the decisions that it would withdraw.

        It calls no agent and stores nothing.
        """
        items, _ = self._read(items, columns)
        runtime, (limits, goal) = await runtime_of(self._council), await self._in_force()
        rows = self._rows_for(runtime, limits, goal, dry_run=True)
        estimator, reopened = None, 0
        async for job in rows.jobs(self._pages(items, goal)):
            # A held row is not debated.
            estimator = estimator or Estimator(
                None if rows.holds else self._council.debate, self._council.tasks
            )
            if not job.done or (job.case and is_deferred(job.case)):
                seated, voters = rows.seated(job), job.voters
                estimator.add(job.item, [agent for agent in seated if agent.name not in voters], seated)
            reopened += bool(job.earlier) and job.earlier[-1].decision is not None
        estimate = (estimator or Estimator(None, self._council.tasks)).result(len(rows.case_ids))
        return estimate.replace(reopened=reopened, max_cost=dollars(limits.cap), spent=await self._cost())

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
        runtime, (limits, goal) = await runtime_of(self._council), await self._in_force()
        if limits.cap is not None:
            require_prices(self._calling.agents)
        input = self._digest(items, runtime.panel, goal)
        start = self._start = self._start_on(runtime, limits, goal)
        self._frame = frame
        await self._store.runs.start(self.name, limits)
        if goal:
            await goal.save(self._store, self.name)
        async with notebook_progress(self.progress, len(items) if isinstance(items, Sized) else None):
            resumed = input and await start.resume(input)
            if not (resumed or await start.get_votes(self._pages(items, goal), input)):
                return await start.summary()
            return await start.hold_round(final, self._completed(items) if input else None)

    async def next_round(self, *, final: bool = False) -> Summary:
        """Judge the rows in review again after some answers, and queue the next ones.

        No agent is called, unless the policy saves calls and some rows now need their votes.
        `final` says that no more answers will come, so that all that the evidence allows is decided.
        A run that has not been given its items goes on with the rows of its last start.
        """
        return await (await self._catch_up()).next_round(final)

    async def reveal(self, *, actor: str | None = None) -> None:
        """Show the votes of all rows in review. Their answers will then not count as blind."""
        rows = (await self._catch_up()).rows
        await ReviewRound(rows, self._standings.in_review(), self._standings.see).reveal(actor)

    async def queue(self) -> list[Case]:
        """This run's cases that wait for a person, as a reviewer may see them."""
        rows = (await self._catch_up()).rows
        pages = rows.pages([id for id, result in self._standings if result.queued])
        return [case.for_reviewer() async for page in pages for case in page if case.status == "review"]

    async def queue_frame(self) -> Any:
        """The frame's rows that wait for a person, without their votes, for `answer` to take back.

        If this object has not been given the frame, the rows are made from the stored cases.
        """
        from folkmoot.batch.queue_frames import from_cases

        queue = await self.queue()
        if self._frame is None:
            return from_cases(queue)
        return self._frame.to_answer((id for id, _ in self._standings), [case.id for case in queue])

    async def answer(self, frame: Any, *, reviewer: str, column: str | None = None) -> int:
        """Store the answers in a frame from `queue_frame`, and return how many were new.

        Rows with no answer are passed over. If any answer is not valid, none is stored. `column` names the
        column of answers, if it is not the one that `queue_frame` added.
        """
        if not is_frame(frame):
            raise InputError(f"Give the data frame from `queue_frame()`; got a {type(frame).__name__}.")
        from folkmoot.batch.queue_frames import answers_in

        await self._catch_up()
        rows = answers_in(frame, self._frame, column)
        return len(await store_answers(cast("Answering", self._council), rows, reviewer, "the frame"))

    def results(self) -> Iterator[tuple[str, Result]]:
        """Each item's case id and result, in the order of the items.

        They are as the store has them now or, once the council is closed, as it had them then.
        """
        self._standings.refresh_now()
        return iter(self._standings)

    def to_frame(self, *, votes: bool = False) -> Any:
        """The frame that `decide` was given, with the `results`. `votes` adds a column for each agent."""
        if self._frame is None or not self._standings.known:
            raise ConflictError(
                "This run has not been through a data frame. Call `decide(frame, options=...)` first; "
                "it asks for no vote twice."
            )
        self._standings.refresh_now()
        agents = [agent.name for agent in self._council.agents] if votes else []
        return self._frame.with_results(self._standings.with_positions(), agents)

    async def progress(self) -> Progress:
        start, cost = self._start, await self._cost()
        if start is None:
            return Progress(0, 0, cost, None)
        return Progress(start.done, start.heard, cost, start.pacer.paused if start.pacer else None)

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

    def _digest(self, items: Iterable[Item], panel: Panel, goal: Goal | None) -> str | None:
        """None for items that can be read only once. The faults of others show before money is spent."""
        if isinstance(items, Source):
            return digest(items.digest(), panel_digest(panel), goal)
        if isinstance(items, Sized) and not isinstance(items, Iterator):
            return digest(items_digest(self._pages(items, goal)), panel_digest(panel), goal)
        return None

    def _completed(self, items: Iterable[Item]) -> Iterator[Item]:
        return chain.from_iterable(checked_pages(items, self._council))

    def _pages(self, items: Iterable[Item], goal: Goal | None) -> Iterator[list[Item]]:
        pages = checked_pages(items, self._council)
        return goal.checked(pages) if goal else pages

    async def _in_force(self) -> tuple[Limits, Goal | None]:
        """The limits and the goal that the run had, but for those that it has been given anew."""
        goal = await self._new_goal.in_force(self._store, self.name)
        return (await self._store.runs.limits(self.name))._replace(**self._new_limits), goal

    def _rows_for(
        self, runtime: Runtime, limits: Limits, goal: Goal | None, dry_run: bool = False
    ) -> RunRows:
        hold = limits.reviews is not None
        return RunRows(runtime, self.name, hold=hold, measuring=goal is not None, dry_run=dry_run)

    def _start_on(self, runtime: Runtime, limits: Limits, goal: Goal | None) -> Start:
        self._standings.measuring = goal is not None
        self._standings.follow(runtime)
        return Start(self._rows_for(runtime, limits, goal), self._standings, limits, goal, self._calling)

    async def _catch_up(self) -> Start:
        """Bring the results up to date, from the store alone if this object has not been given the items."""
        runtime = await runtime_of(self._council)
        if self._start and self._standings.known:
            await self._standings.refresh()
            return self._start
        limits, goal = await self._in_force()
        start = self._start_on(runtime, limits, goal)
        if self._start or not await start.resume():
            raise ConflictError(
                f"Run {self.name!r} does not know its items yet. Call `decide(items)` first, or give its "
                "`folkmoot run` command again."
            )
        if self._new_limits:
            await self._store.runs.start(self.name, limits)
        self._start = start
        return start

    async def _cost(self) -> float:
        return await self._store.runs.spent(self.name) / PER_DOLLAR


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
