"""Step 7: notice that the answers so far no longer describe the panel.

Each detector is a CUSUM (Page 1954): a running sum of log likelihood ratios that never falls below 0. Two
need no answers: they watch how the agents vote, and how often the text model agrees with them. The third
watches the errors that spot checks find.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from folkmoot.policies.budget.constants import (
    DRIFT_ODDS,
    MOST_NAMES,
    RATE_CASES,
    RATE_GROWTH,
    SURE,
    TEXT_DRIFT_ALERT,
    VOTE_DRIFT_ALARM,
)
from folkmoot.policies.budget.votes import AgentVote, TextScores

_LOG_ODDS = math.log(DRIFT_ODDS)


def cusum(total: float, happened: bool, chance: float) -> float:
    """Add one observation to the evidence that an event's odds are DRIFT_ODDS times those of `chance`."""
    return max(0.0, total + _step(happened, chance))


def _step(happened: bool, chance: float) -> float:
    return happened * _LOG_ODDS - math.log1p(chance * (DRIFT_ODDS - 1))


@dataclass(slots=True)
class _Rate:
    """How often something has happened lately. It starts from two imagined cases, so it is never 0 or 1.

    Attributes:
        steps: What a case adds to the CUSUMs for a rise and for a fall, if it does not happen and if it does.
        due: The number of cases until those are worked out again.
    """

    times: float = 1.0
    seen: float = 2.0
    steps: tuple[tuple[float, float], tuple[float, float]] = ((0.0, 0.0), (0.0, 0.0))
    due: int = RATE_CASES[0] - 2

    def note(self, happened: bool) -> None:
        self.seen += 1
        self.times += happened
        self.due -= 1
        if self.due:
            return
        rate = self.times / self.seen
        self.seen = min(self.seen, RATE_CASES[1])
        self.times, self.due = rate * self.seen, math.ceil(RATE_GROWTH * self.seen)
        # The rate is an estimate, so each CUSUM allows it one standard error.
        error = math.sqrt(rate * (1 - rate) / self.seen)
        self.steps = (
            (_step(False, rate + error), _step(True, 1 - rate + error)),
            (_step(True, rate + error), _step(False, 1 - rate + error)),
        )


@dataclass
class VoteDrift:
    """Watches how often each agent is in the majority, and how often it says that it is sure.

    Attributes:
        rates: Those two rates, for each kind of case and each agent.
        sums: For each agent, four CUSUMs: a rise and a fall of the first rate, and then of the second.
    """

    rates: dict[str, dict[str, tuple[_Rate, _Rate]]] = field(default_factory=dict)
    sums: dict[str, tuple[float, float, float, float]] = field(default_factory=dict)

    def changed_agent(self, kind: str, agents: tuple[AgentVote, ...]) -> str | None:
        """Take in one case, and name the agent that has changed most, if one clearly has."""
        if len(voters := _behaviour(agents)) < 2:
            return None
        if len(self.rates) >= MOST_NAMES:
            self.rates.clear()
        rates = self.rates.setdefault(f"{len(voters)} {kind}", {})
        worst, strongest = None, VOTE_DRIFT_ALARM
        for agent, agreed, sure in voters:
            agreement, sureness = rates.get(agent) or rates.setdefault(agent, (_Rate(), _Rate()))
            (a, b), (c, d) = agreement.steps[agreed], sureness.steps[sure]
            w, x, y, z = self.sums.get(agent, (0.0, 0.0, 0.0, 0.0))
            # Written out, since this runs for every vote.
            sums = self.sums[agent] = (
                w + a if w > -a else 0.0,
                x + b if x > -b else 0.0,
                y + c if y > -c else 0.0,
                z + d if z > -d else 0.0,
            )
            if max(sums) > strongest:
                worst, strongest = agent, max(sums)
            agreement.note(agreed)
            sureness.note(sure)
        return worst


@lru_cache(2_000)
def _behaviour(agents: tuple[AgentVote, ...]) -> list[tuple[str, bool, bool]]:
    """Each agent that took a position, whether it is in the majority, and whether it is sure."""
    choices = [vote.choice for vote in agents if vote.choice is not None]
    return [
        (agent, 2 * choices.count(choice) > len(choices), (confidence or 0) >= SURE)
        for agent, choice, confidence, _, _ in agents
        if choice is not None
    ]


@dataclass
class TextDrift:
    """Watches for a fall in how often the agents back the text model's best option.

    The rates are kept by how sure the model is, so that a model that improves does not look like drift.

    Attributes:
        rates: For each whole step in the log odds of that option, how often it is not backed.
    """

    rates: dict[int, _Rate] = field(default_factory=dict)
    total: float = 0.0

    @property
    def is_suspect(self) -> bool:
        return self.total > TEXT_DRIFT_ALERT

    def has_changed(self, text: TextScores, agents: Sequence[AgentVote]) -> bool:
        """Take in one case, and say whether the text has clearly stopped meaning what it did."""
        choices = [vote.choice for vote in agents if vote.choice is not None]
        if not choices:
            return False
        best, log_chance = text.listed[0]
        step = round(log_chance - math.log(max(1 - math.exp(log_chance), 1 - SURE)))
        against = 2 * choices.count(best) < len(choices)
        rate = self.rates.get(step) or self.rates.setdefault(step, _Rate())
        self.total = max(0.0, self.total + rate.steps[against][0])
        if rate.seen < RATE_CASES[0] or not self.is_suspect:  # or the usual rate would follow the change
            rate.note(against)
        return self.total > VOTE_DRIFT_ALARM
