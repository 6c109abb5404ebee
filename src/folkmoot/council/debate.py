"""A live debate on a case that is bound for review. It informs the reviewer and decides nothing.

All its state is in the case's events, so a process that takes the case over goes on from the last round.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from importlib import import_module
from typing import Protocol

from folkmoot.agents.debate import DebateRules
from folkmoot.agents.protocol import DebateTurn, Request, Seat
from folkmoot.council.panel import Member, Panel, check_identity
from folkmoot.council.poll import Poll
from folkmoot.council.recorder import Recorder, event
from folkmoot.errors import ConfigError
from folkmoot.events import Change, merge
from folkmoot.models import Ballot, Case, DebateEnd, Item, Transcript, Verdict, Vote, total_usage


class Flight(Protocol):
    """The runner's handle on a case, through which a cancellation stops the calls."""

    poll: Poll | None
    stopped: bool


def check_rules(debate: DebateRules | bool | None, panel: Panel) -> DebateRules | None:
    """The rules that a council's `debate` argument stands for."""
    if debate is None or isinstance(debate, bool):
        return DebateRules() if debate else None
    if not isinstance(debate, DebateRules):
        raise ConfigError(f"debate must be True or DebateRules(rounds=2); got {debate!r}.")
    if arbiter := debate.arbiter:
        check_identity(arbiter)
    if arbiter and any(member.name == arbiter.name for member in panel.members):
        raise ConfigError(
            f"The arbiter {arbiter.name!r} is on the panel, so it would weigh its own arguments. "
            "Use another agent, with its own name."
        )
    return debate


class Debater:
    def __init__(self, recorder: Recorder, panel: Panel, rules: DebateRules | None) -> None:
        self._recorder = recorder
        self._panel = panel
        self._members = {member.name: member for member in panel.members}
        self._rules = rules
        if rules:  # it brings NumPy, whose import must not stall the cases in flight
            import_module("folkmoot.deliberation.cases")

    def wanted(self, item: Item, ballots: Sequence[Ballot], verdict: Verdict, blind: bool) -> bool:
        rules = self._rules
        if rules is None or verdict.automatic or verdict.reason == "no_quorum":
            return False
        return (rules.when_blind or not blind) and _disagree(item, ballots)

    async def run(self, flight: Flight, case: Case, deadline: float, seed: str) -> Change | None:
        """Take a contested case through its remaining rounds to review. None if it was taken from us."""
        recorder, rules = self._recorder, self._rules
        until = min(deadline, recorder.loop.time() + ((rules and rules.seconds) or math.inf))
        while not (ended := self._end(case, until)):
            ballots = await _ask(flight, self._turns(case, until, seed), until)
            step = event("debated", case.id, debate=Transcript(rounds=(ballots,)))
            if flight.stopped or not (change := await recorder.record(case, step)):
                return None
            case = change.case
        ruling = await self._arbitrate(flight, case, deadline, seed)
        if flight.stopped:
            return None
        recommendation = (ruling and ruling.position) or _consensus(case, rules or DebateRules())
        outcome = Transcript(arbiter=ruling, ended=ended, recommendation=recommendation)
        fields = {"ballots": case.ballots, "verdict": case.verdict, "blind": case.blind, "debate": outcome}
        return await recorder.record(case, event("escalated", case.id, **fields))

    def _speakers(self, case: Case) -> list[Ballot]:
        return [ballot for ballot in case.last_ballots if ballot.position and ballot.agent in self._members]

    def _end(self, case: Case, until: float) -> DebateEnd | None:
        """Why there is to be no further round, or None if there is one."""
        assert case.debate
        rounds, speakers = case.debate.rounds, self._speakers(case)
        if not _disagree(case.item, case.last_ballots):
            return "agreed"
        if self._recorder.loop.time() >= until:
            return "time"
        # After a retry there may be a speaker whom the last round did not hear.
        if rounds and {ballot.agent for ballot in speakers} <= {ballot.agent for ballot in rounds[-1]}:
            if not any(ballot.vote for ballot in rounds[-1]):
                return "failed"
            if not case.changes(len(rounds)):
                return "settled"
        if self._rules is None or len(rounds) >= self._rules.rounds or not speakers:
            return "rounds"
        return None if self._affordable(case, rounds[-1] if rounds else speakers) else "spend"

    def _affordable(self, case: Case, like: Sequence[Ballot]) -> bool:
        """Whether calls that cost what `like` did fit the limit. A cost that is unknown does not."""
        assert case.debate and self._rules
        if self._rules.max_cost is None:
            return True
        cost = total_usage([*case.debate.ballots, *like]).cost
        return cost is not None and cost <= self._rules.max_cost

    def _turns(self, case: Case, until: float, seed: str) -> list[tuple[Member, Request]]:
        assert case.debate
        number, standing = len(case.debate.rounds) + 1, case.last_ballots
        turns = []
        for rank, speaker in enumerate(self._speakers(case)):
            others = [ballot for ballot in standing if ballot.agent != speaker.agent]
            turn = DebateTurn(number, speaker.vote, _arguments(others, f"{seed}/{number}/{speaker.agent}"))
            member = self._panel.briefed(self._members[speaker.agent], case.item)
            turns.append((member, Request(case.item, until, seed, rank, debate=turn, task=member.task)))
        return turns

    async def _arbitrate(self, flight: Flight, case: Case, deadline: float, seed: str) -> Ballot | None:
        assert case.debate
        if not (arbiter := self._rules and self._rules.arbiter):
            return None
        member = self._panel.briefed(Member(arbiter, arbiter.name, arbiter.version, Seat()), case.item)
        earlier = case.debate.arbiter
        spent = earlier.usage if earlier else None
        if self._recorder.loop.time() >= deadline or not self._affordable(case, self._speakers(case)[:1]):
            return Ballot(agent=arbiter.name, version=member.version, state="skipped", usage=spent)
        # An argument that its author gave up is heard too: the author may only have followed the others.
        changed = {agent for n in range(len(case.debate.rounds)) for agent in case.changes(n + 1)}
        heard = [*case.last_ballots, *(ballot for ballot in case.ballots if ballot.agent in changed)]
        turn = DebateTurn(len(case.debate.rounds) + 1, None, _arguments(heard, f"{seed}/arbiter"))
        request = Request(case.item, deadline, seed, usage=spent, debate=turn, task=member.task)
        return (await _ask(flight, [(member, request)], deadline))[0]


def _consensus(case: Case, rules: DebateRules) -> str | None:
    from folkmoot.deliberation.cases import case_consensus
    from folkmoot.deliberation.settings import Settings

    return case_consensus(case, Settings(consensus=rules.consensus)).position


def _disagree(item: Item, ballots: Sequence[Ballot]) -> bool:
    return len({item.key(ballot.position) for ballot in ballots if ballot.position}) > 1


def _arguments(ballots: Sequence[Ballot], seed: str) -> tuple[Vote, ...]:
    """Without names or confidences, so that only what an argument says can persuade."""
    votes = [ballot.vote.replace(confidence=None) for ballot in ballots if ballot.vote and ballot.position]
    random.Random(seed).shuffle(votes)
    return tuple(votes)


async def _ask(flight: Flight, turns: list[tuple[Member, Request]], deadline: float) -> tuple[Ballot, ...]:
    arrived: list[Ballot] = []
    poll = flight.poll = Poll(turns, deadline)
    try:
        if flight.stopped:
            poll.close()
        while poll.open:
            arrived += await poll.next()
    finally:
        poll.close()
        flight.poll = None
    return merge((), tuple(arrived))
