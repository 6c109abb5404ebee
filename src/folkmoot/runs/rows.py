"""A run's rows as cases: find or open each row's case, reusing the votes that are already paid for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any, Protocol

from folkmoot.agents.protocol import Agent
from folkmoot.council import reviews
from folkmoot.council.panel import Panel
from folkmoot.council.recorder import Recorder
from folkmoot.council.runner import Runner
from folkmoot.errors import ConflictError
from folkmoot.events import merge
from folkmoot.models import Ballot, Case, Item
from folkmoot.policies.guards import without_unread
from folkmoot.runs.deferring import open_deferred
from folkmoot.runs.editions import (
    OPEN,
    awaits_person,
    earlier_of,
    final_case,
    last_by_person,
    last_decision,
    replace_case,
)
from folkmoot.runs.holding import MEASURING, hold, is_unfinished, pools
from folkmoot.runs.identity import InputRow, canonical, content_digest
from folkmoot.runs.recognition import PAGE, Recognition
from folkmoot.runs.sameness import difference
from folkmoot.store.runs import Entry
from folkmoot.store.sql import built_in

# How many of the other rows that have had a row's content are searched for its votes.
_MOST_DONORS = 8


class OpenCouncil(Protocol):
    """The parts of an open council that a run works with."""

    recorder: Recorder
    runner: Runner
    panel: Panel

    async def dispatch(self, item: Item, **opening: Any) -> Case: ...


@dataclass(slots=True)
class Job:
    """One row and its case. `item` has the case's id, and `case` is None until that has been opened.

    For a case that is still to be opened, `earlier` are the cases that the row had before, oldest first,
    and `ballots` the votes that need not be asked for.
    """

    row: InputRow
    item: Item
    case: Case | None = None
    earlier: Sequence[Case] = ()
    ballots: tuple[Ballot, ...] = ()

    @property
    def voters(self) -> set[str]:
        return {ballot.agent for ballot in (self.case.ballots if self.case else self.ballots) if ballot.vote}

    @property
    def done(self) -> bool:
        return self.case is not None and self.case.status != "pending" and not is_unfinished(self.case)


@dataclass(slots=True)
class DeferredJob:
    """A stored row that has waited without votes."""

    case: Case

    @property
    def voters(self) -> set[str]:
        return {ballot.agent for ballot in self.case.ballots if ballot.vote}


class RunRows:
    """One pass over a run's rows. With `hold`, no row enters the queue until a round offers it.

    `case_ids` has each row's case, in the order of the input. A `dry_run` stores nothing. When
    `measuring`, new rows are held, and can never be decided alone.
    """

    def __init__(
        self, council: OpenCouncil, name: str, *, hold: bool, measuring: bool, dry_run: bool
    ) -> None:
        self.name = name
        self.store = built_in(council.recorder.store, "runs")
        self.recorder = council.recorder
        self.judge = council.runner.judge
        self.text = council.runner.text
        self.policy = self.judge.policy
        self.case_ids: list[str] = []
        self.measuring = measuring
        self._council = council
        self._hold = hold
        self._dry_run = dry_run
        self._panels: dict[tuple[tuple[str, str], ...], str] = {}

    @property
    def holds(self) -> bool:
        return self._hold or self.measuring or pools(self.policy)

    @property
    def defers(self) -> bool:
        """Whether rows may wait without votes. A quorum or a veto needs them, and so does shadow mode."""
        judge = self.judge
        needs_votes = judge.quorum or judge.vetoes or judge.shadow or judge.shadow_switch or self.measuring
        return getattr(self.policy, "asks_in_turn", False) and pools(self.policy) and not needs_votes

    def has_agents_for(self, case: Case) -> bool:
        seated = {(member.name, member.version) for member in self._council.panel.seat(case.item)[0]}
        return seated == {(ballot.agent, ballot.version) for ballot in case.ballots}

    async def jobs(self, pages: Iterable[Sequence[Item]]) -> AsyncIterator[Job]:
        """A job for each row. Rows that are new or edited may come last. All rows must share one policy."""
        recognition = Recognition(self.store, self.name)
        async for rows in recognition.rows(pages):
            self.policy = self.judge.policy_for(rows[0].item.task)
            self.case_ids += [""] * (recognition.count - len(self.case_ids))
            for job in await self._admit(rows, recognition):
                self.case_ids[job.row.place - 1] = job.item.id
                yield job

    def seated(self, job: Job) -> list[Agent]:
        return [member.agent for member in self._council.panel.seat(job.item)[0]]

    async def hear(self, job: Job | DeferredJob) -> Case:
        """Ask the agents about one row. If one cannot be reached, the case comes back unfinished."""
        if isinstance(job, DeferredJob):
            case = await self._council.runner.resume(job.case, "retried")
            return await self._council.dispatch(case.item) if case.status == "pending" else case
        if job.case and is_unfinished(job.case):
            case = await self._council.runner.resume(job.case, "retried")
            if case.status != "pending":  # or else another process got in first
                return case
        opening: dict[str, Any] = {"run": self.name, "held": self.holds, "ballots": job.ballots or None}
        if job.earlier and not job.case:
            # They are read again as they are closed, because a person may have acted in the meantime.
            cases = [await reviews.take(self.recorder, case.id, replace_case) for case in job.earlier]
            by_person = await last_by_person(self.store, cases)
            if final := final_case(cases, by_person, job.item):
                self.case_ids[job.row.place - 1] = final.id
                return final
            opening.update(_succession(job, cases, by_person))
        if self.measuring:
            opening["objection"] = f"{MEASURING} {opening.get('objection', '')}".strip()
        is_new = not (job.case or job.earlier or job.ballots)
        if self.defers and is_new and job.item.options and self.text.reads(job.item.task):
            store = partial(open_deferred, self.recorder, self._council.panel.seat(job.item)[0])
            await self._council.runner.hand_over(job.item, store, **opening)
            if (case := await self.recorder.get(job.item.id)).status != "pending":
                return case
        return await self._council.dispatch(job.item, **opening)

    async def give_up(self, case: Case) -> Case:
        """Judge an unfinished case on the votes that it has."""
        return await reviews.take(
            self.recorder,
            case.id,
            lambda case: hold(self.judge, case, case.ballots, patient=False) if is_unfinished(case) else None,
        )

    async def pages(self, ids: Sequence[str]) -> AsyncIterator[list[Case]]:
        """These cases, in this order."""
        for start in range(0, len(ids), PAGE):
            found = await self.store.get_many(ids[start : start + PAGE])
            yield [found[id] for id in ids[start : start + PAGE]]

    async def _admit(self, rows: list[InputRow], recognition: Recognition) -> list[Job]:
        stored = await self.store.get_many([entry.case_id for row in rows for entry in row.entries])
        jobs = []
        for row in rows:
            cases = [stored[entry.case_id] for entry in row.entries if entry.case_id in stored]
            if taken := [case for case in cases if case.run != self.name]:
                raise ConflictError(
                    f"Case {taken[0].id!r} is not a row of this run. Give the run another name."
                )
            cases.sort(key=lambda case: case.created_at)
            if cases and (case := await self._standing(row, cases)):
                jobs.append(Job(row, case.item, case))
                if len(cases) > 1 and not self._dry_run:
                    await self._close_others(case, cases)
            else:
                jobs.append(Job(row, row.item, earlier=cases))
        if unopened := [job for job in jobs if job.case is None]:
            wanted = [(job.row, self._panel_digest(job.item)) for job in unopened]
            entries = await recognition.entries_for(wanted, stored)
            for job, entry in zip(unopened, entries, strict=True):
                job.item = job.item.replace(id=entry.case_id)
            await self._reuse_votes(unopened)
        await recognition.save(dry_run=self._dry_run)
        return jobs

    async def _standing(self, row: InputRow, cases: list[Case]) -> Case | None:
        """The case that still stands for this row, or None if it needs a new one."""
        newest = cases[-1]
        entry = next(entry for entry in row.entries if entry.case_id == newest.id)
        same_panel = entry.panel == self._panel_digest(row.item)
        if len(cases) == 1 and entry.content == row.content and same_panel and newest.status != "cancelled":
            return newest
        by_person = await last_by_person(self.store, cases)
        if final := final_case(cases, by_person, row.item):
            return final
        if not same_panel or newest.status == "cancelled" or difference(newest.item, row.item) != "spelling":
            return None
        if newest.status not in OPEN:
            return None if by_person else newest
        # An open case must hold all that the rules read.
        needed = without_unread(self.judge.rules, row.item).private or {}
        complete = needed.keys() <= (newest.item.private or {}).keys()
        return newest if complete and (awaits_person(newest) or not by_person) else None

    async def _close_others(self, standing: Case, cases: list[Case]) -> None:
        """Take a row's other cases out of the queue, and finish an erasure that was interrupted."""
        for case in cases:
            if case is not standing and case.status in OPEN:
                await reviews.take(self.recorder, case.id, replace_case)
            if standing.erased and not case.erased:
                await reviews.take(self.recorder, case.id, reviews.close("erased", None))

    def _panel_digest(self, item: Item) -> str:
        seated = self._council.panel.seat(item)[0]
        key = tuple([(member.name, member.version) for member in seated])
        if key not in self._panels:
            seats = [(member.name, member.version, member.seat.weight) for member in seated]
            self._panels[key] = blake2b(canonical(seats).encode(), digest_size=8).hexdigest()
        return self._panels[key]

    async def _reuse_votes(self, jobs: list[Job]) -> None:
        """Give each job the votes that its row's earlier cases, or other rows with its content, have."""
        # Agents never see private data, so a row that was run without it has the same votes.
        wanted = [
            (job.row.fingerprint, content_digest(job.item, private=False) if job.item.private else None)
            for job in jobs
        ]
        alike: dict[int | None, list[Entry]] = defaultdict(list)
        fingerprints = [each for pair in wanted for each in pair if each is not None]
        entries = await self.store.runs.entries(self.name, [], fingerprints)
        for entry in sorted(entries, key=lambda entry: (-entry.edition, entry.run, entry.row)):
            alike[entry.fingerprint].append(entry)
        donors = [
            [e.case_id for each in pair for e in alike.get(each, ()) if e.case_id != job.item.id][
                :_MOST_DONORS
            ]
            for job, pair in zip(jobs, wanted, strict=True)
        ]
        cases = await self.store.get_many([id for ids in donors for id in ids])
        for job, ids in zip(jobs, donors, strict=True):
            if job.earlier or ids:
                job.ballots = self._votes_of(job, [cases[id] for id in ids if id in cases])

    def _votes_of(self, job: Job, others: Sequence[Case]) -> tuple[Ballot, ...]:
        """Reasoning is taken only from the row's own cases, which are all erased together."""
        seated = self._council.panel.seat(job.item)[0]
        weights = {(member.name, member.version): member.seat.weight for member in seated}
        shown = job.item.replace(private=None)
        own = [c for c in job.earlier if difference(c.item.replace(private=None), shown) == "spelling"]
        found = []
        for case in (*reversed(own), *[case for case in others if case.item.same_as(shown)]):
            for ballot in () if case.erased else case.ballots:
                if (vote := ballot.vote) and (ballot.agent, ballot.version) in weights:
                    vote = vote if any(case is mine for mine in own) else vote.replace(reasoning="")
                    weight = weights.pop((ballot.agent, ballot.version))
                    found.append(ballot.replace(vote=vote, weight=weight, usage=None))
        return merge((), tuple(found))


def _succession(job: Job, cases: list[Case], by_person: Case | None) -> dict[str, Any]:
    """What the opening of a row's next case says about the cases before it."""
    # A reworded row is matched by a guess, so no decision is carried over or corrected without a person.
    guessed = job.row.reworded and last_decision(cases) is not None
    revealed = any(case.votes_seen or (case.status == "review" and not case.blind) for case in job.earlier)
    earlier = earlier_of(
        cases, needs_person=guessed or by_person is not None, votes_seen=revealed and bool(job.ballots)
    )
    if not earlier.needs_person:
        return {"earlier": earlier}
    if by_person:
        why = f"This row has changed since a person dealt with it as case {by_person.id}."
    else:
        why = f"This row seems to be an edit of case {earlier.case}, so a person must decide it."
    return {"earlier": earlier, "objection": why}
