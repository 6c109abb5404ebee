"""A run's rows as cases: find or open each row's case, reusing the votes that are already paid for."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol

from folkmoot.agents.protocol import Agent
from folkmoot.council import reviews
from folkmoot.council.panel import Panel
from folkmoot.council.recorder import Recorder
from folkmoot.council.runner import Runner
from folkmoot.errors import ConflictError
from folkmoot.events import merge
from folkmoot.models import Ballot, Case, Item
from folkmoot.runs.holding import hold, is_unfinished, pools
from folkmoot.store.runs import Entry
from folkmoot.store.sql import built_in

# How many of the other runs that have seen a row's content are searched for its votes.
_MOST_DONORS = 8
PAGE = 500
_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class OpenCouncil(Protocol):
    """The parts of an open council that a run works with."""

    recorder: Recorder
    runner: Runner
    panel: Panel

    async def dispatch(self, item: Item, **opening: Any) -> Case: ...


@dataclass(slots=True)
class Job:
    """One row. `item` has its case's id, and `ballots` are the votes that it need not ask for.

    `outdated` is the case that the row had before its content or its agents changed.
    """

    item: Item
    case: Case | None = None
    ballots: tuple[Ballot, ...] = ()
    outdated: Case | None = None

    @property
    def voters(self) -> set[str]:
        return {ballot.agent for ballot in (self.case.ballots if self.case else self.ballots) if ballot.vote}

    @property
    def done(self) -> bool:
        return self.case is not None and self.case.status != "pending" and not is_unfinished(self.case)


class _Row(NamedTuple):
    item: Item
    key: str
    named: bool
    content: int
    mark: int


class RunRows:
    """One pass over a run's rows, in order. With `hold`, no row enters the queue until a round offers it."""

    def __init__(self, runtime: OpenCouncil, name: str, *, hold: bool) -> None:
        self.store = built_in(runtime.recorder.store, "runs")
        self.recorder = runtime.recorder
        self.judge = runtime.runner.judge
        self._runtime = runtime
        self._panel = runtime.panel
        self._name = name
        self._hold = hold
        self.policy = self.judge.policy
        self._count = 0
        self._seen: dict[int, int] = {}
        self._panels: dict[tuple[str, ...], str] = {}

    async def admit(self, items: Sequence[Item], *, keep: bool = True) -> list[Job]:
        """The job for each of the next rows. Without `keep`, nothing is stored."""
        rows = [self._row(item) for item in items]
        by_key: dict[str, list[Entry]] = defaultdict(list)
        by_mark: dict[int | None, list[Entry]] = defaultdict(list)
        entries = await self.store.runs.entries(self._name, [r.key for r in rows], [r.mark for r in rows])
        for known in sorted(entries, key=lambda known: (-known.edition, known.run, known.row)):
            by_mark[known.mark].append(known)
            if known.run == self._name:
                by_key[known.row].append(known)
        related = [self._related(row, by_key[row.key], by_mark[row.mark]) for row in rows]
        cases = await self.store.get_many([e.case_id for own, others in related for e in (*own, *others)])
        new: list[Entry] = []
        jobs = []
        for row, (own, others) in zip(rows, related, strict=True):
            panel = self._panel_digest(row.item)
            entry = _current(row, panel, own, cases)
            if entry is None:
                edition = len(by_key[row.key]) + 1
                new.append(entry := Entry(self._name, row.key, edition, *row[2:], panel))
            job = Job(row.item.replace(id=entry.case_id), cases.get(entry.case_id))
            if job.case and job.case.run != self._name:
                raise ConflictError(
                    f"Case {job.case.id!r} is not a row of this run. Give the run another name."
                )
            if job.case is None and (own or others):
                earlier = [cases[e.case_id] for e in own if e.case_id in cases]
                job.ballots = self._reuse(row.item, earlier, [cases.get(e.case_id) for e in others])
                job.outdated = earlier[0] if earlier else None
            jobs.append(job)
        if keep and new:
            await self.store.runs.add(new)
        return jobs

    def end_admission(self) -> None:
        """Free what it took to tell the rows apart, before a round needs the memory."""
        self._seen.clear()

    def seated(self, job: Job) -> list[Agent]:
        return [member.agent for member in self._panel.seat(job.item)[0]]

    async def hear(self, job: Job) -> Case:
        """Ask the agents about one row. If one cannot be reached, the case comes back unfinished."""
        if job.outdated and job.outdated.status in ("pending", "review"):
            await reviews.take(self.recorder, job.outdated.id, reviews.withdraw(None))
        if job.case and is_unfinished(job.case):
            case = await self._runtime.runner.resume(job.case, "retried")
            if case.status != "pending":  # or else another process got in first
                return case
        opening = {
            "run": self._name,
            "held": self._hold or pools(self.policy),
            "ballots": job.ballots or None,
        }
        return await self._runtime.dispatch(job.item, **opening)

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

    def _row(self, item: Item) -> _Row:
        self._count += 1
        question = _canonical([item.text, sorted(item.options or ()), item.category, item.data])
        content = int.from_bytes(blake2b(question.encode(), digest_size=8).digest()) >> 2
        twins = self._seen.get(content, 0)
        self._seen[content] = twins + 1
        named = "id" in item.model_fields_set
        return _Row(item, item.id if named else str(self._count), named, content, content + twins)

    def _related(self, row: _Row, keyed: list[Entry], alike: list[Entry]) -> tuple[list[Entry], list[Entry]]:
        """The row's own entries, newest first, and those of other rows with its content.

        A row with no id is known by its content, so that sorting the file loses nothing.
        """
        own = keyed
        if not row.named:
            own = [entry for entry in alike if entry.run == self._name and not entry.named]
            own = own or [entry for entry in keyed if entry.content is None]
        return own, [entry for entry in alike if entry not in own][:_MOST_DONORS]

    def _panel_digest(self, item: Item) -> str:
        seated = self._panel.seat(item)[0]
        names = tuple([member.name for member in seated])
        if names not in self._panels:
            seats = [(member.name, member.version, member.seat.weight) for member in seated]
            self._panels[names] = blake2b(_canonical(seats).encode(), digest_size=8).hexdigest()
        return self._panels[names]

    def _reuse(self, item: Item, own: Sequence[Case], others: Sequence[Case | None]) -> tuple[Ballot, ...]:
        """Reasoning is taken only from the row's own cases, which are all erased together."""
        weights = {(member.name, member.version): member.seat.weight for member in self._panel.seat(item)[0]}
        found = []
        for case in (*own, *others):
            if case is None or case.erased or not case.item.same_as(item):
                continue
            for ballot in case.ballots:
                if (vote := ballot.vote) and (
                    weight := weights.pop((ballot.agent, ballot.version), None)
                ) is not None:
                    vote = vote if any(case is mine for mine in own) else vote.replace(reasoning="")
                    found.append(ballot.replace(vote=vote, weight=weight, usage=None))
        return merge((), tuple(found))


def _current(row: _Row, panel: str, own: Sequence[Entry], cases: dict[str, Case]) -> Entry | None:
    """The entry that still stands. An answer outlasts a change of agents, and an erasure any change."""
    for entry in own:
        case = cases.get(entry.case_id)
        if case and (case.erased or (case.answers and entry.content == row.content)):
            return entry
    return own[0] if own and (own[0].content, own[0].panel) == (row.content, panel) else None
