"""A case: an item and all that has happened to it, people's answers included."""

from __future__ import annotations

from datetime import datetime
from hashlib import sha256
from typing import Literal

from pydantic import (
    Field,
    computed_field,
)

from folkmoot.models.ballots import Ballot, Transcript, Usage, Verdict, total_usage, turnout
from folkmoot.models.base import (
    MAX_NAME,
    RECHECKED,
    Name,
    Position,
    Recheck,
    Status,
    Text,
    Value,
)
from folkmoot.models.item import Item


class Answer(Value):
    """A person's decision. `blind` says that the votes were hidden when it was given."""

    decision: Position
    reviewer: Name
    at: datetime
    blind: bool = False
    note: Text = ""


class Check(Value):
    """A label for a case that already has its decision. It changes no decision and is never delivered.

    `source` is "sample" or "second" for a reviewer's answer, and "outcome" for a truth that a backend
    reported. `after_answers` is how many answers the case had by then, which orders it among them.
    """

    source: Literal["sample", "second", "outcome"]
    decision: Position
    by: Name
    at: datetime
    blind: bool = False
    note: Text = ""
    after_answers: int = 0


class Guards(Value):
    """What the process that took a case in demands of it. Every process that judges the case obeys it.

    `objection` says why a rule holds the case. `vetoes` maps each seated holder to the options it can stop.
    """

    objection: str | None = None
    vetoes: dict[str, tuple[str, ...]] | None = None
    quorum: int | None = None
    shadow: bool | None = None


class Earlier(Value):
    """What became of a run's row before it got this case, because its content or its agents changed.

    `case` is the id under which the row's decision was first delivered, or else that of its last case.
    `decision` is the row's last decision. `needs_person` says that the panel may not decide the row again,
    and `votes_seen` that some of this case's votes were on show before.
    """

    case: str
    decision: str | None = None
    needs_person: bool = False
    votes_seen: bool = False


class Case(Value):
    """An item and all that has happened to it. `revision` counts its events.

    `run` names the run whose row it is. A `held` review stays out of the queue until its run offers it.
    `votes_seen` says that it was retried or rechecked with votes on show, and can never be blind again.
    `text_scores` are the text model's probabilities by option. Options left out share what remains.
    `recheck` says why a case that has its decision is in the queue: it was drawn in a sample, or it waits
    for a second reviewer. Those answers go to `checks`, as do outcomes that were reported later.
    `history` says that it was given to `learn` with its answer, and was never a live case.
    `later_ballots` are what other versions of the agents said about it in `qualify`, oldest first.
    `submitter` names the token that sent it to the service.
    `resumes` counts how often it was taken over from a process that had stopped, and `tried_alone` says
    that it has had its last try, apart from other such cases.
    """

    id: str
    status: Status
    decision: str | None = None
    item: Item
    ballots: tuple[Ballot, ...] = ()
    text_scores: dict[str, float] | None = None
    verdict: Verdict | None = None
    debate: Transcript | None = None
    answers: tuple[Answer, ...] = ()
    recheck: Recheck | None = None
    checks: tuple[Check, ...] = ()
    blind: bool = False
    votes_seen: bool = False
    run: str | None = None
    held: bool = False
    history: bool = False
    earlier: Earlier | None = None
    submitter: str | None = None
    seated_everyone: bool = False
    erased: bool = False
    revision: int = 1
    created_at: datetime
    updated_at: datetime
    salt: str = Field(default="", exclude=True, repr=False)
    guards: Guards | None = Field(default=None, exclude=True, repr=False)
    later_ballots: tuple[Ballot, ...] = Field(default=(), exclude=True, repr=False)
    resumes: int = Field(default=0, exclude=True, repr=False)
    tried_alone: bool = Field(default=False, exclude=True, repr=False)
    # For each correction that came with an idempotency key: that key, and its place in `answers`.
    correction_keys: tuple[tuple[str, int], ...] = Field(default=(), exclude=True, repr=False)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def turnout(self) -> str | None:
        """Such as "3 of 5 voted", or None while there are no ballots to show."""
        return turnout(self.ballots) if self.ballots else None

    @property
    def recommendation(self) -> str | None:
        """The panel's advice to a reviewer: the outcome of its debate, or else of its first votes."""
        if self.debate and self.debate.ended:
            return self.debate.recommendation
        return self.verdict.recommendation if self.verdict else None

    @property
    def usage(self) -> Usage:
        """All that the case's calls used, its debate included."""
        return total_usage([*self.ballots, *(self.debate.ballots if self.debate else ())])

    @property
    def last_ballots(self) -> tuple[Ballot, ...]:
        """Where each agent stands after any debate. Policies and trust use `ballots`, the first votes."""
        return self._after(None)

    def changes(self, round: int) -> list[str]:
        """The agents that changed their position in this round of the debate, counting from 1."""
        key = self.item.key
        pairs = zip(self._after(round - 1), self._after(round), strict=True)
        return [new.agent for old, new in pairs if key(old.position or "") != key(new.position or "")]

    def _after(self, rounds: int | None) -> tuple[Ballot, ...]:
        """An agent that fails in a round keeps the vote that it had."""
        past = self.debate.rounds[:rounds] if self.debate else ()
        later = {ballot.agent: ballot for ballots in past for ballot in ballots if ballot.vote}
        return tuple([later.get(ballot.agent, ballot) for ballot in self.ballots])

    @property
    def standing(self) -> str:
        """What a store files the case under: its status, "held", "history", or one marked for a recheck."""
        if self.history:
            return "history"
        if self.recheck:
            return RECHECKED[self.status]
        return "held" if self.held and self.status == "review" else self.status

    def awaits(self, reviewer: str) -> bool:
        """Whether this person can `resolve` the case. A second answer must come from someone new to it."""
        if self.recheck == "second":
            return all(answer.reviewer != reviewer for answer in self.answers)
        return self.status == "review" or self.recheck is not None

    @property
    def hidden(self) -> bool:
        """Whether a reviewer must not see the votes yet."""
        return self.status == "pending" or (self.blind and self.status == "review")

    def for_reviewer(self) -> Case:
        """The case as a reviewer may see it: without votes or verdict until a blind review is answered.

        A case that waits for a recheck looks like any other review, so it shows no decision either.
        """
        if not self.recheck:
            return self.for_backend()
        unanswered = {"status": "review", "decision": None, "answers": (), "checks": (), "recheck": None}
        return self.replace(**unanswered, blind=not self.votes_seen).for_backend()

    def for_backend(self) -> Case:
        """The case for a program that acts on it. A blind review has no votes; a decision always shows."""
        if self.erased and not self.item.options and not self.hidden:
            # Only their digests are left, and nobody may act on those.
            return self.replace(decision=None, earlier=self.earlier and self.earlier.replace(decision=None))
        if not self.hidden:
            return self
        # How many steps the voting took, and how long, would tell whether the agents agreed.
        hidden = {"ballots": (), "text_scores": None, "verdict": None, "debate": None, "earlier": None}
        return self.replace(**hidden, revision=1, updated_at=self.created_at)


def history_id(item_id: str) -> str:
    """The id of the case that holds an item of history. It leaves the item's own id free for a live case."""
    id = f"history~{item_id}"
    return id if len(id) <= MAX_NAME else f"history~{sha256(id.encode(errors='replace')).hexdigest()}"
