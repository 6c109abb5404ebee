"""Step 7: notice that the answers so far no longer describe the panel.

Each detector is a CUSUM (Page 1954): a running sum of log likelihood ratios that never falls below 0. Two
need no answers: they watch how the agents vote, and how often the text model agrees with them. The third
watches the errors that spot checks find.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from folkmoot.policies.budget.constants import (
    DRIFT_ODDS,
    MOST_NAMES,
    RATE_CASES,
    SURE,
    TEXT_DRIFT_ALERT,
    VOTE_DRIFT_ALARM,
)
from folkmoot.policies.budget.votes import AgentVote, TextScores

_LOG_ODDS = math.log(DRIFT_ODDS)


def cusum(total: float, happened: bool, chance: float) -> float:
    """Add one observation to the evidence that an event's odds are DRIFT_ODDS times those of `chance`."""
    return max(0.0, total + happened * _LOG_ODDS - math.log1p(chance * (DRIFT_ODDS - 1)))


@dataclass
class VoteDrift:
    """Watches how often each agent is in the majority, and how often it says that it is sure.

    Attributes:
        rates: For each kind of case and each agent: times seen, times in the majority, and times sure.
        sums: For each agent, four CUSUMs: a rise and a fall of the first rate, and then of the second.
    """

    rates: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    sums: dict[str, list[float]] = field(default_factory=dict)

    def changed_agent(self, kind: str, agents: Sequence[AgentVote]) -> str | None:
        """Take in one case, and name the agent that has changed most, if one clearly has."""
        choices = [vote.choice for vote in agents if vote.choice is not None]
        if len(choices) < 2:
            return None
        if len(self.rates) >= MOST_NAMES:
            self.rates.clear()
        rates = self.rates.setdefault(f"{len(choices)} {kind}", {})
        worst, strongest = None, VOTE_DRIFT_ALARM
        for agent, choice, confidence, _, _ in agents:
            if choice is None:
                continue
            agreed, sure = 2 * choices.count(choice) > len(choices), (confidence or 0) >= SURE
            # A rate starts from two imagined cases, so that it is never 0 or 1.
            seen, times_agreed, times_sure = rates.get(agent) or (2.0, 1.0, 0.5)
            if seen >= RATE_CASES[0]:
                sums = self.sums.get(agent) or self.sums.setdefault(agent, [0.0] * 4)
                _update(sums, 0, agreed, times_agreed / seen, seen)
                _update(sums, 2, sure, times_sure / seen, seen)
                if max(sums) > strongest:
                    worst, strongest = agent, max(sums)
            kept = 1 if seen < RATE_CASES[1] else 1 - 1 / seen
            rates[agent] = [seen * kept + 1, times_agreed * kept + agreed, times_sure * kept + sure]
        return worst


@dataclass
class TextDrift:
    """Watches for a fall in how often the agents back the text model's best option.

    The rates are kept by how sure the model is, so that a model that improves does not look like drift.

    Attributes:
        rates: For each whole step in the log odds of that option: times seen, and times not backed.
    """

    rates: dict[int, list[float]] = field(default_factory=dict)
    total: float = 0.0

    @property
    def is_suspect(self) -> bool:
        return self.total > TEXT_DRIFT_ALERT

    def has_changed(self, text: TextScores | None, agents: Sequence[AgentVote]) -> bool:
        """Take in one case, and say whether the text has clearly stopped meaning what it did."""
        choices = [vote.choice for vote in agents if vote.choice is not None]
        if not (text and choices):
            return False
        best, log_chance = text.listed[0]
        step = round(log_chance - math.log(max(1 - math.exp(log_chance), 1 - SURE)))
        against = 2 * choices.count(best) < len(choices)
        seen, times_against = self.rates.get(step) or (2.0, 1.0)
        if seen >= RATE_CASES[0]:
            rate = times_against / seen
            self.total = cusum(self.total, against, rate + _standard_error(rate, seen))
        if seen < RATE_CASES[0] or not self.is_suspect:  # or the usual rate would follow the change
            kept = 1 if seen < RATE_CASES[1] else 1 - 1 / seen
            self.rates[step] = [seen * kept + 1, times_against * kept + against]
        return self.total > VOTE_DRIFT_ALARM


def _standard_error(rate: float, seen: float) -> float:
    return math.sqrt(abs(rate * (1 - rate)) / seen)


def _update(sums: list[float], at: int, happened: bool, rate: float, seen: float) -> None:
    """Update one rate's two CUSUMs. The rate is an estimate, so each allows it one standard error."""
    error = _standard_error(rate, seen)
    if happened or sums[at]:
        sums[at] = cusum(sums[at], happened, rate + error)
    if not happened or sums[at + 1]:
        sums[at + 1] = cusum(sums[at + 1], not happened, 1 - rate + error)
