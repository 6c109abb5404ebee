"""Try new versions of the agents on stored cases that people have answered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from folkmoot.council import reviews
from folkmoot.council.panel import Member
from folkmoot.council.recorder import event
from folkmoot.events import Event
from folkmoot.models import Ballot, Case
from folkmoot.operations.base import CouncilBase
from folkmoot.operations.refitted import expected_share, refitted
from folkmoot.policies.evidence import labels_of, scope_of
from folkmoot.ranges import POSITIVE_INT
from folkmoot.store.protocol import Query

if TYPE_CHECKING:
    from folkmoot.operations.asking import Progress
    from folkmoot.operations.comparison import Qualification

CASES_A_TASK = 1_500

_PAGE = 500
# The search for the most useful cases reads at most this many times the number that is wanted.
_SEARCH_MULTIPLE = 10
_ANSWERED: tuple[Literal["resolved", "history"], ...] = ("resolved", "history")


class Qualifying(CouncilBase):
    """The council's method that compares new versions of its agents with the old ones."""

    async def qualify(
        self,
        *,
        task: str | None = None,
        limit: int = CASES_A_TASK,
        max_cost: float | None = None,
        dry_run: bool = False,
        concurrency: int = 32,
        progress: Progress | None = None,
    ) -> Qualification:
        """Ask each new version of an agent about stored answered cases, and compare it with the old one.

        No version is asked about a case twice, and no decision changes. The new votes are stored, so that
        trust and automation carry over to the new version, on probation. `limit` is the most cases for each
        task, and `max_cost` caps what this call spends. `progress` is called with (done, total).
        """
        from folkmoot.operations.asking import Asking, Question  # slow to import
        from folkmoot.operations.comparison import Qualification, TaskComparison, compare_agents

        POSITIVE_INT.check("limit", limit)
        if task is not None:
            self.tasks.require(task)
        runtime = await self._open()
        runtime.runner.require_agents()
        recorder = runtime.recorder
        asking = Asking(runtime, self._deadline, max_cost, concurrency)
        chosen = await self._answered_cases(task, limit)
        cases = {case.id: case for of_task in chosen.values() for case in of_task}
        seats = {id: _new_on(case, runtime.panel.seat(case.item)[0]) for id, case in cases.items()}
        questions = [
            Question(id, case.item, unasked)
            for id, case in cases.items()
            if (unasked := [member for member in seats[id] if not _later_ballot(case, member)])
        ]
        if dry_run:
            return Qualification(estimate=asking.estimate(questions))
        await recorder.learning.catch_up()
        before = {name: await refitted(self._judge.policy_for(name)) for name in chosen}

        async def keep(question: Question, ballots: tuple[Ballot, ...]) -> None:
            cases[question.case_id] = await reviews.take(recorder, question.case_id, _add_ballots(ballots))

        for id, case in list(cases.items()):
            # If another candidate has been tried since, this one's stored votes become the latest again.
            if stored := [ballot for member in seats[id] if (ballot := _displaced_ballot(case, member))]:
                cases[id] = await reviews.take(recorder, id, _add_ballots(stored))
        await asking.ask(questions, keep, progress)
        await recorder.learning.catch_up()
        compared = []
        for name, of_task in sorted(chosen.items(), key=lambda pair: pair[0] or ""):
            versions = {member.name: member.version for member in runtime.panel.on_task(name)}
            if agents := compare_agents([cases[case.id] for case in of_task], versions):
                after = await refitted(self._judge.policy_for(name), versions, name)
                shares = [await expected_share(policy, name) for policy in (before[name], after)]
                compared.append(
                    TaskComparison(task=name, agents=agents, share_before=shares[0], share_after=shares[1])
                )
        return Qualification(
            tasks=tuple(compared), calls=asking.calls, cost=asking.cost, stopped=asking.stopped
        )

    async def _answered_cases(self, task: str | None, limit: int) -> dict[str | None, list[Case]]:
        """By task, the answered cases that are worth most as evidence, oldest first."""
        found: dict[str | None, list[Case]] = {}
        for name in [task] if task else [None, *self.tasks]:
            cases = [case for status in _ANSWERED for case in await self._newest(status, name, limit)]
            cases.sort(key=lambda case: (_usefulness(case), case.created_at), reverse=True)
            found[name] = sorted(cases[:limit], key=lambda case: case.created_at)
        return {name: cases for name, cases in found.items() if cases}

    async def _newest(
        self, status: Literal["resolved", "history"], task: str | None, limit: int
    ) -> list[Case]:
        cases: list[Case] = []
        query = Query(status=status, task=task, limit=_PAGE)
        for _ in range(0, _SEARCH_MULTIPLE * max(limit, CASES_A_TASK), _PAGE):
            page = await self.store.find(query)
            cases += [case for case in page if case.item.task == task and not case.erased]
            if len(page) < _PAGE:
                break
            query = query.replace(after=page[-1].id)
        return cases


def _usefulness(case: Case) -> int:
    """Answers that can earn automation come first, and of those the ones on cases that looked safe."""
    if labels_of(case)[0].worth.earns == "no" or scope_of(case).kind == "run":
        return 0
    if case.verdict is None:  # history, which is a fair sample of all cases
        return 2
    return 3 if case.verdict.check_chance else 2 if case.verdict.reason == "warm_up" else 1


def _new_on(case: Case, seated: Sequence[Member]) -> list[Member]:
    """The seated members whose version is not the one that sat on this case."""
    own = {ballot.agent: ballot for ballot in case.ballots}
    return [
        member
        for member in seated
        if not (ballot := own.get(member.name))
        or (ballot.version != member.version and ballot.state != "skipped")
    ]


def _later_ballot(case: Case, member: Member) -> Ballot | None:
    return next(
        (b for b in case.later_ballots if (b.agent, b.version) == (member.name, member.version)), None
    )


def _displaced_ballot(case: Case, member: Member) -> Ballot | None:
    ballot = _later_ballot(case, member)
    latest = {later.agent: later.version for later in case.later_ballots}
    return ballot.replace(usage=None) if ballot and latest[member.name] != member.version else None


def _add_ballots(ballots: Sequence[Ballot]) -> reviews.Step:
    def step(case: Case) -> Event | None:
        latest = {ballot.agent: ballot.version for ballot in case.later_ballots}
        new = tuple([ballot for ballot in ballots if latest.get(ballot.agent) != ballot.version])
        return event("qualified", case.id, later_ballots=new) if new and not case.erased else None

    return step
