"""Events, the only way in which a case changes. A case is the sum of its events."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

from folkmoot.models import (
    Answer,
    Ballot,
    Case,
    Check,
    Earlier,
    Guards,
    Item,
    Name,
    Recheck,
    Status,
    Text,
    Transcript,
    Value,
    Verdict,
    unchecked,
)

Kind = Literal[
    "submitted",
    "voted",
    "resumed",
    "contested",
    "debated",
    "decided",
    "held",
    "escalated",
    "revealed",
    "retried",
    "resolved",
    "corrected",
    "cancelled",
    "expired",
    "erased",
    "learned",
    "qualified",
    "rejudged",
    "sampled",
    "checked",
    "unchecked",
    "reported",
    "budget_exceeded",
    "agent_failing",
]
Outcome = Literal["decided", "escalated", "resolved", "corrected", "cancelled", "expired"]
AlertKind = Literal["budget_exceeded", "agent_failing"]
ALERT_KINDS: tuple[AlertKind, ...] = get_args(AlertKind)

_STATUS_AFTER: dict[Kind, Status] = {
    "decided": "decided",
    "held": "review",
    "escalated": "review",
    "retried": "pending",
    "resolved": "resolved",
    "corrected": "resolved",
    "cancelled": "cancelled",
    "expired": "expired",
}


class Draw(Value):
    """How a sample was drawn. The "sampled" event of each of its cases carries it.

    The population is the cases submitted from `since` up to but not including `until`, and decided alone
    in the first `as_of` events of the log. The sample is the `size` of them that `seed` ranks first.
    """

    id: Name
    size: int
    population: int
    since: datetime | None = None
    until: datetime | None = None
    task: Name | None = None
    run: Name | None = None
    as_of: int
    seed: str
    budget: float | None = None
    confidence: float


class Alert(Value):
    """An incident: a task went over its error budget, or an agent keeps failing.

    It showed `at` event number `seq`, on the case `case_id`. The message quotes nothing from any case.
    """

    kind: AlertKind
    message: str
    at: datetime
    seq: int
    case_id: str
    task: str | None = None
    agent: str | None = None

    @classmethod
    def at_change(cls, change: Change, kind: AlertKind, message: str, agent: str | None = None) -> Alert:
        case, at = change.case, change.event.at
        return cls(
            kind=kind,
            message=message,
            at=at,
            seq=change.seq,
            case_id=case.id,
            task=case.item.task,
            agent=agent,
        )

    def is_incident_of(self, other: Alert | None) -> bool:
        return other is not None and (self.kind, self.seq, self.agent) == (other.kind, other.seq, other.agent)


class Event(Value):
    """One step in the life of a case. It carries only what that step adds."""

    kind: Kind
    case_id: str
    at: datetime
    item: Item | None = None
    seated_everyone: bool | None = None
    guards: Guards | None = None
    # On "resumed": the case only waits for its turn, or it begins its last try, apart from others.
    attempt: Literal["queued", "alone"] | None = None
    run: Name | None = None
    held: bool | None = None
    earlier: Earlier | None = None
    ballots: tuple[Ballot, ...] | None = None
    # On "qualified": what new versions of the agents say about an answered case. Its own ballots stay.
    later_ballots: tuple[Ballot, ...] | None = None
    text_scores: dict[str, float] | None = None
    verdict: Verdict | None = None
    debate: Transcript | None = None
    blind: bool | None = None
    answer: Answer | None = None
    # On "corrected": the key by which a repeat of this request is recognised.
    idempotency_key: Name | None = None
    # On "sampled" or "resolved": the case is queued for one more answer. "checked" brings that answer, and
    # "unchecked" gives up on it.
    recheck: Recheck | None = None
    draw: Draw | None = None
    # On "checked", and on "reported" for an outcome that came later.
    check: Check | None = None
    # On "budget_exceeded" and "agent_failing", which change nothing in their case.
    alert: Alert | None = None
    actor: Name | None = None
    note: Text | None = None


class Change(NamedTuple):
    """An event at its place in the log, with its case before and after it."""

    seq: int
    event: Event
    before: Case | None
    case: Case

    @property
    def outcome(self) -> Kind | None:
        """What handlers, webhooks and listeners are told of this change: as a rule, its event's kind.

        A run's row is decided only once. Its later decisions are corrections, and one in which the panel
        only repeats the last is no news. Nobody is told of history.
        """
        kind, case = self.event.kind, self.case
        if case.history:
            return None
        if case.earlier is None or case.earlier.decision is None or kind not in ("decided", "resolved"):
            return kind
        repeated = case.item.key(case.decision or "") == case.item.key(case.earlier.decision)
        return None if repeated and kind == "decided" else "corrected"

    def for_reviewer(self) -> Case:
        """Its case as a reviewer may see it, and marked if it has been erased since."""
        return self._marked().for_reviewer()

    def for_backend(self) -> Case:
        """Its case as a destination may see it, and marked if it has been erased since."""
        return self._marked().for_backend()

    def _marked(self) -> Case:
        return self.case if self.case.salt else self.case.replace(erased=True)


_new_case = unchecked(Case)


def begin(event: Event, salt: str) -> Case:
    """The case that a "submitted" event opens, or the case of history that a "learned" event holds whole."""
    if event.item is None:
        raise ValueError("a case begins with its item")
    case = _new_case(
        id=event.case_id,
        status="pending",
        item=event.item,
        ballots=event.ballots or (),
        run=event.run,
        submitter=event.actor,
        held=bool(event.held),
        earlier=event.earlier,
        votes_seen=bool(event.earlier and event.earlier.votes_seen),
        seated_everyone=bool(event.seated_everyone),
        guards=event.guards,
        created_at=event.at,
        updated_at=event.at,
        salt=salt,
    )
    if event.kind == "learned":
        return apply(case, event).replace(status="resolved", history=True, revision=1)
    return case


def apply(case: Case, event: Event) -> Case:
    """The case after one more event."""
    kind = event.kind
    fields: dict[str, Any] = {"revision": case.revision + 1, "updated_at": event.at}
    if kind in _STATUS_AFTER:
        fields["status"] = _STATUS_AFTER[kind]
        if case.run and kind != "retried":
            fields["held"] = kind == "held"
    if event.ballots is not None:
        fields["ballots"] = merge(case.ballots, event.ballots) if case.ballots else event.ballots
    if event.later_ballots:
        fields["later_ballots"] = (*case.later_ballots, *event.later_ballots)
    if event.text_scores is not None:
        fields["text_scores"] = event.text_scores
    if event.verdict is not None:
        fields["verdict"] = event.verdict
        if kind == "decided":
            fields["decision"] = event.verdict.recommendation
    if step := event.debate:
        so_far = case.debate or step.replace(rounds=())
        fields["debate"] = step.replace(
            rounds=so_far.rounds + step.rounds, arbiter=step.arbiter or so_far.arbiter
        )
    if event.blind is not None:
        fields["blind"] = event.blind and not case.votes_seen
    if event.answer is not None:
        fields["answers"] = (*case.answers, event.answer)
        fields["decision"] = event.answer.decision
    if event.idempotency_key:
        fields["correction_keys"] = (*case.correction_keys, (event.idempotency_key, len(case.answers)))
    if event.check is not None:
        fields["checks"] = (*case.checks, event.check)
    if event.recheck or kind in ("checked", "unchecked", "erased"):
        fields["recheck"] = event.recheck
    if kind == "revealed" and case.recheck:
        fields["votes_seen"] = True
    elif kind == "retried":
        fields.update(verdict=None, resumes=0, tried_alone=False)
        fields["votes_seen"] = not case.blind and any(ballot.vote for ballot in case.ballots)
        if case.debate:  # its outcome lacks the votes that are now to come
            fields["debate"] = case.debate.replace(ended=None, recommendation=None)
    elif kind == "resumed" and event.attempt != "queued":
        fields.update(resumes=case.resumes + 1, tried_alone=case.tried_alone or event.attempt == "alone")
    elif kind == "erased":
        fields["erased"] = True
    return case.replace(**fields)


def merge(kept: tuple[Ballot, ...], new: tuple[Ballot, ...]) -> tuple[Ballot, ...]:
    """One ballot an agent, in order of name, so that the order of arrival leaves no trace."""
    by_agent = {ballot.agent: ballot for ballot in (*kept, *new)}
    return tuple([by_agent[name] for name in sorted(by_agent)])
