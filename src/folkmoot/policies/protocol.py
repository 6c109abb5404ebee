"""What the council needs from a policy and from a trust model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from folkmoot.events import Change
from folkmoot.models import Ballot, Case, Item, Verdict

T = TypeVar("T")


@runtime_checkable
class Learner(Protocol):
    """Something that learns from the log: a trust model, and any policy that has these members.

    The council shows it every change in order, whichever process made it, except the steps within a
    pending case. Its state must follow from those changes alone, because a snapshot is only a shortcut.
    """

    @property
    def key(self) -> str:
        """Names its snapshot. Include each setting that alters what is learned."""

    def observe(self, change: Change) -> None: ...

    def snapshot(self) -> bytes:
        """The state so far. It outlives an erasure, so it must hold no text from items or votes."""

    def restore(self, snapshot: bytes | None) -> None:
        """Take up a saved state, or with None start from nothing."""


class Background(Protocol):
    def __call__(self, work: Callable[[], T]) -> Callable[[], T]:
        """Start some work, and return a function that waits for its result."""


@runtime_checkable
class Refitting(Protocol):
    """A learner with heavy arithmetic to do. The council gives it a way to do that on a thread."""

    def compute_in(self, background: Background) -> None: ...

    def refit_needed_by(self, change: Change) -> Callable[[], object] | None:
        """What the background returned for the refit that `observe(change)` may wait for, if any."""


@runtime_checkable
class NamesOptions(Protocol):
    """A policy whose settings name options. The council tells it those that its tasks declare."""

    def expect_options(self, options: Collection[str]) -> None: ...


@runtime_checkable
class TrustModel(Learner, Protocol):
    def score(self, agent: str, version: str, category: str | None) -> float:
        """From 0 to 1."""


def trust_score(model: TrustModel, agent: str, version: str, category: str | None, task: str | None) -> float:
    """A model keeps tasks apart by also having `score_in_task(agent, version, category, task)`."""
    if task and (in_task := getattr(model, "score_in_task", None)):
        return float(in_task(agent, version, category, task))
    return model.score(agent, version, category)


@dataclass(slots=True)
class Hearing:
    """What a policy sees of one case. `ballots` are in order of agent name.

    `text_scores` are the text model's probabilities by option, if it gave any.
    """

    item: Item
    ballots: tuple[Ballot, ...]
    trust_model: TrustModel
    text_scores: Mapping[str, float] | None = None

    def trust(self, ballot: Ballot) -> float:
        return trust_score(self.trust_model, ballot.agent, ballot.version, self.item.category, self.item.task)


@runtime_checkable
class Policy(Protocol):
    def judge(self, hearing: Hearing) -> Verdict:
        """Recommend a position and say whether it may stand alone. At least one agent has voted.

        The exception is a `Thrifty` policy that had text scores and asked for no agent.
        The council then applies its guards, and draws the spot check at the verdict's `check_chance`.
        Judging changes no state: a policy that learns does so as a `Learner`.
        """


@runtime_checkable
class Thrifty(Policy, Protocol):
    """A policy that can save calls, by asking the agents a few at a time."""

    @property
    def asks_in_turn(self) -> bool: ...

    def ask_next(self, hearing: Hearing) -> list[str]:
        """The names of the agents to ask now, of those whose ballots say "skipped"; none to stop."""


class Plan(NamedTuple):
    """What to do next with a file's rows that are still in review, by id.

    `ask` is what is worth a person's time, best first, to be answered blind. `error` and `error_bound`
    cover the rows decided alone, those in `decide` included. If the budget is out of reach, `reachable`
    may give a wider one, and the rows that it would decide. Before any answer, `answers_range` may give the
    fewest and the most answers to expect.
    """

    ask: list[str]
    decide: list[str]
    answers_needed: int
    out_of_reach: bool
    error: float | None
    error_bound: float | None
    reachable: tuple[float, int] | None = None
    answers_range: tuple[int, int] | None = None


class Pool(Protocol):
    """One round over the rows of a file."""

    def add(self, hearing: Hearing, blind: bool) -> None:
        """A row still in review that no guard holds. It is not `blind` if its votes have been seen."""

    def count(self, case: Case) -> None:
        """A row that has been answered or decided."""

    def plan(self, final: bool = False, room: int | None = None) -> Plan:
        """`room` is the most answers still to come. With `final` none are, so decide all that can be."""

    def judge(self, hearing: Hearing) -> Verdict:
        """A row's verdict under the last plan."""


@runtime_checkable
class Pooling(Policy, Protocol):
    """A policy that does better when it sees all of a file's votes before any answer."""

    def pool(self, draw: Callable[[str], float]) -> Pool:
        """`draw` gives a random number from 0 up to 1 for a case's id, fixed by the council's seed."""
