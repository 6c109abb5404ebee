"""Judge the waiting reviews again, and decide those that the policy has since come to cover."""

from __future__ import annotations

import asyncio
import logging
import time
import uuid
from contextlib import suppress
from dataclasses import fields

from folkmoot.council.recorder import Recorder, event
from folkmoot.events import Event
from folkmoot.logs import log_failure
from folkmoot.models import Case, Value, Verdict
from folkmoot.operations.refitted import refitted
from folkmoot.policies.judge import Judge
from folkmoot.store.claims import Claims
from folkmoot.store.protocol import Query
from folkmoot.store.sql import SqlStore

log = logging.getLogger(__name__)

_PAGE = 200
# Decisions use up the budget, so the policy is refitted once it has made this many.
_DECISIONS_A_REFIT = 200
_CLAIM_SECONDS = 30.0
# Between two passes of `keep_rejudging` comes a pause, so that it takes at most a twentieth of the time.
_LEAST_PAUSE_SECONDS = 1.0
_PAUSE_MULTIPLE = 20
# These are in review because of a guard, a mode or a failure. More evidence does not change that.
_STAYS = frozenset({"rule", "veto", "no_quorum", "shadow", "spot_check", "crashed"})


class Rejudged(Value):
    """Of the reviews that were `waiting`, how many were `decided`, and how many became spot `checks`."""

    waiting: int = 0
    decided: int = 0
    checks: int = 0


class _WithoutChecks(Judge):
    """Gives a verdict before its spot check is drawn."""

    def draw(self, purpose: str, case_id: str) -> float:
        return 1.0


