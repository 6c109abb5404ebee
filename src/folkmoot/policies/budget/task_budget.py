"""All that ErrorBudget has learned, and how each case and answer adds to it."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from pydantic import TypeAdapter

from folkmoot.policies.budget.account import Account, Budget, Decided
from folkmoot.policies.budget.drift import Habits, surprise
from folkmoot.policies.budget.scoring.model import Ranking
from folkmoot.policies.budget.scoring.stages import STAGES, Scorers
from folkmoot.policies.budget.threshold import Limits
from folkmoot.policies.budget.votes import Example, View, name_of
from folkmoot.policies.budget.warm_up import LEAST_ANSWERS, Trial, out_of_reach, rules_out

# State is bounded: the newest answers, and so many names.
_WINDOW = 1500
_MOST_NAMES = 10_000

# Categories among an era's first cases are part of the mix that the warm-up proves. Later ones are not.
_FOUNDING_CASES = 100
_ALERT, _ALARM = 2.0, 7.0
# A study starts when the answers or the cases have grown by this share, or after so many cases. It lands one
# step later for each so many cases and answers that it has to read.
_RESTUDY, _MOST_UNSTUDIED, _READ_PER_STEP = 0.06, 2000, 60


class Mark(NamedTuple):
    """What was forecast for a case before its blind answer came."""

    risk: float
    best: str

    def trial(self, example: Example) -> Trial:
        return Trial(self.risk, example.answer != self.best)


Window = dict[int, tuple[Example, Mark | None]]


class Evidence(NamedTuple):
    """What a study reads. `costs` is None unless calls are being saved."""

    budget: Budget
    scorers: Scorers
    limits: Limits
    examples: list[Example]
    trials: list[Trial]
    account: Account
    costs: dict[str, float] | None


class Ruling(NamedTuple):
    """`risk` is the chance that `ranking.best` is wrong, once there is the evidence to state it."""

    ranking: Ranking
    risk: float | None
    reason: str
    check_chance: float = 0.0


@dataclass
class Standing:
    """A category's record on the cases that looked safe."""

    founding: bool
    answers: int = 0
    errors: int = 0
    earned: bool = False


@dataclass
class State:
    """An era lasts until the panel changes. Its answers then count for less, and prove nothing."""

    scorers: Scorers = field(default_factory=Scorers)
    limits: Limits = field(default_factory=Limits)
    findings: tuple[Scorers, Limits] | None = None
    findings_land_in: int = 0
    unstudied_cases: int = 0
    unstudied_answers: int = 0
    # Answers on cases that looked safe are few and dear, so those on doubtful cases must not push them out.
    safe: Window = field(default_factory=dict)
    doubtful: Window = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    era: int = 0
    era_cause: str = ""
    categories: dict[str, Standing] = field(default_factory=dict)
    account: Account = field(default_factory=Account)
    habits: Habits = field(default_factory=Habits)
    error_evidence: float = 0.0
    answers: int = 0


_STATE = TypeAdapter(State)


