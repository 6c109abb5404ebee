"""What became of each row, and of a run as a whole."""

from __future__ import annotations

import math
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from folkmoot.batch.display import counts_as_html, rows_in_words, usd
from folkmoot.measuring.goal import Measured
from folkmoot.models import Case, Value, turnout
from folkmoot.policies.position_bias import PositionBias
from folkmoot.runs.deferring import is_deferred
from folkmoot.runs.holding import is_unfinished

# Each agent's name and the option that it chose, if any.
Positions = tuple[tuple[str, str | None], ...]


class Result(NamedTuple):
    """One row, as anyone may see it: the votes of a blind review are left out until it is answered.

    `queued` says that a row in review is in the queue, and not held for a later round. `changed` says that
    the row has lost the decision that it had before its content or its agents changed, or now has another.
    """

    decision: str | None
    status: str
    decided_by: str = ""
    probability: float | None = None
    votes: str = ""
    reason: str = ""
    queued: bool = False
    changed: bool = False


NOT_ASKED = Result(None, "pending", reason="Not every agent has been asked yet. Start the run again.")
DEFERRED = Result(None, "review", reason="Waits for a later round, which gets its votes if it needs them.")
_ERASED = Result(None, "erased", reason="This row's case was erased. To decide it again, give it a new id.")
_HELD = Result(None, "review", reason="Waits for a later round. Its votes are hidden, for a blind review.")
_NOT_DRAWN = "Not drawn for an answer. The run measures a mean, and decides no row alone."
_BLIND = Result(None, "review", reason="Waits for a blind review, which hides its votes.", queued=True)

_shared = lru_cache(4096)(Result)


def result_of(case: Case, *, measuring: bool = False) -> Result:
    """`measuring` says that the case's run measures a mean."""
    result, earlier = _state_of(case), case.earlier
    if result in (_ERASED, NOT_ASKED):
        return result
    if measuring and case.standing == "held":
        result = result._replace(reason=_NOT_DRAWN)
    if earlier and earlier.decision is not None:
        key = case.item.key
        return result._replace(changed=key(result.decision or "") != key(earlier.decision))
    return result


def _state_of(case: Case) -> Result:
    """Equal results and texts are shared, because a run keeps a result for every row."""
    verdict = case.verdict
    if case.erased:
        return _ERASED
    if case.status == "pending" or is_unfinished(case):
        return NOT_ASKED
    if is_deferred(case):
        return DEFERRED
    if case.hidden:
        return _HELD if case.held else _BLIND
    said = [f"{ballot.agent}={ballot.position or f'({ballot.state})'}" for ballot in case.ballots]
    votes = intern(f"{turnout(case.ballots)}: {', '.join(said)}")
    decision = case.decision and intern(case.decision)
    if case.answers:
        answer = case.answers[-1]
        return Result(decision, "resolved", answer.reviewer, None, votes, answer.note or "A person answered.")
    status, reason = intern(case.status), intern(verdict.rationale if verdict else "")
    if status == "decided" and verdict:
        return _shared(decision, status, "panel", verdict.probability, votes, reason)
    return _shared(None, status, "", None, votes, reason, case.standing == "review")


class RunCounts(Value):
    """A run's rows, which are the sum of the six counts that follow them.

    `cost` is in US dollars, over all starts. `max_cost` and `reviews` are the limits in force.
    """

    name: str
    rows: int
    decided: int
    resolved: int
    queued: int
    held: int
    pending: int
    withdrawn: int
    cost: float
    max_cost: float | None = None
    reviews: int | None = None


