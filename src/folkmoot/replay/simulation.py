"""Run cases through a real council, with the truth standing in for the reviewer."""

import asyncio
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from pydantic import computed_field

from folkmoot.agents.protocol import Request
from folkmoot.council.panel import Member, Panel
from folkmoot.errors import InputError
from folkmoot.facade.council import Council
from folkmoot.models import Item, Value, Vote
from folkmoot.policies.protocol import Policy
from folkmoot.replay.recording import Record

REVIEWER = "simulated reviewer"

# Cases run in waves, which share their commits. A wave is at most this share of the cases before it,
# so that a policy is never far behind on its answers.
_WAVE_SHARE = 0.02
_LARGEST_WAVE = 100


class OptionScore(Value):
    """How one option fared.

    It is the truth of `cases`, and `missed` of those were decided alone as something else. Of the
    `decided` cases that were decided alone as this option, `right` had it as their truth.
    """

    option: str
    cases: int
    missed: int
    decided: int
    right: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def recall(self) -> float | None:
        return 1 - self.missed / self.cases if self.cases else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def precision(self) -> float | None:
        return self.right / self.decided if self.decided else None


class Score(Value):
    """Of `cases`, `decided` needed no person, and `wrong` of those differ from the truth.

    `calls` is the number of times that an agent was asked. `options` leaves out open answers.
    """

    cases: int
    decided: int
    wrong: int
    calls: int
    options: tuple[OptionScore, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reviewed(self) -> int:
        return self.cases - self.decided

    @computed_field  # type: ignore[prop-decorator]
    @property
    def decided_share(self) -> float:
        return self.decided / self.cases if self.cases else 0.0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def wrong_share(self) -> float | None:
        """None when nothing was decided alone."""
        return self.wrong / self.decided if self.decided else None


async def simulate(council: Council, labelled: Iterable[tuple[Item, str]]) -> Score:
    """Decide each (item, truth). The council learns a truth only by asking for a review."""
    cases = decided = wrong = calls = 0
    outcomes: Counter[tuple[str, str | None]] = Counter()
    remaining = iter(labelled)
    while wave := list(islice(remaining, min(_LARGEST_WAVE, 1 + int(cases * _WAVE_SHARE)))):
        judged = await asyncio.gather(*[council.decide(item) for item, _ in wave])
        cases += len(wave)
        answers = []
        for case, (item, truth) in zip(judged, wave, strict=True):
            calls += sum([ballot.state != "skipped" for ballot in case.ballots])
            if case.item.options:
                outcomes[case.item.match(truth) or truth, case.decision] += 1
            if case.decision is None:
                answers.append(council.resolve(case.id, truth, reviewer=REVIEWER))
            else:
                decided += 1
                wrong += item.key(case.decision) != item.key(item.match(truth) or truth)
        await asyncio.gather(*answers)
    return Score(cases=cases, decided=decided, wrong=wrong, calls=calls, options=_by_option(outcomes))


def _by_option(outcomes: Counter[tuple[str, str | None]]) -> tuple[OptionScore, ...]:
    """`outcomes` counts the cases by their truth and their decision, which is None for a review."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (truth, decision), count in outcomes.items():
        counts[truth]["cases"] += count
        if decision is not None:
            counts[truth]["right" if decision == truth else "missed"] += count
            counts[decision]["decided"] += count
    return tuple(
        OptionScore(
            option=option, cases=n["cases"], missed=n["missed"], decided=n["decided"], right=n["right"]
        )
        for option, n in sorted(counts.items())
    )


class _Recalled:
    """An agent that says again what it said at the time."""

    version = "1"

    def __init__(self, name: str, records: Mapping[str, Record]) -> None:
        self.name = name
        self._records = records

    async def vote(self, request: Request) -> Vote:
        vote = next(vote for vote in self._records[request.item.id].votes if vote.agent == self.name)
        return Vote(vote.position, vote.confidence)


class _RecordedPanel(Panel):
    """Seats the agents that sat at the time: in crowd work, a few of hundreds."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        names = {vote.agent for record in records.values() for vote in record.votes}
        super().__init__([_Recalled(name, records) for name in names])
        self._records = records
        self._by_name = {member.name: member for member in self.members}

    def seat(self, item: Item) -> tuple[list[Member], bool]:
        names = sorted([vote.agent for vote in self._records[item.id].votes])
        return [self._by_name[name] for name in names], False


class _RecordedCouncil(Council):
    def __init__(self, panel: _RecordedPanel, **options: Any) -> None:
        super().__init__([member.agent for member in panel.members], store=":memory:", **options)
        self._panel = panel


async def replay(
    records: Iterable[Record], *, policy: Policy, seed: int = 0, shuffle: bool = True, **options: Any
) -> Score:
    """Score a policy on recorded votes. `options` go to the `Council`, whose store is not kept."""
    ordered = list(records)
    by_id = {record.id: record for record in ordered}
    if len(by_id) < len(ordered):
        raise InputError("Two records have the same id. Give each its own.")
    panel = _RecordedPanel(by_id)
    if not panel.members:
        raise InputError("There are no votes to replay. Give records with an id, a truth and votes.")
    if shuffle:
        random.Random(seed).shuffle(ordered)
    async with _RecordedCouncil(panel, policy=policy, seed=seed, **options) as council:
        return await simulate(council, ((record.item, record.truth) for record in ordered))
