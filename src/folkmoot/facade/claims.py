"""Several people at one queue: leased claims, and answers that wait a moment so that they can be undone."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from folkmoot.council import reviews
from folkmoot.errors import ConflictError, FolkmootError, InputError
from folkmoot.facade.council import Council
from folkmoot.models import Case
from folkmoot.operations.reviewing import record_answer
from folkmoot.store.claims import LOSS_SECONDS, Claim, Claims
from folkmoot.store.database import Database

log = logging.getLogger(__name__)

CLAIM_SECONDS = 120.0
UNDO_SECONDS = 5.0

_TICK_SECONDS = 0.25
# How long a reviewer is told that an answer was recorded.
_RECEIPT_SECONDS = 6


class Receipt(NamedTuple):
    """What became of a delayed answer. `loss` says why it was not recorded, if it was not."""

    claim: Claim
    decision: str = ""
    loss: str = ""
    erased: bool = False


class ReviewClaims:
    """A delayed answer is in the store, so it takes effect whatever becomes of the browser or this process.

    While it is `running`, `version` changes whenever a case or a claim has, in any process.
    """

    def __init__(self, council: Council, database: Database) -> None:
        self.stored = Claims(database)
        self.version = 0
        self._council = council

    async def claim(self, id: str, reviewer: str) -> Claim:
        """Keep others off a review for a while. Claiming it again renews the lease."""
        return await self._take(id, reviewer, lambda _: Claim(id, reviewer, "open", CLAIM_SECONDS))

    async def claim_next(
        self, reviewer: str, category: str | None, skip: Iterable[str] = (), task: str | None = None
    ) -> Claim | None:
        """Claim the first review in the queue that nobody else is working on."""
        taken = {*skip, *[claim.case_id for claim in await self.stored.all() if claim.bars(reviewer)]}
        after = None
        while page := await self._council.queue(
            task=task, category=category, reviewer=reviewer, after=after, limit=len(taken) + 3
        ):
            for case in page:
                if case.id not in taken:
                    with suppress(ConflictError):
                        return await self.claim(case.id, reviewer)
            after = page[-1].id
        return None

    async def release(self, id: str, reviewer: str | None) -> None:
        """Give up this reviewer's claim if there is one, or with None end anyone's."""
        await self._council.get(id)
        await self.stored.release(id, reviewer)

    async def resolve(self, id: str, decision: str, reviewer: str, note: str) -> Case:
        """Answer at once. That needs no claim, but respects another person's."""
        await self._unclaimed(id, reviewer)
        return await self._council.resolve(id, decision, reviewer=reviewer, note=note)

    async def retry(self, id: str, reviewer: str) -> Case:
        await self._unclaimed(id, reviewer)
        return await self._council.retry(id, actor=reviewer)

    async def delay(self, id: str, decision: str, reviewer: str, note: str) -> None:
        """Answer after a delay, within which `undo` takes it back. Repeating an answer changes nothing."""
        case = await self._council.get(id)
        if not case.awaits(reviewer):
            recorded = _answer_of(case, reviewer)
            if recorded is not None and recorded == case.item.match(decision):
                return
        reviews.require_awaited(case, reviewer)
        option = reviews.option_of(case, decision)
        if "\0" in decision + note:
            raise InputError("An answer or a note cannot hold a NUL character. Remove it.")

        def answer(case: Case) -> Claim:
            blind = reviews.is_blind_for(case, reviewer)
            return Claim(id, reviewer, "delayed", UNDO_SECONDS, option, note, blind)

        await self._take(id, reviewer, answer)

    async def receipts(self, claims: Iterable[Claim], reviewer: str) -> list[Receipt]:
        """What became of each of this person's recent answers among these claims."""
        receipts = []
        for claim in [each for each in claims if each.reviewer == reviewer and each.stage != "open"]:
            if claim.answered:
                receipts.append(Receipt(claim, claim.decision))
                continue
            case = await self._council.get(claim.case_id)
            decision = _answer_of(case, reviewer)
            if decision is None:
                receipts.append(Receipt(claim, loss=_why_lost(case), erased=case.erased))
            elif not case.erased:
                receipts.append(Receipt(claim, decision))
        return receipts

    async def undo(self, id: str, reviewer: str) -> None:
        await self._council.get(id)
        if not await self.stored.reopen(id, reviewer, CLAIM_SECONDS):
            raise ConflictError(f"It is too late to undo an answer to case {id!r}. Open it and correct it.")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Record delayed answers as they fall due, and at the end all that are left."""
        stop = asyncio.Event()
        upkeep = asyncio.create_task(self._keep_up(stop))
        try:
            yield
        finally:
            stop.set()
            await upkeep

    async def _keep_up(self, stop: asyncio.Event) -> None:
        last = False
        while not last:
            with suppress(TimeoutError):
                last = await asyncio.wait_for(stop.wait(), _TICK_SECONDS)
            try:
                await self._tick(UNDO_SECONDS if last else 0)
            except FolkmootError as error:
                log.warning("Delayed answers stay in the store, and will be tried again: %s", error)

    async def _tick(self, within: float) -> None:
        claims = await self.stored.all()
        if any(claim.seconds <= within for claim in claims):
            sealed = await self.stored.seal(within)
            await self.stored.finish(await asyncio.gather(*map(self._record, sealed)))
            claims = await self.stored.all()
        self.version = hash((await self._council.last_seq(), frozenset(claim[:3] for claim in claims)))

    async def _record(self, claim: Claim) -> tuple[str, float]:
        """Any number of processes may try this for one answer: a case takes only its first."""
        id, reviewer = claim.case_id, claim.reviewer
        try:
            await record_answer(
                self._council, id, claim.decision, reviewer, claim.note, was_blind=claim.blind
            )
        except ConflictError:
            if _answer_of(await self._council.get(id), reviewer) is None:
                log.warning("Case %r left review before the delayed answer of %s took effect", id, reviewer)
                return id, LOSS_SECONDS
        return id, _RECEIPT_SECONDS

    async def _take(self, id: str, reviewer: str, make: Callable[[Case], Claim]) -> Claim:
        for _ in range(3):
            case = await self._council.get(id)
            reviews.require_awaited(case, reviewer)
            if await self.stored.take(claim := make(case), case.revision):
                return claim
        raise ConflictError(f"Case {id!r} keeps changing. Try again.")

    async def _unclaimed(self, id: str, reviewer: str) -> Case:
        case = await self._council.get(id)
        if (case.status == "review" or case.recheck) and (claim := await self.stored.get(id)):
            claim.admit(reviewer)
        return case


def _answer_of(case: Case, reviewer: str) -> str | None:
    """What this person said when the case was in the queue, if their answer was recorded."""
    given = [answer.decision for answer in case.answers[:1] if answer.reviewer == reviewer]
    given += [check.decision for check in case.checks if check.by == reviewer and check.source != "outcome"]
    return given[-1] if given else None


def _why_lost(case: Case) -> str:
    if case.erased:
        return "the case was erased"
    if case.status in ("cancelled", "expired"):
        return "the case was cancelled" if case.status == "cancelled" else "the case had expired"
    others = [check.by for check in reversed(case.checks) if check.source != "outcome"]
    others += [answer.reviewer for answer in case.answers]
    return f"{others[0]} answered first" if others else "the case had left the queue"
