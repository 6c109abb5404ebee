"""Prove the error with random samples, take in later outcomes, and measure the reviewers."""

from __future__ import annotations

import asyncio
from functools import cached_property
from hashlib import sha256

from folkmoot.council import reviews
from folkmoot.council.recorder import event
from folkmoot.errors import InputError, NotFoundError
from folkmoot.estimators.exact import CONFIDENCE, LARGEST_SAMPLE
from folkmoot.events import Draw
from folkmoot.models import Case
from folkmoot.operations.reviewing import Reviewing
from folkmoot.periods import Moment, read_period
from folkmoot.proof.agreement import Agreement
from folkmoot.proof.sample import Certificate, DrawnAt, Sample
from folkmoot.ranges import OPEN_SHARE, POSITIVE_INT, Range
from folkmoot.store import rechecks
from folkmoot.store.sql import SqlStore, built_in

_SIZE = Range(int, f"a whole number from 1 to {LARGEST_SAMPLE:,}", ge=1, le=LARGEST_SAMPLE)


class Sampling(Reviewing):
    """The council's methods that check decisions after they were made. None of them delivers anything."""

    async def draw_sample(
        self,
        size: int,
        *,
        since: Moment = None,
        until: Moment = None,
        task: str | None = None,
        run: str | None = None,
        max_error: float | None = None,
    ) -> Sample:
        """Draw `size` of the cases decided alone at random, or all if there are fewer, and queue them blind.

        They are the live cases, or the rows of `run`, that were submitted in the period. The sample is held
        to the policy's confidence and budget as they are now, or to `max_error`.
        """
        size = _SIZE.check("size", size)
        budget = OPEN_SHARE.check_optional("max_error", max_error) or self._budget_of(task)
        since, until = read_period(since, until)
        await self._check_task(task)
        store = await self._samples_store()
        as_of = await store.last_seq()
        # Nobody can foresee this without the council's seed, and it does not give that seed away.
        seed = sha256(repr((self._judge.seed, as_of, size, since, until, task, run)).encode()).hexdigest()
        draw = Draw(
            id=f"s-{seed[:10]}",
            size=size,
            population=0,
            since=since,
            until=until,
            task=task,
            run=run,
            as_of=as_of,
            seed=seed,
            budget=budget,
            confidence=getattr(self._judge.policy_for(task), "confidence", CONFIDENCE),
        )
        population, drawn = await rechecks.hold_lottery(store, draw)
        if not population:
            where = f"No row of run {run!r}" if run else "No live case"
            hint = "Check the run's name and the period." if run else "Widen the period, or name a run."
            raise InputError(f"{where} was decided alone in that period, so there is none to draw. {hint}")
        draw = draw.replace(size=len(drawn), population=population)
        await asyncio.gather(*[self._take(id, _enter(draw)) for id in drawn])
        return await self.sample(draw.id)

    async def sample(self, id: str) -> Sample:
        """A sample's result so far."""
        store = await self._samples_store()
        last = await store.last_seq()
        return await self._findings.sample(_named(id, await rechecks.draws(store, last)), last)

    async def samples(self, *, task: str | None = None, limit: int = 20) -> list[Sample]:
        """The latest samples, newest first. With `task`, only those that were drawn for that task."""
        limit = POSITIVE_INT.check("limit", limit)
        await self._check_task(task)
        store = await self._samples_store()
        last = await store.last_seq()
        wanted = [one for one in await rechecks.draws(store, last) if task in (None, one.draw.task)]
        return [await self._findings.sample(one, last) for one in wanted[::-1][:limit]]

    async def close_sample(self, id: str, *, actor: str | None = None) -> Sample:
        """Take a sample's unanswered cases out of the queue. They count against it for good.

        A case stays queued if a later sample has drawn it too.
        """
        store = await self._samples_store()
        await self.sample(id)
        leaving = []
        for history in await rechecks.sampled_cases(store, id, await store.last_seq()):
            latest = next(change.event.draw for change in reversed(history) if change.event.draw)
            if latest.id == id:
                leaving.append(self._take(history[-1].case.id, _leave_queue(actor)))
        await asyncio.gather(*leaving)
        return await self.sample(id)

    async def certificate(self, id: str) -> Certificate:
        """A sample's result, every other sample for its period, and the head of the log at that moment."""
        store = await self._samples_store()
        last, head = await rechecks.head_of(store)
        draws = await rechecks.draws(store, last)
        own = _named(id, draws)
        others = [await self._findings.sample(other, last) for other in draws if own.overlaps(other)]
        return Certificate.of(await self._findings.sample(own, last), others, last, head)

    async def report_outcome(self, id: str, truth: str, *, source: str = "backend", note: str = "") -> Case:
        """Record what turned out to be the right answer to a case, such as after a chargeback.

        The decision stays as it is, and nothing is delivered. Repeating the call changes nothing.
        """
        return await self._take(id, reviews.report_outcome(truth, source, note))

    async def agreement(self, *, task: str | None = None) -> Agreement:
        """How often a second reviewer agreed with the first, overall and for each person."""
        await self._check_task(task)
        await self._samples_store()
        return await self._findings.agreement(task, self._budget_of(task))

    def _budget_of(self, task: str | None) -> float | None:
        """A task's error budget. For all tasks together, the strictest that any of them has."""
        judge = self._judge
        policies = [judge.policy_for(task)] if task else [judge.policy, *judge.task_policies.values()]
        return min(filter(None, [getattr(policy, "max_error", None) for policy in policies]), default=None)

    @cached_property
    def _findings(self) -> rechecks.Findings:
        return rechecks.Findings(built_in(self.store, "samples and second reviews"))

    async def _samples_store(self) -> SqlStore:
        await self._open()
        return self._findings.store


def _enter(draw: Draw) -> reviews.Step:
    """An erased case cannot be answered, but it stays in the sample, and counts against it."""
    return lambda case: event("sampled", case.id, draw=draw, recheck=None if case.erased else "sample")


def _leave_queue(actor: str | None) -> reviews.Step:
    return lambda case: reviews.close("expired", actor)(case) if case.recheck else None


def _named(id: str, draws: list[DrawnAt]) -> DrawnAt:
    for one in draws:
        if one.draw.id == id:
            return one
    raise NotFoundError(f"There is no sample {id!r} in this store. `folkmoot sample list` gives their ids.")