class Backlog:
    """One pass over the waiting reviews of one task, or with None of all tasks."""

    def __init__(self, recorder: Recorder, judge: Judge, task: str | None = None) -> None:
        self._recorder = recorder
        self._judge = judge
        self._task = task
        store = recorder.store
        self._claims = Claims(store.database) if isinstance(store, SqlStore) else None
        self._claimant = f"rejudge {uuid.uuid4().hex[:8]}"

    async def rejudge(
        self, *, dry_run: bool = False, refit: bool = True, most: int | None = None
    ) -> Rejudged:
        """Without `refit`, the policy judges as it stands. With `most`, only about so many cases are read."""
        store = self._recorder.store
        self._judge.shadow_switch = await store.shadow()
        judge: Judge | None = None
        waiting = decided = checks = decided_at_refit = 0
        query = Query(status="review", rechecks=False, task=self._task, order="queue", limit=_PAGE)
        while (most is None or waiting < most) and (page := await store.find(query)):
            query = query.replace(after=page[-1].id)
            waiting += len(page)
            if not (candidates := await self._unclaimed([case for case in page if _may_be_rejudged(case)])):
                continue
            if judge is None or (not dry_run and decided - decided_at_refit >= _DECISIONS_A_REFIT):
                judge, decided_at_refit = await self._current_judge(refit), decided
            covered = [(case, verdict) for case in candidates if (verdict := _covering_verdict(judge, case))]
            made = await asyncio.gather(*[self._step(*pair) for pair in covered])
            steps = [(case, step) for (case, _), step in zip(covered, made, strict=True) if step]
            kinds = [step.kind for _, step in steps] if dry_run else await self._record(steps)
            decided += kinds.count("decided")
            checks += kinds.count("rejudged")
        return Rejudged(waiting=waiting, decided=decided, checks=checks)

    async def covered(self) -> int:
        """A quick count of the reviews that a pass would decide, among the first hundred, with no refit."""
        return (await self.rejudge(dry_run=True, refit=False, most=100)).decided

    async def _current_judge(self, refit: bool) -> Judge:
        await self._recorder.learning.catch_up()
        live = self._judge
        judge = _WithoutChecks(
            **{field.name: getattr(live, field.name) for field in fields(live) if field.init}
        )
        if refit:
            policies = {id(policy): policy for policy in (live.policy, *live.task_policies.values())}
            fitted = {key: await refitted(policy) for key, policy in policies.items()}
            judge.policy = fitted[id(live.policy)]
            judge.task_policies = {task: fitted[id(policy)] for task, policy in live.task_policies.items()}
        return judge

    async def _step(self, case: Case, verdict: Verdict) -> Event | None:
        """The event that decides a covered case or makes it a spot check. None leaves it as it is.

        Only a case that is still blind can be a check. It became blind by a draw of its own, so the chance
        of a check is at most the chance of that draw, and the blind cases are drawn more often to make up
        for the others. The draw is fixed for the case, so that judging it again never draws again.
        """
        draw, wanted = self._judge.draw("rejudge", case.id), verdict.check_chance
        blind_chance = await self._blind_chance(case) if wanted else 0.0
        verdict = verdict.replace(check_chance=min(wanted, blind_chance))
        if not blind_chance and draw < wanted:
            return None  # it cannot measure the error, but a person still sees that share of such cases
        if case.blind and draw * blind_chance < verdict.check_chance:
            why = f"Drawn at random for a spot check. {verdict.rationale}"
            return event(
                "rejudged",
                case.id,
                verdict=verdict.replace(automatic=False, reason="spot_check", rationale=why),
            )
        why = f"Judged again while it waited. {verdict.rationale}"
        return event("decided", case.id, verdict=verdict.replace(rationale=why), blind=False)

    async def _blind_chance(self, case: Case) -> float:
        """The chance that a case like this one is blind now. It is 0 once somebody has revealed its votes."""
        history = [] if case.blind else await self._recorder.store.history(case.id)
        revealed = case.votes_seen or any(change.event.kind == "revealed" for change in history)
        return case.verdict.blind_chance if case.verdict and not revealed else 0.0

    async def _unclaimed(self, cases: list[Case]) -> list[Case]:
        claims = await self._claims.all() if self._claims and cases else []
        claimed = {claim.case_id for claim in claims if claim.binding}
        return [case for case in cases if case.id not in claimed]

    async def _record(self, steps: list[tuple[Case, Event]]) -> list[str]:
        """Store the steps whose cases nobody has claimed or changed meanwhile, and return their kinds."""
        if not steps:
            return []
        recorder, claims = self._recorder, self._claims
        try:
            if claims:  # a claim keeps a person from beginning a case just as it is decided
                free = await claims.take_free([case.id for case, _ in steps], self._claimant, _CLAIM_SECONDS)
                steps = [(case, step) for case, step in steps if case.id in free]
            changes = list(filter(None, await asyncio.gather(*[recorder.record(*pair) for pair in steps])))
        finally:
            if claims:
                await claims.release_all(self._claimant)
        for change in changes:
            await recorder.announce(change)
        return [change.event.kind for change in changes]


async def keep_rejudging(recorder: Recorder, judge: Judge, closing: asyncio.Event) -> None:
    """Make a pass whenever the log has grown, until `closing` is set."""
    judged_to = -1
    while not closing.is_set():
        began = time.monotonic()
        try:
            if (seq := await recorder.store.last_seq()) != judged_to:
                await Backlog(recorder, judge).rejudge()
                judged_to = seq
        except Exception:
            log_failure(log, "The waiting reviews could not be judged again; it will be tried again")
        pause = max(_LEAST_PAUSE_SECONDS, _PAUSE_MULTIPLE * (time.monotonic() - began))
        with suppress(TimeoutError):
            await asyncio.wait_for(closing.wait(), pause)


def _may_be_rejudged(case: Case) -> bool:
    verdict = case.verdict
    return not (case.run or verdict is None or verdict.check_chance or verdict.reason in _STAYS)


def _covering_verdict(judge: Judge, case: Case) -> Verdict | None:
    """The verdict, if it is to decide alone, unless a debate has since led the agents to another option."""
    verdict, _ = judge.judge(case.item, case.ballots, case.guards, case.text_scores)
    disputed = case.debate is not None and case.recommendation != verdict.recommendation
    return verdict if verdict.automatic and not disputed else None