class Summary(RunCounts):
    """Where a run stands after a round.

    Attributes:
        changed: How many rows' results are `changed`.
        answers_needed: About how many more answers would finish every row, even if `reviews` allows fewer.
            Before the first answers it is only the middle of `answers_range`, a guess from how often the
            agents agree. In a run that is `measuring`, it is how many more the run will ask for.
        unpriced: The agents that `cost` leaves out.
        reachable: If the budget is `out_of_reach`, a `max_error` that is not, and the rows it would decide.
        error, error_bound: The estimated share of the decided rows that are wrong, and its upper bound.
        stopped: Why some rows are still pending.
        measured: What a run that is `measuring` has found, once somebody has answered.
        position_bias: Given if the rows compare answers.
    """

    changed: int
    answers_needed: int
    unpriced: tuple[str, ...] = ()
    out_of_reach: bool = False
    reachable: tuple[float, int] | None = None
    error: float | None = None
    error_bound: float | None = None
    stopped: str | None = None
    measuring: bool = False
    measured: Measured | None = None
    position_bias: tuple[PositionBias, ...] = ()
    answers_range: tuple[int, int] | None = None

    def counts(self) -> dict[str, int]:
        """The six counts, each under its description."""
        return {
            "decided by the panel": self.decided,
            "answered by a person": self.resolved,
            "in the queue": self.queued,
            "not drawn" if self.measuring else "held for a later round": self.held,
            "without all their votes": self.pending,
            "cancelled, expired or erased": self.withdrawn,
        }

    def cost_in_words(self) -> str:
        if not self.unpriced:
            return usd(self.cost)
        unknown = f"an unknown amount (no price for {', '.join(self.unpriced)})"
        return f"{usd(self.cost)} and {unknown}" if self.cost else unknown

    def remarks(self) -> list[str]:
        """Sentences on the error, and on what it will take to finish."""
        said = [str(bias) for bias in self.position_bias]
        if self.measuring:
            return said + self._measuring_remarks()
        if self.changed:
            rows = rows_in_words(self.changed)
            said.append(f"After a change to the rows or the agents, {rows} lost or changed a decision.")
        if self.error is not None and self.error_bound is not None:
            said.append(
                f"About {self.error:.1%} of those decided are wrong; the bound is {self.error_bound:.1%}."
            )
        elif self.decided:
            said.append(
                "No error rate was measured for these decisions. The error-budget policy measures one."
            )
        if self.out_of_reach:
            said.append(
                "The error budget is out of reach for the rows left. Raise max_error, or improve the panel."
            )
        if self.reachable:
            max_error, count = self.reachable
            said.append(f"With max_error = {max_error:g}, about {rows_in_words(count)} would be decided.")
        return said + self._answers_to_come() if self.queued or self.held else said

    def _answers_to_come(self) -> list[str]:
        left = math.inf if self.reviews is None else max(self.reviews - self.resolved, self.queued)
        if self.held and self.answers_range:
            most, how = self.answers_range[1], "going by how often the agents agree"
            likely = " to ".join(dict.fromkeys(f"{end:,}" for end in self.answers_range))
            if most <= left:
                return [f"Expect roughly {likely} answers, {how}. The first round will sharpen this."]
            finish = f"Finishing every row would take roughly {likely} answers, {how}."
        else:
            finish = f"About {self.answers_needed:,} more answers would finish the job."
            if self.answers_needed <= left:
                return [finish]
        more = f"at most {left:,}" if left else "no"
        return [
            f"With reviews limited to {self.reviews:,}, the run will ask for {more} more answers.",
            finish,
        ]

    def _measuring_remarks(self) -> list[str]:
        said = self.measured.remarks() if self.measured else []
        if self.pending:
            said.append("Measuring begins once every row has its votes.")
        elif self.out_of_reach:
            said.append("The margin is out of reach, because too many rows can no longer be answered blind.")
        elif self.answers_needed and (self.measured or self.reviews is not None):
            said.append(f"About {self.answers_needed:,} more answers would finish the measurement.")
        return said

    def _repr_html_(self) -> str:
        title = f"Run {self.name}: {rows_in_words(self.rows)}. It has cost {self.cost_in_words()}."
        return counts_as_html(title, self.counts(), [*self.remarks(), *filter(None, [self.stopped])])
