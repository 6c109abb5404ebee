"""The result of a sample, and the certificate that sets it beside the others drawn for its period."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import orjson

from folkmoot.estimators.exact import BudgetStatus, budget_status, hypergeometric_bounds
from folkmoot.events import Change, Draw
from folkmoot.models import Value
from folkmoot.policies.evidence import labels_of


class Difference(Value):
    """A case whose `decision` still stands, although a sample or an outcome gave another `answer`."""

    case_id: str
    decision: str
    answer: str


class Sample(Draw):
    """A draw, made `at` that time, and what its cases show so far.

    `answered` counts the blind answers, and `waiting` the cases that are still queued for theirs. Each
    case is `right`, `wrong` or `unconfirmed`. `low` and `high` bound the share of the population that is
    wrong. Each is exact and one-sided at `confidence`, and `high` takes every unconfirmed case to be wrong.
    """

    at: datetime
    case_ids: tuple[str, ...]
    answered: int
    waiting: int
    right: int
    wrong: int
    unconfirmed: int
    low: float
    high: float
    status: BudgetStatus
    to_correct: tuple[Difference, ...] = ()


class Certificate(Value):
    """A sample and the `others` for its period, when the log had `events` events and ended in `head`."""

    format: Literal["folkmoot-certificate/1"] = "folkmoot-certificate/1"
    sample: Sample
    others: tuple[Sample, ...]
    events: int
    head: str

    @classmethod
    def of(cls, sample: Sample, others: Iterable[Sample], events: int, head: str) -> Certificate:
        """A certificate is handed out, so it names no case and quotes no answer."""
        own, *rest = [one.replace(case_ids=(), to_correct=()) for one in (sample, *others)]
        return cls(sample=own, others=tuple(rest), events=events, head=head)


class DrawnAt(NamedTuple):
    """A draw, with the time of its first event."""

    draw: Draw
    at: datetime

    @classmethod
    def from_body(cls, body: str) -> DrawnAt:
        """From the body of a "sampled" event."""
        fields = orjson.loads(body)
        return cls(Draw.model_validate(fields["draw"]), datetime.fromisoformat(fields["at"]))

    def overlaps(self, other: DrawnAt) -> bool:
        """Whether the other is a different sample that could have drawn some of the same decisions."""
        one, two = self.draw, other.draw
        if one.id == two.id or one.run != two.run or (one.task and two.task and one.task != two.task):
            return False
        end = min(self.at, other.at, *[draw.until for draw in (one, two) if draw.until])
        return all(draw.since is None or draw.since < end for draw in (one, two))


class _Finding(NamedTuple):
    verdict: Literal["right", "wrong", "unconfirmed"]
    answered: bool
    waiting: bool


def result_of(drawn: DrawnAt, histories: Sequence[Sequence[Change]]) -> Sample:
    """The sample's result, from all the events of each of its cases.

    If the draw was interrupted, the cases that it did not reach have no history here, and are unconfirmed.
    """
    draw = drawn.draw
    findings = [_finding(draw.id, history) for history in histories]
    right, wrong = [sum(found.verdict == verdict for found in findings) for verdict in ("right", "wrong")]
    unconfirmed = draw.size - right - wrong
    bounds = hypergeometric_bounds(wrong, draw.size, draw.population, draw.confidence, unanswered=unconfirmed)
    return Sample(
        **vars(draw),
        at=drawn.at,
        case_ids=tuple(history[-1].case.id for history in histories),
        answered=sum(found.answered for found in findings),
        waiting=sum(found.waiting for found in findings),
        right=right,
        wrong=wrong,
        unconfirmed=unconfirmed,
        low=bounds.low,
        high=bounds.high,
        status="unproven" if draw.budget is None else budget_status(bounds, draw.budget),
        to_correct=tuple(filter(None, map(_difference, histories))),
    )


def _finding(sample_id: str, history: Sequence[Change]) -> _Finding:
    """Only a blind answer can show that a decision was right, but any later label can show it wrong."""
    events, case = [change.event for change in history], history[-1].case
    start = next(n for n, event in enumerate(events) if event.draw and event.draw.id == sample_id)
    end = next((event for event in events[start:] if event.kind in ("checked", "unchecked", "erased")), None)
    answer = end.check if end and end.check and end.check.blind else None
    decided = next(change.case.decision for change in history if change.event.kind == "decided")

    def differs(decision: str) -> bool:
        return case.item.key(decision) != case.item.key(decided or "")

    labels = labels_of(case)
    # A correction or an outcome stands until the next of its kind.
    standing = {label.source: label for label in labels if label.worth.measures == "known_error"}
    verdict: Literal["right", "wrong", "unconfirmed"] = "unconfirmed"
    if (answer and differs(answer.decision)) or any(differs(one.decision) for one in standing.values()):
        verdict = "wrong"
    elif answer and not any(differs(check.decision) for check in case.checks if check.source == "sample"):
        # So drawing a case again cannot undo an error that another sample found in it.
        verdict = "right"
    return _Finding(verdict, answer is not None, end is None and not case.erased)


def _difference(history: Sequence[Change]) -> Difference | None:
    case = history[-1].case
    if case.erased or case.recheck or case.decision is None:
        return None  # an erased case cannot be corrected, and one in the queue must not show its decision
    # A correction settles all that came before it, and what really happened outranks an opinion.
    unsettled = [check for check in case.checks if check.after_answers == len(case.answers)]
    best = [check for check in unsettled if check.source == "outcome"] or unsettled
    if not best or case.item.key(best[-1].decision) == case.item.key(case.decision):
        return None
    return Difference(case_id=case.id, decision=case.decision, answer=best[-1].decision)
