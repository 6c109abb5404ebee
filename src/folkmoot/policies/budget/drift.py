"""Notice, without any answers, that the agents have changed how they vote."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from folkmoot.policies.budget.votes import Said

# A CUSUM raises a false alarm about once in exp(limit) observations, or less often.
_LIMIT = 12.0
_ODDS = 3.0
_LOG_ODDS = math.log(_ODDS)
_LEAST_SEEN = 12
_MOST_SEEN = 1000
_SURE = 0.97
_MOST_RATES = 20_000


def surprise(happened: bool, chance: float) -> float:
    """The log likelihood ratio for the odds of something being three times those of `chance`."""
    return happened * _LOG_ODDS - math.log1p(chance * (_ODDS - 1))


@dataclass
class Habits:
    """Watches how often each agent has at least half of the others on its side, and says it is sure.

    `rates` holds, for each agent in each context: times seen, times agreed, times sure. `evidence` holds,
    for each agent and habit: the CUSUM for a rise, and the one for a fall.
    """

    rates: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    evidence: dict[str, list[float]] = field(default_factory=dict)

    def shifted(self, context: str, said: Sequence[Said]) -> str | None:
        """Take in one case, and name the agent whose habits have changed most, if one's clearly have."""
        choices = [one.choice for one in said if one.choice is not None]
        if len(choices) < 2:
            return None
        if len(self.rates) >= _MOST_RATES:
            self.rates.clear()
        rates = self.rates.setdefault(f"{len(choices)} {context}", {})
        worst, strongest = None, _LIMIT
        for agent, choice, confidence, _ in said:
            if choice is None:
                continue
            agreed, sure = 2 * choices.count(choice) > len(choices), (confidence or 0) >= _SURE
            seen, agreements, sureties = rates.get(agent) or (2.0, 1.0, 0.5)
            if seen >= _LEAST_SEEN:
                sums = self.evidence.get(agent) or self.evidence.setdefault(agent, [0.0] * 4)
                _weigh(sums, 0, agreed, agreements / seen, seen)
                _weigh(sums, 2, sure, sureties / seen, seen)
                if max(sums) > strongest:
                    worst, strongest = agent, max(sums)
            kept = 1 if seen < _MOST_SEEN else 1 - 1 / seen
            rates[agent] = [seen * kept + 1, agreements * kept + agreed, sureties * kept + sure]
        return worst


def _weigh(sums: list[float], at: int, happened: bool, chance: float, seen: float) -> None:
    """Update one habit's two CUSUMs. Its chance is an estimate, so each gives it the benefit of the doubt."""
    doubt = math.sqrt(abs(chance * (1 - chance)) / seen)
    if happened or sums[at]:
        sums[at] = max(0.0, sums[at] + surprise(happened, chance + doubt))
    if not happened or sums[at + 1]:
        sums[at + 1] = max(0.0, sums[at + 1] + surprise(not happened, 1 - chance + doubt))
