"""Take a case from its item to its verdict, once, however many callers and processes ask."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from folkmoot import telemetry
from folkmoot.agents.debate import DebateRules
from folkmoot.agents.protocol import Request
from folkmoot.council.debate import Debater
from folkmoot.council.interruptions import TRIES_TOGETHER, give_up
from folkmoot.council.panel import Member, Panel
from folkmoot.council.poll import Poll
from folkmoot.council.recorder import Recorder, event, now, unchecked_event
from folkmoot.council.text_learner import TextLearner
from folkmoot.errors import ConfigError, ConflictError
from folkmoot.events import Change, Event, Kind, begin, merge
from folkmoot.models import Ballot, Case, Failure, Item, Transcript
from folkmoot.policies.guards import without_unread
from folkmoot.policies.judge import Judge

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
# The further fields of a "submitted" event when the caller gives none, so that there is nothing to validate.
_ANONYMOUS = {"actor": None}

_Scores = dict[str, float] | None

_UNSEATED = Failure(
    cause="unseated",
    message="This agent no longer sits on the case, so its vote does not count.",
    fix="Answer the case, or seat the agent again under this name and retry.",
)


@dataclass(slots=True)
class _Flight:
    """A case that this process is working on, and the callers that wait for it."""

    item: Item
    waiters: list[asyncio.Future[Case]]
    poll: Poll | None = None
    stopped: bool = False


class RowHook(Protocol):
    """What the runner calls for a case that is a row of a run."""

    def before_calls(self, case: Case) -> None:
        """Called in the task that is about to ask the agents."""

    def after_votes(self, case: Case, ballots: tuple[Ballot, ...], in_queue: bool) -> Event | None:
        """The event that holds or decides the case, or None to judge it like any other."""


class Runner:
    def __init__(
        self,
        recorder: Recorder,
        panel: Panel,
        judge: Judge,
        text: TextLearner,
        rows: RowHook,
        deadline: float,
        concurrency: int,
        debate: DebateRules | None = None,
    ) -> None:
        self._recorder = recorder
        self._panel = panel
        self.judge = judge
        self.text = text
        self._debater = Debater(recorder, panel, debate)
        self._order_seed = judge.draw("order", "")
        self._deadline = deadline
        self._concurrency = concurrency
        self._slots = asyncio.Semaphore(concurrency)
        self._in_background = 0
        self._alone = asyncio.Lock()
        self._flights: dict[str, _Flight] = {}
        self._rows = rows

    async def decide(self, item: Item, **opening: Any) -> Case:
        """Run a new item. For a known one, wait for whoever runs it, and take over if they die.

        `opening` holds further fields of the "submitted" event.
        """
        while (flight := self._flights.get(item.id)) and not item.same_as(flight.item):
            if await self._recorder.store.get(item.id):
                await self._stored(item)  # raises, unless it is the other caller's item that differs
            await asyncio.sleep(0.001)
        case = await self._start(item, None, *self._opening(item, **opening))
        while case.status == "pending":
            if abandoned := await self._recorder.store.abandoned(1, item.id):
                case = await self.resume(abandoned[0], "resumed")
            else:
                await asyncio.sleep(_POLL_SECONDS)
                case = await self._recorder.get(item.id)
        return case

    async def submit(self, item: Item, **opening: Any) -> Case:
        """Store an item, and leave it to run in the background."""
        return await self._recorder.shielded(self._submit(item, **opening))

    async def _submit(self, item: Item, **opening: Any) -> Case:
        change = await self._recorder.record(None, *self._opening(item, **opening))
        if change is None:
            return await self._stored(item)
        self._run_later(change)
        return change.case

    async def hand_over(
        self, item: Item, enqueue: Callable[[Event, Case], Awaitable[int | None]], **opening: Any
    ) -> Case:
        """Store an item for another process to run."""
        first, case = self._opening(item, **opening)
        return case if await enqueue(first, case) else await self._stored(item)

    async def resume(self, case: Case, kind: Kind, actor: str | None = None) -> Case:
        """Lease a stored case to this process, and ask the agents that have not voted."""
        self.require_agents()
        return await self._start(case.item, case, event(kind, case.id, actor=actor), None)

    async def recover(self) -> bool:
        """Take over some of the cases that dead processes left pending. Says whether there were any."""
        abandoned = await self._recorder.store.abandoned(self._concurrency) if self._panel.members else []
        # A case that has to wait for its turn cannot be what kills this process, so that is not yet a try.
        free = self._concurrency - self._in_background
        steps = [
            (case, event("resumed", case.id, attempt=None if place < free else "queued"))
            for place, case in enumerate(abandoned)
        ]
        taken = await asyncio.gather(*[self._recorder.record(*step) for step in steps])
        for change in filter(None, taken):
            log.info("Resuming case %r, which its process left pending", change.case.id)
            self._run_later(change)
        return bool(abandoned)

    def stop(self, case_id: str) -> None:
        """Stop paying for a case that has been cancelled."""
        if flight := self._flights.get(case_id):
            flight.stopped = True
            if flight.poll:
                flight.poll.close()

    def require_agents(self) -> None:
        if not self._panel.members:
            raise ConfigError("This council has no agents, so it can only read and answer cases. Add some.")

    def _opening(self, item: Item, objection: str | None = None, **more: Any) -> tuple[Event, Case]:
        """A case's first event. An `objection` sends the case to review, as a rule would."""
        self.require_agents()
        judge = self.judge
        seated, everyone = self._panel.seat(item)
        holders = tuple([member.name for member in seated if member.seat.veto]) if judge.vetoes else ()
        guards = judge.guards(item, holders, in_run=bool(more.get("run")))
        if objection:
            guards = guards.replace(objection=f"{objection} {guards.objection or ''}".strip())
        make = unchecked_event if more == _ANONYMOUS else Event
        first = make(
            kind="submitted",
            case_id=item.id,
            at=now(),
            item=without_unread(judge.rules, item),
            seated_everyone=everyone or None,
            guards=guards,
            **more,
        )
        return first, begin(first, os.urandom(16).hex())

    async def _stored(self, item: Item) -> Case:
        case = await self._recorder.get(item.id)
        if case.erased:
            raise ConflictError(f"Case {item.id!r} was erased, and its id cannot be used again.")
        if case.history:
            raise ConflictError(f"Case {item.id!r} holds an item of history. Give this one a new id.")
        if not item.same_as(case.item):
            raise ConflictError(f"Case {item.id!r} already holds another item. Give this one a new id.")
        return case

    def _start(self, item: Item, before: Case | None, step: Event, case: Case | None) -> asyncio.Future[Case]:
        """Join the run of this item, starting it if need be. A caller that gives up does not stop it."""
        waiter: asyncio.Future[Case] = self._recorder.loop.create_future()
        if flight := self._flights.get(item.id):
            flight.waiters.append(waiter)
        else:
            flight = self._flights[item.id] = _Flight(item, [waiter])
            # Nobody is told of the lease, so it can share the verdict's wait for the disk.
            self._recorder.spawn(
                self._run(flight, self._recorder.record(before, step, case, False)), flight.waiters
            )
        return waiter

    def _run_later(self, leased: Change) -> None:
        flight = _Flight(leased.case.item, [])
        self._in_background += 1
        self._recorder.spawn(self._run_in_turn(flight, leased), flight.waiters)

    async def _run_in_turn(self, flight: _Flight, leased: Change) -> Case:
        """Background cases take turns, and each one's deadline starts with its turn."""
        item = flight.item
        queued = self._slots.locked()

        async def still_ours() -> Change:
            if leased.event.attempt == "queued":
                started = await self._recorder.record(leased.case, event("resumed", item.id), sync=False)
                flight.stopped = started is None
                return started or leased
            if queued:  # it may have been cancelled in the meantime
                flight.stopped = (await self._recorder.get(item.id)).revision != leased.case.revision
            return leased

        async with self._slots:
            while item.id in self._flights:  # a caller is finding out that the id is taken
                await asyncio.sleep(0.001)
            self._flights[item.id] = flight
            try:
                return await self._run(flight, still_ours())
            finally:
                self._in_background -= 1

    async def _run(self, flight: _Flight, lease: Awaitable[Change | None]) -> Case:
        recorder, item = self._recorder, flight.item
        leased = None
        try:
            leased = await lease
            if leased and telemetry.active:
                judged = await telemetry.active.hearing(leased, self._hear(flight, leased))
            else:
                judged = leased and await self._hear(flight, leased)
        finally:
            del self._flights[item.id]
            if leased:
                recorder.store.release(item.id)
        if judged is None:
            return await self._stored(item)
        if flight.waiters and judged.case.standing == "review":
            recorder.reviews.add(judged.case)
        await recorder.announce(judged)
        return judged.case

    def _summon(self, poll: Poll, case: Case, arrived: list[Ballot], scores: _Scores) -> None:
        """Ask the agents that the policy wants next. Those that are always asked are heard first."""
        if not poll.waiting:
            ballots = merge(case.ballots, (*arrived, *poll.skipped()))
            wanted = self.judge.ask_next(case.item, ballots, case.guards, scores)
            poll.summon(poll.reserve.keys() & wanted)

    def _hear(self, flight: _Flight, leased: Change) -> Awaitable[Change | None]:
        """Take a leased case to its verdict. None if it was taken from us."""
        if leased.case.resumes < TRIES_TOGETHER or flight.stopped:
            return self._poll_and_judge(flight, leased)
        return self._try_alone(flight, leased.case)

    async def _try_alone(self, flight: _Flight, case: Case) -> Change | None:
        if case.tried_alone:
            log.warning("Case %r goes to review: each process that ran it has stopped", case.id)
            return await self._recorder.record(case, give_up(case, self._panel.seat(case.item)[0]))
        async with self._alone:
            last_try = await self._recorder.record(case, event("resumed", case.id, attempt="alone"))
            return last_try and await self._poll_and_judge(flight, last_try)

    async def _poll_and_judge(self, flight: _Flight, leased: Change) -> Change | None:
        recorder, case = self._recorder, leased.case
        if recorder.learning.seq < leased.seq:
            await recorder.learning.catch_up(leased.seq)
        # A case is scored once, before any vote. A run's rows are scored in its rounds.
        unscored = self.text.wanted and not (case.ballots or case.run)
        scores = await self.text.scores(case.item) if unscored else case.text_scores
        if flight.stopped:
            return None
        if case.run:
            self._rows.before_calls(case)
        deadline = recorder.loop.time() + self._deadline
        seed = f"{self._order_seed}/{case.id}"
        if case.verdict:  # judged already: its process died during the debate
            return await self._debater.run(flight, case, deadline, seed)
        polled = await self._poll(flight, case, deadline, seed, scores)
        if polled is None or flight.stopped:
            return None
        case, ballots = polled
        in_queue = leased.before is not None and leased.before.standing == "review"
        if case.run and (held := self._rows.after_votes(case, ballots, in_queue)):
            return await recorder.record(case, held)
        verdict, blind = self.judge.judge(case.item, ballots, case.guards, scores, own=leased.before is None)
        blind = blind and not case.votes_seen
        judged = unchecked_event(
            kind="decided" if verdict.automatic else "escalated",
            case_id=case.id,
            at=now(),
            ballots=ballots,
            text_scores=scores,
            verdict=verdict,
            blind=blind,
        )
        if self._debater.wanted(case.item, ballots, verdict, blind):
            contested = await recorder.record(case, judged.replace(kind="contested", debate=Transcript()))
            return contested and await self._debater.run(flight, contested.case, deadline, seed)
        return await recorder.record(case, judged)

    async def _poll(
        self, flight: _Flight, case: Case, deadline: float, seed: str, scores: _Scores
    ) -> tuple[Case, tuple[Ballot, ...]] | None:
        """The case and all its ballots. A vote that comes while others are still out is stored at once."""
        thrifty = self.judge.thrifty(case.item) is not None
        seated = self._panel.seat(case.item)[0]
        if case.ballots and (void := _unseated(case.ballots, {member.name for member in seated})):
            if (voided := await self._recorder.record(case, event("voted", case.id, ballots=void))) is None:
                return None
            case = voided.case
        arrived: list[Ballot] = []
        poll = flight.poll = Poll(_turns(case, seated, thrifty, deadline, seed), deadline)
        try:
            if thrifty:
                poll.hold_back_all_but(_always_asked(case, seated))
                self._summon(poll, case, arrived, scores)
            while poll.open:
                arrived = await poll.next()
                if poll.reserve and not poll.waiting and not poll.closed:
                    self._summon(poll, case, arrived, scores)
                if poll.open:
                    unlogged = None if case.text_scores else scores
                    step = event("voted", case.id, ballots=merge((), (*arrived,)), text_scores=unlogged)
                    if (voted := await self._recorder.record(case, step)) is None:
                        return None
                    case = voted.case
        finally:
            poll.close()
            flight.poll = None
        if poll.reserve:
            arrived += poll.skipped()
        return case, merge(case.ballots, (*arrived,))


