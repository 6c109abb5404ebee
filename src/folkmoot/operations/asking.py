"""Ask agents about items that are not live cases, at a run's pace and within a spend cap."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from folkmoot.agents.protocol import Request
from folkmoot.council.panel import Member
from folkmoot.council.poll import Poll
from folkmoot.council.recorder import event
from folkmoot.events import apply, begin, merge
from folkmoot.models import Ballot, Case, Item, Value
from folkmoot.operations.runtime import Runtime
from folkmoot.ranges import POSITIVE_INT, Range
from folkmoot.runs.estimate import Estimate, Estimator, require_prices
from folkmoot.runs.holding import hold, missed
from folkmoot.runs.pacing import Pacer
from folkmoot.runs.spend import PER_DOLLAR, SpendCap
from folkmoot.store.runs import Grant

_DOLLARS = Range(float, "an amount in US dollars, 0 or more", ge=0)
_OUTAGE_SECONDS = 600.0

Progress = Callable[[int, int], object]


class Lesson(Value):
    """What `learn` did with the `given` pairs.

    Attributes:
        learned: How many the agents were asked about in this call.
        known: How many were in the store already. `corrected` of those now have another label.
        cost: In US dollars, for the agents whose price is known.
        stopped: Why it ended early, if it did. The same call goes on from there.
        estimate: In a dry run, the calls that are still to be made.
    """

    given: int
    learned: int = 0
    known: int = 0
    corrected: int = 0
    calls: int = 0
    cost: float = 0.0
    stopped: str | None = None
    estimate: Estimate | None = None


class Question(NamedTuple):
    """An item, the members to ask about it, and the id of the case that will hold their votes."""

    case_id: str
    item: Item
    members: Sequence[Member]


@dataclass(slots=True)
class _Job:
    """A question on its way. `case` exists only in memory, and has the ballots so far."""

    question: Question
    case: Case | None = None

    @property
    def voters(self) -> set[str]:
        return {ballot.agent for ballot in (self.case.ballots if self.case else ()) if ballot.vote}


class _Purse:
    """The spend cap of one call. Unlike a run's, it is not stored."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._spent = self._reserved = 0

    def reserve(self, run: str, amount: int | None) -> asyncio.Future[Grant]:
        grant: asyncio.Future[Grant] = asyncio.get_running_loop().create_future()
        if amount is None or self._spent + amount > self._cap:
            grant.set_result("refused")
        elif self._spent + self._reserved + amount > self._cap:
            grant.set_result("wait")
        else:
            self._reserved += amount
            grant.set_result("granted")
        return grant

    def settle(self, run: str, reserved: int, cost: int) -> asyncio.Future[None]:
        self._reserved -= reserved
        self._spent += cost
        settled: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        settled.set_result(None)
        return settled


class Asking:
    """One pass over some questions.

    Attributes:
        stopped: Why the pass ended early, if it did: the spend cap, or an agent that keeps failing.
        calls, cost: What it has used. The cost is in US dollars, for the agents whose price is known.
    """

    def __init__(self, runtime: Runtime, deadline: float, max_cost: float | None, concurrency: int) -> None:
        self.stopped: str | None = None
        self.calls = 0
        self.cost = 0.0
        self._runtime = runtime
        self._deadline = deadline
        self._max_cost = _DOLLARS.check_optional("max_cost", max_cost)
        self._concurrency = POSITIVE_INT.check("concurrency", concurrency)
        self._cap: SpendCap | None = None

    def estimate(self, questions: Sequence[Question]) -> Estimate:
        estimator = Estimator(None, self._runtime.panel.tasks)
        for _, item, members in questions:
            estimator.add(item, [member.agent for member in members], ())
        return estimator.result(len(questions)).replace(max_cost=self._max_cost)

    async def ask(
        self,
        questions: Sequence[Question],
        keep: Callable[[Question, tuple[Ballot, ...]], Awaitable[object]],
        progress: Progress | None,
    ) -> None:
        """Hand each question's ballots to `keep` in the order given, whichever agents finish first."""
        if self._max_cost is not None:
            agents = {member.name: member.agent for question in questions for member in question.members}
            require_prices(agents.values())
            self._cap = SpendCap(_Purse(round(self._max_cost * PER_DOLLAR)), agents.values())
        heard: dict[str, Case] = {}
        news = asyncio.Event()

        def note(case: Case) -> None:
            heard[case.id] = case
            news.set()

        async def jobs() -> AsyncIterator[_Job]:
            for question in questions:
                yield _Job(question)

        pacer = Pacer(self, note, _OUTAGE_SECONDS, keep_going=False)
        hearing = asyncio.create_task(pacer.hear(jobs(), self._concurrency))
        hearing.add_done_callback(lambda _: news.set())
        try:
            for done, question in enumerate(questions, 1):
                while question.case_id not in heard and not hearing.done():
                    news.clear()
                    await news.wait()
                if case := heard.pop(question.case_id, None):
                    await keep(question, case.ballots)
                    if progress:
                        progress(done, len(questions))
            await hearing
        finally:
            hearing.cancel()
            await asyncio.wait([hearing])
        self.stopped = pacer.stopped

    async def hear(self, job: _Job) -> Case:
        """Ask the members that have not yet answered this question. The pacer calls this."""
        case_id, item, members = job.question
        judge = self._runtime.runner.judge
        case = job.case or begin(event("submitted", case_id, item=item, run="unstored"), "")
        if self._cap:
            self._cap.pay_for(case.replace(id=item.id))
        settled = {ballot.agent for ballot in case.ballots} - missed(case.ballots).keys()
        spent = {ballot.agent: ballot.usage for ballot in case.ballots}
        deadline = self._runtime.recorder.loop.time() + self._deadline
        # An agent sees the options in the order that it would on a live case with this id.
        seed = f"{judge.draw('order', '')}/{item.id}"
        ranks = {member.name: rank for rank, member in enumerate(self._runtime.panel.seat(item)[0])}
        turns = [
            (
                member,
                Request(item, deadline, seed, ranks[member.name], spent.get(member.name), task=member.task),
            )
            for member in members
            if member.name not in settled
        ]
        poll = Poll(turns, deadline)
        arrived: list[Ballot] = []
        try:
            while poll.open:
                arrived += await poll.next()
        finally:
            poll.close()
        before, case = case, case.replace(ballots=merge(case.ballots, tuple(arrived)))
        self.calls += len(arrived)
        self.cost += _known_cost(case) - _known_cost(before)
        unfinished = hold(judge, case.replace(held=False), case.ballots)
        return apply(case, unfinished) if unfinished else case.replace(held=False)

    async def give_up(self, case: Case) -> Case:
        """An agent that fails on this item alone is recorded as having failed."""
        return case


def _known_cost(case: Case) -> float:
    return sum([ballot.usage.cost or 0.0 for ballot in case.ballots if ballot.usage])
