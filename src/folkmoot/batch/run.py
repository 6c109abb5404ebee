"""A run: every item's votes first, then rounds of answers until the rest can be decided."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Literal, NamedTuple

from folkmoot.agents.protocol import Agent
from folkmoot.batch.estimate import Estimate, Estimator, require_prices, unpriced
from folkmoot.batch.pacing import Pacer
from folkmoot.batch.results import NOT_ASKED, Result, Summary, result_of
from folkmoot.errors import ConfigError, ConflictError, InputError
from folkmoot.models import Case, Item
from folkmoot.operations.base import CouncilBase, runtime_of
from folkmoot.policies.guards import rule_problems
from folkmoot.policies.protocol import Plan
from folkmoot.ranges import NON_NEGATIVE, POSITIVE_INT, Range
from folkmoot.runs.editions import last_decision
from folkmoot.runs.holding import pools
from folkmoot.runs.recognition import PAGE
from folkmoot.runs.rounds import ReviewRound
from folkmoot.runs.rows import Job, RunRows
from folkmoot.runs.spend import PER_DOLLAR, units
from folkmoot.store.runs import Limits
from folkmoot.store.sql import built_in

MAX_ID = 180
_NAME = re.compile(r"[\w.-]{1,64}")
_REVIEWS = Range(int, 'a whole number from 0 to a billion, or "unlimited"', ge=0, le=10**9)
_COST = Range(float, 'a number of dollars from 0 to a billion, or "unlimited"', ge=0, le=10**9)


class Progress(NamedTuple):
    """`heard` counts the rows of this start, and `done` those of all. `paused` says what it waits for."""

    done: int
    heard: int
    cost: float
    paused: str | None


class Run:
    """Decides many items as one job. A `Run` of the same name on the same store goes on where it stopped.

    `reviews` and `max_cost` are stored with the run, and stand until a start gives others or "unlimited".

    Args:
        council: Its agents vote, and its policy judges.
        name: Keeps this run's cases apart from all others: the case of item 7 is "NAME:7".
        reviews: How many answers people will give in all. A new run asks for as many as it takes.
        max_cost: US dollars that all starts together may spend.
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
        self._keep_going = keep_going
        self._pacer: Pacer | None = None
        self._reset()

    def _reset(self) -> None:
        self._results: dict[str, Result] = {}
        self._earlier: dict[str, str] = {}
        self._just_queued: set[str] = set()
        self._done = self._heard = 0

    async def estimate(self, items: Iterable[Item]) -> Estimate:
        """What `decide` would call and cost. It calls no agent and stores nothing."""
        runtime, limits = await runtime_of(self._council), await self._limits_in_force()
        rows = RunRows(runtime, self.name, hold=limits.reviews is not None, dry_run=True)
        estimator = None
        async for job in rows.jobs(_pages(items, self._council)):
            # A held row is not debated.
            estimator = estimator or Estimator(
                None if rows.holds else self._council.debate, self._council.tasks
            )
            if not job.done:
                seated, voters = rows.seated(job), job.voters
                estimator.add(job.item, [agent for agent in seated if agent.name not in voters], seated)
        estimate = (estimator or Estimator(None, self._council.tasks)).result(len(rows.case_ids))
        return estimate.replace(max_cost=_dollars(limits.cap), spent=await self._cost())

    async def rule_problems(self, items: Iterable[Item]) -> list[str]:
        """A sentence for each rule that cannot be checked on some of these items, or applies to none."""
        rules = (await runtime_of(self._council)).runner.judge.rules
        return rule_problems(rules, chain.from_iterable(_pages(items, self._council)))

    async def decide(self, items: Iterable[Item], *, final: bool = False) -> Summary:
        """Get the votes that are missing, then hold a round. Items without an id are known by content."""
        runtime, limits = await runtime_of(self._council), await self._limits_in_force()
        if limits.cap is not None:
            require_prices(self._agents())
        if isinstance(items, Collection):  # it can be read twice, so its faults show before money is spent
            for _ in _pages(items, self._council):
                pass
        self._reset()
        self._limits = limits
        self._rows = RunRows(runtime, self.name, hold=limits.reviews is not None)
        await self._store.runs.start(self.name, limits)
        pacer = self._pacer = Pacer(self._rows, self._on_heard, self._wait, self._keep_going)
        jobs = self._jobs(items)
        await pacer.hear(jobs, self._concurrency)
        async for _ in jobs:  # the rows that a stop left unread are results too
            pass
        self._results = {id: self._results[id] for id in self._rows.case_ids}
        if pacer.stopped and not pacer.capped:
            return await self._summary(None)
        return await self._round(final, self._just_queued)

    async def next_round(self, *, final: bool = False) -> Summary:
        """Judge the rows in review again after some answers, and queue the next ones. No agent is called.

        `final` says that no more answers will come, so that all that the evidence allows is decided.
        """
        async for case in self._cases([id for id, result in self._results.items() if result.queued]):
            self._see(case)
        return await self._round(final, set())

    async def reveal(self, *, actor: str | None = None) -> None:
        """Show the votes of all rows in review. Their answers will then not count as blind."""
        await ReviewRound(self._started(), self._in_review(), self._see).reveal(actor)

    async def queue(self) -> list[Case]:
        """This run's cases that wait for a person, as a reviewer may see them."""
        cases = self._cases([id for id, result in self._results.items() if result.queued])
        return [case.for_reviewer() async for case in cases if case.status == "review"]

    def results(self) -> Iterator[tuple[str, Result]]:
        """Each item's case id and result as of the last round, in the order of the items."""
        return iter(self._results.items())

    async def progress(self) -> Progress:
        paused = self._pacer.paused if self._pacer else None
        return Progress(self._done, self._heard, await self._cost(), paused)

    async def _limits_in_force(self) -> Limits:
        """The limits that the run had, but for those that it has been given anew."""
        return (await self._store.runs.limits(self.name))._replace(**self._new_limits)

    async def _jobs(self, items: Iterable[Item]) -> AsyncIterator[Job]:
        async for job in self._rows.jobs(_pages(items, self._council)):
            if job.case and job.done:
                self._done += 1
                self._see(job.case)
                continue
            self._results[job.item.id] = NOT_ASKED
            if not job.case and (decision := last_decision(job.earlier)) is not None:
                self._earlier[job.item.id] = decision
            yield job

    def _on_heard(self, case: Case) -> None:
        self._done += 1
        self._heard += 1
        self._see(case)
        if case.standing == "review":
            self._just_queued.add(case.id)

    def _see(self, case: Case) -> None:
        self._results[case.id] = result_of(case)

    async def _round(self, final: bool, fresh: set[str]) -> Summary:
        rows, room = self._started(), None
        if self._limits.reviews is not None:
            answered = sum(result.status == "resolved" for result in self._results.values())
            queued = sum(result.queued for result in self._results.values())
            room = max(0, self._limits.reviews - answered - queued)
            final = final or not (room or queued)
        if pools(rows.policy):
            ids = [id for id, result in self._results.items() if result is not NOT_ASKED]
        else:  # what was judged a moment ago would be judged the same
            ids = [id for id in self._in_review() if id not in fresh]
        return await self._summary(
            await ReviewRound(rows, ids, self._see).judge(0 if final else room, final=final)
        )

    async def _summary(self, plan: Plan | None) -> Summary:
        counts = Counter("queued" if result.queued else result.status for result in self._results.values())
        plan = plan or Plan([], [], counts["queued"] + counts["review"], False, None, None)
        return Summary(
            name=self.name,
            rows=len(self._results),
            decided=counts["decided"],
            resolved=counts["resolved"],
            queued=counts["queued"],
            held=counts["review"],
            pending=counts["pending"],
            withdrawn=counts["cancelled"] + counts["expired"] + counts["erased"],
            changed=sum(
                self._results[id].decision != was for id, was in self._earlier.items() if id in self._results
            ),
            cost=await self._cost(),
            unpriced=tuple(agent.name for agent in unpriced(self._agents())),
            answers_needed=plan.answers_needed,
            out_of_reach=plan.out_of_reach,
            error=plan.error,
            error_bound=plan.error_bound,
            stopped=self._pacer.stopped if self._pacer else None,
            max_cost=_dollars(self._limits.cap),
            reviews=self._limits.reviews,
        )

    async def _cases(self, ids: list[str]) -> AsyncIterator[Case]:
        async for page in self._started().pages(ids):
            for case in page:
                yield case

    def _in_review(self) -> list[str]:
        return [id for id, result in self._results.items() if result.status == "review"]

    def _started(self) -> RunRows:
        if self._pacer is None:
            raise ConflictError("This run does not know its items yet. Call `decide(items)` first.")
        return self._rows

    def _agents(self) -> tuple[Agent, ...]:
        agents, debate = self._council.agents, self._council.debate
        return (*agents, debate.arbiter) if debate and debate.arbiter else agents

    async def _cost(self) -> float:
        return await self._store.runs.spent(self.name) / PER_DOLLAR


def _pages(items: Iterable[Item], council: CouncilBase) -> Iterator[list[Item]]:
    """The items, checked and with their tasks' options, a page at a time."""
    ids: set[str] = set()
    policies: dict[int, str | None] = {}
    source, count = iter(items), 0
    while page := list(islice(source, PAGE)):
        for item in page:
            count += 1
            if not isinstance(item, Item):
                raise InputError(f"Item {count} is a {type(item).__name__}, not an Item(id, text, options).")
            key = item.id if "id" in item.model_fields_set else str(count)
            if len(key) > MAX_ID:
                raise InputError(f"The id of item {count} is over {MAX_ID} characters. Shorten it.")
            if key in ids:
                raise InputError(f"Item {count} has the id {key!r}, as an earlier item does. Change one.")
            ids.add(key)
        for task in {item.task for item in page}:
            own = council.tasks.require(task).policy if task else None
            policies[id(council.policy if own is None else own)] = task
        if len(policies) > 1:
            tasks = " and ".join(
                sorted(f"task {task!r}" if task else "no task" for task in policies.values())
            )
            raise InputError(
                f"A run has one policy, but the rows with {tasks} differ. Give each its own run."
            )
        yield [council.tasks.complete(item) for item in page]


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
