"""An event's two stored forms.

The *content* is the whole event with its case's salt. The *body* is canonical JSON that holds no free
text, only the content's digest. The chain covers bodies alone, so contents can be erased without
breaking it, and bodies keep all that the learners need.
"""

from __future__ import annotations

from hashlib import sha256
from typing import Any

import orjson
from pydantic import TypeAdapter

from folkmoot.events import Event, apply, begin
from folkmoot.models import Ballot, Case, Verdict, normalise

GENESIS = "0" * 64

_CANONICAL = orjson.OPT_SORT_KEYS | orjson.OPT_UTC_Z
_ONLY_IN_BODY = ("digest", "revision", "status")
_CONTENT = TypeAdapter(tuple[str, Event])
_dump_content = _CONTENT.serializer.to_json
_load_content = _CONTENT.validator.validate_json


def link(previous: str, body: str) -> str:
    return sha256((previous + body).encode()).hexdigest()


def is_erased(content: str) -> bool:
    return not content.startswith("[")


def encode(event: Event, case: Case) -> tuple[str, str]:
    """The body and the content of an event, given the case after it."""
    content = b"" if case.erased else _dump_content((case.salt, event), exclude_none=True)
    # Only the fields named here outlive an erasure; any other is private.
    body: dict[str, Any] = {
        "at": event.at,
        "case_id": event.case_id,
        "digest": sha256(content).hexdigest(),
        "kind": event.kind,
        "revision": case.revision,
        "status": case.standing,
    }
    # An open answer is free text. Its digest still shows who agreed with whom.
    salt = "" if case.item.options else case.salt
    if item := event.item:
        body["item"] = {"category": item.category, "options": item.options, "urgency": item.urgency}
        if item.task:
            body["item"]["task"] = item.task
    if event.ballots is not None:
        body["ballots"] = [_public_ballot(ballot, salt) for ballot in event.ballots]
    if event.later_ballots:
        body["later_ballots"] = [_public_ballot(ballot, salt) for ballot in event.later_ballots]
    if event.text_scores:
        body["text_scores"] = event.text_scores
    if event.verdict:
        body["verdict"] = _public_verdict(event.verdict, salt)
    if debate := event.debate:
        body["debate"] = {
            "rounds": [[_public_ballot(ballot, salt) for ballot in ballots] for ballots in debate.rounds],
            "arbiter": debate.arbiter and _public_ballot(debate.arbiter, salt),
            "ended": debate.ended,
            "recommendation": _digest_if_open(debate.recommendation, salt),
        }
    if answer := event.answer:
        decision = _digest_if_open(answer.decision, salt)
        body["answer"] = {"blind": answer.blind, "decision": decision, "reviewer": answer.reviewer}
    if check := event.check:
        body["check"] = {name: getattr(check, name) for name in ("source", "by", "blind", "after_answers")}
        body["check"]["decision"] = _digest_if_open(check.decision, salt)
    if event.recheck:
        body["recheck"] = event.recheck
    if event.draw:
        body["draw"] = vars(event.draw)
    if event.blind is not None:
        body["blind"] = event.blind
    if event.seated_everyone:
        body["seated_everyone"] = True
    if event.run:
        body.update(run=event.run, held=event.held)
    if earlier := event.earlier:
        body["earlier"] = {**vars(earlier), "decision": _digest_if_open(earlier.decision, salt)}
    if event.alert:
        body["alert"] = vars(event.alert)
    if event.actor:
        body["actor"] = event.actor
    return orjson.dumps(body, option=_CANONICAL).decode(), content.decode()


def _digest_if_open(position: str | None, salt: str) -> str | None:
    if not salt or position is None:
        return position
    return "#" + sha256((salt + normalise(position)).encode()).hexdigest()[:16]


def _public_ballot(ballot: Ballot, salt: str) -> dict[str, Any]:
    public: dict[str, Any] = {"agent": ballot.agent, "state": ballot.state, "version": ballot.version}
    if ballot.weight != 1:
        public["weight"] = ballot.weight
    if vote := ballot.vote:
        position = _digest_if_open(vote.position, salt) if salt else vote.position
        public["vote"] = {"confidence": vote.confidence, "position": position}
    if ballot.failure:
        public["failure"] = {"cause": ballot.failure.cause}
    if ballot.usage:
        public["usage"] = vars(ballot.usage)
    if ballot.order:
        public["order"] = ballot.order
    return public


def _public_verdict(verdict: Verdict, salt: str) -> dict[str, Any]:
    public = vars(verdict).copy()
    del public["rationale"]
    if None in public.values():
        public = {name: value for name, value in public.items() if value is not None}
    public["recommendation"] = _digest_if_open(verdict.recommendation, salt)
    return public


def decode(case: Case | None, body: str, content: str) -> tuple[Event, Case]:
    """A stored event, and the case after it."""
    salt, event = ("", _from_body(body)) if is_erased(content) else _load_content(content)
    return event, begin(event, salt) if case is None else apply(case, event)


def _from_body(body: str) -> Event:
    fields = orjson.loads(body)
    for name in _ONLY_IN_BODY:
        del fields[name]
    if "item" in fields:
        fields["item"].update(id=fields["case_id"], text="")
    for name in fields.keys() & {"answer", "check"}:
        fields[name]["at"] = fields["at"]
    return Event.model_validate(fields)
