"""Start from history: items whose right answers are already known."""

from __future__ import annotations

import asyncio
import os
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from folkmoot.council import reviews
from folkmoot.council.recorder import event, now
from folkmoot.errors import ConflictError, InputError
from folkmoot.events import begin
from folkmoot.models import Answer, Ballot, Case, Item, history_id
from folkmoot.operations.base import CouncilBase
from folkmoot.policies.guards import without_unread
from folkmoot.ranges import POSITIVE_INT

if TYPE_CHECKING:
    from folkmoot.operations.asking import Lesson, Progress

_PAGE = 500


class History(CouncilBase):
    """The council's method that learns from items with known answers."""

    async def learn(
        self,
        pairs: Iterable[tuple[Item, str]],
        *,
        reviewer: str = "history",
        limit: int | None = None,
        max_cost: float | None = None,
        dry_run: bool = False,
        concurrency: int = 32,
        progress: Progress | None = None,
    ) -> Lesson:
        """Ask the agents about items with known answers, so that automation can start at once, on probation.

        Agents never see a label. The items reach no queue, destination or live figure, and one that has
        been learned is not asked about again. `limit` takes a random sample of at most that many for each
        task, and `max_cost` caps what this call spends. `progress` is called with (done, total).
        """
        from folkmoot.operations.asking import Asking, Lesson, Question  # slow to import

        POSITIVE_INT.check_optional("limit", limit)
        runtime = await self._open()
        runtime.runner.require_agents()
        recorder, judge = runtime.recorder, self._judge
        asking = Asking(runtime, self._deadline, max_cost, concurrency)
        given = self._checked(pairs, reviewer)
        # In a random order, a file that is sorted by its label does not look like drift.
        ids = sorted(given, key=lambda id: judge.draw("history", id))
        stored: dict[str, Case] = {}
        for start in range(0, len(ids), _PAGE):
            found = await asyncio.gather(*map(recorder.store.get, ids[start : start + _PAGE]))
            stored.update({case.id: case for case in found if case})
        relabelled = [id for id, case in stored.items() if _is_relabelled(case, *given[id])]
        taken = Counter(case.item.task for case in stored.values())
        questions = []
        for id in ids:
            item = given[id][0]
            if id not in stored and (limit is None or taken[item.task] < limit):
                taken[item.task] += 1
                questions.append(Question(id, item, runtime.panel.seat(item)[0]))
        lesson = Lesson(given=len(given), known=len(stored), corrected=len(relabelled))
        if dry_run:
            return lesson.replace(estimate=asking.estimate(questions))
        await recorder.learning.catch_up()
        for id in relabelled:
            await reviews.take(recorder, id, reviews.answer("corrected", given[id][1].decision, reviewer, ""))
        learned = 0

        async def keep(question: Question, ballots: tuple[Ballot, ...]) -> None:
            nonlocal learned
            scores = await runtime.runner.text.scores(question.item)
            item, at = without_unread(judge.rules, question.item), now()
            answer = given[question.case_id][1].replace(at=at)
            found = {"item": item, "ballots": ballots, "text_scores": scores, "answer": answer}
            step = event("learned", question.case_id, **found).replace(at=at)
            if change := await recorder.record(None, step, begin(step, os.urandom(16).hex())):
                learned += 1
                if recorder.learning.seq < change.seq:
                    await recorder.learning.catch_up(change.seq)

        await asking.ask(questions, keep, progress)
        return lesson.replace(learned=learned, calls=asking.calls, cost=asking.cost, stopped=asking.stopped)

    def _checked(self, pairs: Iterable[tuple[Item, str]], reviewer: str) -> dict[str, tuple[Item, Answer]]:
        """Each item with its answer, by the id of its case. All are checked before any agent is called."""
        given: dict[str, tuple[Item, Answer]] = {}
        for pair in pairs:
            if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], Item)):
                raise InputError('learn takes pairs of an item and its label, as [(Item(...), "fraud")].')
            item, label = self.tasks.complete(pair[0]), pair[1]
            option = item.match(label) if isinstance(label, str) and label.strip() else None
            if option is None:
                wanted = f"one of {', '.join(map(repr, item.options[:30]))}" if item.options else "some text"
                raise InputError(f"Item {item.id!r} has the label {repr(label)[:80]}. Give {wanted}.")
            answer = Answer(decision=option, reviewer=reviewer, at=now(), blind=True)
            first, first_answer = given.setdefault(history_id(item.id), (item, answer))
            if first is not item and not (item.same_as(first) and first_answer.decision == option):
                raise InputError(f"Two different pairs have the id {item.id!r}. Give each its own.")
        return given


def _is_relabelled(case: Case, item: Item, answer: Answer) -> bool:
    """Whether a known item comes with a label that it never had. An old label does not undo a correction."""
    if not case.history:
        raise ConflictError(
            f"Item {item.id!r} would be stored as {case.id!r}, which is the id of a live case. "
            "Give the item a new id."
        )
    if case.erased:
        return False
    if not item.same_as(case.item):
        raise ConflictError(
            f"History already holds another item with the id {item.id!r}. Give this one a new id."
        )
    return item.key(answer.decision) not in [item.key(earlier.decision) for earlier in case.answers]
