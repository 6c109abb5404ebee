"""The ErrorBudget policy: its verdicts in words, and the changes that it learns from."""

from __future__ import annotations

from folkmoot.errors import ConfigError
from folkmoot.events import Change
from folkmoot.models import Verdict
from folkmoot.policies.budget.account import Budget
from folkmoot.policies.budget.explanations import NAME, status, verdict_for
from folkmoot.policies.budget.saving_calls import next_agents, order_asked
from folkmoot.policies.budget.task_budget import Experience
from folkmoot.policies.budget.votes import Example, Viewed
from folkmoot.policies.case_hash import case_hash
from folkmoot.policies.protocol import Hearing, Pool

# Early reviews are all blind, because only blind answers calibrate; later, at least this share of them.
_BLIND_ANSWERS = 300
_LEAST_BLIND = 0.3


class ErrorBudget:
    """Of the cases decided alone, at most `max_error` differ from what the reviewer would have said, in at
    least `confidence` of all runs. With `save_calls`, agents are asked only while they could matter.

    It holds what it has learned, so give each council its own.
    """

    name = NAME

    def __init__(self, max_error: float, confidence: float = 0.9, save_calls: bool = False) -> None:
        if not (isinstance(max_error, int | float) and 0 < max_error < 1):
            raise ConfigError(
                f"max_error is a share between 0 and 1, such as 0.05 for 5%; got {max_error!r}."
            )
        if not (isinstance(confidence, int | float) and 0.5 < confidence < 1):
            raise ConfigError(f"confidence must be above 0.5 and below 1, such as 0.9; got {confidence!r}.")
        self.max_error = max_error
        self.confidence = confidence
        self.save_calls = save_calls
        self.key = f"error-budget/2/{max_error}/{confidence}/{save_calls}"
        self.restore(None)

    def judge(self, hearing: Hearing) -> Verdict:
        viewed = Viewed(hearing.item, hearing.ballots)
        experience = self._experience
        ruling = experience.rule(viewed.view)
        blind_chance = 1.0
        if ruling.reason in ("uncertain", "tie", "out_of_reach", "within_budget"):
            blind_chance = max(_LEAST_BLIND, min(1.0, _BLIND_ANSWERS / (1 + experience.state.answers)))
        return verdict_for(viewed, ruling, experience, experience.state.limits, blind_chance)

    def describe(self) -> str:
        """Where the policy stands, in words."""
        return status(self._experience)

    def pool(self) -> Pool:
        from folkmoot.policies.budget.file_plan import BudgetPool  # SciPy is slow to import

        return BudgetPool(self._experience)

    @property
    def asks_in_turn(self) -> bool:
        return self.save_calls

    def ask_next(self, hearing: Hearing) -> list[str]:
        view = Viewed(hearing.item, hearing.ballots).view
        names = {said.agent: ballot.agent for said, ballot in zip(view.said, hearing.ballots, strict=True)}
        return [names[key] for key in next_agents(self._experience, view, case_hash(hearing.item.id))]

    def observe(self, change: Change) -> None:
        event, case, experience = change.event, change.case, self._experience
        verdict = case.verdict
        if verdict is None or not (event.answer or event.kind in ("decided", "escalated")):
            return
        viewed = Viewed(case.item, case.ballots)
        view, figures = viewed.view, (verdict.figures if verdict.policy == NAME else None) or {}
        if not viewed.has_votes:
            return
        if event.answer:
            key, era = case_hash(case.id), experience.state.era
            shown = None if case.answers[0].blind else case.recommendation
            example = Example(
                view,
                viewed.choice(case.answers[-1].decision),
                shown and viewed.choice(shown),
                earlier=figures.get("era", era) != era,
                order=order_asked(experience, view, key) if self.save_calls else (),
            )
            experience.note_answer(key, example, event.answer.blind)
            return
        alone = case.decision if event.kind == "decided" and figures else None
        fresh = change.before is None or change.before.status == "pending"
        experience.note_case(view, alone and viewed.choice(alone), fresh)
        if self.save_calls:
            costs = experience.state.costs
            for said, ballot in zip(view.said, case.ballots, strict=True):
                if ballot.usage and (cost := ballot.usage.cost):
                    costs[said.agent] = 0.95 * (costs[said.agent] or cost) + 0.05 * cost

    def snapshot(self) -> bytes:
        return self._experience.snapshot()

    def restore(self, snapshot: bytes | None) -> None:
        self._experience = Experience(Budget(self.max_error, self.confidence), self.save_calls, snapshot)
