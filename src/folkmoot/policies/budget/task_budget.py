"""The error budget of one task's live cases: how each case and each label changes what has been learned."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from folkmoot.events import Alert, Change
from folkmoot.logs import log_failure
from folkmoot.policies.budget import versions
from folkmoot.policies.budget.account import Account, Decision
from folkmoot.policies.budget.categories import CategoryTests, evidence_of_fit, group_names
from folkmoot.policies.budget.constants import (
    COST_WEIGHT,
    EDIT_CASES,
    ERROR_DRIFT_ALARM,
    OLD_LABELS_MULTIPLE,
    PROBATION_EVIDENCE,
    SAFE_MULTIPLE,
    UNFITTED_EVIDENCE,
)
from folkmoot.policies.budget.drift import TextDrift, VoteDrift, cusum
from folkmoot.policies.budget.labels import Labelled, revised
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.overrun import ALERTS_KEPT, Overrun
from folkmoot.policies.budget.refit_result import RefitResult
from folkmoot.policies.budget.refit_schedule import Findings, RefitInput, RefitSchedule
from folkmoot.policies.budget.saving_calls import asked_regardless
from folkmoot.policies.budget.task_state import TaskState
from folkmoot.policies.budget.votes import AgentVote, Example, Votes
from folkmoot.policies.budget.warm_up import Trial
from folkmoot.policies.case_hash import case_hash
from folkmoot.policies.evidence import Worth
from folkmoot.policies.protocol import Background

log = logging.getLogger(__name__)

# Equal values are shared, since each one that is kept makes the garbage collector run sooner.
_decision = lru_cache(2_000)(Decision)
_labelled = lru_cache(2_000)(Labelled)


class TaskBudget:
    """Updates one task's `state`, and has it refitted in the `background` as it grows."""

    def __init__(self, state: TaskState, budget: Budget, save_calls: bool, background: Background) -> None:
        self.state = state
        self._budget = budget
        self._save_calls = save_calls
        self._background = background
        self._running_refit: Callable[[], Findings] | None = None

    def note_case(self, case_id: str, votes: Votes) -> None:
        """A case that has its first verdict."""
        state = self.state
        agents, kind = votes.agents, votes.category
        if self._save_calls:
            agents = asked_regardless(state, votes, case_hash(case_id))
            kind += "".join([vote.agent for vote in agents])
        if new := state.versions.new_in(votes):
            self._admit(new, votes)
        if state.versions.qualifying:
            self._qualify([vote for vote in votes.agents if vote.agent in state.versions.qualifying])
        state.cases += 1
        state.account.note_case(votes)
        state.categories.note_case(group_names(votes))
        if changed := state.vote_drift.changed_agent(kind, agents):
            if state.cases - state.versions.edited_at.pop(changed, -EDIT_CASES) < EDIT_CASES:
                self._learn_afresh(changed)
            else:
                self.restart(f"{changed} changed how it votes", [changed])
        # Whether the first agent is asked depends on the text scores alone, so it is a fair test of them.
        witnesses = state.scorer.in_order(votes.agents)[:1] if self._save_calls else votes.agents
        if votes.text and state.text_drift.has_changed(votes.text, witnesses):
            # The model may just have learned where the agents go wrong, which only answers can tell.
            state.text_drift = TextDrift()
            self._start_probation()
        state.schedule.new_cases += 1
        self._keep_fitted()

    def note_decision(self, votes: Votes, choice: str) -> None:
        self.state.account.note_decision(_decision(votes, choice, self.state.rank(votes).risk))

    def note_check(self) -> None:
        self.state.checks_waiting += 1

    def note_cost(self, agent: str, cost: float) -> None:
        mean = self.state.costs.get(agent) or cost
        self.state.costs[agent] = mean + COST_WEIGHT * (cost - mean)

    def note_label(self, key: int, example: Example, worth: Worth) -> None:
        """`key` is the hash of the label's case. A later label on the same case overrules the first."""
        state = self.state
        if earlier := state.labels.get(key):
            best = state.rank(earlier.example.votes).best
            state.labels.replace(
                key, earlier._replace(example=revised(earlier.example, example.answer, best))
            )
        else:
            if outdated := [vote.agent for vote in state.versions.new_in(example.votes)]:
                known = [agent for agent in outdated if agent in state.versions.known]
                example = versions.set_aside(example, known)
            ranking = state.rank(example.votes)
            state.labels.add(
                key,
                _labelled(example, own=worth.measures != "its_run"),
                safe=ranking.risk < SAFE_MULTIPLE * self._budget.max_error,
            )
            if example.is_proof:
                self._test(example, worth)
        if state.cases:  # a task that has only runs needs no thresholds
            state.schedule.new_labels += 1
            self._keep_fitted()

    def note_later_votes(self, key: int, votes: Sequence[AgentVote]) -> None:
        """What new versions say about a labelled case. It is used once they vote on live cases."""
        if labelled := self.state.labels.get(key):
            agents = {vote.agent for vote in votes}
            kept = [vote for vote in labelled.later_votes if vote.agent not in agents]
            self.state.labels.replace(key, labelled._replace(later_votes=(*kept, *votes)))
            known = self.state.versions
            live = [vote.agent for vote in votes if known.known.get(vote.agent, [])[-1:] == [vote.version]]
            known.qualifying = sorted({*known.qualifying, *live})

    def _test(self, example: Example, worth: Worth) -> None:
        """What a blind answer says about its category, about a probation, and about drift."""
        state, budget = self.state, self._budget
        reason, trial = state.assess(example.votes, budget).reason, self._trial(example)
        state.answers += 1
        state.categories.note_answers([(group_names(example.votes), trial)], budget)
        if worth.earns == "on_probation":
            self._start_probation()
            return
        if reason == "within_budget":
            state.error_drift = cusum(state.error_drift, trial.wrong, trial.risk)
        if state.probation is not None and state.versions.are_on_trial(example.votes):
            state.checks_waiting = max(0, state.checks_waiting - 1)
            state.probation += evidence_of_fit(trial, budget)
            if state.probation >= PROBATION_EVIDENCE:
                state.probation, state.versions.unproven = None, []
            elif state.probation <= -PROBATION_EVIDENCE:
                self.restart("live answers found more errors than earlier ones", state.versions.unproven)
        if state.error_drift > ERROR_DRIFT_ALARM:
            self.restart("spot checks found more errors than were forecast", state.versions.unproven)

    def _start_probation(self, evidence: float = 0.0) -> None:
        self.state.probation, self.state.checks_waiting = evidence, 0

    def rehearse(self, current: Mapping[str, str]) -> None:
        """Act as if a case had come with these versions of the agents. This is for a copy of the state."""
        if recent := self.state.account.recent:
            agents = [v._replace(version=current.get(v.agent, v.version)) for v in recent[-1].agents]
            votes = recent[-1]._replace(agents=tuple(agents))
            if new := self.state.versions.new_in(votes):
                self._admit(new, votes)
            self._qualify([vote for vote in votes.agents if vote.agent in self.state.versions.qualifying])

    def expected_share(self, max_error: float) -> float:
        """The share of the coming cases that would be within the thresholds at this budget."""
        given = self.refit_input()
        if max_error != self._budget.max_error:
            given = given._replace(budget=replace(self._budget, max_error=max_error), automating=False)
        _, result = self._background(lambda: _refit_or_stop(given))()
        return result.thresholds[0].share if result.is_automating else 0.0

    def _admit(self, new: list[AgentVote], votes: Votes) -> None:
        """Take in agents, or versions of them, that this task has not seen."""
        state = self.state
        edited = [vote for vote in new if vote.agent in state.versions.known]
        # A specialist that comes with a new category is tested with it, and changes nothing for the others.
        untested = new if state.categories.knows_category(votes.category) else edited
        for vote in new:
            state.versions.admit(vote)
        state.costs = {agent: state.costs.get(agent, 0.0) for agent in state.versions.known}
        if not (untested and state.answers):
            return
        qualified = [vote for vote in edited if versions.is_qualified(state.labels, vote)]
        unproven = [vote.agent for vote in untested if vote not in qualified]
        if 2 * len(unproven) > len(votes.agents):
            self.restart(f"{' and '.join(unproven)} changed", unproven)
            return
        self._start_probation()
        state.versions.unproven = sorted({*state.versions.unproven, *unproven})
        state.versions.edited_at.update(dict.fromkeys([vote.agent for vote in edited], state.cases))
        self._qualify(qualified)

    def _qualify(self, new: list[AgentVote]) -> None:
        """Put these versions' votes on the stored cases in place of the old ones, if there are enough."""
        state = self.state
        state.versions.qualifying = []
        if not (qualified := [vote for vote in new if versions.is_qualified(state.labels, vote)]):
            return
        differing = [vote.agent for vote in qualified if versions.votes_differently(state.labels, vote)]
        fitted = any(versions.may_be_fitted(state.labels, vote) for vote in qualified)
        state.labels.revise(lambda labelled: versions.with_later_votes(labelled, qualified, differing))
        if differing:
            self._open_account(differing, state.account.recent)
        agents = {vote.agent for vote in qualified}
        state.versions.unproven = [agent for agent in state.versions.unproven if agent not in agents]
        self._start_probation(0.0 if fitted or state.versions.unproven else UNFITTED_EVIDENCE)
        self.refit_now()
        proofs = [labelled.example for _, labelled in state.labels.items() if labelled.example.is_proof]
        if len(proofs) > state.answers:  # a restart had set them aside, so their categories count them again
            state.answers = len(proofs)
            for example in proofs:
                state.categories.note_case(group_names(example.votes))
            state.categories.note_answers(
                [(group_names(e.votes), self._trial(e)) for e in proofs], self._budget
            )

    def _trial(self, example: Example) -> Trial:
        ranking = self.state.rank(example.votes)
        return Trial(self.state.result.calibration(ranking.risk), example.answer != ranking.best)

    def _learn_afresh(self, agent: str) -> None:
        """An edit has changed how this agent votes. The labels so far still speak for the other agents."""
        state = self.state
        state.labels.revise(lambda one: one.example._replace(votes=one.example.votes.without([agent])))
        recent = [votes.without([agent]) for votes in state.account.recent]
        self._open_account([agent], [votes for votes in recent if votes.can_be_scored])
        self._start_probation()
        state.versions.unproven = sorted({*state.versions.unproven, agent})
        self.refit_now()

    def check_overrun(self, change: Change) -> None:
        """Takes a decision or a label on a case that was judged since the last restart."""
        state = self.state
        if cause := state.overrun.note(change, self._budget):
            self.restart(cause)
            message = f"Automation has stopped, and the warm-up has started again, because {cause}."
            state.alerts = [*state.alerts, Alert.at_change(change, "budget_exceeded", message)][-ALERTS_KEPT:]

    def restart(self, cause: str, changed: Collection[str] = ()) -> None:
        """Begin the warm-up again. The labels so far still teach the scorer, but prove nothing."""
        state = self.state
        state.labels.revise(lambda labelled: versions.set_aside(labelled.example, changed))
        self._open_account(changed, [])
        state.adopt(state.scorer, RefitResult(debts=state.result.debts))
        state.restarted_at, state.restart_cause, state.overrun = state.cases, cause, Overrun()
        state.categories, state.answers, state.error_drift = CategoryTests(), 0, 0.0
        state.probation, state.versions.unproven = None, []
        self._running_refit, state.schedule = None, RefitSchedule(new_labels=len(state.labels))

    def _open_account(self, changed: Collection[str], recent: list[Votes]) -> None:
        """Errors over the budget still count after a change. Unused budget does not."""
        state = self.state
        state.account = Account(state.result.debts, recent=recent, cases=len(recent))
        state.vote_drift, state.text_drift = VoteDrift(), TextDrift()
        for agent in changed:
            state.versions.forget_earlier(agent)

    def _keep_fitted(self) -> None:
        state, schedule = self.state, self.state.schedule
        if schedule.events_to_wait:
            schedule.events_to_wait -= 1
            if not schedule.events_to_wait:
                self._apply_refit()
            return
        # After a restart the old labels count for little, so refits follow the growth of the new evidence.
        labels = min(len(state.labels), OLD_LABELS_MULTIPLE * (state.account.cases + state.answers))
        if schedule.is_due(labels, state.account.cases, state.result.is_automating):
            self._start_refit()

    def refit_input(self) -> RefitInput:
        state = self.state
        return RefitInput(
            self._budget,
            state.scorer,
            state.result.is_automating,
            [labelled.example for _, labelled in state.labels.items()],
            state.account.copy(),
            dict(state.costs) if self._save_calls else None,
        )

    def refit_now(self) -> None:
        self._start_refit()
        self._apply_refit()

    def _start_refit(self) -> None:
        given = self.refit_input()
        self.state.schedule = RefitSchedule(events_to_wait=given.events_to_wait)
        self._running_refit = self._background(lambda: _refit_or_stop(given))

    @property
    def refit_needed_next(self) -> Callable[[], Findings] | None:
        """The running refit, if the next change may apply it. A case of history counts as two events."""
        return self._running_refit if self.state.schedule.events_to_wait <= 2 else None

    def collect_refit(self) -> None:
        """Wait for the running refit, and keep its findings in the state until they are due."""
        if self._running_refit:
            self.state.schedule.findings, self._running_refit = self._running_refit(), None

    def _apply_refit(self) -> None:
        self.collect_refit()
        schedule = self.state.schedule
        if schedule.findings:
            self.state.adopt(*schedule.findings)
        schedule.findings, schedule.events_to_wait = None, 0


def _refit_or_stop(given: RefitInput) -> Findings:
    """Old thresholds may no longer be safe, so a failure stops automation until a refit succeeds."""
    try:
        from folkmoot.policies.budget.refit import refit  # SciPy is slow to import, so the background does it

        return refit(given)
    except Exception as error:
        log_failure(log, "The error budget could not be refitted, so every case goes to review")
        return given.scorer, RefitResult(debts=given.account.debts, failure=type(error).__name__)
