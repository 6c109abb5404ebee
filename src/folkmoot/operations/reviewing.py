"""Answer, correct, retry, withdraw and erase cases."""

from __future__ import annotations

from folkmoot.council import reviews
from folkmoot.errors import ConflictError
from folkmoot.models import Case, history_id
from folkmoot.operations.reading import Reading
from folkmoot.runs.editions import replace_case
from folkmoot.store.same_text import cases_with_text
from folkmoot.store.sql import built_in


class Reviewing(Reading):
    """The council's methods by which people act on a stored case."""

    async def resolve(self, id: str, decision: str, *, reviewer: str, note: str = "") -> Case:
        """Answer a review. Only the first answer stands; a second raises `ConflictError`.

        On a case that is queued for a sample or a second reviewer, the answer changes no decision.
        """
        return await record_answer(self, id, decision, reviewer, note)

    async def correct(
        self, id: str, decision: str, *, reviewer: str, note: str = "", idempotency_key: str | None = None
    ) -> Case:
        """Overrule an answer or an automatic decision. Both are kept; learning counts only the last.

        Repeating the case's latest answer records nothing more, and returns the case. With an
        `idempotency_key`, that also holds if someone has corrected the case in between.
        """
        step = reviews.correct(decision, reviewer, note, idempotency_key)
        case = await self._take(await self._live_or_history(id), step)
        # A run's row may have a newer case by now, which the panel must not go on to decide.
        for other in await self._other_cases_of_row(case):
            await self._take(other, replace_case)
        return case

    async def reveal(self, id: str, *, actor: str | None = None) -> Case:
        """Show a blind review's votes. Its answer will then not count towards the measured error."""
        return await self._take(id, reviews.reveal(actor))

    async def cancel(self, id: str, *, actor: str | None = None, note: str = "") -> Case:
        """Withdraw a pending case or a review. Nothing is learned from it."""
        case = await self._take(id, reviews.close("cancelled", actor, note))
        (await self._open()).runner.stop(id)
        return case

    async def expire(self, id: str, *, actor: str | None = None) -> Case:
        """Close a review that nobody answered in time. Nothing is learned from it.

        A case that is queued for a sample or a second reviewer only leaves the queue, and keeps its decision.
        """
        return await self._take(id, reviews.close("expired", actor))

    async def retry(self, id: str, *, actor: str | None = None) -> Case:
        """Ask again the agents that failed on a case in review, and only those, then judge it afresh."""
        case = await self.get(id)
        reviews.require(case, "retried")
        if case.hidden:  # judged afresh, it could drop out of the sample that measures the error
            raise ConflictError(f"Case {id!r} is a blind review. Answer it, or reveal it before a retry.")
        if not any(ballot.state == "failed" for ballot in case.ballots):
            raise ConflictError(f"No agent failed on case {id!r}, so there is nothing to retry. Resolve it.")
        return await (await self._open()).runner.resume(case, "retried", actor)

    async def erase(self, id: str, *, actor: str | None = None) -> Case:
        """Remove a case's text, data, reasoning, notes and open answers for good, cancelling it if open.

        For a row of a run, this erases every case that the row has had. History with the same id and
        the same text is erased too.
        """
        id = await self._live_or_history(id)
        for each in [*await self._erased_with(await self.get(id)), id]:
            await self._take(each, reviews.withdraw(actor))
            (await self._open()).runner.stop(each)
            await self._take(each, reviews.close("erased", actor))
        return await self.get(id)

    async def copies(self, id: str) -> list[str]:
        """The ids of the cases that hold the same text as this one, and that erasing it would not reach.

        Ask before erasing, since the text is then gone. It searches the whole log.
        """
        case = await self.get(await self._live_or_history(id))
        if not case.item.text.strip():
            return []
        erased_with_it = {case.id, *await self._erased_with(case)}
        found = await cases_with_text(built_in(self.store, "searching for copies"), case.item.text)
        return [other for other in found if other not in erased_with_it]

    async def _live_or_history(self, id: str) -> str:
        """An item of history goes by the id that it was given, unless a live case has that id."""
        store = (await self._open()).recorder.store
        history = await self._history(id) if isinstance(id, str) and not await store.get(id) else None
        return history.id if history else id

    async def _history(self, item_id: str) -> Case | None:
        """The case that holds this item of history. A live case that has such an id is not it."""
        case = await self.store.get(history_id(item_id))
        return case if case and case.history else None

    async def _erased_with(self, case: Case) -> list[str]:
        twin = await self._history(case.id)
        same = [twin.id] if twin and not twin.erased and twin.item.text == case.item.text else []
        return [*same, *await self._other_cases_of_row(case)]

    async def _other_cases_of_row(self, case: Case) -> list[str]:
        return await built_in(self.store, "runs").runs.editions(case) if case.run else []

    async def _take(self, id: str, step: reviews.Step) -> Case:
        return await reviews.take((await self._open()).recorder, id, step)


async def record_answer(
    council: Reviewing, id: str, decision: str, reviewer: str, note: str, *, was_blind: bool = False
) -> Case:
    """`resolve`, for an answer that may have been given blind a moment ago, as the inbox's answers are."""
    recorder = (await council._open()).recorder  # the seed comes with the store
    share = council._second_reviews
    again = share > 0 and council._judge.draw("second", id) < share
    step = reviews.answer("resolved", decision, reviewer, note, ask_again=again, was_blind=was_blind)
    return await reviews.take(recorder, id, step)