def _turns(
    case: Case, seated: list[Member], thrifty: bool, deadline: float, seed: str
) -> list[tuple[Member, Request]]:
    """A request for each seated agent that has yet to vote.

    A failure stands until its agent is asked again, so a retry cannot shrink the panel.
    """
    item, turns = case.item, []
    stored = {ballot.agent: ballot for ballot in case.ballots}
    may_ask_skipped = thrifty or case.run  # a run's row may have waited without any votes
    for rank, member in enumerate(seated):
        last = stored.get(member.name)
        if last is None or last.state == "failed" or (last.state == "skipped" and may_ask_skipped):
            spent = last.usage if last else None
            turns.append((member, Request(item, deadline, seed, rank, spent, None, member.task)))
    return turns


def _always_asked(case: Case, seated: list[Member]) -> set[str]:
    """The agents whose calls a policy may not save: those that hold a veto, and those being retried."""
    failed = [ballot.agent for ballot in case.ballots if ballot.state == "failed"]
    holders = [member.name for member in seated if member.seat.veto]
    return {*failed, *holders, *((case.guards and case.guards.vetoes) or ())}


def _unseated(ballots: tuple[Ballot, ...], seated: set[str]) -> tuple[Ballot, ...]:
    """The votes of agents that no longer sit, as failures, so that a renamed agent never counts twice."""
    return tuple(
        ballot.replace(state="failed", vote=None, failure=_UNSEATED)
        for ballot in ballots
        if ballot.vote and ballot.agent not in seated
    )
