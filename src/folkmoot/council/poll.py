"""Ask agents in parallel, under one deadline, and turn whatever each does into a ballot."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection

from folkmoot import telemetry
from folkmoot.agents.comparing import Lineup
from folkmoot.agents.protocol import Request
from folkmoot.council.panel import Member
from folkmoot.errors import AgentError
from folkmoot.masking import mask_text
from folkmoot.models import Ballot, Failure, Vote, unchecked

log = logging.getLogger(__name__)

_TIMEOUT = Failure(
    cause="timeout",
    message="No vote before the case's deadline.",
    fix="Raise the council's deadline, or check that the agent answers.",
)
_new_ballot = unchecked(Ballot)


class Poll:
    """`next()` hands over the ballots that have come in; `open` says that more are to come.

    Agents in `reserve` are asked only when summoned.
    """

    def __init__(self, turns: list[tuple[Member, Request]], deadline: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._deadline = deadline
        self._unasked = turns[::-1]
        self._awaited = {turn[0].name: turn for turn in turns}
        self._arrived: list[Ballot] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._wake: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.closed = False
        self.reserve: dict[str, tuple[Member, Request]] = {}

    def hold_back_all_but(self, names: Collection[str]) -> None:
        self.reserve = {name: self._awaited.pop(name) for name in list(self._awaited) if name not in names}
        self._unasked = [turn for turn in self._unasked if turn[0].name not in self.reserve]

    def summon(self, names: Collection[str]) -> None:
        for name in sorted(names):
            self._awaited[name] = turn = self.reserve.pop(name)
            self._unasked.append(turn)

    def skipped(self) -> tuple[Ballot, ...]:
        return tuple(
            Ballot(agent=member.name, version=member.version, state="skipped", weight=member.seat.weight)
            for member, _ in self.reserve.values()
        )

    @property
    def waiting(self) -> bool:
        return bool(self._awaited)

    @property
    def open(self) -> bool:
        return bool(self._awaited or self._arrived)

    async def next(self) -> list[Ballot]:
        # A task costs more than an agent that answers at once. So one task goes from agent to agent, and
        # only if one of them makes it wait do the rest get a task each.
        if self._unasked:
            self._tasks.append(self._loop.create_task(self._ask()))
            await asyncio.sleep(0)
        if self._unasked:
            self._tasks += [self._loop.create_task(self._ask()) for _ in self._unasked]
            await asyncio.sleep(0)
        if self._awaited and not self._timer:
            self._timer = self._loop.call_at(self._deadline, self.close)
        if self._awaited and not self._arrived:
            self._wake = self._loop.create_future()
            if self.reserve:
                # A slow agent must not use up the time of those that have yet to be asked.
                await asyncio.wait([self._wake], timeout=(self._deadline - self._loop.time()) / 3)
                if not self._wake.done():
                    self.summon(self.reserve)
                    return await self.next()
            await self._wake
        arrived, self._arrived = self._arrived, []
        return arrived

    def close(self) -> None:
        """Time out whoever has not answered. An agent that ignores cancellation is not waited for."""
        self.closed = True
        if self._timer:
            self._timer.cancel()
        if self._awaited:
            self._unasked.clear()
            for task in self._tasks:
                task.cancel()
            for member, request in list(self._awaited.values()):
                self._cast(member, request, None, _TIMEOUT)

    async def _ask(self) -> None:
        while self._unasked:
            member, request = self._unasked.pop()
            if request.item.private:  # every call to an agent passes here, in a debate too
                request.item = request.item.replace(private=None)
            lineup = Lineup(request) if request.item.compare else None
            if lineup:
                request = lineup.request()
                self._awaited[member.name] = member, request  # a timeout must find what it has been charged
            try:
                if telemetry.active:
                    vote = await telemetry.active.turn(member.agent, request, _checked)
                else:
                    vote = _checked(await member.agent.vote(request), request)
            except (Exception, asyncio.CancelledError) as error:
                # An agent can raise CancelledError of its own accord; that too is a failure, not a hang.
                if member.name in self._awaited:
                    failure = _failure(error)
                    log.warning("Agent %r failed on case %r: %s", member.name, request.item.id, failure.cause)
                    self._cast(member, request, None, failure)
            else:
                if lineup:
                    vote = lineup.restored(vote)
                self._cast(member, request, vote, None, lineup.order if lineup else None)

    def _cast(
        self,
        member: Member,
        request: Request,
        vote: Vote | None,
        failure: Failure | None,
        order: tuple[str, ...] | None = None,
    ) -> None:
        if self._awaited.pop(member.name, None) is None:
            return
        self._arrived.append(
            _new_ballot(
                agent=member.name,
                version=member.version,
                state="failed" if vote is None else "abstained" if vote.position is None else "voted",
                weight=member.seat.weight,
                vote=vote,
                failure=failure,
                usage=request.usage,
                order=order,
            )
        )
        if self._wake and not self._wake.done():
            self._wake.set_result(None)


def _checked(vote: object, request: Request) -> Vote:
    if not isinstance(vote, Vote):
        raise AgentError(f"It returned a {type(vote).__name__}.", cause="invalid", fix="Return a Vote.")
    if vote.position is None:
        return vote
    position = request.item.match(vote.position)
    if position is None:
        raise AgentError(
            f"{vote.position[:80]!r} is not one of the options.",
            cause="invalid",
            fix="Vote for one of the item's options, or for None to abstain.",
        )
    return vote if position is vote.position else vote.replace(position=position)


def _failure(error: BaseException) -> Failure:
    if isinstance(error, AgentError):
        cause, message, fix = error.cause, str(error), error.fix
    else:
        cause, message, fix = "error", f"{type(error).__name__}: {error}".removesuffix(": "), ""
    message = mask_text(message.encode(errors="replace").decode())[:2000]
    return Failure(cause=cause or "error", message=message, fix=mask_text(fix))