class Experience:
    def __init__(self, budget: Budget, save_calls: bool, snapshot: bytes | None = None) -> None:
        self.budget = budget
        self.save_calls = save_calls
        self.state = _STATE.validate_json(snapshot) if snapshot else State()
        self._study: Future[tuple[Scorers, Limits]] | None = None
        self.rank = lru_cache(2_000)(self._rank)

    def snapshot(self) -> bytes:
        self._collect_study()
        return _STATE.dump_json(self.state)

    def answered(self) -> list[tuple[int, tuple[Example, Mark | None]]]:
        return [*self.state.safe.items(), *self.state.doubtful.items()]

    def _rank(self, view: View) -> Ranking:
        scorers = self.state.scorers
        return scorers.models[scorers.stage(view)].rank(view)

    def rule(self, view: View) -> Ruling:
        state, ranking = self.state, self.rank(view)
        limits, standing = state.limits, state.categories.get(view.category)
        risk = limits.calibrated(ranking.risk) if standing and state.answers >= LEAST_ANSWERS else None
        if state.costs and not all(one.agent in state.costs for one in view.said):
            return Ruling(ranking, None, "new_agent")
        if not limits.threshold:
            return Ruling(ranking, risk, "out_of_reach" if self.out_of_reach else "warm_up")
        if risk is None or standing is None:
            return Ruling(ranking, None, "new_category")
        if ranking.tied or ranking.risk > limits.threshold:
            return Ruling(ranking, risk, "tie" if ranking.tied else "uncertain")
        if not standing.earned:
            return Ruling(ranking, risk, "new_category")
        chance = limits.check_chance(ranking.risk)
        # A run of errors brings more checks, which soon settle whether it was luck.
        alerted = state.error_evidence > _ALERT
        return Ruling(ranking, risk, "within_budget", max(chance, 0.3) if alerted else chance)

    @property
    def out_of_reach(self) -> bool:
        return out_of_reach(self.state.answers, self.state.limits.best_error, self.budget)

    def note_case(self, view: View, decision: str | None, fresh: bool = True) -> None:
        """`decision` is what this policy decided alone. A case is not `fresh` if it had a verdict before."""
        state = self.state
        for one in view.said:
            if one.agent not in state.costs:
                # A specialist that comes with a new category changes nothing for the others.
                if view.category in state.categories and state.answers:
                    self._start_over(f"{name_of(one.agent)} is new, or has a new version")
                state.costs[one.agent] = 0.0
                if len(state.costs) > _MOST_NAMES:
                    del state.costs[next(iter(state.costs))]
        self._standing(view.category)
        if decision is not None:
            state.account.note_decision(Decided(view, decision, self.rank(view).risk))
        if not fresh:
            return
        state.account.note_case(view)
        state.unstudied_cases += 1
        said, context = view.said, view.category
        if self.save_calls:  # only the first agents are asked whatever the votes
            said = tuple(state.scorers.in_order(said)[: STAGES[0]])
            context += "".join([one.agent for one in said])
        if agent := state.habits.shifted(context, said):
            self._start_over(f"{name_of(agent)} changed how it votes", agent)
        self._keep_studying()

    def note_answer(self, key: int, example: Example, blind: bool) -> None:
        """A first answer, or one that takes the place of an earlier answer under the same key."""
        state = self.state
        mark = None
        if key in (window := state.safe if key in state.safe else state.doubtful):
            before, mark = window[key]
            example = before._replace(answer=example.answer)
        else:
            ruling = self.rule(example.view)
            if ruling.ranking.risk < 2 * self.budget.max_error:
                window = state.safe
            if blind:
                mark = Mark(ruling.ranking.risk, ruling.ranking.best)
            if blind and not example.earlier:
                self._weigh(example, ruling)
        window[key] = (example, mark)
        if len(window) > _WINDOW:
            del window[next(iter(window))]
        state.unstudied_answers += 1
        if state.error_evidence > _ALARM:
            self._start_over("spot checks found more errors than were forecast")
        self._keep_studying()

    def _weigh(self, example: Example, ruling: Ruling) -> None:
        """What a blind answer says of its category, and of whether the forecasts still hold."""
        state, wrong, risk = self.state, example.answer != ruling.ranking.best, ruling.ranking.risk
        state.answers += 1
        if ruling.reason == "within_budget":
            state.error_evidence = max(0.0, state.error_evidence + surprise(wrong, ruling.risk or risk))
        standing = self._standing(example.view.category)
        lenient = min(0.9, 2 * self.budget.max_error)
        if standing.founding:
            standing.earned = True
        elif not standing.earned and risk <= min(lenient, state.limits.threshold or 1):
            standing.answers += 1
            standing.errors += wrong
            standing.earned = rules_out(
                standing.errors, standing.answers, lenient, 1 - self.budget.confidence
            )

    def _standing(self, category: str) -> Standing:
        state = self.state
        standing = state.categories.get(category)
        if standing is None:
            standing = Standing(founding=state.account.cases < _FOUNDING_CASES)
            if len(state.categories) < _MOST_NAMES:  # past the limit, a category is never earned
                state.categories[category] = standing
        return standing

    def _keep_studying(self) -> None:
        """A study lands a fixed number of steps after it starts, so timing changes no decision."""
        state = self.state
        kept = len(state.safe) + len(state.doubtful)
        if state.findings_land_in:
            state.findings_land_in -= 1
            if not state.findings_land_in:
                self._collect_study()
                state.scorers, state.limits = state.findings or (state.scorers, state.limits)
                state.findings = None
                self.rank.cache_clear()
        elif state.unstudied_answers >= 2 + _RESTUDY * min(
            kept, 2 * (state.account.cases + state.answers)
        ) or (
            state.limits.threshold
            and state.unstudied_cases >= min(_MOST_UNSTUDIED, 10 + _RESTUDY * state.account.cases)
        ):
            self._start_study()
            state.unstudied_cases = state.unstudied_answers = 0
            state.findings_land_in = 1 + (kept + len(state.account.traffic)) // _READ_PER_STEP

    def _start_study(self) -> None:
        state, account = self.state, self.state.account
        answers = [entry for _, entry in self.answered()]
        evidence = Evidence(
            self.budget,
            state.scorers,
            state.limits,
            [example for example, _ in answers],
            [mark.trial(example) for example, mark in answers if mark and not example.earlier],
            replace(account, decided=account.decided[:], traffic=account.traffic[:]),
            dict(state.costs) if self.save_calls else None,
        )
        thread = ThreadPoolExecutor(1, "folkmoot-study")
        self._study = thread.submit(_study, evidence)
        thread.shutdown(wait=False)

    def _collect_study(self) -> None:
        if study := self._study:
            state, self._study = self.state, None
            state.findings = state.scorers, Limits(overspent=state.limits.overspent)  # if the study failed
            state.findings = study.result()

    def _start_over(self, cause: str, changed: str | None = None) -> None:
        """Begin an era. Its account starts with the last one's debts, and none of its savings."""
        state, debt = self.state, self.state.limits.overspent
        state.era, state.era_cause = state.era + 1, cause
        state.account, state.limits = Account(debt), Limits(overspent=debt)
        state.categories, state.habits = {}, Habits()
        state.answers, state.error_evidence = 0, 0.0
        self._study, state.findings, state.findings_land_in = None, None, 0
        state.unstudied_cases, state.unstudied_answers = 0, _WINDOW
        # A changed agent's old votes still show what the others add, but no longer speak for it.
        former = f"{changed}\0before {state.era}"
        for window in (state.safe, state.doubtful):
            for key, (example, mark) in window.items():
                said = tuple(s._replace(agent=former) if s.agent == changed else s for s in example.view.said)
                window[key] = (example._replace(view=example.view._replace(said=said), earlier=True), mark)


def _study(evidence: Evidence) -> tuple[Scorers, Limits]:
    from folkmoot.policies.budget.refit import study  # SciPy is slow to import, so the thread does it

    return study(evidence)
