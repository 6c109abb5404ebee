"""Judge a run's stored votes again, with what has been learned since, and choose rows for a person."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from functools import partial

from folkmoot.council import reviews
from folkmoot.council.recorder import event
from folkmoot.events import Event
from folkmoot.models import Case, Verdict
from folkmoot.policies.judge import Judge
from folkmoot.policies.protocol import Hearing, Plan, Pooling
from folkmoot.runs.deferring import SavingPool, is_deferred
from folkmoot.runs.holding import is_unfinished
from folkmoot.runs.row_scores import RowScores
from folkmoot.runs.rows import RunRows


class ReviewRound:
    """`ids` are the cases to look at. `seen` is told of each change to one. No agent is called.

    `recorded` counts the events that the round has added to the log. `vote` has the deferred rows that
    need votes. Unless it is told to make do without them, a round that leaves any does nothing else.
    """

    def __init__(
        self, rows: RunRows, ids: Sequence[str], seen: Callable[[Case], None], scores: RowScores | None = None
    ) -> None:
        self._recorder = rows.recorder
        self._rows = rows
        self._judge = rows.judge
        self._ids = ids
        self._seen = seen
        self._scores = scores or RowScores()
        self.vote: list[str] = []
        self.recorded = 0

    async def judge(self, room: int | None, *, final: bool, make_do: bool = False) -> Plan | None:
        """Decide what may now be decided, and put up to `room` more rows in the queue."""
        await self._recorder.learning.catch_up()
        if isinstance(policy := self._rows.policy, Pooling):
            return await self._follow_plan(policy, room, final, make_do)
        await self._judge_each(room)
        return None

    async def reveal(self, actor: str | None) -> None:
        async for page in self._pages(self._ids):
            await self._record([(case, step) for case in page if (step := reviews.reveal(actor)(case))])

    async def _judge_each(self, room: int | None) -> None:
        doubts = []
        async for page in self._pages(self._ids):
            steps = []
            for case in page:
                verdict, _ = _afresh(self._judge, case)
                if verdict.automatic:
                    steps.append(_decision(case, verdict))
                elif case.held:
                    doubt = -1.0 if verdict.check_chance else verdict.share or 0.0
                    doubts.append((doubt, self._judge.draw("offer", case.id), case.id))
            await self._record(steps)
        await self._offer_held(self._judge, [id for *_, id in sorted(doubts)[:room]], room)

    async def _follow_plan(
        self, policy: Pooling, room: int | None, final: bool, make_do: bool
    ) -> Plan | None:
        judge, pool = self._judge, policy.pool(partial(self._judge.draw, "sample"))
        saving = pool if isinstance(pool, SavingPool) else None
        guarded: list[str] = []
        queued: set[str] = set()
        covered, ids = True, iter(self._ids)
        async for page in self._rows.pages(self._ids):
            for case, id in zip(map(self._scores.scored, page), ids, strict=False):
                if case.status != "review":
                    self._seen(case)
                    if case.status == "decided" and case.verdict:
                        covered &= case.verdict.policy == getattr(policy, "name", case.verdict.policy)
                    # An answer on a guarded row says nothing of the rows that may be decided alone.
                    if case.decision is not None and not (
                        case.answers
                        and judge.is_guarded(case.item, case.ballots, case.guards, case.text_scores)
                    ):
                        pool.count(case)
                elif is_deferred(case):
                    if saving and not _is_ruled(judge, case):
                        hearing = Hearing(
                            case.item.replace(id=id), case.ballots, judge.trust, case.text_scores
                        )
                        saving.defer(hearing, case.blind)
                    else:
                        self.vote.append(id)
                elif judge.is_guarded(case.item, case.ballots, case.guards, case.text_scores):
                    guarded.append(case.id)
                elif not is_unfinished(case):
                    # The pool keeps every row's id, so it gets the string that the run already holds.
                    pool.add(
                        Hearing(case.item.replace(id=id), case.ballots, judge.trust, case.text_scores),
                        case.blind,
                    )
                    if not case.held:
                        queued.add(case.id)
        if saving and not make_do:
            saving.wait_for_votes()
        plan = pool.plan(final, None if room is None else room + len(queued))
        self.vote += saving.vote if saving else []
        if self.vote and not make_do:
            return None
        by_plan = replace(judge, policy=pool, task_policies={})
        # Rows that still wait from an earlier round count towards this one's sample.
        ask = [id for id in plan.ask if id not in queued][: max(0, len(plan.ask) - len(queued))][:room]
        async for page in self._pages(ask):
            await self._record(
                [
                    self._offer(c, by_plan.judge(c.item, c.ballots, c.guards, c.text_scores)[0], True)
                    for c in page
                ]
            )
        shadowed: list[str] = []
        async for page in self._pages(plan.decide):
            verdicts = [
                (case, by_plan.judge(case.item, case.ballots, case.guards, case.text_scores)[0])
                for case in page
            ]
            shadowed += [case.id for case, verdict in verdicts if not verdict.automatic]
            await self._record([_decision(case, verdict) for case, verdict in verdicts if verdict.automatic])
        # An answer on a guarded row settles that row alone, so those get what the plan has no use for.
        spare = None if room is None else max(0, room - max(len(ask), plan.answers_needed - len(queued)))
        # Their verdicts are the plan's, so that the record says what shadow mode kept from being decided.
        spare = await self._offer_held(by_plan, shadowed, spare)
        await self._offer_held(judge, guarded, spare)
        more = len(shadowed) + len(guarded)
        plan = plan._replace(answers_needed=plan.answers_needed + more)
        if plan.answers_range:
            fewest, most = (end + more for end in plan.answers_range)
            plan = plan._replace(answers_needed=(fewest + most) // 2, answers_range=(fewest, most))
        return plan if covered and not shadowed else plan._replace(error=None, error_bound=None)

    async def _offer_held(self, judge: Judge, ids: list[str], room: int | None) -> int | None:
        """Returns the room that is left."""
        async for page in self._pages(ids):
            held = [case for case in page if case.held][:room]
            await self._record([self._offer(case, *_afresh(judge, case)) for case in held])
            if room is not None and not (room := room - len(held)):
                break
        return room

    def _offer(self, case: Case, verdict: Verdict, blind: bool) -> tuple[Case, Event]:
        """Votes that may have been seen cannot be made blind again."""
        verdict = verdict.replace(automatic=False)
        return case, event(
            "escalated", case.id, text_scores=case.text_scores, verdict=verdict, blind=blind and case.blind
        )

    async def _pages(self, ids: Sequence[str]) -> AsyncIterator[list[Case]]:
        """Those of these cases that are still in review, in this order."""
        async for found in self._rows.pages(ids):
            page = []
            for case in found:
                if case.status == "review" and not is_unfinished(case):
                    page.append(self._scores.scored(case))
                else:
                    self._seen(case)
            yield page

    async def _record(self, steps: list[tuple[Case, Event]]) -> None:
        """A case that somebody answered in the meantime is left as they made it."""
        changes = await asyncio.gather(*[self._recorder.record(case, step) for case, step in steps])
        for (case, _), change in zip(steps, changes, strict=True):
            self._seen(change.case if change else await self._recorder.get(case.id))
            if change:
                self.recorded += 1
                await self._recorder.announce(change)


def _is_ruled(judge: Judge, case: Case) -> bool:
    """Whether a rule sends this row to a person, who should then have its votes."""
    return any(one and one.objection for one in (case.guards, judge.guards(case.item, (), in_run=True)))


def _afresh(judge: Judge, case: Case) -> tuple[Verdict, bool]:
    """A spot check, once drawn, stands: withdrawing some would bias the measured error."""
    if case.verdict and case.verdict.reason == "spot_check":
        return case.verdict, True
    return judge.judge(case.item, case.ballots, case.guards, case.text_scores)


def _decision(case: Case, verdict: Verdict) -> tuple[Case, Event]:
    return case, event("decided", case.id, text_scores=case.text_scores, verdict=verdict, blind=False)
